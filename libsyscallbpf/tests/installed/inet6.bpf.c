// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <syscallbpf.bpf.h>

char LICENSE[] SEC("license") = "Dual BSD/GPL";

SEC("cgroup/syscall_socket")
int only_inet6(struct bpf_cgroup_syscall_socket *ctx)
{
	if (ctx->family == AF_INET6)
		return BPF_SYSCALL_PASS;
	if (ctx->family == AF_INET) {
		ctx->family = AF_INET6;
		return BPF_SYSCALL_PASS;
	}
	ctx->ret = -EPERM;
	return BPF_SYSCALL_EXIT;
}
