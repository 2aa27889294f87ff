/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/*
 * The commonest case of channels.h, IPv4 pods on IPv4 nodes, at a fraction of its cost. Each CPU
 * remembers how it rewrote a connection's last packet, and does the same to the next ones with no
 * hash lookup and no clock. Nothing has to revoke an entry, since it lasts only a few jiffies, and
 * the pauses of protocol.h allow for that.
 *
 * Each function here returns VERDICT_NEXT for a packet that it leaves to the general way.
 */
#ifndef NETISO_CLUSTER_BPF_RECENT_H
#define NETISO_CLUSTER_BPF_RECENT_H

#include "channels.h"
#include "sources.h"
#include <bpf/bpf_core_read.h>

#define RECENT_BITS 9
#define GOLDEN_RATIO 0x61c88647U

struct sk_buff___checksum {
	__u8 ip_summed : 2;
} __attribute__((preserve_access_index));

enum {
	CHECKSUM_COMPLETE = 2,
	CHECKSUM_PARTIAL = 3
};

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
	struct ends before, after;
	__u32 address_change, whole_change; /* what a checksum gains */
	__u32 realm; /* the sender's, or the one to enter */
	struct netiso_tenant_id tenant; /* of that realm */
	__u64 unused;
};

TABLE(recently_sent, PERCPU_ARRAY, 0, 1 << RECENT_BITS, __u32, struct recent);
TABLE(recently_heard, PERCPU_ARRAY, 0, 1 << RECENT_BITS, __u32, struct recent);

/* For a packet that read_stretch() has taken. */
static __always_inline struct stretch *stretch_of(struct __sk_buff *skb)
{
	void *stretch = (void *)(long)skb->data + STRETCH_START;

	return stretch + STRETCH_OF_UDP > (void *)(long)skb->data_end ? NULL : stretch;
}

/* NULL unless the packet is a whole one of IPv4, with no options and with its headers in reach. */
static __always_inline const struct stretch *read_stretch(struct __sk_buff *skb)
{
	const struct iphdr *ip = (void *)(long)skb->data + ETH_HLEN;

	if (skb->protocol != bpf_htons(ETH_P_IP) ||
	    (void *)&ip->ttl + STRETCH_OF_UDP > (void *)(long)skb->data_end ||
	    *(__u8 *)ip != 0x45 || ip->frag_off & ~bpf_htons(IP4_DONT_FRAGMENT))
		return NULL;
	return (void *)&ip->ttl;
}

static __always_inline __u32 place_of(const struct ends *ends, __u32 realm)
{
	return (ends->src + ends->dst + ends->ports + realm) * GOLDEN_RATIO >> (32 - RECENT_BITS);
}

static __always_inline __u64 stamp_now(__u8 protocol)
{
	return bpf_jiffies64() / CLUSTER_RECENT_JIFFIES << 8 | protocol;
}

static __always_inline bool recalls(const struct recent *recent, const struct stretch *packet)
{
	return recent->stamp == stamp_now(packet->protocol) &&
	       recent->before.src == packet->ends.src && recent->before.dst == packet->ends.dst &&
	       recent->before.ports == packet->ends.ports;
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
	recent->address_change = channel->address_change;
	recent->whole_change = channel->address_change + channel->port_change;
}

/* These two return whether they have filled @recent in. */
__noinline int learn_sent(struct __sk_buff *skb, struct recent *recent)
{
	__u32 realm = sender_realm(skb);
	struct cluster_channel *channel;
	struct cluster_flow flow;
	struct plain plain;
	__u64 stamp;

	if (!recent || !node_is4() || !read_plain(skb, true, &plain))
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

	if (!recent || !read_plain(skb, true, &plain))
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

static __always_inline __u32 checksum_state(struct __sk_buff *skb)
{
	const struct sk_buff___checksum *kernel = (const void *)kernel_skb(skb);

	/* NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): the size is 1, 2, 4 or 8 */
	return BPF_CORE_READ_BITFIELD(kernel, ip_summed);
}

/* A partial checksum covers only the addresses so far, and is not yet inverted. */
static __always_inline __u16 mended(__u16 checksum, const struct recent *recent, __u32 state)
{
	if (state == CHECKSUM_PARTIAL)
		return fold(checksum + recent->address_change);
	return ~fold((__u16)~checksum + recent->whole_change);
}

/* To UDP, 0 means that there is none. */
static __always_inline __u16 mended_udp(__u16 checksum, const struct recent *recent, __u32 state)
{
	return checksum ? mended(checksum, recent, state) ?: 0xffff : 0;
}

static __always_inline __u16 mended_ip(__u16 checksum, const struct recent *recent)
{
	return ~fold((__u16)~checksum + recent->address_change);
}

/*
 * This writes through a helper. TCP keeps a clone of all that it sends, and the kernel would unshare
 * each of the host's packets before running a program that writes directly.
 */
__noinline int compress_again(struct __sk_buff *skb)
{
	__u32 realm = sender_realm(skb), state = checksum_state(skb), place, size;
	const struct stretch *old = stretch_of(skb);
	struct recent *recent;
	struct in6_addr source;
	struct stretch new;

	if (!old || state == CHECKSUM_COMPLETE || (self.direct && !realm))
		return VERDICT_NEXT;
	source = ip_from4(old->ends.src);
	if (!is_plainly_a_pods(skb, &source, true))
		return VERDICT_NEXT;
	place = place_of(&old->ends, realm);
	recent = bpf_map_lookup_elem(&recently_sent, &place);
	if (!recent || (!(recalls(recent, old) && recent->realm == realm && realm_holds(recent)) &&
			!learn_sent(skb, recent)))
		return VERDICT_NEXT;

	new.ttl = old->ttl;
	new.protocol = old->protocol;
	new.ip_checksum = mended_ip(old->ip_checksum, recent);
	new.ends = recent->after;
	if (old->protocol == IPPROTO_UDP) {
		new.udp_length = old->udp_length;
		new.udp_checksum = mended_udp(old->udp_checksum, recent, state);
		size = STRETCH_OF_UDP;
	} else {
		if ((void *)(old + 1) > (void *)(long)skb->data_end)
			return VERDICT_NEXT;
		__builtin_memcpy(new.tcp_middle, old->tcp_middle, sizeof(new.tcp_middle));
		new.tcp_urgent = old->tcp_urgent;
		new.tcp_checksum = mended(old->tcp_checksum, recent, state);
		size = sizeof(new);
	}
	if (bpf_skb_store_bytes(skb, STRETCH_START, &new, size, 0) ||
	    bpf_skb_set_port_space(skb, 0))
		return VERDICT_DROP;
	return VERDICT_PASS;
}

__noinline int expand_again(struct __sk_buff *skb)
{
	struct stretch *packet = stretch_of(skb);
	__u32 state = checksum_state(skb), place;
	struct recent *recent;

	if (!packet || state == CHECKSUM_COMPLETE || skb->vlan_present)
		return VERDICT_NEXT;
	place = place_of(&packet->ends, 0);
	recent = bpf_map_lookup_elem(&recently_heard, &place);
	if (!recent ||
	    (!(recalls(recent, packet) && realm_holds(recent)) && !learn_heard(skb, recent)))
		return VERDICT_NEXT;

	if (packet->protocol == IPPROTO_UDP) {
		packet->udp_checksum = mended_udp(packet->udp_checksum, recent, state);
	} else {
		if ((void *)(packet + 1) > (void *)(long)skb->data_end)
			return VERDICT_NEXT;
		packet->tcp_checksum = mended(packet->tcp_checksum, recent, state);
	}
	packet->ip_checksum = mended_ip(packet->ip_checksum, recent);
	packet->ends = recent->after;
	return deliver(skb, recent->realm);
}

#endif /* NETISO_CLUSTER_BPF_RECENT_H */
