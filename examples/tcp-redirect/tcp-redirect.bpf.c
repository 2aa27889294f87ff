// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/*
 * Sends TCP connections for one address to another. getpeername() still shows the one dialled.
 *
 *   syscallbpf run --set from=192.0.2.1:80 --set to=127.0.0.1:8080 tcp-redirect.bpf.o -- CMD
 */
#include <syscallbpf.bpf.h>

char LICENSE[] SEC("license") = "Dual BSD/GPL";

SYSCALLBPF_SETTING struct syscallbpf_inet from;
SYSCALLBPF_SETTING struct syscallbpf_inet to;

/* What each redirected socket dialled. An entry goes when its socket does. */
struct {
	__uint(type, BPF_MAP_TYPE_SK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct syscallbpf_inet);
} dialled SEC(".maps");

/* Returns 1 if it changed @peer, 0 if not, or an error. */
static __always_inline int divert(struct bpf_sock *sk, struct syscallbpf_inet *peer)
{
	if (sk->state != BPF_TCP_CLOSE)
		return 0;

	/* The socket may have had an earlier connection. */
	bpf_sk_storage_delete(&dialled, sk);
	if (!syscallbpf_inet_equal(peer, &from))
		return 0;
	if (!bpf_sk_storage_get(&dialled, sk, peer, BPF_SK_STORAGE_GET_F_CREATE))
		return -ENOMEM;

	peer->ip = to.ip;
	peer->port = to.port;
	peer->scope_id = to.scope_id;
	return 1;
}

SEC("cgroup/syscall_connect")
int redirect_connect(struct bpf_cgroup_syscall_connect *ctx)
{
	struct syscallbpf_inet peer;
	int err;

	if (ctx->sk->type != SOCK_STREAM || syscallbpf_inet_destination(ctx, &peer))
		return BPF_SYSCALL_PASS;
	err = divert(ctx->sk, &peer);
	if (err > 0)
		err = syscallbpf_inet_write(ctx, &peer);
	return err ? syscallbpf_deny(ctx, err) : BPF_SYSCALL_PASS;
}

/* TCP Fast Open connects with a send. */
SEC("cgroup/syscall_sendmsg/address")
int redirect_fast_open(struct bpf_cgroup_syscall_sendmsg *ctx)
{
	struct syscallbpf_inet peer;
	int err;

	if (!(ctx->flags & MSG_FASTOPEN) || ctx->sk->type != SOCK_STREAM ||
	    syscallbpf_inet_destination(ctx, &peer))
		return BPF_SYSCALL_PASS;
	err = divert(ctx->sk, &peer);
	if (err > 0)
		err = syscallbpf_inet_write(ctx, &peer);
	return err ? syscallbpf_deny(ctx, err) : BPF_SYSCALL_PASS;
}

SEC("cgroup/syscall_getpeername_exit")
int show_dialled(struct bpf_cgroup_syscall_getpeername_exit *ctx)
{
	struct syscallbpf_inet *peer = bpf_sk_storage_get(&dialled, ctx->sk, NULL, 0);

	if (peer && !ctx->ret)
		syscallbpf_inet_write(ctx, peer);
	return BPF_SYSCALL_PASS;
}
