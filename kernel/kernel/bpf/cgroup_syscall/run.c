// SPDX-License-Identifier: GPL-2.0
/* The parts of running a chain that are not inline. */
#include "run.h"

int cgroup_syscall_run_counted(const struct bpf_prog *prog, const void *ctx)
{
	return bpf_prog_run(prog, ctx);
}

/* Turns the work of a program that broke the rules into an error answer. */
void cgroup_syscall_reject(struct cgroup_syscall_head *head)
{
	cgroup_syscall_drop_reply(&head->kern);
	head->answered = 1;
	head->ret = head->kern.error ?: -EINVAL;
	head->kern.error = 0;
}

int cgroup_syscall_run_exit(struct bpf_cgroup_syscall_kern *kern, enum cgroup_syscall_id id,
			    int result)
{
	struct cgroup_syscall_head *head = container_of(kern, struct cgroup_syscall_head, kern);

	head->ret = result;
	cgroup_syscall_run_chain(kern, id, true, result);
	return head->ret;
}
