/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/*
 * The commonest case of channels.h, IPv4 pods on IPv4 nodes, at a fraction of its cost. Each CPU
 * remembers how it rewrote a connection's last packet, and does the same to the next ones with no
 * hash lookup and no clock. Nothing has to revoke an entry, since it lasts only a few jiffies, and
 * the pauses of protocol.h allow for that.
 */
#ifndef NETISO_CLUSTER_BPF_RECENT_H
#define NETISO_CLUSTER_BPF_RECENT_H

#include "channels.h"
#include "sources.h"

#define RECENT_BITS 9
#define GOLDEN_RATIO 0x61c8864680b583ebULL

struct ends {
	__be32 src, dst;
	union {
		__u32 ports;
		struct {
			__be16 sport, dport;
		};
	};
};

/* An IPv4 header from its time to live on, and the fixed part of the next header. */
struct stretch {
	__u8 ttl, protocol;
	__sum16 ip_checksum;
	struct ends ends;
	union {
		__u32 tcp_middle[3];
		struct {
			__be16 udp_length;
			__sum16 udp_checksum;
		};
	};
	__sum16 tcp_checksum;
	__be16 tcp_urgent;
};

#define STRETCH_START (ETH_HLEN + __builtin_offsetof(struct iphdr, ttl))
#define STRETCH_OF_UDP (__builtin_offsetof(struct stretch, udp_checksum) + sizeof(__sum16))

struct recent {
	__u64 stamp; /* the period of jiffies that it is good for, and the protocol */
	struct ends before;
	__u32 realm; /* the sender's, or the one to enter */
	struct ends after;
	__u16 address_change, whole_change; /* what a checksum gains */
	struct netiso_tenant_id tenant; /* of that realm */
	__u32 unused[3];
};

TABLE(recently_sent, PERCPU_ARRAY, 0, 1 << RECENT_BITS, __u32, struct recent);
TABLE(recently_heard, PERCPU_ARRAY, 0, 1 << RECENT_BITS, __u32, struct recent);

/* False unless the packet is a whole one of IPv4, with no options and with its headers in reach. */
static __always_inline bool read_stretch(struct __sk_buff *skb, struct stretch **stretch)
{
	const struct iphdr *ip = (void *)(long)skb->data + ETH_HLEN;

	*stretch = (void *)&ip->ttl;
	return skb->protocol == bpf_htons(ETH_P_IP) &&
	       (void *)&ip->ttl + STRETCH_OF_UDP <= (void *)(long)skb->data_end &&
	       *(__u8 *)ip == 0x45 && !(ip->frag_off & ~bpf_htons(IP4_DONT_FRAGMENT));
}

/* Both at once. Volatile keeps clang from splitting an access that it knows to be unaligned. */
static __always_inline volatile __u64 *addresses_of(const struct ends *ends)
{
	return (volatile __u64 *)ends;
}

static __always_inline __u32 place_of(const struct ends *ends, __u32 realm)
{
	return (*addresses_of(ends) ^ (ends->ports + realm)) * GOLDEN_RATIO >> (64 - RECENT_BITS);
}

static __always_inline __u64 stamp_now(__u8 protocol)
{
	return bpf_jiffies64() / CLUSTER_RECENT_JIFFIES << 8 | protocol;
}

static __always_inline bool recalls(const struct recent *recent, const struct stretch *packet)
{
	__u64 stamp = stamp_now(packet->protocol);

	return recent->stamp == stamp && recent->before.ports == packet->ends.ports &&
	       *addresses_of(&recent->before) == *addresses_of(&packet->ends);
}

static __always_inline bool realm_holds(const struct recent *recent)
{
	return !recent->realm || is_realm_of(recent->realm, &recent->tenant);
}

/* @stamp is from before the channel was looked up. */
static __always_inline void remember(struct recent *recent, __u64 stamp, const struct plain *plain,
				     const struct cluster_channel *channel, bool source_port)
{
	recent->stamp = stamp;
	recent->before.src = plain->src.s6_addr32[3];
	recent->before.dst = plain->dst.s6_addr32[3];
	recent->before.sport = recent->after.sport = plain->ports->source;
	recent->before.dport = recent->after.dport = plain->ports->destination;
	recent->after.src = channel->src.s6_addr32[3];
	recent->after.dst = channel->dst.s6_addr32[3];
	if (source_port)
		recent->after.sport = channel->port;
	else
		recent->after.dport = channel->port;
	recent->address_change = fold(channel->address_change);
	recent->whole_change = fold(recent->address_change + fold(channel->port_change));
}

/* These two return whether they have filled @recent in. */
__noinline int learn_sent(struct __sk_buff *skb, struct recent *recent)
{
	__u32 realm = sender_realm(skb);
	struct cluster_channel *channel;
	struct cluster_flow flow;
	struct plain plain;
	__u64 stamp;

	if (!recent || !node_is4() || !read_plain(skb, true, &plain) ||
	    !holds(self.whole, &plain.dst, true) || !is_plainly_a_pods(skb, &plain.src, true))
		return false;
	stamp = stamp_now(plain.protocol);
	channel = find_outbound(&plain, realm, &flow);
	if (!channel)
		return false;
	remember(recent, stamp, &plain, channel, flow.serving);
	recent->realm = realm;
	recent->tenant = flow.tenant;
	return true;
}

__noinline int learn_heard(struct __sk_buff *skb, struct recent *recent)
{
	struct netiso_tenant_id tenant;
	struct cluster_channel *channel;
	struct plain plain;
	__u32 realm = 0;
	__u64 stamp;

	if (!recent || !read_plain(skb, true, &plain) ||
	    !is_channels(plain.ports->source, plain.ports->destination))
		return false;
	stamp = stamp_now(plain.protocol);
	channel = find_inbound(&plain, true);
	if (!channel || !channel->is4)
		return false;
	tenant = channel->tenant;
	if (!is_default(&tenant))
		realm = channel_realm(channel, &tenant);
	if (is_default(&tenant) ? is_gateway(&channel->src, true) : !realm)
		return false;
	remember(recent, stamp, &plain, channel, !is_reserved(plain.ports->destination));
	recent->realm = realm;
	recent->tenant = tenant;
	return true;
}

static __always_inline __u16 add16(__u16 a, __u16 b)
{
	__u32 sum = a + b;

	return sum + (sum >> 16);
}

/* A partial checksum covers only the addresses so far, and is not yet inverted. */
static __always_inline __u16 mended(__u16 checksum, const struct recent *recent, __u32 state)
{
	if (state == LEFT_TO_DEVICE)
		return add16(checksum, recent->address_change);
	return ~add16(~checksum, recent->whole_change);
}

/* To UDP, 0 means that there is none. */
static __always_inline __u16 mended_udp(__u16 checksum, const struct recent *recent, __u32 state)
{
	return checksum ? mended(checksum, recent, state) ?: 0xffff : 0;
}

/* Returns false, with nothing changed, if the packet needs the general way. */
static __always_inline bool rewrite_again(struct __sk_buff *skb, struct stretch *packet,
					  const struct recent *recent)
{
	__u32 state = summed_state(skb);

	if (state == SUMMED_BY_DEVICE)
		return false;
	if (packet->protocol == IPPROTO_UDP)
		packet->udp_checksum = mended_udp(packet->udp_checksum, recent, state);
	else if ((void *)(packet + 1) <= (void *)(long)skb->data_end)
		packet->tcp_checksum = mended(packet->tcp_checksum, recent, state);
	else
		return false;
	packet->ip_checksum = ~add16(~packet->ip_checksum, recent->address_change);
	*addresses_of(&packet->ends) = *addresses_of(&recent->after);
	packet->ends.ports = recent->after.ports;
	return true;
}

/*
 * These two return false for a packet that they leave to the general way, and otherwise all but its
 * tag is done. What learning has checked of the addresses and ports holds for every packet that has
 * the same.
 */
static __always_inline bool compress_again(struct __sk_buff *skb)
{
	__u32 realm = sender_realm(skb), place;
	struct stretch *packet;
	struct recent *recent;

	if (!read_stretch(skb, &packet) || skb->ingress_ifindex)
		return false;
	place = place_of(&packet->ends, realm);
	recent = bpf_map_lookup_elem(&recently_sent, &place);
	if (!recent)
		return false;
	if (!(recalls(recent, packet) && recent->realm == realm && realm_holds(recent)) &&
	    (skb->tc_index == FINISHED || (self.direct && !realm) || !learn_sent(skb, recent)))
		return false;
	return rewrite_again(skb, packet, recent);
}

static __always_inline bool expand_again(struct __sk_buff *skb, __u32 *realm)
{
	struct stretch *packet;
	struct recent *recent;
	__u32 place;

	if (!read_stretch(skb, &packet) || skb->vlan_present)
		return false;
	place = place_of(&packet->ends, 0);
	recent = bpf_map_lookup_elem(&recently_heard, &place);
	if (!recent)
		return false;
	if (!(recalls(recent, packet) && realm_holds(recent)) &&
	    (holds4(self.whole, packet->ends.src) || !learn_heard(skb, recent)))
		return false;
	*realm = recent->realm;
	return rewrite_again(skb, packet, recent);
}

#endif /* NETISO_CLUSTER_BPF_RECENT_H */
