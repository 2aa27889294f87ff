// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/*
 * What carries pods' packets between nodes. A peer's ranges are routed straight to the underlay
 * device where they can be, and otherwise to the tunnel's, so a packet may start at either.
 */
#include "binds.h"
#include "border.h"
#include "recent.h"
#include "tunnel.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";

static __always_inline bool has_ports(const struct packet *packet)
{
	return packet->kind == PACKET_PORTS && !packet->quoted &&
	       packet->protocol != IPPROTO_UDPLITE;
}

/* Whether is_forged() could refuse a packet with these ports. */
static __always_inline bool is_guarded(__be16 source, __be16 destination)
{
	return is_channels(source, destination) || destination == bpf_htons(CLUSTER_PORT);
}

/* Whether a peer could take @packet for the tunnel's, a channel's or the agent's. */
static __always_inline bool is_forged(struct __sk_buff *skb, struct packet *packet)
{
	/* The edge will give a pod's packet another source port, unless netfilter was first. */
	bool from_pod = kernel_skb(skb)->port_space;
	bool keeps_port = !from_pod || ip_equal(&packet->ip.src, (const struct in6_addr *)&self.ip);

	if (!has_ports(packet))
		return false;
	if (!is_reserved(packet->tuple.dport) &&
	    !(keeps_port && is_reserved(packet->tuple.sport)) &&
	    !(packet->tuple.dport == bpf_htons(CLUSTER_PORT) &&
	      (from_pod || packet->protocol == IPPROTO_UDP)))
		return false;
	return may_have_channels(&packet->ip.dst);
}

__noinline int leave_slowly(struct __sk_buff *skb, bool on_underlay)
{
	struct cluster_owner *owner;
	struct packet packet = {};
	int source;

	if (parse(skb, &packet))
		return on_underlay ? VERDICT_NEXT : VERDICT_DROP;
	if (on_underlay && !holds(self.whole, &packet.ip.dst, packet.is4))
		return is_forged(skb, &packet) ? VERDICT_DROP : VERDICT_NEXT;
	owner = owner_of(&packet.ip.dst);
	if (!owner)
		return on_underlay && !kernel_skb(skb)->port_space ? VERDICT_NEXT : VERDICT_DROP;
	source = judge_source(skb, holds(self.own, &packet.ip.src, packet.is4));
	if (source == SOURCE_FORGED)
		return VERDICT_DROP;
	if (!holds(self.whole, &packet.ip.src, packet.is4))
		await_answer(&packet);
	if (is_gateway(&packet.ip.dst, packet.is4) && address_host(skb, &packet.ip.src))
		return VERDICT_DROP;
	if (on_underlay && owner->flags & OWNER_DIRECT && !sender_realm(skb) &&
	    source == SOURCE_TRUE)
		return finish(skb);
	if (encapsulate(skb, &packet, owner, source == SOURCE_DISGUISED))
		return VERDICT_DROP;
	return on_underlay ? (int)bpf_redirect(self.tunnel, 0) : VERDICT_PASS;
}

static __always_inline int leave_as(struct __sk_buff *skb, bool is4, bool on_underlay)
{
	struct cluster_owner *owner;
	struct plain plain;
	int verdict;

	if (!read_plain(skb, is4, &plain))
		return leave_slowly(skb, on_underlay);
	if (!holds(self.whole, &plain.dst, is4)) {
		if (on_underlay && !is_guarded(plain.ports->source, plain.ports->destination))
			return VERDICT_NEXT;
		return leave_slowly(skb, on_underlay);
	}
	if (!is_plainly_a_pods(skb, &plain.src, is4) &&
	    (!holds(self.own, &plain.src, is4) || judge_source(skb, true) != SOURCE_TRUE))
		return leave_slowly(skb, on_underlay);
	if (self.direct && on_underlay && !sender_realm(skb)) {
		owner = owner_of(&plain.dst);
		if (owner && owner->flags & OWNER_DIRECT)
			return finish(skb);
	}
	verdict = compress(skb, &plain, is4, on_underlay);
	return verdict == VERDICT_NEXT ? leave_slowly(skb, on_underlay) : verdict;
}

__noinline int leave(struct __sk_buff *skb, bool on_underlay)
{
	if (skb->tc_index == FINISHED)
		return VERDICT_PASS;
	if (!on_underlay && !self.port_count)
		return leave_slowly(skb, false);
	if (skb->protocol == bpf_htons(ETH_P_IP))
		return leave_as(skb, true, on_underlay);
	if (skb->protocol == bpf_htons(ETH_P_IPV6))
		return leave_as(skb, false, on_underlay);
	return on_underlay ? VERDICT_NEXT : VERDICT_DROP;
}

__noinline int arrive_slowly(struct __sk_buff *skb)
{
	struct packet packet = {};

	if (parse(skb, &packet))
		return VERDICT_NEXT;
	if (holds(self.own, &packet.ip.src, packet.is4))
		return VERDICT_DROP;
	if (holds(self.whole, &packet.ip.src, packet.is4)) {
		if (self.direct && holds(self.own, &packet.ip.dst, packet.is4))
			return deliver_by_default(skb, &packet.ip.src, &packet.ip.dst, packet.is4);
		return may_bypass(skb, &packet) ? VERDICT_NEXT : VERDICT_DROP;
	}
	/* What a lost channel still carries is a pod's, and not for the host's sockets. */
	if (has_ports(&packet) && is_channels(packet.tuple.sport, packet.tuple.dport) &&
	    may_have_channels(&packet.ip.src))
		return VERDICT_DROP;
	return VERDICT_NEXT;
}

static __always_inline int arrive_as(struct __sk_buff *skb, bool is4)
{
	struct plain plain;
	int verdict;

	if (!read_plain(skb, is4, &plain)) {
		/* Some drivers leave the headers in a page. */
		bpf_skb_pull_data(skb, skb->len < PLAIN_BYTES ? skb->len : PLAIN_BYTES);
		if (!read_plain(skb, is4, &plain))
			return arrive_slowly(skb);
	}
	if (holds(self.whole, &plain.src, is4)) {
		if (self.direct && holds(self.own, &plain.dst, is4) &&
		    !is_gateway(&plain.src, is4) && !holds(self.own, &plain.src, is4))
			return deliver(skb, 0);
		return arrive_slowly(skb);
	}
	if (!is_channels(plain.ports->source, plain.ports->destination))
		return VERDICT_NEXT;
	verdict = expand(skb, &plain, is4);
	return verdict == VERDICT_NEXT ? arrive_slowly(skb) : verdict;
}

__noinline int arrive(struct __sk_buff *skb)
{
	if (skb->protocol == bpf_htons(ETH_P_IP))
		return arrive_as(skb, true);
	return skb->protocol == bpf_htons(ETH_P_IPV6) ? arrive_as(skb, false) : VERDICT_NEXT;
}

/*
 * The kernel runs these two at its border, only for the packets that border.h has asked for. There
 * 0 passes a packet, and the errors of setting a tag drop it.
 */
SEC("tc")
int underlay_out(struct __sk_buff *skb)
{
	if (!compress_again(skb))
		return leave(skb, true);
	skb->tc_index = FINISHED;
	return bpf_skb_set_port_space(skb, 0);
}

SEC("tc")
int underlay_in(struct __sk_buff *skb)
{
	__u32 realm;

	if (!expand_again(skb, &realm))
		return arrive(skb);
	return bpf_skb_set_port_space(skb, (__u64)realm << 32 | NETISO_PEER_TAG);
}

SEC("tc")
int tunnel_out(struct __sk_buff *skb)
{
	/* VERDICT_PASS copies this over tc_index. */
	skb->tc_classid = FINISHED;
	return leave(skb, false);
}

SEC("tc")
int tunnel_in(struct __sk_buff *skb)
{
	return decapsulate(skb);
}
