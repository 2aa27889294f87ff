// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/*
 * Programs that do nothing, and so show what their hook costs. With COUNTING they count their
 * runs instead, which proves that the empty ones, attached in the same way, ran too.
 */
#include <syscallbpf.bpf.h>

char LICENSE[] SEC("license") = "Dual BSD/GPL";

#ifdef COUNTING
__u64 runs;
#define RAN() (runs++)
#else
#define RAN()
#endif

/* The prefix of a program's name is its group, by which bpf.c picks it. */
#define PROGRAM(name, section, verdict) \
	SEC(section)                    \
	int name(void *ctx)             \
	{                               \
		RAN();                  \
		return verdict;         \
	}

#define HOOK(name, section) PROGRAM(name, "cgroup/syscall_" section, BPF_SYSCALL_PASS)
#define TYPED(hook) HOOK(entry_##hook, #hook) HOOK(exit_##hook, #hook "_exit")

TYPED(socket)
TYPED(bind)
TYPED(connect)
TYPED(getsockname)
TYPED(sendmsg)
TYPED(recvmsg)
TYPED(uname)
TYPED(stat)
TYPED(open)

HOOK(raw_entry, "raw")
HOOK(rawexit_all, "raw_exit")
HOOK(path_entry, "path")

HOOK(resolved_open, "open_resolved")
HOOK(lookup_all, "lookup")

/* No call of the benchmark is of these kinds. */
HOOK(selective_send, "sendmsg/control")
HOOK(selective_receive, "recvmsg_exit/control")
HOOK(selective_lookup, "lookup/proc,sysfs")

/* The benchmark makes neither of these calls. */
HOOK(unrelated_raw, "raw/reboot")
HOOK(unrelated_typed, "sethostname")

PROGRAM(bind4_empty, "cgroup/bind4", 1)
PROGRAM(lsm_bind, "lsm/socket_bind", 0)
