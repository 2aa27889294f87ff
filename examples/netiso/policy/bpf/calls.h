/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* The programs on a pod's socket calls. Each is linked to the pod's own cgroup. */
#ifndef NETISO_POLICY_BPF_CALLS_H
#define NETISO_POLICY_BPF_CALLS_H

#include "policy/bpf/callers.h"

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
	bpf_sk_storage_delete(&callers, ctx->sk);
	pod = governed_at(call->sk->sk_cgrp_data.cgroup);
	if (!pod || !is_on_node(pod, call->sk) || is_own(pod, &ends.peer))
		return true;
	edition = edition_of(pod);
	if (edition & (POLICY_HAS_NAMES | POLICY_ALERTS) && resolver_at(pod, edition, &ends))
		return true;
	if (!judge_egress(pod, edition, &ends))
		return false;
	if (!(edition & POLICY_HAS_PROGRAMS))
		return true;
	caller = make_storage(&callers, ctx->sk);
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

/* A connection starts with its listener's record. Only its packets tell who is behind its peer. */
SEC("sockops")
int policy_accept(struct bpf_sock_ops *ctx)
{
	const struct bpf_sock_ops_kern *event;
	const struct handshake *handshake;
	struct syscallbpf_inet peer;
	struct party party = {};
	struct caller *caller;
	struct bpf_sock *sk;

	if (ctx->op != BPF_SOCK_OPS_PASSIVE_ESTABLISHED_CB)
		return true;
	sk = ctx->sk;
	if (!sk)
		return true;
	caller = bpf_sk_storage_get(&callers, sk, NULL, 0);
	if (!caller || caller->origin != ORIGIN_LISTEN || syscallbpf_inet_peer(sk, &peer))
		return true;
	event = bpf_cast_to_kern_ctx(ctx);
	handshake = last_handshake();
	__builtin_memcpy(&party.ip, &peer.ip, sizeof(party.ip));
	if (handshake && handshake->skb == address_of(event->skb))
		party.ip = handshake->sender;
	else
		unmask_neighbour(record_at(event->sk->sk_cgrp_data.cgroup), tag_of(event->skb),
				 &party);
	caller->peer = party.ip;
	caller->origin = ORIGIN_ACCEPT;
	return true;
}

/* Whether the peer of @ends could have connected, had the caller been listening. */
__noinline int judge_heir(struct governed *pod, __u64 edition, const struct ends *ends)
{
	struct desk *desk = take_desk();
	struct verdict_event *report;

	if (!desk)
		return false;
	report = &desk->hearing.report;
	open_hearing(&desk->hearing, pod, edition, OPERATION_INGRESS);
	set_ends(report, ends);
	report->actor.doubt = identify_caller(&report->deed.program);
	describe_caller(&report->actor, &desk->hearing.walk);
	return leave_desk(desk, close_hearing(&desk->hearing, pod, consult_rules(desk)));
}

/* Apart, so that a send by the usual process saves no registers for it. */
static __noinline int judge_sender(struct bpf_cgroup_syscall_sendmsg *ctx, struct caller *caller)
{
	struct ends ends = { .protocol = PROTOCOL_TCP };
	struct syscallbpf_inet local, peer;
	struct bpf_sock *sk = ctx->sk;
	struct governed *pod;
	struct point program;

	if (caller->origin == ORIGIN_LISTEN)
		return BPF_SYSCALL_PASS;
	identify_caller(&program);
	if (!same_program(&program, &caller->program)) {
		pod = governed_task();
		if (!pod || syscallbpf_inet_local(sk, &local) || syscallbpf_inet_peer(sk, &peer))
			return BPF_SYSCALL_PASS;
		__builtin_memcpy(&ends.peer, &peer.ip, sizeof(ends.peer));
		__builtin_memcpy(&ends.local, &local.ip, sizeof(ends.local));
		if (caller->origin == ORIGIN_ACCEPT)
			ends.peer = caller->peer;
		ends.peer_port = peer.port;
		ends.local_port = local.port;
		if (!is_own(pod, &ends.peer) &&
		    !(caller->origin == ORIGIN_ACCEPT ? judge_heir(pod, edition_of(pod), &ends) :
							judge_egress(pod, edition_of(pod), &ends)))
			return syscallbpf_deny(ctx, EPERM);
	}
	caller->execution = this_execution();
	return BPF_SYSCALL_PASS;
}

/* A connection that was inherited or passed on is judged again for the program that now sends. */
SEC("cgroup/syscall_sendmsg")
int policy_send(struct bpf_cgroup_syscall_sendmsg *ctx)
{
	struct caller *caller = bpf_sk_storage_get(&callers, ctx->sk, NULL, 0);

	if (!caller || caller->execution == this_execution())
		return BPF_SYSCALL_PASS;
	return judge_sender(ctx, caller);
}

/* The kernel would open further subflows by itself, to any address that the peer suggests. */
SEC("cgroup/syscall_socket")
int policy_socket(struct bpf_cgroup_syscall_socket *ctx)
{
	if ((ctx->family == AF_INET || ctx->family == AF_INET6) && ctx->protocol == IPPROTO_MPTCP)
		ctx->protocol = IPPROTO_TCP;
	return BPF_SYSCALL_PASS;
}

static __always_inline bool is_inet(struct bpf_sock *sk)
{
	__u32 family = syscallbpf_get(sk, family);

	return family == AF_INET || family == AF_INET6;
}

/* Makes the caller the binder of @sk, unless it has one. NULL says that there is no memory. */
static __always_inline const struct binder *note_binder(struct bpf_sock *sk)
{
	struct binder *binder = make_storage(&binders, sk);
	struct desk *desk;

	if (!binder || binder->actor.pid)
		return binder;
	binder->actor.doubt = identify_caller(&binder->program);
	desk = take_desk();
	if (desk)
		leave_desk(desk, describe_caller(&binder->actor, &desk->hearing.walk));
	return binder;
}

SEC("cgroup/syscall_bind_exit")
int policy_bind(struct bpf_cgroup_syscall_bind_exit *ctx)
{
	struct bpf_sock *sk = ctx->sk;

	if (ctx->ret || !is_inet(sk) || note_binder(sk))
		return BPF_SYSCALL_PASS;
	return syscallbpf_deny(ctx, ENOMEM);
}

SEC("cgroup/syscall_listen")
int policy_listen(struct bpf_cgroup_syscall_listen *ctx)
{
	struct bpf_sock *sk = ctx->sk;

	/* On a connection this call will fail, and must not make the caller its owner. */
	if (!is_inet(sk) || syscallbpf_get(sk, type) != SOCK_STREAM ||
	    syscallbpf_get(sk, state) != BPF_TCP_CLOSE || note_binder(sk))
		return BPF_SYSCALL_PASS;
	return syscallbpf_deny(ctx, ENOMEM);
}

#endif /* NETISO_POLICY_BPF_CALLS_H */
