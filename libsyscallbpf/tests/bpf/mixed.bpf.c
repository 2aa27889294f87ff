// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* A syscall program beside stock ones of every placement. */
#include <syscallbpf.bpf.h>
#include <bpf/bpf_tracing.h>

char LICENSE[] SEC("license") = "Dual BSD/GPL";

#define MARKED_PORT 343
#define MARKED_BACKLOG 343

__u64 lookups;

SEC("cgroup/syscall_raw/sched_get_priority_max")
int answer(struct bpf_cgroup_syscall_raw *ctx)
{
	return syscallbpf_answer(ctx, 2000);
}

SEC("cgroup/bind4")
int refuse_bind(struct bpf_sock_addr *ctx)
{
	return ctx->user_port != bpf_htons(MARKED_PORT);
}

SEC("sk_lookup")
int count_lookups(struct bpf_sk_lookup *ctx)
{
	if (ctx->local_port == MARKED_PORT)
		__sync_fetch_and_add(&lookups, 1);
	return SK_PASS;
}

SEC("lsm/socket_listen")
int refuse_listen(__u64 *args)
{
	return (int)args[1] == MARKED_BACKLOG ? -EXDEV : 0;
}

SEC("syscall")
int on_request(void *ctx)
{
	return 42;
}

SEC("?cgroup/syscall_socket")
int not_loaded(struct bpf_cgroup_syscall_socket *ctx)
{
	return syscallbpf_deny(ctx, EDOM);
}
