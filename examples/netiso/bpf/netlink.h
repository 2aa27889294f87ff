/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/*
 * A pod's routing netlink never reaches the kernel. Each request is answered before its send
 * returns, which musl relies on, and which works without the agent.
 */
#ifndef NETISO_BPF_NETLINK_H
#define NETISO_BPF_NETLINK_H

#include "rtnetlink.h"
#include "shadow.h"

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
	case RTM_GETNEIGH:
	case RTM_GETNEXTHOP:
		/* Nothing is ever resolved on eth0. */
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
	if (request->dump && !err)
		return reply_send(ctx, request, &reply, reply_start(&reply, &err, sizeof(err)),
				  NLMSG_DONE, 0);
	if (!err && !(request->header.nlmsg_flags & NLM_F_ACK))
		return 0;
	request->dump = 0;
	ack = (struct nlmsgerr){ .error = err, .msg = request->header };
	return reply_send(ctx, request, &reply, reply_start(&reply, &ack, sizeof(ack)), NLMSG_ERROR,
			  NLM_F_CAPPED);
}

/* Answers the message at @offset. Returns where the next one starts, or 0 at the end. */
__noinline __u32 answer_message(struct bpf_cgroup_syscall_netlink *ctx, __u32 offset)
{
	struct request request = { .offset = offset, .portid = ctx->portid };
	struct netiso_pod *pod = pod_of(socket_tag(ctx->sk));
	__u8 family = 0;
	int err = 0;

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
	struct syscallbpf_netlink address;
	struct bpf_sock *sk = ctx->sk;
	struct shadow *shadow;

	if (syscallbpf_netlink_read(ctx, &address) || syscallbpf_get(sk, family) != AF_NETLINK ||
	    !socket_tag(sk))
		return BPF_SYSCALL_PASS;
	shadow = shadow_of(sk, address.groups);
	if (shadow)
		shadow->groups = shadow->groups >> 32 << 32 | address.groups;
	else if (address.groups)
		return syscallbpf_deny(ctx, ENOMEM);
	address.groups = 0;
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
		syscallbpf_netlink_write(ctx, &address);
	}
	return BPF_SYSCALL_PASS;
}

#endif /* NETISO_BPF_NETLINK_H */
