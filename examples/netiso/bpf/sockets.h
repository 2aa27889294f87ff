/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Which sockets a pod may make. Putting each in the pod's port space isolates its ports. */
#ifndef NETISO_BPF_SOCKETS_H
#define NETISO_BPF_SOCKETS_H

#include "pods.h"

#define NETLINK_PROTOCOLS \
	(1 << NETLINK_ROUTE | 1 << NETLINK_SOCK_DIAG | 1 << NETLINK_KOBJECT_UEVENT)

static __always_inline int check_inet(__u32 family, __u32 type, __u32 protocol)
{
	/* The kernel refuses these as malformed. */
	if (protocol > IPPROTO_MPTCP)
		return 0;

	switch (type) {
	case SOCK_STREAM:
		if (!protocol || protocol == IPPROTO_TCP || protocol == IPPROTO_MPTCP)
			return 0;
		return EPROTONOSUPPORT;
	case SOCK_DGRAM:
		if (!protocol || protocol == IPPROTO_UDP || protocol == IPPROTO_UDPLITE ||
		    protocol == (family == AF_INET ? IPPROTO_ICMP : IPPROTO_ICMPV6))
			return 0;
		return EPROTONOSUPPORT;
	case SOCK_RAW:
		return protocol ? EPERM : EPROTONOSUPPORT;
	case SOCK_PACKET:
		return family == AF_INET ? EPERM : ESOCKTNOSUPPORT;
	default:
		return ESOCKTNOSUPPORT;
	}
}

/* 0, or the errno that a host with no such protocol gives, or one without CAP_NET_RAW. */
static __always_inline int check_kind(void *ctx, __u32 family, __u32 type, __u32 protocol)
{
	type &= ~(SOCK_NONBLOCK | SOCK_CLOEXEC);
	/* The kernel refuses a type past the last as malformed. */
	if (family == AF_UNIX || type > SOCK_PACKET)
		return 0;
	/* Some families know no namespaces, so even in one of the pod's own there is a list. */
	if (!in_node_netns(ctx) && (family == AF_INET || family == AF_INET6 ||
				    family == AF_NETLINK || family == AF_PACKET))
		return 0;

	switch (family) {
	case AF_INET:
	case AF_INET6:
		return check_inet(family, type, protocol);
	case AF_NETLINK:
		return protocol < 32 && NETLINK_PROTOCOLS >> protocol & 1 ? 0 : EPROTONOSUPPORT;
	case AF_PACKET:
		return EPERM;
	default:
		return EAFNOSUPPORT;
	}
}

SEC("cgroup/syscall_socket")
int allow_socket(struct bpf_cgroup_syscall_socket *ctx)
{
	int err = check_kind(ctx, ctx->family, ctx->type, ctx->protocol);

	return err ? syscallbpf_deny(ctx, err) : BPF_SYSCALL_PASS;
}

SEC("cgroup/syscall_socketpair")
int allow_pair(struct bpf_cgroup_syscall_socketpair *ctx)
{
	int err = check_kind(ctx, ctx->family, ctx->type, ctx->protocol);

	return err ? syscallbpf_deny(ctx, err) : BPF_SYSCALL_PASS;
}

static __always_inline int adopt(struct bpf_sock *sk)
{
	__u64 space = current_space();

	return space ? bpf_sk_set_port_space((struct sock *)sk, space) : -EACCES;
}

SEC("cgroup/syscall_socket_exit")
int adopt_socket(struct bpf_cgroup_syscall_socket_exit *ctx)
{
	struct bpf_sock *sk = ctx->sk;
	int err;

	if (!sk || socket_tag(sk) || !in_node_netns(ctx))
		return BPF_SYSCALL_PASS;
	err = adopt(sk);
	return err ? syscallbpf_deny(ctx, err) : BPF_SYSCALL_PASS;
}

SEC("cgroup/syscall_socketpair_exit")
int adopt_pair(struct bpf_cgroup_syscall_socketpair_exit *ctx)
{
	struct bpf_sock *sk = ctx->sk, *peer = ctx->peer_sk;
	int err;

	if (!sk || !peer || socket_tag(sk) || !in_node_netns(ctx))
		return BPF_SYSCALL_PASS;
	err = adopt(sk);
	if (!err)
		err = adopt(peer);
	return err ? syscallbpf_deny(ctx, err) : BPF_SYSCALL_PASS;
}

#endif /* NETISO_BPF_SOCKETS_H */
