/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* The packets that can take a channel, and how one of either family is rewritten for it. */
#ifndef NETISO_CLUSTER_BPF_PLAIN_H
#define NETISO_CLUSTER_BPF_PLAIN_H

#include "state.h"

#define IP4_DONT_FRAGMENT 0x4000
#define PLAIN_BYTES (ETH_HLEN + sizeof(struct ipv6hdr) + sizeof(struct ports))

struct ports {
	__be16 source;
	__be16 destination;
	__be16 udp_length;
	__sum16 udp_checksum;
};

/* The headers of a whole TCP or UDP packet with no IP options, which alone can take a channel. */
struct plain {
	struct in6_addr src;
	struct in6_addr dst;
	const void *ip, *end;
	const struct ports *ports;
	__u8 protocol;
};

static __always_inline bool read_plain(struct __sk_buff *skb, bool is4, struct plain *plain)
{
	const void *ip = (void *)(long)skb->data + ETH_HLEN;
	const struct ipv6hdr *v6 = ip;
	const struct iphdr *v4 = ip;

	plain->ip = ip;
	plain->end = (void *)(long)skb->data_end;
	plain->ports = is4 ? (const void *)(v4 + 1) : (const void *)(v6 + 1);
	if ((void *)(plain->ports + 1) > plain->end)
		return false;
	if (is4) {
		if (v4->ihl != 5 || v4->frag_off & ~bpf_htons(IP4_DONT_FRAGMENT))
			return false;
		plain->src = ip_from4(v4->saddr);
		plain->dst = ip_from4(v4->daddr);
		plain->protocol = v4->protocol;
	} else {
		plain->src = v6->saddr;
		plain->dst = v6->daddr;
		plain->protocol = v6->nexthdr;
	}
	return plain->protocol == IPPROTO_TCP || plain->protocol == IPPROTO_UDP;
}

static __always_inline __u16 fold(__u32 sum)
{
	sum = (sum & 0xffff) + (sum >> 16);
	return sum + (sum >> 16);
}

static __always_inline void translate(struct iphdr *v4, struct ipv6hdr *v6, bool from4)
{
	if (from4) {
		v6->priority = v4->tos >> 4;
		v6->flow_lbl[0] = v4->tos << 4;
		v6->payload_len = bpf_htons(bpf_ntohs(v4->tot_len) - sizeof(*v4));
		v6->nexthdr = v4->protocol;
		v6->hop_limit = v4->ttl;
	} else {
		v4->tos = v6->priority << 4 | v6->flow_lbl[0] >> 4;
		v4->tot_len = bpf_htons(bpf_ntohs(v6->payload_len) + sizeof(*v4));
		v4->frag_off = bpf_htons(IP4_DONT_FRAGMENT);
		v4->ttl = v6->hop_limit;
		v4->protocol = v6->nexthdr;
	}
}

/* Gives the packet the channel's addresses, in a new header if they are of the other family. */
__noinline int replace_header(struct __sk_buff *skb, struct cluster_channel *channel, bool was4)
{
	__be16 type = bpf_htons(was4 ? ETH_P_IPV6 : ETH_P_IP);
	struct iphdr v4 = { .version = 4, .ihl = 5 };
	struct ipv6hdr v6 = { .version = 6 };

	if (!channel || (was4 ? bpf_skb_load_bytes(skb, ETH_HLEN, &v4, sizeof(v4)) :
				bpf_skb_load_bytes(skb, ETH_HLEN, &v6, sizeof(v6))))
		return -EINVAL;
	if (was4 != channel->is4) {
		if (bpf_skb_change_proto(skb, type, 0) ||
		    bpf_skb_store_bytes(skb, 2 * ETH_ALEN, &type, sizeof(type), 0))
			return -EINVAL;
		translate(&v4, &v6, was4);
	}
	if (!channel->is4) {
		v6.saddr = channel->src;
		v6.daddr = channel->dst;
		return (int)bpf_skb_store_bytes(skb, ETH_HLEN, &v6, sizeof(v6),
						BPF_F_RECOMPUTE_CSUM);
	}
	v4.saddr = channel->src.s6_addr32[3];
	v4.daddr = channel->dst.s6_addr32[3];
	v4.check = 0;
	v4.check = ~fold(bpf_csum_diff(NULL, 0, (__be32 *)&v4, sizeof(v4), 0));
	return (int)bpf_skb_store_bytes(skb, ETH_HLEN, &v4, sizeof(v4), BPF_F_RECOMPUTE_CSUM);
}

/* Anything but 0 leaves a packet that must be dropped. */
static __always_inline long rewrite(struct __sk_buff *skb, const struct plain *plain, bool was4,
				    struct cluster_channel *channel, bool source_port)
{
	__u32 offset = ETH_HLEN + (channel->is4 ? sizeof(struct iphdr) : sizeof(struct ipv6hdr));
	__be16 ports[] = { source_port ? channel->port : plain->ports->source,
			   source_port ? plain->ports->destination : channel->port };
	bool tcp = plain->protocol == IPPROTO_TCP;
	__u64 flags = tcp ? 0 : BPF_F_MARK_MANGLED_0;
	long err = replace_header(skb, channel, was4);

	err |= bpf_skb_store_bytes(skb, offset, ports, sizeof(ports), 0);
	offset += tcp ? TCP_CHECKSUM_OFFSET : UDP_CHECKSUM_OFFSET;
	return err |
	       bpf_l4_csum_replace(skb, offset, 0, channel->address_change,
				   flags | BPF_F_PSEUDO_HDR) |
	       bpf_l4_csum_replace(skb, offset, 0, channel->port_change, flags);
}

#endif /* NETISO_CLUSTER_BPF_PLAIN_H */
