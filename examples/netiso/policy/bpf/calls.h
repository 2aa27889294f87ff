/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* The programs on a pod's socket calls. Each is linked to the pod's own cgroup. */
#ifndef NETISO_POLICY_BPF_CALLS_H
#define NETISO_POLICY_BPF_CALLS_H

#include "policy/bpf/rules.h"

/* Who a connection was allowed to, under a policy that names programs. */
struct caller {
	struct point program;
	__u64 execution; /* the last that was found to be that program */
};

struct {
	__uint(type, BPF_MAP_TYPE_SK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct caller);
} callers SEC(".maps");

/* A number for this process, which changes when it executes a program. */
static __always_inline __u64 this_execution(void)
{
	const struct task_struct *leader = bpf_get_current_task_btf()->group_leader;

	return leader->start_time ^
	       (leader->self_exec_id << 22 | leader->tgid) * 0x9e3779b97f4a7c15;
}

/*
 * TCP asks this on every road to a connection, Fast Open included, with the address already copied.
 * Datagrams are judged as packets, since another thread could connect the socket elsewhere.
 */
static __always_inline int judge_connect(struct bpf_sock_addr *ctx, struct in6_addr peer)
{
	const struct bpf_sock_addr_kern *call = bpf_cast_to_kern_ctx(ctx);
	struct ends ends = { .peer = peer, .protocol = PROTOCOL_TCP };
	struct governed *pod;
	struct caller *caller;
	__u64 edition;

	if (ctx->type != SOCK_STREAM)
		return true;
	ends.peer_port = bpf_ntohs(ctx->user_port);
	pod = governed_at(call->sk->sk_cgrp_data.cgroup);
	if (!pod || !is_on_node(pod, call->sk) || is_own(pod, &ends.peer))
		return true;
	edition = edition_of(pod);
	if (edition & (POLICY_HAS_NAMES | POLICY_ALERTS) && is_resolver(pod, edition, &ends))
		return true;
	if (!judge_egress(pod, edition, &ends))
		return false;
	if (!(edition & POLICY_HAS_PROGRAMS))
		return true;
	caller = bpf_sk_storage_get(&callers, ctx->sk, NULL, BPF_SK_STORAGE_GET_F_CREATE);
	if (!caller)
		return false;
	identify_caller(&caller->program);
	caller->execution = this_execution();
	return true;
}

SEC("cgroup/connect4")
int policy_connect4(struct bpf_sock_addr *ctx)
{
	return judge_connect(ctx, ip_from4(ctx->user_ip4));
}

SEC("cgroup/connect6")
int policy_connect6(struct bpf_sock_addr *ctx)
{
	struct in6_addr peer;

	peer.s6_addr32[0] = syscallbpf_get(ctx, user_ip6[0]);
	peer.s6_addr32[1] = syscallbpf_get(ctx, user_ip6[1]);
	peer.s6_addr32[2] = syscallbpf_get(ctx, user_ip6[2]);
	peer.s6_addr32[3] = syscallbpf_get(ctx, user_ip6[3]);
	return judge_connect(ctx, peer);
}

/* A connection that was inherited or passed on is judged again for the program that now sends. */
SEC("cgroup/syscall_sendmsg")
int policy_send(struct bpf_cgroup_syscall_sendmsg *ctx)
{
	struct bpf_sock *sk = ctx->sk;
	struct caller *caller = bpf_sk_storage_get(&callers, sk, NULL, 0), now;
	struct ends ends = { .protocol = PROTOCOL_TCP };
	struct syscallbpf_inet peer;
	struct governed *pod;

	if (!caller)
		return BPF_SYSCALL_PASS;
	now.execution = this_execution();
	if (now.execution == caller->execution)
		return BPF_SYSCALL_PASS;
	identify_caller(&now.program);
	if (!same_program(&now.program, &caller->program)) {
		pod = governed_task();
		if (!pod || syscallbpf_inet_peer(sk, &peer))
			return BPF_SYSCALL_PASS;
		__builtin_memcpy(&ends.peer, &peer.ip, sizeof(ends.peer));
		ends.peer_port = peer.port;
		if (!is_own(pod, &ends.peer) && !judge_egress(pod, edition_of(pod), &ends))
			return syscallbpf_deny(ctx, EPERM);
	}
	caller->execution = now.execution;
	return BPF_SYSCALL_PASS;
}

/* The kernel would open further subflows by itself, to any address that the peer suggests. */
SEC("cgroup/syscall_socket")
int policy_socket(struct bpf_cgroup_syscall_socket *ctx)
{
	if ((ctx->family == AF_INET || ctx->family == AF_INET6) && ctx->protocol == IPPROTO_MPTCP)
		ctx->protocol = IPPROTO_TCP;
	return BPF_SYSCALL_PASS;
}

SEC("cgroup/syscall_bind_exit")
int policy_bind(struct bpf_cgroup_syscall_bind_exit *ctx)
{
	struct bpf_sock *sk = ctx->sk;
	__u32 family = syscallbpf_get(sk, family);
	struct binder *binder;
	struct desk *desk;

	if (ctx->ret || (family != AF_INET && family != AF_INET6))
		return BPF_SYSCALL_PASS;
	binder = bpf_sk_storage_get(&binders, sk, NULL, BPF_SK_STORAGE_GET_F_CREATE);
	if (!binder)
		return syscallbpf_deny(ctx, ENOMEM);
	binder->actor.doubt = identify_caller(&binder->program);
	desk = take_desk();
	if (desk)
		leave_desk(desk, describe_caller(&binder->actor, &desk->hearing.walk));
	return BPF_SYSCALL_PASS;
}

#endif /* NETISO_POLICY_BPF_CALLS_H */
