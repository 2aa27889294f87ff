/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* What a packet takes from its flow, and what it tells that flow. */
#ifndef NETISO_EDGE_BPF_FOLLOWING_H
#define NETISO_EDGE_BPF_FOLLOWING_H

#include "edge/bpf/transit.h"

/* Only the CPU that has a direction's packets writes here, so a lost update is rare and heals. */
static __always_inline void note_packet(struct __sk_buff *skb, const struct transit *t,
					struct flow *flow)
{
	__u8 flags, carried;

	if (t->packet.quoted)
		return;
	flow->seen = t->now;
	if (t->key.protocol != IPPROTO_TCP) {
		flow->carried = FLOW_USED;
		flow->datagrams++;
		return;
	}

	flags = t->packet.tcp_flags;
	/*
	 * What follows a reset shows that it was forged. A SYN reopens the tuple, but may also be a
	 * stray one, which must not make an established connection look unanswered.
	 */
	carried = flow->carried & (flags & TCP_SYN ? FLOW_USED : FLOW_USED | FLOW_FIN);
	if (flags & TCP_RST)
		carried |= t->key.side == EDGE_ARRIVING ? FLOW_HEARD_RESET : FLOW_RESET;
	else if (flags & TCP_ACK)
		carried |= FLOW_USED;
	flow->carried = carried | (flags & TCP_FIN ? FLOW_FIN : 0);
	flow->misses = 0;
	/* A bare acknowledgement or a reset may come from one of the kernel's own sockets. */
	if (flags & (TCP_SYN | TCP_PSH | TCP_FIN) && t->key.side != EDGE_ARRIVING)
		flow->socket = bpf_get_socket_cookie(skb);
}

static __always_inline void take_flow(struct __sk_buff *skb, struct transit *t, struct flow *flow)
{
	t->flow.to = flow->to;
	t->flow.space = flow->space;
	note_packet(skb, t, flow);
}

#endif /* NETISO_EDGE_BPF_FOLLOWING_H */
