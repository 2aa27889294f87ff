/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/*
 * Peers believe the source of what this node sends them, and pods that of what it lets in. The
 * host's forwarding and NAT can make either a lie.
 */
#ifndef NETISO_CLUSTER_BPF_SOURCES_H
#define NETISO_CLUSTER_BPF_SOURCES_H

#include "bpf/conntrack.h"
#include "edge/tables.h"
#include "hosts.h"
#include <bpf/bpf_core_read.h>

struct sk_buff___tracked {
	unsigned long _nfct;
} __attribute__((preserve_access_index));

struct nf_conn {
	unsigned long status;
} __attribute__((preserve_access_index));

extern bool bpf_skb_netns_has_addr(struct __sk_buff *skb, const struct in6_addr *ip) __ksym;

/* The edge's --no-masquerade ranges. */
TABLE(exempt, LPM_TRIE, BPF_F_NO_PREALLOC, EDGE_MAX_EXEMPT, struct exempt_key, __u32);

/* The answers that are due to datagrams sent to peers' pods from outside the cluster's ranges. */
TABLE(awaited, LRU_HASH, 0, 16384, struct netiso_tuple, __u8);

enum source {
	SOURCE_TRUE,
	SOURCE_FORGED, /* it came from a link with an address of this node's range */
	SOURCE_DISGUISED, /* a pod's call to a pod, which masquerade has made look like the host's */
};

/* True for nearly all that pods send, and then judge_source() has nothing to find. */
static __always_inline bool is_plainly_a_pods(struct __sk_buff *skb, const struct in6_addr *src,
					      bool is4)
{
	return !skb->ingress_ifindex && holds(self.own, src, is4) && !is_gateway(src, is4);
}

/* For a packet on its way to a peer's range. */
__noinline int judge_source(struct __sk_buff *skb, bool in_own_range)
{
	const struct sk_buff___tracked *kernel = (const void *)kernel_skb(skb);
	unsigned long tracked = 0, status = 0;
	bool is_reply;

	if (bpf_core_field_exists(kernel->_nfct))
		tracked = kernel->_nfct;
	if (tracked > CONNTRACK_INFO)
		status = BPF_CORE_READ((const struct nf_conn *)(tracked & ~CONNTRACK_INFO), status);
	is_reply = (tracked & CONNTRACK_INFO) >= CONNTRACK_IS_REPLY;
	if (!(status & (is_reply ? CONNTRACK_DESTINATION_NAT : CONNTRACK_SOURCE_NAT)))
		return skb->ingress_ifindex && in_own_range ? SOURCE_FORGED : SOURCE_TRUE;
	return kernel_skb(skb)->port_space && !is_reply ? SOURCE_DISGUISED : SOURCE_TRUE;
}

static __always_inline void await_answer(const struct packet *packet)
{
	struct netiso_tuple answer = {};
	__u8 nothing = 0;

	if (packet->kind != PACKET_PORTS || packet->protocol == IPPROTO_TCP || packet->quoted)
		return;
	tuple_invert(&answer, &packet->tuple);
	if (!bpf_map_lookup_elem(&awaited, &answer))
		bpf_map_update_elem(&awaited, &answer, &nothing, BPF_ANY);
}

static __always_inline bool could_open(struct packet *packet)
{
	if (packet->quoted || packet->kind == PACKET_ECHO_REPLY ||
	    packet->kind == PACKET_LATER_FRAGMENT)
		return false;
	if (packet->kind != PACKET_PORTS)
		return true;
	if (packet->protocol == IPPROTO_TCP)
		return (packet->tcp_flags & (TCP_SYN | TCP_ACK)) == TCP_SYN;
	return !bpf_map_lookup_elem(&awaited, &packet->tuple);
}

/*
 * For a packet that has a peer's pod as its source, but came by no transport. Pods answer callers
 * outside the cluster's ranges so, and call --no-masquerade ranges. Any other destination might be
 * one that the host's NAT leads on to a pod.
 */
__noinline int may_bypass(struct __sk_buff *skb, struct packet *packet)
{
	struct exempt_key destination = { .bits = 128 };
	__u32 *is4;

	if (!packet || holds(self.whole, &packet->ip.dst, packet->is4))
		return false;
	destination.prefix = packet->ip.dst;
	if (bpf_skb_port_space_owner(skb, &destination.prefix, 0))
		return false;
	if (!could_open(packet))
		return true;
	is4 = bpf_map_lookup_elem(&exempt, &destination);
	return is4 && *is4 == packet->is4 && !bpf_skb_netns_has_addr(skb, &destination.prefix);
}

#endif /* NETISO_CLUSTER_BPF_SOURCES_H */
