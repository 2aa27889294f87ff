/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Reading and rewriting the addresses and ports of a packet in a tc program, on any device. */
#ifndef NETISO_EDGE_BPF_PACKET_H
#define NETISO_EDGE_BPF_PACKET_H

#include <linux/if_ether.h>
#include <linux/ip.h>
#include <linux/ipv6.h>

#include "bpf/address.h"
#include "edge/tuple.h"

/* The verdicts of tcx, which the UAPI headers of Debian 12 lack. */
#define VERDICT_NEXT (-1)
#define VERDICT_PASS 0
#define VERDICT_DROP 2

#define NOBODY 0xffffffffULL

struct sk_buff {
	struct net_device *dev;
	__u64 port_space;
	__u16 network_header;
	__u16 mac_header;
} __attribute__((preserve_access_index));

extern void *bpf_cast_to_kern_ctx(void *ctx) __ksym;
extern int bpf_skb_set_port_space(struct __sk_buff *skb, __u64 space) __ksym;
extern __u64 bpf_skb_port_space_owner(struct __sk_buff *skb, const struct in6_addr *ip,
				      __u32 realm) __ksym;

/* The verifier turns this into a move. */
static __always_inline const struct sk_buff *kernel_skb(struct __sk_buff *skb)
{
	return bpf_cast_to_kern_ctx(skb);
}

/* Tunnels have no link header, so this is not always ETH_HLEN. */
static __always_inline __u32 network_offset(struct __sk_buff *skb)
{
	const struct sk_buff *kernel = kernel_skb(skb);

	return (__u16)(kernel->network_header - kernel->mac_header);
}

enum packet_kind {
	PACKET_OPAQUE, /* only its addresses are known */
	PACKET_PORTS, /* TCP, UDP or UDP-Lite */
	PACKET_ECHO_REQUEST,
	PACKET_ECHO_REPLY,
	PACKET_LATER_FRAGMENT,
};

#define TCP_FIN 0x01
#define TCP_SYN 0x02
#define TCP_RST 0x04
#define TCP_PSH 0x08
#define TCP_ACK 0x10

struct ip_layer {
	struct in6_addr src;
	struct in6_addr dst;
	__u32 fragment_id;
	__u16 offset;
	__u16 payload; /* its offset */
	__u8 protocol;
	bool fragmented;
	bool later;
};

/*
 * An ICMP error counts as an answer to the packet that it quotes: the tuple is the inverse of that
 * one's, and the protocol and the kind are that one's own.
 */
struct packet {
	struct netiso_tuple tuple;
	struct ip_layer ip;
	__u16 quoted; /* the offset of the quoted packet, or 0 unless this is an error */
	__u16 transport; /* the offset of the header that has the ports */
	__u8 protocol;
	__u8 kind;
	__u8 tcp_flags; /* 0 in an error */
	bool is4;
};

#define IP4_MORE_FRAGMENTS 0x2000
#define IP4_FRAGMENT_OFFSET 0x1fff
#define IP6_FRAGMENT_OFFSET 0xfff8

struct fragment_header {
	__u8 next;
	__u8 reserved;
	__be16 offset;
	__be32 id;
};

/* Pods cannot send IPv6 extension headers, so any but a fragment's leaves a packet opaque. */
__noinline int read_ip_layer(struct __sk_buff *skb, __u32 offset, bool is4, struct ip_layer *ip)
{
	struct fragment_header fragment;
	struct ipv6hdr v6;
	struct iphdr v4;

	if (!ip)
		return -EINVAL;
	*ip = (struct ip_layer){ .offset = offset };
	if (is4) {
		if (bpf_skb_load_bytes(skb, offset, &v4, sizeof(v4)) || v4.ihl < 5)
			return -EINVAL;
		ip->src = ip_from4(v4.saddr);
		ip->dst = ip_from4(v4.daddr);
		ip->protocol = v4.protocol;
		ip->payload = offset + v4.ihl * 4;
		ip->fragment_id = v4.id;
		ip->fragmented = v4.frag_off & bpf_htons(IP4_MORE_FRAGMENTS | IP4_FRAGMENT_OFFSET);
		ip->later = v4.frag_off & bpf_htons(IP4_FRAGMENT_OFFSET);
		return 0;
	}

	/* Mapped addresses on the wire would pass for IPv4 in every table. */
	if (bpf_skb_load_bytes(skb, offset, &v6, sizeof(v6)) || ip_is4(&v6.saddr) ||
	    ip_is4(&v6.daddr))
		return -EINVAL;
	ip->src = v6.saddr;
	ip->dst = v6.daddr;
	ip->protocol = v6.nexthdr;
	ip->payload = offset + sizeof(v6);
	if (v6.nexthdr != IPPROTO_FRAGMENT)
		return 0;
	if (bpf_skb_load_bytes(skb, offset + sizeof(v6), &fragment, sizeof(fragment)))
		return -EINVAL;
	ip->protocol = fragment.next;
	ip->payload += sizeof(fragment);
	ip->fragment_id = fragment.id;
	ip->fragmented = true;
	ip->later = fragment.offset & bpf_htons(IP6_FRAGMENT_OFFSET);
	return 0;
}

/* As much of a transport header as an ICMP error is sure to quote. */
union transport_start {
	struct {
		__be16 sport;
		__be16 dport;
	};
	struct {
		__u8 type;
		__u8 code;
		__sum16 checksum;
		__be16 id;
		__be16 sequence;
	};
};

#define TCP_FLAGS_OFFSET 13
#define TCP_CHECKSUM_OFFSET 16
#define UDP_CHECKSUM_OFFSET 6
#define ICMP_CHECKSUM_OFFSET __builtin_offsetof(union transport_start, checksum)
#define ICMP_ID_OFFSET __builtin_offsetof(union transport_start, id)

enum {
	ICMP4_ECHO_REPLY = 0,
	ICMP4_UNREACHABLE = 3,
	ICMP4_ECHO_REQUEST = 8,
	ICMP4_TIME_EXCEEDED = 11,
	ICMP4_PARAMETER_PROBLEM = 12,
	ICMP6_ECHO_REQUEST = 128, /* every type below it is an error */
	ICMP6_ECHO_REPLY = 129,
};

/* Describes the payload of @ip in @packet. Returns whether that payload is an ICMP error. */
__noinline int read_transport(struct __sk_buff *skb, struct ip_layer *ip, struct packet *packet)
{
	union transport_start start;
	bool is4;

	if (!ip || !packet)
		return false;
	is4 = packet->is4;
	packet->tuple = (struct netiso_tuple){ .src = ip->src, .dst = ip->dst };
	packet->protocol = ip->protocol;
	packet->transport = ip->payload;
	packet->kind = ip->later ? PACKET_LATER_FRAGMENT : PACKET_OPAQUE;
	if (ip->later || bpf_skb_load_bytes(skb, ip->payload, &start, sizeof(start)))
		return false;

	if (ip->protocol == IPPROTO_TCP || ip->protocol == IPPROTO_UDP ||
	    ip->protocol == IPPROTO_UDPLITE) {
		packet->kind = PACKET_PORTS;
		packet->tuple.sport = start.sport;
		packet->tuple.dport = start.dport;
		return false;
	}
	if (ip->protocol != (is4 ? IPPROTO_ICMP : IPPROTO_ICMPV6))
		return false;
	if (start.type == (is4 ? ICMP4_ECHO_REQUEST : ICMP6_ECHO_REQUEST)) {
		packet->kind = PACKET_ECHO_REQUEST;
		packet->tuple.sport = start.id;
	} else if (start.type == (is4 ? ICMP4_ECHO_REPLY : ICMP6_ECHO_REPLY)) {
		packet->kind = PACKET_ECHO_REPLY;
		packet->tuple.dport = start.id;
	}
	if (!is4)
		return start.type < ICMP6_ECHO_REQUEST;
	return start.type == ICMP4_UNREACHABLE || start.type == ICMP4_TIME_EXCEEDED ||
	       start.type == ICMP4_PARAMETER_PROBLEM;
}

/* Returns 0, or -EINVAL for what is not IP. */
__noinline int packet_parse(struct __sk_buff *skb, struct packet *packet)
{
	bool is4 = skb->protocol == bpf_htons(ETH_P_IP);
	struct netiso_tuple quoted;
	struct ip_layer inner = {};

	if (!packet || (!is4 && skb->protocol != bpf_htons(ETH_P_IPV6)))
		return -EINVAL;
	*packet = (struct packet){ .is4 = is4 };
	if (read_ip_layer(skb, network_offset(skb), is4, &packet->ip))
		return -EINVAL;
	if (!read_transport(skb, &packet->ip, packet)) {
		if (packet->kind == PACKET_PORTS && packet->protocol == IPPROTO_TCP)
			bpf_skb_load_bytes(skb, packet->transport + TCP_FLAGS_OFFSET,
					   &packet->tcp_flags, 1);
		return 0;
	}

	/* An error that goes to anyone but the sender of what it quotes stays opaque. */
	if (read_ip_layer(skb, packet->transport + sizeof(union transport_start), is4, &inner) ||
	    !ip_equal(&inner.src, &packet->ip.dst))
		return 0;
	read_transport(skb, &inner, packet);
	packet->quoted = inner.offset;
	if (packet->kind == PACKET_LATER_FRAGMENT)
		packet->kind = PACKET_OPAQUE;
	quoted = packet->tuple;
	tuple_invert(&packet->tuple, &quoted);
	return 0;
}

/* What a checksum over the addresses gains. The prefixes of mapped ones cancel out. */
static __always_inline __u32 address_change(struct netiso_tuple *from, struct netiso_tuple *to)
{
	return bpf_csum_diff((__be32 *)from, 2 * sizeof(from->src), (__be32 *)to,
			     2 * sizeof(to->src), 0);
}

static __always_inline long store_addresses(struct __sk_buff *skb, __u32 offset, bool is4,
					    struct netiso_tuple *to, __u32 change, __u64 flags)
{
	__be32 v4[] = { to->src.s6_addr32[3], to->dst.s6_addr32[3] };

	if (!is4)
		return bpf_skb_store_bytes(skb, offset + __builtin_offsetof(struct ipv6hdr, saddr),
					   to, 2 * sizeof(to->src), flags);
	return bpf_skb_store_bytes(skb, offset + __builtin_offsetof(struct iphdr, saddr), v4,
				   sizeof(v4), 0) |
	       bpf_l3_csum_replace(skb, offset + __builtin_offsetof(struct iphdr, check), 0, change,
				   0);
}

/* Adds @change to the checksum of the outermost transport header, if there is one that cares. */
__noinline int mend_checksum(struct __sk_buff *skb, struct packet *packet, __u32 change,
			     bool pseudo_header)
{
	__u64 flags = pseudo_header ? BPF_F_PSEUDO_HDR : 0;
	__u32 offset = ICMP_CHECKSUM_OFFSET;

	if (!packet || packet->ip.later)
		return 0;
	switch (packet->ip.protocol) {
	case IPPROTO_TCP:
		offset = TCP_CHECKSUM_OFFSET;
		break;
	case IPPROTO_UDP:
	case IPPROTO_UDPLITE:
		offset = UDP_CHECKSUM_OFFSET;
		flags |= BPF_F_MARK_MANGLED_0;
		break;
	case IPPROTO_ICMP:
		if (pseudo_header)
			return 0;
		break;
	case IPPROTO_ICMPV6:
		break;
	default:
		return 0;
	}
	return (int)bpf_l4_csum_replace(skb, packet->ip.payload + offset, 0, change, flags);
}

/* @from and @to run in the direction of the header at packet->transport. */
__noinline int rewrite_ports(struct __sk_buff *skb, struct packet *packet,
			     struct netiso_tuple *from, struct netiso_tuple *to)
{
	__be16 id;
	long err;

	if (!packet || !from || !to || (from->sport == to->sport && from->dport == to->dport))
		return 0;
	id = to->sport | to->dport;
	if (packet->kind == PACKET_PORTS)
		err = bpf_skb_store_bytes(skb, packet->transport, &to->sport, sizeof(__be32), 0);
	else
		err = bpf_skb_store_bytes(skb, packet->transport + ICMP_ID_OFFSET, &id, sizeof(id),
					  0);
	return (int)err | mend_checksum(skb, packet,
					bpf_csum_diff((__be32 *)&from->sport, sizeof(__be32),
						      (__be32 *)&to->sport, sizeof(__be32), 0),
					false);
}

/* The quoted transport checksum is left, since it may be cut off and nobody checks it. */
__noinline int rewrite_quoted(struct __sk_buff *skb, struct packet *packet, struct netiso_tuple *to)
{
	struct netiso_tuple before, after;
	__u32 change;

	if (!packet || !to)
		return -EINVAL;
	tuple_invert(&before, &packet->tuple);
	tuple_invert(&after, to);
	change = address_change(&before, &after);
	/* An IPv4 header always sums to the same. */
	if (store_addresses(skb, packet->quoted, packet->is4, &after, change, 0) ||
	    (!packet->is4 && mend_checksum(skb, packet, change, false)))
		return -EINVAL;
	return rewrite_ports(skb, packet, &before, &after);
}

/*
 * Gives a parsed packet the tuple @to, of the same family, and mends every checksum. Ports that the
 * packet lacks must stay 0. An error from a router keeps that router as its source. @packet still
 * describes what was there before. After a failure the packet must be dropped.
 */
__noinline int packet_rewrite(struct __sk_buff *skb, struct packet *packet, struct netiso_tuple *to)
{
	struct netiso_tuple before = {}, after;
	__u32 change;

	if (!packet || !to)
		return -EINVAL;
	before.src = packet->ip.src;
	before.dst = packet->ip.dst;
	after = *to;
	if (packet->quoted && !ip_equal(&before.src, &packet->tuple.src))
		after.src = before.src;
	change = address_change(&before, &after);
	if (store_addresses(skb, packet->ip.offset, packet->is4, &after, change,
			    BPF_F_RECOMPUTE_CSUM) ||
	    mend_checksum(skb, packet, change, true))
		return -EINVAL;
	if (packet->quoted)
		return rewrite_quoted(skb, packet, to);
	return rewrite_ports(skb, packet, &packet->tuple, to);
}

#endif /* NETISO_EDGE_BPF_PACKET_H */
