// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/*
 * One object in three releases. The second changes only code. The third also changes the syscalls
 * of its raw program, drops a hook, adds one, adds a program to a chain and moves its globals.
 */
#include <syscallbpf.bpf.h>

char LICENSE[] SEC("license") = "Dual BSD/GPL";

const volatile int base = 1000;
#if RELEASE == 3
__u64 newcomer;
#endif
__u64 calls;
int tunable = 7;
static volatile int hidden;

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 64);
	__type(key, __u32);
	__type(value, __u64);
} a_table_with_a_long_name SEC(".maps");

#if RELEASE == 3
SEC("cgroup/syscall_raw/sched_get_priority_max,sched_get_priority_min")
#else
SEC("cgroup/syscall_raw/sched_get_priority_max")
#endif
int answer_with_the_release(struct bpf_cgroup_syscall_raw *ctx)
{
	__sync_fetch_and_add(&calls, 1);
	ctx->ret = base + RELEASE + hidden;
	return BPF_SYSCALL_EXIT;
}

#if RELEASE == 3
SEC("cgroup/syscall_uname_exit")
int name_the_machine(struct bpf_cgroup_syscall_uname_exit *ctx)
{
	syscallbpf_set_str(ctx, machine, "toaster");
	return BPF_SYSCALL_PASS;
}
#endif

SEC("cgroup/syscall_uname_exit")
int name_the_host(struct bpf_cgroup_syscall_uname_exit *ctx)
{
	ctx->nodename[0] = '0' + RELEASE;
	ctx->nodename[1] = '\0';
	return BPF_SYSCALL_PASS;
}

#if RELEASE == 3
SEC("cgroup/syscall_listen")
int refuse_listen(struct bpf_cgroup_syscall_listen *ctx)
{
	return syscallbpf_deny(ctx, EDOM);
}
#else
SEC("cgroup/syscall_socket")
int refuse_netlink(struct bpf_cgroup_syscall_socket *ctx)
{
	if (ctx->family == AF_NETLINK)
		return syscallbpf_deny(ctx, EDOM);
	return BPF_SYSCALL_PASS;
}
#endif
