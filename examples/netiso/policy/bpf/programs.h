/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/*
 * Keeping a process the program that it was executed as. Where other code could have got into it,
 * it counts as no program from then on, and so does what it forks. FEATURE_PROGRAMS loads these.
 */
#ifndef NETISO_POLICY_BPF_PROGRAMS_H
#define NETISO_POLICY_BPF_PROGRAMS_H

#include "policy/bpf/lsm.h"

#define CLONE_THREAD 0x10000
#define PTRACE_MODE_ATTACH 0x2
#define PR_SET_MM 35
#define PR_SET_MM_EXE_FILE 13
#define PR_SET_MM_MAP 14

/* Whether a rule of @edition names @program. */
__noinline int is_named(const struct governed *pod, __u64 edition, const struct point *program)
{
	struct table_key key = { .edition = edition };
	struct prefix prefix = { .bits = 8 * (1 + sizeof(*program)), .text = { PREFIX_PROGRAM } };

	if (!pod || !program || !(edition & POLICY_HAS_PROGRAMS))
		return false;
	key.cgroup = pod->table.cgroup;
	bpf_probe_read_kernel(&prefix.text[1], sizeof(*program), program);
	return meaning_of(&key, &prefix) != NULL;
}

/* Gives @task an entry, as the program that the caller is, unless it has one. */
static __always_inline struct process *follow(__u64 task)
{
	struct process process = {};

	identify_task(&process, bpf_get_current_task());
	bpf_map_update_elem(&processes, &task, &process, BPF_NOEXIST);
	return bpf_map_lookup_elem(&processes, &task);
}

/* The last step at which execve() can fail. The caller will lead the process, if it does not yet. */
SEC("lsm/bprm_creds_from_file")
int BPF_PROG(programs_execute, struct linux_binprm *binprm, struct file *file)
{
	struct governed *pod = governed_task();
	struct process next = {};

	if (!pod || acts_for_host(pod, true))
		return 0;
	/* As for a set-uid program, the loader then ignores LD_PRELOAD and its kin. */
	identify_file(&next, address_of(file));
	if (is_named(pod, edition_of(pod), &next.program))
		bpf_bprm_opts_set(binprm, BPF_F_BPRM_SECUREEXEC);
	return follow(bpf_get_current_task()) ? 0 : -ENOMEM;
}

SEC("lsm/bprm_committed_creds")
int BPF_PROG(programs_executed)
{
	const struct task_struct *task = bpf_get_current_task_btf();
	struct process *process = process_of(task);

	if (!process)
		return 0;
	identify_file(process, address_of(task->mm->exe_file));
	if (task->ptrace)
		process->doubt = DOUBT_TRACED;
	return 0;
}

SEC("lsm/task_alloc")
int BPF_PROG(programs_fork, struct task_struct *child, unsigned long flags)
{
	if (flags & CLONE_THREAD || !process_of(bpf_get_current_task_btf()))
		return 0;
	return follow(address_of(child)) ? 0 : -EAGAIN;
}

SEC("lsm/task_free")
int BPF_PROG(programs_free, struct task_struct *task)
{
	__u64 address = address_of(task);

	bpf_map_delete_elem(&processes, &address);
	return 0;
}

static __always_inline int refuse_tampering(struct governed *pod, __u64 edition)
{
	return decide(pod, edition, OPERATION_TAMPER, 0, false) ? 0 : -EPERM;
}

/* Covers ptrace(), /proc/PID/mem, process_vm_writev() and pidfd_getfd(). */
SEC("lsm/ptrace_access_check")
int BPF_PROG(programs_trace, struct task_struct *target, unsigned int mode)
{
	struct governed *pod = mode & PTRACE_MODE_ATTACH ? governed_task() : NULL;
	struct process process = {};
	__u64 edition;

	if (!pod)
		return 0;
	edition = edition_of(pod);
	identify_task(&process, address_of(target));
	if (process.doubt || !is_named(pod, edition, &process.program))
		return 0;
	return refuse_tampering(pod, edition);
}

/* A process with no entry is taken for its /proc/PID/exe, which these would change. */
SEC("lsm/task_prctl")
int BPF_PROG(programs_prctl, int option, unsigned long what)
{
	struct governed *pod;

	if (option != PR_SET_MM || ((int)what != PR_SET_MM_EXE_FILE && (int)what != PR_SET_MM_MAP))
		return 0;
	pod = governed_task();
	return pod ? refuse_tampering(pod, edition_of(pod)) : 0;
}

SEC("lsm/mmap_file")
int BPF_PROG(programs_map, struct file *file, unsigned long asked, unsigned long protection,
	     unsigned long flags)
{
	const struct table_header *header;
	struct process mapped = {}, *process;
	struct table_key key;
	struct governed *pod;

	if (!file || !(flags & MAP_SHARED ? file->f_mode & FMODE_WRITE : protection & PROT_EXEC))
		return 0;
	pod = governed_task();
	if (!pod || acts_for_host(pod, false))
		return 0;
	key = (struct table_key){ pod->table.cgroup, edition_of(pod) };
	identify_file(&mapped, address_of(file));
	/* On tmpfs, a write through such a mapping leaves the time of change as it was. */
	if (flags & MAP_SHARED)
		return is_named(pod, key.edition, &mapped.program) ?
			       refuse_tampering(pod, key.edition) :
			       0;

	/* However a library was chosen, the policy vouches for it only if it is the older. */
	header = header_of(&key);
	if (header && !mapped.doubt && mapped.program.high < header->applied)
		return 0;
	process = follow(address_of(bpf_get_current_task_btf()->group_leader));
	if (!process)
		return -ENOMEM;
	process->doubt = DOUBT_NEW_CODE;
	return 0;
}

#endif /* NETISO_POLICY_BPF_PROGRAMS_H */
