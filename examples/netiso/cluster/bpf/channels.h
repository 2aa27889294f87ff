/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/*
 * The fast path. A channel replaces a flow's tenant, its two addresses and its shared port with the
 * nodes' addresses and one reserved port. The other port stays, and tells connections apart.
 *
 * Each direction takes one hash lookup. Nothing here writes to a packet directly, since the kernel
 * would then unshare every packet of the host's before running the program.
 */
#ifndef NETISO_CLUSTER_BPF_CHANNELS_H
#define NETISO_CLUSTER_BPF_CHANNELS_H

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
	const void *ip;
	const struct ports *ports;
	__u8 protocol;
};

static __always_inline bool read_plain(struct __sk_buff *skb, bool is4, struct plain *plain)
{
	const void *ip = (void *)(long)skb->data + ETH_HLEN;
	const struct ipv6hdr *v6 = ip;
	const struct iphdr *v4 = ip;

	plain->ip = ip;
	plain->ports = is4 ? (const void *)(v4 + 1) : (const void *)(v6 + 1);
	if ((void *)(plain->ports + 1) > (void *)(long)skb->data_end)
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

/* Gives the packet an IP header of the channel's family, in all cases but IPv4 to IPv4. */
__noinline int replace_header(struct __sk_buff *skb, struct cluster_channel *channel, bool was4)
{
	__be16 type = bpf_htons(was4 ? ETH_P_IPV6 : ETH_P_IP);
	struct ipv6hdr v6 = { .version = 6 };
	struct iphdr v4 = { .version = 4, .ihl = 5 };

	if (!channel)
		return -EINVAL;
	if (!was4 && !channel->is4)
		return (int)bpf_skb_store_bytes(skb,
						ETH_HLEN +
							__builtin_offsetof(struct ipv6hdr, saddr),
						channel, 2 * sizeof(channel->src),
						BPF_F_RECOMPUTE_CSUM);
	if (was4 ? bpf_skb_load_bytes(skb, ETH_HLEN, &v4, sizeof(v4)) :
		   bpf_skb_load_bytes(skb, ETH_HLEN, &v6, sizeof(v6)))
		return -EINVAL;
	if (bpf_skb_change_proto(skb, type, 0) ||
	    bpf_skb_store_bytes(skb, 2 * ETH_ALEN, &type, sizeof(type), 0))
		return -EINVAL;

	if (was4) {
		v6.priority = v4.tos >> 4;
		v6.flow_lbl[0] = v4.tos << 4;
		v6.payload_len = bpf_htons(bpf_ntohs(v4.tot_len) - sizeof(v4));
		v6.nexthdr = v4.protocol;
		v6.hop_limit = v4.ttl;
		v6.saddr = channel->src;
		v6.daddr = channel->dst;
		return (int)bpf_skb_store_bytes(skb, ETH_HLEN, &v6, sizeof(v6),
						BPF_F_RECOMPUTE_CSUM);
	}
	v4.tos = v6.priority << 4 | v6.flow_lbl[0] >> 4;
	v4.tot_len = bpf_htons(bpf_ntohs(v6.payload_len) + sizeof(v4));
	v4.frag_off = bpf_htons(IP4_DONT_FRAGMENT);
	v4.ttl = v6.hop_limit;
	v4.protocol = v6.nexthdr;
	v4.saddr = channel->src.s6_addr32[3];
	v4.daddr = channel->dst.s6_addr32[3];
	v4.check = ~fold(bpf_csum_diff(NULL, 0, (__be32 *)&v4, sizeof(v4), 0));
	return (int)bpf_skb_store_bytes(skb, ETH_HLEN, &v4, sizeof(v4), BPF_F_RECOMPUTE_CSUM);
}

/* Anything but 0 leaves a packet that must be dropped. */
static __always_inline long rewrite(struct __sk_buff *skb, const struct plain *plain, bool was4,
				    struct cluster_channel *channel, bool source_port)
{
	struct {
		__u16 unused;
		__sum16 checksum;
		__be32 src, dst;
		__be16 sport, dport;
	} tail = {
		.sport = source_port ? channel->port : plain->ports->source,
		.dport = source_port ? plain->ports->destination : channel->port,
	};
	bool tcp = plain->protocol == IPPROTO_TCP;
	__u64 flags = tcp ? 0 : BPF_F_MARK_MANGLED_0;
	__u32 offset = ETH_HLEN + sizeof(struct iphdr);
	long err;

	if (was4 && channel->is4) {
		__u16 sum = ~((const struct iphdr *)plain->ip)->check;

		tail.checksum = ~fold(sum + channel->address_change);
		tail.src = channel->src.s6_addr32[3];
		tail.dst = channel->dst.s6_addr32[3];
		err = bpf_skb_store_bytes(skb, ETH_HLEN + __builtin_offsetof(struct iphdr, check),
					  &tail.checksum, sizeof(tail) - sizeof(tail.unused), 0);
	} else {
		if (!channel->is4)
			offset = ETH_HLEN + sizeof(struct ipv6hdr);
		err = replace_header(skb, channel, was4);
		err |= bpf_skb_store_bytes(skb, offset, &tail.sport, 2 * sizeof(tail.sport), 0);
	}
	offset += tcp ? TCP_CHECKSUM_OFFSET : UDP_CHECKSUM_OFFSET;
	return err |
	       bpf_l4_csum_replace(skb, offset, 0, channel->address_change,
				   flags | BPF_F_PSEUDO_HDR) |
	       bpf_l4_csum_replace(skb, offset, 0, channel->port_change, flags);
}

static __always_inline struct cluster_channel *find_channel(struct cluster_flow *flow,
							    const struct ports *ports, bool serving)
{
	__be16 other = serving ? ports->destination : ports->source;

	/* The peer could not tell which of the two ports is the label. */
	if (is_reserved(other) || other == bpf_htons(CLUSTER_PORT))
		return NULL;
	flow->port = serving ? ports->source : ports->destination;
	flow->serving = serving;
	return bpf_map_lookup_elem(&outbound, flow);
}

/* Sends a packet to a pod of a peer's through its channel. VERDICT_NEXT says that it has none. */
static __always_inline int compress(struct __sk_buff *skb, const struct plain *plain, bool is4,
				    bool on_underlay)
{
	struct cluster_flow flow = { plain->src, plain->dst, .protocol = plain->protocol };
	const struct ports *ports = plain->ports;
	bool serving = bpf_ntohs(ports->source) < bpf_ntohs(ports->destination);
	struct bpf_redir_neigh hop = { .nh_family = AF_INET6 };
	__u32 realm = sender_realm(skb);
	struct cluster_channel *channel;
	__u64 *deadline;

	if (!self.port_count || (self.direct && !realm) || !tenant_of(realm, &flow.tenant))
		return VERDICT_NEXT;
	/* The other family's header may have no room for the length, or may need a checksum. */
	if (is4 != node_is4() &&
	    (skb->len > 0xffff || (plain->protocol == IPPROTO_UDP && !ports->udp_checksum)))
		return VERDICT_NEXT;
	channel = find_channel(&flow, ports, serving) ?: find_channel(&flow, ports, !serving);
	if (!channel)
		return VERDICT_NEXT;
	deadline = bpf_map_lookup_elem(&sessions, &channel->slot);
	if (!deadline || bpf_ktime_get_coarse_ns() >= *deadline)
		return VERDICT_NEXT;

	if (rewrite(skb, plain, is4, channel, flow.serving) ||
	    (realm && bpf_skb_set_port_space(skb, 0)))
		return VERDICT_DROP;
	if (on_underlay && is4 == node_is4())
		return VERDICT_PASS;
	if (ip_is4(&channel->hop)) {
		hop.nh_family = AF_INET;
		hop.ipv4_nh = channel->hop.s6_addr32[3];
	} else {
		__builtin_memcpy(hop.ipv6_nh, &channel->hop, sizeof(channel->hop));
	}
	skb->tc_index = FINISHED;
	return (int)bpf_redirect_neigh(self.underlay, &hop, sizeof(hop), 0);
}

/* Undoes compress(). VERDICT_NEXT says that the packet is in no channel. */
static __always_inline int expand(struct __sk_buff *skb, const struct plain *plain, bool is4)
{
	bool serving = is_reserved(plain->ports->destination);
	struct cluster_label label = {
		.peer = plain->src,
		.port = serving ? plain->ports->destination : plain->ports->source,
		.serving = serving,
	};
	struct cluster_channel *channel;
	struct netiso_tenant_id tenant;
	struct realm *guess;
	__u64 *deadline;
	__u32 realm;

	if (is4 != node_is4() || !ip_equal(&plain->dst, (const struct in6_addr *)&self.ip))
		return VERDICT_NEXT;
	channel = bpf_map_lookup_elem(&inbound, &label);
	/* A VLAN's packets pass its parent device too. */
	if (!channel || channel->protocol != plain->protocol || skb->vlan_present)
		return VERDICT_NEXT;
	deadline = bpf_map_lookup_elem(&sessions, &channel->slot);
	if (deadline && channel->used != *deadline)
		channel->used = *deadline;
	if (rewrite(skb, plain, is4, channel, !serving))
		return VERDICT_DROP;

	tenant = channel->tenant;
	if (is_default(&tenant))
		return VERDICT_PASS;
	realm = channel->realm;
	guess = bpf_map_lookup_elem(&realms, &realm);
	if (!guess || !same_tenant(&guess->id, &tenant))
		channel->realm = realm = realm_of(&tenant);
	return enter_realm(skb, realm);
}

#endif /* NETISO_CLUSTER_BPF_CHANNELS_H */
