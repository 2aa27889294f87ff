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
#include <bpf/bpf_core_read.h>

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

struct sk_buff___checksum {
	__u8 ip_summed : 2;
} __attribute__((preserve_access_index));

enum {
	CHECKSUM_COMPLETE = 2,
	CHECKSUM_PARTIAL = 3
};

/* An IPv4 header from its checksum on, and the next header up to its own. */
struct stretch {
	__u16 unused;
	__sum16 ip_checksum;
	__be32 src, dst;
	__be16 sport, dport;
	union {
		__u32 tcp_middle[3];
		struct {
			__be16 udp_length;
			__sum16 udp_checksum;
		};
	};
	__sum16 tcp_checksum;
};

/* How many bytes lie from the start of ip_checksum to the end of a later one. */
#define STRETCH_TO(checksum) __builtin_offsetof(struct stretch, checksum)

/* A partial checksum covers only the addresses so far, and is not yet inverted. */
static __always_inline __u16 mended(__u16 checksum, const struct cluster_channel *channel,
				    bool partial)
{
	if (partial)
		return fold(checksum + channel->address_change);
	return ~fold((__u16)~checksum + channel->address_change + channel->port_change);
}

/* IPv4 to IPv4 in one call. Returns 1 if the packet is left for the general way. */
static __always_inline long rewrite4(struct __sk_buff *skb, const struct plain *plain,
				     const struct cluster_channel *channel, struct stretch *new)
{
	const struct sk_buff___checksum *kernel = (const void *)kernel_skb(skb);
	const struct stretch *old = plain->ip + __builtin_offsetof(struct iphdr, ttl);
	__u32 start = ETH_HLEN + __builtin_offsetof(struct iphdr, check);
	/* NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): the size is 1, 2, 4 or 8 */
	__u32 state = BPF_CORE_READ_BITFIELD(kernel, ip_summed);

	if (state == CHECKSUM_COMPLETE)
		return 1;
	new->ip_checksum = ~fold((__u16)~old->ip_checksum + channel->address_change);
	new->src = channel->src.s6_addr32[3];
	new->dst = channel->dst.s6_addr32[3];
	if (plain->protocol == IPPROTO_UDP) {
		new->udp_length = old->udp_length;
		new->udp_checksum = old->udp_checksum;
		/* To UDP, 0 means that there is none. */
		if (new->udp_checksum)
			new->udp_checksum =
				mended(new->udp_checksum, channel, state == CHECKSUM_PARTIAL) ?:
					0xffff;
		return bpf_skb_store_bytes(skb, start, &new->ip_checksum, STRETCH_TO(udp_checksum),
					   0);
	}
	if ((void *)(old + 1) > plain->end)
		return 1;
	__builtin_memcpy(new->tcp_middle, old->tcp_middle, sizeof(new->tcp_middle));
	new->tcp_checksum = mended(old->tcp_checksum, channel, state == CHECKSUM_PARTIAL);
	return bpf_skb_store_bytes(skb, start, &new->ip_checksum, STRETCH_TO(tcp_checksum), 0);
}

/* Anything but 0 leaves a packet that must be dropped. */
static __always_inline long rewrite(struct __sk_buff *skb, const struct plain *plain, bool was4,
				    struct cluster_channel *channel, bool source_port)
{
	__u32 offset = ETH_HLEN + (channel->is4 ? sizeof(struct iphdr) : sizeof(struct ipv6hdr));
	bool tcp = plain->protocol == IPPROTO_TCP;
	__u64 flags = tcp ? 0 : BPF_F_MARK_MANGLED_0;
	struct stretch new;
	long err;

	new.sport = source_port ? channel->port : plain->ports->source;
	new.dport = source_port ? plain->ports->destination : channel->port;
	if (was4 && channel->is4) {
		err = rewrite4(skb, plain, channel, &new);
		if (err <= 0)
			return err;
	}
	err = replace_header(skb, channel, was4);
	err |= bpf_skb_store_bytes(skb, offset, &new.sport, 2 * sizeof(new.sport), 0);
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
	if (!deadline || bpf_ktime_get_coarse_ns() > *deadline + CLUSTER_LINGER_NS)
		return VERDICT_NEXT;
	if (channel->used != *deadline)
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
