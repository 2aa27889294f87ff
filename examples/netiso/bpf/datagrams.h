/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/*
 * The ways in which an address or a control message names a device. Devices are the host's, so a
 * pod never gets to choose one, and never learns one's number.
 */
#ifndef NETISO_BPF_DATAGRAMS_H
#define NETISO_BPF_DATAGRAMS_H

#include "interfaces.h"

/* Whether @ip means something only on one link: a group, a broadcast or a link-local address. */
static __always_inline bool needs_link(const struct syscallbpf_ip *ip)
{
	if (syscallbpf_ip_is_multicast(ip))
		return true;
	if (syscallbpf_ip_is4(ip))
		return ip->words[3] == 0xffffffff;
	return ip->bytes[0] == 0xfe && (ip->bytes[1] & 0xc0) == 0x80;
}

/* The scope of such an address would bind the socket to the host's device of that number. */
SEC("cgroup/syscall_bind")
int check_bind(struct bpf_cgroup_syscall_bind *ctx)
{
	struct syscallbpf_inet local;

	if (syscallbpf_inet_read(ctx, &local) || !local.scope_id || !needs_link(&local.ip) ||
	    syscallbpf_ip_is4(&local.ip) || !socket_tag(ctx->sk))
		return BPF_SYSCALL_PASS;
	return syscallbpf_deny(ctx, interface_exists(local.scope_id) ? EADDRNOTAVAIL : ENODEV);
}

SEC("cgroup/syscall_connect")
int check_connect(struct bpf_cgroup_syscall_connect *ctx)
{
	struct syscallbpf_inet peer;

	if (syscallbpf_inet_read(ctx, &peer) || !needs_link(&peer.ip) || !socket_tag(ctx->sk))
		return BPF_SYSCALL_PASS;
	return syscallbpf_deny(ctx, ENETUNREACH);
}

struct walk {
	void *ctx;
	struct syscallbpf_cmsg cmsg;
	int err;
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
	__u32 index = 0, any = 0;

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
		if (interface_exists(index))
			walk->err = bpf_syscall_data_replace(ctx, interface_offset(&walk->cmsg),
							     sizeof(any), &any, sizeof(any));
		else if (index)
			walk->err = -ENODEV;
	}
	return walk->err != 0;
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

/* No control message is shorter than this. */
#define CMSG_HEADER 16

__noinline int check_message(struct bpf_cgroup_syscall_sendmsg *ctx)
{
	struct syscallbpf_inet peer;
	struct walk walk = { .ctx = ctx };

	/* On a stream too, which Fast Open connects by a send. */
	if (!syscallbpf_inet_read(ctx, &peer) && needs_link(&peer.ip) &&
	    is_pod_inet_socket(ctx->sk))
		return -ENETUNREACH;
	if (ctx->data_len && is_pod_datagram_socket(ctx->sk))
		bpf_loop(ctx->data_len / CMSG_HEADER, check_control, &walk, 0);
	return walk.err;
}

SEC("cgroup/syscall_sendmsg")
int check_send(struct bpf_cgroup_syscall_sendmsg *ctx)
{
	int err;

	if (!ctx->addrlen && !ctx->data_len)
		return BPF_SYSCALL_PASS;
	err = check_message(ctx);
	return err ? syscallbpf_deny(ctx, err) : BPF_SYSCALL_PASS;
}

static long show_interface(__u32 step, struct walk *walk)
{
	struct bpf_cgroup_syscall_recvmsg_exit *ctx = walk->ctx;
	struct in6_addr local = {};
	struct in_pktinfo info;
	__u32 index;

	if (syscallbpf_cmsg_next(ctx, &walk->cmsg))
		return 1;
	if (is_pktinfo4(&walk->cmsg) &&
	    !syscallbpf_cmsg_read(ctx, &walk->cmsg, &info, sizeof(info)))
		local = ip_from4(info.ipi_addr.s_addr);
	else if (!is_pktinfo6(&walk->cmsg) || !is_whole(&walk->cmsg) ||
		 syscallbpf_cmsg_read(ctx, &walk->cmsg, &local, sizeof(local)))
		return 0;

	index = ip_is_loopback(&local) ? LO : ETH0;
	bpf_syscall_data_replace(ctx, interface_offset(&walk->cmsg), sizeof(index), &index,
				 sizeof(index));
	return 0;
}

SEC("cgroup/syscall_recvmsg_exit")
int show_arrival(struct bpf_cgroup_syscall_recvmsg_exit *ctx)
{
	if (ctx->data_len && is_pod_datagram_socket(ctx->sk)) {
		struct walk walk = { .ctx = ctx };

		bpf_loop(ctx->data_len / CMSG_HEADER, show_interface, &walk, 0);
	}
	return BPF_SYSCALL_PASS;
}

#endif /* NETISO_BPF_DATAGRAMS_H */
