// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* Makes syscalls of the test itself fail, those that libbpf and glibc make for it included. */
#include <syscallbpf.bpf.h>

#include "faults.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";

struct fault_plan plan;

static __always_inline bool loads_missing_hook(struct bpf_cgroup_syscall_raw *ctx)
{
	const union bpf_attr *attr = (void *)ctx->args[1];
	__u32 hook = 0;

	if (!plan.missing_hook || ctx->nr != plan.nr_bpf || ctx->args[0] != BPF_PROG_LOAD)
		return false;
	bpf_probe_read_user(&hook, sizeof(hook), &attr->expected_attach_type);
	return hook == plan.missing_hook;
}

SEC("cgroup/syscall_raw")
int inject(struct bpf_cgroup_syscall_raw *ctx)
{
	__u32 nr = ctx->nr;

	if (loads_missing_hook(ctx))
		return syscallbpf_deny(ctx, EINVAL);
	if (!plan.countdown || (__u32)bpf_get_current_pid_tgid() != plan.tid ||
	    plan.spared[nr % sizeof(plan.spared)])
		return BPF_SYSCALL_PASS;
	/* Reading a file is one step, though the kernel's BTF takes a thousand calls. */
	if (ctx->nr == plan.nr_read && plan.last == plan.nr_read)
		return BPF_SYSCALL_PASS;
	plan.last = ctx->nr;
	return --plan.countdown ? BPF_SYSCALL_PASS : syscallbpf_deny(ctx, ENOMEM);
}
