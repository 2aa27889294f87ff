/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* What happens to a packet that may belong to a flow. */
#ifndef NETISO_EDGE_BPF_TRANSLATE_H
#define NETISO_EDGE_BPF_TRANSLATE_H

#include <linux/if_packet.h>

#include "edge/bpf/opening.h"
#include "edge/bpf/simple.h"

#define FRAGMENT_LIFE (2 * SECOND)

struct fragment {
	struct netiso_tuple to;
	__u64 space;
	__u64 seen;
};

/*
 * Where the first fragment of a datagram went, with its id in place of the ports. An entry matters
 * only until the rest have passed, and losing it loses one datagram, as any full queue may.
 */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 8192);
	__type(key, struct flow_key);
	__type(value, struct fragment);
} fragments SEC(".maps");

static __always_inline void fragment_key(struct flow_key *key, const struct transit *t)
{
	*key = t->key;
	key->tuple.sport = t->packet.ip.fragment_id >> 16;
	key->tuple.dport = t->packet.ip.fragment_id;
}

__noinline int note_first_fragment(struct transit *t, bool translated)
{
	struct fragment fragment = {};
	struct flow_key key;

	if (!t)
		return 0;
	fragment_key(&key, t);
	if (!translated)
		return (int)bpf_map_delete_elem(&fragments, &key);
	fragment.to.src = t->flow.to.src;
	fragment.to.dst = t->flow.to.dst;
	fragment.space = t->flow.space;
	fragment.seen = t->now;
	return (int)bpf_map_update_elem(&fragments, &key, &fragment, BPF_ANY);
}

__noinline int follow_first_fragment(struct transit *t)
{
	struct fragment *first;
	struct flow_key key;

	if (!t)
		return REFUSE;
	fragment_key(&key, t);
	first = bpf_map_lookup_elem(&fragments, &key);
	if (!first || (__s64)(t->now - first->seen) > FRAGMENT_LIFE)
		return LEAVE;
	t->flow.to = first->to;
	t->flow.space = first->space;
	return TRANSLATE;
}

/* The host has roamed, or its route has changed. Addresses are checked about once a second. */
static __always_inline bool has_lost_source(struct __sk_buff *skb, const struct transit *t,
					    struct flow *flow)
{
	if (!flow->device)
		return false;
	return flow->device != skb->ifindex ||
	       ((t->now ^ flow->seen) >> 30 && !bpf_skb_netns_has_addr(skb, &flow->to.src));
}

/*
 * A segment with no SYN can reach only the socket that has its tuple, so it needs no check.
 * Anything else could reach a later pod at the address, or be meant for a later socket of the host.
 */
static __always_inline bool may_stray(const struct packet *packet)
{
	return packet->protocol != IPPROTO_TCP || packet->quoted || packet->tcp_flags & TCP_SYN;
}

__noinline int is_stale(struct __sk_buff *skb, struct transit *t, struct flow *flow)
{
	if (!t || !flow)
		return true;
	return !has_its_pods(flow) || has_lost_source(skb, t, flow) ||
	       (flow->borrowed && has_socket(skb, &t->key));
}

static __always_inline bool opens(const struct packet *packet)
{
	if (packet->protocol == IPPROTO_TCP)
		return (packet->tcp_flags & (TCP_SYN | TCP_ACK | TCP_RST)) == TCP_SYN;
	return packet->kind != PACKET_ECHO_REPLY;
}

/* For a packet that has no flow, or a stale one. Returns a ruling. */
__noinline int replace_flow(struct __sk_buff *skb, struct transit *t, bool stale)
{
	if (!t)
		return REFUSE;
	if (t->packet.quoted)
		return LEAVE;
	if (stale && !retire_flow(&t->key, REGARDLESS))
		return REFUSE;
	return opens(&t->packet) ? open_flow(skb, t) : LEAVE;
}

/* Returns a ruling. After TRANSLATE, t->flow says how. */
static __always_inline int follow_flow(struct __sk_buff *skb, struct transit *t)
{
	struct flow *flow = bpf_map_lookup_elem(&flows, &t->key);

	if (!flow || (may_stray(&t->packet) && is_stale(skb, t, flow)))
		return replace_flow(skb, t, flow);
	take_flow(skb, t, flow);
	return TRANSLATE;
}

/* A pod's link is not the host's, so its broadcasts and multicasts stay off that. */
static __always_inline bool is_for_group(struct __sk_buff *skb, const struct transit *t)
{
	const struct in6_addr *ip = &t->key.tuple.dst;
	__u8 hardware = 0;

	if (t->packet.ip.offset == ETH_HLEN)
		bpf_skb_load_bytes(skb, 0, &hardware, 1);
	if (hardware == 0xff)
		return true;
	return t->packet.is4 ? ip->s6_addr[12] >> 4 == 0xe || ip->s6_addr32[3] == ~0U :
			       ip->s6_addr[0] == 0xff;
}

static __always_inline bool has_loopback(const struct transit *t)
{
	const struct netiso_tuple *tuple = &t->key.tuple;

	if (t->packet.is4)
		return tuple->src.s6_addr[12] == 127 || tuple->dst.s6_addr[12] == 127;
	return ip_is_loopback(&tuple->src) || ip_is_loopback(&tuple->dst);
}

/* Returns a ruling. */
static __always_inline int judge_packet(struct __sk_buff *skb, struct transit *t)
{
	const struct packet *packet = &t->packet;
	int ruling;

	if (t->key.side == EDGE_LEAVING && !t->space) {
		note_foreign(skb, t);
		return LEAVE;
	}
	if (t->key.side == EDGE_LEAVING && is_for_group(skb, t))
		return REFUSE;
	if (t->key.side == EDGE_ARRIVING && skb->pkt_type != PACKET_HOST)
		return LEAVE;
	if (t->key.side == EDGE_LOCAL && t->space && has_loopback(t))
		return LEAVE;

	if (packet->kind == PACKET_OPAQUE)
		return LEAVE;
	if (packet->kind == PACKET_LATER_FRAGMENT)
		return follow_first_fragment(t);
	ruling = follow_flow(skb, t);
	if (packet->ip.fragmented)
		note_first_fragment(t, ruling == TRANSLATE);
	return ruling;
}

/* The coarse clock moves only with the jiffies, which take no call to read. */
static __always_inline void read_clock(struct transit *t)
{
	__u64 jiffies = bpf_jiffies64();

	if (t->jiffies == jiffies)
		return;
	t->jiffies = jiffies;
	t->now = bpf_ktime_get_coarse_ns();
}

/* Returns a verdict. What is left alone in a tenant's realm, the kernel keeps there. */
static __always_inline int translate(struct __sk_buff *skb, __u32 side)
{
	const struct sk_buff *kernel = kernel_skb(skb);
	__u32 zero = 0;
	struct transit *t = bpf_map_lookup_elem(&transits, &zero);
	bool simple;
	int ruling;

	if (!t)
		return VERDICT_NEXT;
	simple = simple_parse(skb, &t->packet, &t->key.tuple);
	if (!simple) {
		if (packet_parse(skb, &t->packet))
			return VERDICT_NEXT;
		t->key.tuple = t->packet.tuple;
	}
	t->space = kernel->port_space;
	read_clock(t);
	t->key.realm = t->space >> 32;
	t->key.protocol = t->packet.protocol;
	t->key.side = side;

	ruling = judge_packet(skb, t);
	if (ruling == LEAVE)
		return VERDICT_NEXT;
	if (ruling == REFUSE ||
	    (simple ? simple_rewrite(skb, t->packet.is4, &t->flow.to) :
		      packet_rewrite(skb, &t->packet, &t->flow.to)) ||
	    bpf_skb_set_port_space(skb, t->flow.space))
		return VERDICT_DROP;
	if (side == EDGE_LEAVING)
		skb->tc_index = ALREADY_TRANSLATED;
	return VERDICT_NEXT;
}

#endif /* NETISO_EDGE_BPF_TRANSLATE_H */
