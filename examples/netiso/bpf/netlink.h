/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/*
 * A pod's routing netlink never reaches the kernel. Each request is answered before its send
 * returns, which musl relies on, and which works without the agent.
 */
#ifndef NETISO_BPF_NETLINK_H
#define NETISO_BPF_NETLINK_H

#include "rtnetlink.h"
#include "shadow.h"
#include <bpf/bpf_core_read.h>

/* The low bits of an rtnetlink type say whether it is a query. */
#define RTM_KIND_MASK 3
#define RTM_KIND_GET 2

static __always_inline int query(struct bpf_cgroup_syscall_netlink *ctx, struct request *request,
				 struct netiso_pod *pod)
{
	__u16 type = request->header.nlmsg_type;

	if (type > RTM_MAX)
		return -EOPNOTSUPP;
	if (request->header.nlmsg_len == NLMSG_HDRLEN)
		return 0;
	if ((type & RTM_KIND_MASK) != RTM_KIND_GET)
		return -EPERM;

	request->dump = request->header.nlmsg_flags & NLM_F_DUMP;
	switch (type) {
	case RTM_GETLINK:
		return get_links(ctx, request, pod);
	case RTM_GETADDR:
		return get_addresses(ctx, request, pod);
	case RTM_GETROUTE:
		return get_routes(ctx, request, pod);
	case RTM_GETRULE:
		return get_rules(ctx, request);
	case RTM_GETQDISC:
		return get_qdiscs(ctx, request);
	case RTM_GETTCLASS:
	case RTM_GETTFILTER:
	case RTM_GETNEIGH:
	case RTM_GETNEXTHOP:
		return request->dump ? 0 : -ENOENT;
	default:
		return -EOPNOTSUPP;
	}
}

/* Ends the answer as netlink_rcv_skb() and netlink_dump() would. */
__noinline int finish(struct bpf_cgroup_syscall_netlink *ctx, struct request *request, int err)
{
	union reply reply = {};
	struct nlmsgerr ack;

	if (!request)
		return 0;
	request->filtered = false;
	/* A dump that has begun reports its failure in its last message. */
	if (request->dump && err != -EOPNOTSUPP)
		return reply_send(ctx, request, &reply, reply_start(&reply, &err, sizeof(err)),
				  NLMSG_DONE, 0);
	if (!err && !(request->header.nlmsg_flags & NLM_F_ACK))
		return 0;
	request->dump = 0;
	ack = (struct nlmsgerr){ .error = err, .msg = request->header };
	return reply_send(ctx, request, &reply, reply_start(&reply, &ack, sizeof(ack)), NLMSG_ERROR,
			  NLM_F_CAPPED);
}

struct netlink_sock___netiso {
	__u32 portid;
} __attribute__((preserve_access_index));

/*
 * Port ids are the host's, and the first process of every container would choose 1. So an id that a
 * pod chooses is scrambled by its tag. Scrambling it again gives it back.
 */
static __always_inline __u32 scramble(struct bpf_sock *sk, __u32 portid)
{
	return portid ^ (socket_tag(sk) * 0x9e3779b1 >> 2 | 1 << 30);
}

/* Answers the message at @offset. Returns where the next one starts, or 0 at the end. */
__noinline __u32 answer_message(struct bpf_cgroup_syscall_netlink *ctx, __u32 offset)
{
	struct request request = { .offset = offset, .portid = ctx->portid };
	struct netiso_pod *pod = pod_of(socket_tag(ctx->sk));
	struct shadow *shadow = shadow_of(ctx->sk, false);
	__u8 family = 0;
	int err = 0;

	if (shadow) {
		request.strict = shadow->strict;
		if (shadow->own_portid)
			request.portid = scramble(ctx->sk, request.portid);
	}
	if (bpf_syscall_data_read(ctx, offset, &request.header, NLMSG_HDRLEN) != NLMSG_HDRLEN ||
	    request.header.nlmsg_len < NLMSG_HDRLEN ||
	    request.header.nlmsg_len > ctx->data_len - offset)
		return 0;
	bpf_syscall_data_read(ctx, offset + NLMSG_HDRLEN, &family, sizeof(family));
	request.family = family;

	if (request.header.nlmsg_flags & NLM_F_REQUEST &&
	    request.header.nlmsg_type >= NLMSG_MIN_TYPE)
		err = pod ? query(ctx, &request, pod) : -ENODEV;
	finish(ctx, &request, err);
	return offset + NLMSG_ALIGN(request.header.nlmsg_len);
}

struct batch {
	struct bpf_cgroup_syscall_netlink *ctx;
	__u32 offset;
};

static long answer_next(__u32 step, struct batch *batch)
{
	batch->offset = answer_message(batch->ctx, batch->offset);
	return !batch->offset;
}

/* Bounds the time that one send can hold a CPU. */
#define MAX_BATCH_BYTES (64 << 10)

SEC("cgroup/syscall_netlink")
int answer_netlink(struct bpf_cgroup_syscall_netlink *ctx)
{
	struct batch batch = { .ctx = ctx };

	if (!socket_tag(ctx->sk))
		return BPF_SYSCALL_PASS;
	if (ctx->dst_portid || ctx->dst_group)
		return syscallbpf_deny(ctx, EPERM);
	/* The kernel shows such a socket only its own port space. */
	if (ctx->protocol == NETLINK_SOCK_DIAG)
		return BPF_SYSCALL_PASS;
	if (ctx->protocol != NETLINK_ROUTE)
		return syscallbpf_deny(ctx, EPERM);
	if (ctx->data_len > MAX_BATCH_BYTES)
		return syscallbpf_deny(ctx, EMSGSIZE);
	bpf_loop(ctx->data_len / NLMSG_HDRLEN, answer_next, &batch, 0);
	return syscallbpf_answer(ctx, 0);
}

/* A monitor is told that it has subscribed, and hears nothing: a pod's interfaces never change. */
SEC("cgroup/syscall_bind")
int hold_groups(struct bpf_cgroup_syscall_bind *ctx)
{
	const struct netlink_sock___netiso *netlink;
	struct syscallbpf_netlink address;
	struct bpf_sock *sk = ctx->sk;
	struct shadow *shadow;

	if (syscallbpf_netlink_read(ctx, &address) || syscallbpf_get(sk, family) != AF_NETLINK ||
	    !socket_tag(sk))
		return BPF_SYSCALL_PASS;
	shadow = shadow_of(sk, address.groups || address.portid);
	if (!shadow)
		return address.groups || address.portid ? syscallbpf_deny(ctx, ENOMEM) :
							  BPF_SYSCALL_PASS;
	shadow->groups = shadow->groups >> 32 << 32 | address.groups;
	address.groups = 0;

	/* The kernel answers sock_diag itself, with the id that it knows. */
	netlink = bpf_rdonly_cast(sk, bpf_core_type_id_kernel(struct netlink_sock___netiso));
	if (!netlink->portid && syscallbpf_get(sk, protocol) != NETLINK_SOCK_DIAG)
		shadow->own_portid = !!address.portid;
	if (shadow->own_portid)
		address.portid = scramble(sk, address.portid);
	syscallbpf_netlink_write(ctx, &address);
	return BPF_SYSCALL_PASS;
}

SEC("cgroup/syscall_getsockname_exit")
int show_groups(struct bpf_cgroup_syscall_getsockname_exit *ctx)
{
	struct syscallbpf_netlink address;
	struct shadow *shadow;

	if (syscallbpf_netlink_read(ctx, &address))
		return BPF_SYSCALL_PASS;
	shadow = shadow_of(ctx->sk, false);
	if (shadow) {
		address.groups = shadow->groups;
		if (shadow->own_portid && address.portid)
			address.portid = scramble(ctx->sk, address.portid);
		syscallbpf_netlink_write(ctx, &address);
	}
	return BPF_SYSCALL_PASS;
}

#endif /* NETISO_BPF_NETLINK_H */
