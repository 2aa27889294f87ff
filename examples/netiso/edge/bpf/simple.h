/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/*
 * What packet.h does, in place and with no helper, for the packets that matter to speed: whole ones
 * of TCP or UDP, behind an Ethernet header, with no IP options and with their headers in reach. The
 * kernel makes a clone's headers writable before it runs a program that has these writes.
 */
#ifndef NETISO_EDGE_BPF_SIMPLE_H
#define NETISO_EDGE_BPF_SIMPLE_H

#include "edge/bpf/packet.h"

#include <bpf/bpf_core_read.h>

struct sk_buff___summed {
	__u8 ip_summed : 2;
} __attribute__((preserve_access_index));

/* The kernel's CHECKSUM_COMPLETE and CHECKSUM_PARTIAL. */
enum {
	SUMMED_BY_DEVICE = 2,
	LEFT_TO_DEVICE = 3,
};

struct simple_transport {
	__be16 sport;
	__be16 dport;
	__be16 udp_length;
	__sum16 udp_checksum;
	__u8 tcp_middle[5];
	__u8 tcp_flags;
	__be16 tcp_window;
	__sum16 tcp_checksum;
	__be16 tcp_urgent;
};

#define UDP_HEADER_SIZE 8

static __always_inline bool simple_parse_family(struct __sk_buff *skb, bool is4,
						struct packet *packet, struct netiso_tuple *tuple)
{
	void *start = (void *)(long)skb->data + ETH_HLEN, *end = (void *)(long)skb->data_end;
	const struct ipv6hdr *v6 = start;
	const struct iphdr *v4 = start;
	const struct simple_transport *transport = start + (is4 ? sizeof(*v4) : sizeof(*v6));
	__u8 protocol;

	if ((void *)transport + UDP_HEADER_SIZE > end)
		return false;
	if (is4 ? *(__u8 *)v4 != 0x45 ||
			    v4->frag_off & bpf_htons(IP4_MORE_FRAGMENTS | IP4_FRAGMENT_OFFSET) :
		  ip_is4(&v6->saddr) || ip_is4(&v6->daddr))
		return false;
	protocol = is4 ? v4->protocol : v6->nexthdr;
	if (protocol == IPPROTO_UDP)
		packet->tcp_flags = 0;
	else if (protocol == IPPROTO_TCP && (void *)(transport + 1) <= end)
		packet->tcp_flags = transport->tcp_flags;
	else
		return false;

	tuple->src = is4 ? ip_from4(v4->saddr) : v6->saddr;
	tuple->dst = is4 ? ip_from4(v4->daddr) : v6->daddr;
	tuple->sport = transport->sport;
	tuple->dport = transport->dport;
	packet->ip.offset = ETH_HLEN;
	packet->ip.fragmented = false;
	packet->quoted = 0;
	packet->protocol = protocol;
	packet->kind = PACKET_PORTS;
	packet->is4 = is4;
	return true;
}

/* Returns whether the packet is simple. Its addresses and ports go into @tuple, and not @packet. */
static __always_inline bool simple_parse(struct __sk_buff *skb, struct packet *packet,
					 struct netiso_tuple *tuple)
{
	if (network_offset(skb) != ETH_HLEN)
		return false;
	if (skb->protocol == bpf_htons(ETH_P_IP))
		return simple_parse_family(skb, true, packet, tuple);
	return skb->protocol == bpf_htons(ETH_P_IPV6) &&
	       simple_parse_family(skb, false, packet, tuple);
}

/* Stores @value, and returns what a checksum gains by that. */
static __always_inline __u64 replace_word(__u32 *word, __u32 value)
{
	__u64 change = (__u64) ~*word + value;

	*word = value;
	return change;
}

/* To 16 bits in ones' complement, from up to 47. */
static __always_inline __u16 folded(__u64 sum)
{
	__u32 shorter = (sum & 0xffff) + (sum >> 16);

	shorter = (shorter & 0xffff) + (shorter >> 16);
	return shorter + (shorter >> 16);
}

static __always_inline __u32 summed_state(struct __sk_buff *skb)
{
	const struct sk_buff___summed *kernel = (const void *)kernel_skb(skb);
	__u64 byte = ((const __u8 *)kernel)[__CORE_RELO(kernel, ip_summed, BYTE_OFFSET)];

	/* As BPF_CORE_READ_BITFIELD(), without its jumps: a field of a __u8 lies in one byte. */
	return byte << __CORE_RELO(kernel, ip_summed, LSHIFT_U64) >>
	       __CORE_RELO(kernel, ip_summed, RSHIFT_U64);
}

static __always_inline int simple_rewrite_family(struct __sk_buff *skb, bool is4,
						 const struct netiso_tuple *to)
{
	__u32 state = summed_state(skb);
	void *start = (void *)(long)skb->data + ETH_HLEN, *end = (void *)(long)skb->data_end;
	struct ipv6hdr *v6 = start;
	struct iphdr *v4 = start;
	struct simple_transport *transport = start + (is4 ? sizeof(*v4) : sizeof(*v6));
	__u64 addresses = 0, all;
	__u16 before, after;
	__sum16 *checksum;
	bool is_udp;

	if ((void *)transport + UDP_HEADER_SIZE > end)
		return -EINVAL;
	is_udp = (is4 ? v4->protocol : v6->nexthdr) == IPPROTO_UDP;
	if (!is_udp && (void *)(transport + 1) > end)
		return -EINVAL;
	checksum = is_udp ? &transport->udp_checksum : &transport->tcp_checksum;

	if (is4) {
		addresses = replace_word(&v4->saddr, to->src.s6_addr32[3]) +
			    replace_word(&v4->daddr, to->dst.s6_addr32[3]);
		v4->check = ~folded((__u16)~v4->check + addresses);
	}
	for (int i = 0; !is4 && i < 4; i++)
		addresses += replace_word(&v6->saddr.s6_addr32[i], to->src.s6_addr32[i]) +
			     replace_word(&v6->daddr.s6_addr32[i], to->dst.s6_addr32[i]);
	all = addresses + (__u16)~transport->sport + to->sport + (__u16)~transport->dport +
	      to->dport;
	transport->sport = to->sport;
	transport->dport = to->dport;

	/* One that is left to the device covers only the addresses so far, and is not yet inverted. */
	before = *checksum;
	after = state == LEFT_TO_DEVICE ? folded(before + addresses) :
					  ~folded((__u16)~before + all);
	/* To UDP, 0 means that there is none. */
	if (is_udp)
		after = before ? after ?: 0xffff : 0;
	*checksum = after;

	/* The device's sum is over the IP header too, but IPv4's always sums to the same. */
	if (state == SUMMED_BY_DEVICE)
		bpf_csum_update(skb,
				folded((is4 ? all - addresses : all) + (__u16)~before + after));
	return 0;
}

/* As packet_rewrite(), for a packet that simple_parse() has taken. */
static __always_inline int simple_rewrite(struct __sk_buff *skb, bool is4,
					  const struct netiso_tuple *to)
{
	return is4 ? simple_rewrite_family(skb, true, to) : simple_rewrite_family(skb, false, to);
}

#endif /* NETISO_EDGE_BPF_SIMPLE_H */
