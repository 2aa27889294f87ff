/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/*
 * The ways in which an address or a control message names a device. They are translated as in
 * devices.h, so a pod never gets to choose one of the host's, and never learns one's number.
 */
#ifndef NETISO_BPF_DATAGRAMS_H
#define NETISO_BPF_DATAGRAMS_H

#include "devices.h"

/* What judge_local() and judge_peer() return, besides 0 and a negative errno. */
#define REWRITTEN 1

static __always_inline bool is_link_local(const struct syscallbpf_ip *ip)
{
	return ip->bytes[0] == 0xfe && (ip->bytes[1] & 0xc0) == 0x80;
}

static __always_inline bool is_pod_inet_socket(struct bpf_sock *sk)
{
	__u32 family = syscallbpf_get(sk, family);

	return (family == AF_INET || family == AF_INET6) && socket_tag(sk);
}

/* A stream has no control message that names a device. */
static __always_inline bool is_pod_datagram_socket(struct bpf_sock *sk)
{
	return syscallbpf_get(sk, type) == SOCK_DGRAM && is_pod_inet_socket(sk);
}

/* Most addresses are ordinary ones, and cost no more than this. */
static __always_inline bool involves_device(struct bpf_sock *sk, const struct syscallbpf_ip *ip)
{
	return (syscallbpf_ip_is_multicast(ip) || is_link_local(ip) ||
		syscallbpf_get(sk, bound_dev_if) == LO) &&
	       is_pod_inet_socket(sk);
}

/* A scope binds the socket to the device of that number. */
static __always_inline int translate_scope(struct syscallbpf_inet *group)
{
	if (!group->scope_id)
		return 0;
	group->scope_id = multicast_device(group->scope_id);
	return REWRITTEN;
}

static __always_inline int judge_local(struct bpf_sock *sk, struct syscallbpf_inet *local)
{
	struct shadow *shadow;

	if (syscallbpf_ip_is_multicast(&local->ip))
		return translate_scope(local);
	if (is_link_local(&local->ip)) {
		if (!local->scope_id)
			return 0;
		return interface_exists(local->scope_id) ? -EADDRNOTAVAIL : -ENODEV;
	}

	/* The socket is bound to lo, which on the host also carries other pods' packets. */
	if (!syscallbpf_ip_is_any(&local->ip) && !syscallbpf_ip_is_loopback(&local->ip))
		return -EADDRNOTAVAIL;
	shadow = shadow_of(sk, true);
	if (!shadow)
		return -ENOMEM;
	if (!syscallbpf_get(sk, src_port))
		shadow->narrowed = syscallbpf_ip_is_any(&local->ip);
	if (!syscallbpf_ip_is_any(&local->ip))
		return 0;
	local->ip.words[3] = bpf_htonl(syscallbpf_ip_is4(&local->ip) ? LOOPBACK4 : 1);
	return REWRITTEN;
}

SEC("cgroup/syscall_bind")
int check_bind(struct bpf_cgroup_syscall_bind *ctx)
{
	struct syscallbpf_inet local;
	int result;

	if (syscallbpf_inet_read(ctx, &local) || !involves_device(ctx->sk, &local.ip))
		return BPF_SYSCALL_PASS;
	result = judge_local(ctx->sk, &local);
	if (result == REWRITTEN)
		syscallbpf_inet_write(ctx, &local);
	return result < 0 ? syscallbpf_deny(ctx, result) : BPF_SYSCALL_PASS;
}

/* What a socket on lo binds to when it would take a port unasked, so that check_bind() sees it. */
static __always_inline struct syscallbpf_inet wildcard_for(struct bpf_sock *sk, bool is4)
{
	struct syscallbpf_inet any = { .family = syscallbpf_get(sk, family) };

	if (is4 || any.family == AF_INET)
		syscallbpf_ip_set4(&any.ip, 0);
	return any;
}

SEC("cgroup/syscall_listen")
int check_listen(struct bpf_cgroup_syscall_listen *ctx)
{
	struct bpf_sock *sk = ctx->sk;
	struct syscallbpf_inet any;

	if (syscallbpf_get(sk, bound_dev_if) == LO && is_pod_inet_socket(sk) &&
	    syscallbpf_get(sk, type) == SOCK_STREAM) {
		any = wildcard_for(sk, false);
		syscallbpf_inet_bind_first(ctx, &any);
	}
	return BPF_SYSCALL_PASS;
}

static __always_inline int judge_peer(struct bpf_sock *sk, struct syscallbpf_inet *peer)
{
	__u32 device = node.link_index;

	if (!syscallbpf_ip_is_multicast(&peer->ip)) {
		if (syscallbpf_ip_is_loopback(&peer->ip) || syscallbpf_ip_is_any(&peer->ip))
			return 0;
		return -ENETUNREACH;
	}
	/* Left to itself, routing would send to the group on one of the host's links. */
	if (bpf_ntohl(syscallbpf_get(sk, src_ip4)) >> 24 == 127 && syscallbpf_ip_is4(&peer->ip))
		device = LO;
	if (bpf_sk_default_multicast_if((struct sock *)sk, (int)device))
		return -ENETUNREACH;
	return translate_scope(peer);
}

SEC("cgroup/syscall_connect")
int check_connect(struct bpf_cgroup_syscall_connect *ctx)
{
	struct syscallbpf_inet peer;
	int result;

	if (syscallbpf_inet_read(ctx, &peer) || !involves_device(ctx->sk, &peer.ip))
		return BPF_SYSCALL_PASS;
	result = judge_peer(ctx->sk, &peer);
	if (result == REWRITTEN)
		syscallbpf_inet_write(ctx, &peer);
	return result < 0 ? syscallbpf_deny(ctx, result) : BPF_SYSCALL_PASS;
}

/* Undoes in a socket's name what the two above did. Returns whether it changed @name. */
static __always_inline bool restore_name(struct bpf_sock *sk, struct syscallbpf_inet *name,
					 bool is_local)
{
	__u32 state = syscallbpf_get(sk, state);
	struct shadow *shadow;

	if (name->scope_id > LO) {
		name->scope_id = ETH0;
		return true;
	}
	shadow = shadow_of(sk, false);
	if (!is_local || !shadow || !shadow->narrowed ||
	    (state != BPF_TCP_CLOSE && state != BPF_TCP_LISTEN))
		return false;
	name->ip.words[3] = 0;
	return true;
}

#define SHOW_NAME(hook, is_local)                                                            \
	SEC("cgroup/syscall_" #hook "_exit")                                                 \
	int show_##hook(struct bpf_cgroup_syscall_##hook##_exit *ctx)                        \
	{                                                                                    \
		struct bpf_sock *sk = ctx->sk;                                               \
		struct syscallbpf_inet name;                                                 \
		if (syscallbpf_get(sk, bound_dev_if) && !syscallbpf_inet_read(ctx, &name) && \
		    socket_tag(sk) && restore_name(sk, &name, is_local))                     \
			syscallbpf_inet_write(ctx, &name);                                   \
		return BPF_SYSCALL_PASS;                                                     \
	}

SHOW_NAME(getsockname, true)
SHOW_NAME(getpeername, false)

struct walk {
	void *ctx;
	struct syscallbpf_cmsg cmsg;
	int err;
	bool to_group;
};

static __always_inline bool is_pktinfo4(const struct syscallbpf_cmsg *cmsg)
{
	return cmsg->level == SOL_IP && cmsg->type == IP_PKTINFO;
}

static __always_inline bool is_pktinfo6(const struct syscallbpf_cmsg *cmsg)
{
	return cmsg->level == SOL_IPV6 &&
	       (cmsg->type == IPV6_PKTINFO || cmsg->type == IPV6_2292PKTINFO);
}

/* struct in_pktinfo starts with its interface, and struct in6_pktinfo ends with it. */
static __always_inline __u32 interface_offset(const struct syscallbpf_cmsg *cmsg)
{
	__u32 payload = cmsg->offset + sizeof(__u64) + 2 * sizeof(__s32);

	return cmsg->level == SOL_IP ? payload : payload + sizeof(struct in6_addr);
}

static __always_inline bool is_whole(const struct syscallbpf_cmsg *cmsg)
{
	return cmsg->len >= (cmsg->level == SOL_IP ? sizeof(struct in_pktinfo) :
						     sizeof(struct in6_addr) + sizeof(__u32));
}

static __always_inline bool may_send(const struct syscallbpf_cmsg *cmsg)
{
	if (cmsg->level == SOL_IP)
		return cmsg->type != IP_RETOPTS;
	if (cmsg->level != SOL_IPV6)
		return true;
	return cmsg->type == IPV6_HOPLIMIT || cmsg->type == IPV6_2292HOPLIMIT ||
	       cmsg->type == IPV6_TCLASS || cmsg->type == IPV6_DONTFRAG ||
	       cmsg->type == IPV6_FLOWINFO;
}

static long check_control(__u32 step, struct walk *walk)
{
	struct bpf_cgroup_syscall_sendmsg *ctx = walk->ctx;
	int err = syscallbpf_cmsg_next(ctx, &walk->cmsg);
	__u32 index = 0;

	if (err) {
		walk->err = err == -ENOENT ? 0 : err;
		return 1;
	}
	if (!is_pktinfo4(&walk->cmsg) && !is_pktinfo6(&walk->cmsg)) {
		walk->err = may_send(&walk->cmsg) ? 0 : -EPERM;
	} else if (!is_whole(&walk->cmsg)) {
		walk->err = -EINVAL;
	} else {
		bpf_syscall_data_read(ctx, interface_offset(&walk->cmsg), &index, sizeof(index));
		if (index) {
			index = walk->to_group ? multicast_device(index) : unicast_device(index);
			walk->err = bpf_syscall_data_replace(ctx, interface_offset(&walk->cmsg),
							     sizeof(index), &index, sizeof(index));
		}
	}
	return walk->err != 0;
}

/* No control message is shorter than this. */
#define CMSG_HEADER 16

__noinline int check_controls(struct bpf_cgroup_syscall_sendmsg *ctx)
{
	struct walk walk = { .ctx = ctx };
	struct syscallbpf_inet peer;

	if (!is_pod_datagram_socket(ctx->sk))
		return 0;
	if (syscallbpf_inet_read(ctx, &peer))
		syscallbpf_inet_peer(ctx->sk, &peer);
	walk.to_group = syscallbpf_ip_is_multicast(&peer.ip);
	bpf_loop(ctx->data_len / CMSG_HEADER, check_control, &walk, 0);
	return walk.err;
}

/* On a stream too, which Fast Open connects by a send. */
__noinline int check_destination(struct bpf_cgroup_syscall_sendmsg *ctx)
{
	struct syscallbpf_inet peer;
	int result;

	if (syscallbpf_inet_read(ctx, &peer) || !involves_device(ctx->sk, &peer.ip))
		return 0;
	if (syscallbpf_get(ctx->sk, bound_dev_if) == LO && is_pod_datagram_socket(ctx->sk)) {
		struct syscallbpf_inet any = wildcard_for(ctx->sk, syscallbpf_ip_is4(&peer.ip));

		syscallbpf_inet_bind_first(ctx, &any);
	}
	result = judge_peer(ctx->sk, &peer);
	return result == REWRITTEN ? syscallbpf_inet_write(ctx, &peer) : result;
}

SEC("cgroup/syscall_sendmsg/device,control")
int check_send(struct bpf_cgroup_syscall_sendmsg *ctx)
{
	int err = ctx->addrlen ? check_destination(ctx) : 0;

	if (!err && ctx->data_len)
		err = check_controls(ctx);
	return err ? syscallbpf_deny(ctx, err) : BPF_SYSCALL_PASS;
}

/* The interface of a packet for @local, which came in on the host's @device. */
static __always_inline __u32 arrival(const struct in6_addr *local, __u32 device)
{
	bool is_group = ip_is4(local) ? local->s6_addr[12] >> 4 == 0xe : local->s6_addr[0] == 0xff;

	return (is_group ? device == LO : ip_is_loopback(local)) ? LO : ETH0;
}

/* For a group or a broadcast, the kernel names the node's address as the one to answer from. */
__noinline int show_own_address(struct bpf_cgroup_syscall_recvmsg_exit *ctx, __u32 offset)
{
	struct netiso_pod *pod = pod_of(socket_tag(ctx->sk));
	int first = first_address(pod, true);
	__be32 own;

	if (!pod || first < 0 || syscallbpf_get(ctx, flags) & MSG_ERRQUEUE)
		return 0;
	own = pod_address(pod, first)->ip.s6_addr32[3];
	return bpf_syscall_data_replace(ctx, offset + offsetof(struct in_pktinfo, ipi_spec_dst),
					sizeof(own), &own, sizeof(own));
}

static long show_interface(__u32 step, struct walk *walk)
{
	struct bpf_cgroup_syscall_recvmsg_exit *ctx = walk->ctx;
	struct in6_addr local = {};
	struct in_pktinfo info;
	__u32 index = 0, offset;

	if (syscallbpf_cmsg_next(ctx, &walk->cmsg))
		return 1;
	offset = interface_offset(&walk->cmsg);
	if (is_pktinfo4(&walk->cmsg) &&
	    !syscallbpf_cmsg_read(ctx, &walk->cmsg, &info, sizeof(info))) {
		/* It was queued before the option was set, so Linux noted nothing. */
		if (!info.ipi_ifindex && !info.ipi_spec_dst.s_addr)
			return 0;
		local = ip_from4(info.ipi_addr.s_addr);
		if (info.ipi_spec_dst.s_addr != info.ipi_addr.s_addr &&
		    bpf_ntohl(info.ipi_spec_dst.s_addr) >> 24 != 127)
			show_own_address(ctx, offset);
	} else if (!is_pktinfo6(&walk->cmsg) || !is_whole(&walk->cmsg) ||
		   syscallbpf_cmsg_read(ctx, &walk->cmsg, &local, sizeof(local))) {
		return 0;
	}

	bpf_syscall_data_read(ctx, offset, &index, sizeof(index));
	index = arrival(&local, index);
	bpf_syscall_data_replace(ctx, offset, sizeof(index), &index, sizeof(index));
	return 0;
}

SEC("cgroup/syscall_recvmsg_exit/control")
int show_arrival(struct bpf_cgroup_syscall_recvmsg_exit *ctx)
{
	if (ctx->data_len && is_pod_datagram_socket(ctx->sk)) {
		struct walk walk = { .ctx = ctx };

		bpf_loop(ctx->data_len / CMSG_HEADER, show_interface, &walk, 0);
	}
	return BPF_SYSCALL_PASS;
}

#endif /* NETISO_BPF_DATAGRAMS_H */
