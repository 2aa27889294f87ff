/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/*
 * Conversations of others that use the edge's ports. Netfilter's NAT keeps off those, unless a rule
 * leaves it no choice or the connection is older than the edge. Their answers must never reach a pod,
 * so each of their packets on its way out removes any flow that has the port, and flows keep off the
 * ports that they were seen on.
 */
#ifndef NETISO_EDGE_BPF_FOREIGN_H
#define NETISO_EDGE_BPF_FOREIGN_H

#include "edge/bpf/flows.h"
#include "edge/bpf/transit.h"

/* In tc_index. A packet that leaves through a bridge or a bond comes by a second time. */
#define ALREADY_TRANSLATED 0x6e69

/* The keys of their answers, and when each was last of use. This only makes a clash rarer. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 8192);
	__type(key, struct flow_key);
	__type(value, __u64);
} foreign_flows SEC(".maps");

static __always_inline bool is_foreign(const struct flow_key *key, __u64 now)
{
	__u64 *seen = bpf_map_lookup_elem(&foreign_flows, key);

	return seen && (__s64)(now - *seen) <
			       (key->protocol == IPPROTO_TCP ? UNWATCHED_LIFE : DATAGRAM_LIFE);
}

__noinline int note_foreign(struct __sk_buff *skb, struct transit *t)
{
	struct flow *flow;

	if (!t || t->packet.quoted || t->packet.kind != PACKET_PORTS ||
	    bpf_ntohs(t->key.tuple.sport) < EDGE_FIRST_PORT || skb->tc_index == ALREADY_TRANSLATED)
		return 0;
	t->back_key = (struct flow_key){ .protocol = t->key.protocol, .side = EDGE_ARRIVING };
	tuple_invert(&t->back_key.tuple, &t->key.tuple);
	if (t->packet.tcp_flags & (TCP_FIN | TCP_RST))
		bpf_map_delete_elem(&foreign_flows, &t->back_key);
	else if (t->key.protocol != IPPROTO_TCP || t->packet.tcp_flags & (TCP_SYN | TCP_PSH))
		bpf_map_update_elem(&foreign_flows, &t->back_key, &t->now, BPF_ANY);

	/* The host resets what arrives for a flow that it does not know. */
	flow = bpf_map_lookup_elem(&flows, &t->back_key);
	if (flow && flow->borrowed && !(t->packet.tcp_flags & TCP_RST))
		retire_flow(&t->back_key, REGARDLESS);
	return 0;
}

#endif /* NETISO_EDGE_BPF_FOREIGN_H */
