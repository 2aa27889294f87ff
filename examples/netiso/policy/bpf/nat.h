/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Seeing through the host's NAT, which every Service of Kubernetes goes by. */
#ifndef NETISO_POLICY_BPF_NAT_H
#define NETISO_POLICY_BPF_NAT_H

#include "bpf/conntrack.h"
#include "bpf/pod_records.h"
#include "policy/bpf/rules.h"

#define LOOPBACK_IFINDEX 1

/*
 * Who is behind the peer that a socket sees. Netfilter can give anyone the node's address, which
 * rules often trust, and which is often the resolver's.
 */
struct party {
	struct in6_addr ip;
	__u32 is_masked; /* it sent a packet under another address, and is not the host */
};

/* The address by which rules know @party, which a socket sees as @shown. */
static __always_inline struct in6_addr known_as(const struct party *party,
						const struct in6_addr *shown)
{
	return party->is_masked ? party->ip : *shown;
}

/* What source NAT does to an outgoing packet. */
enum course {
	COURSE_PLAIN,
	COURSE_MASQUERADED,
	/* It fits the way back of a masqueraded call, so it goes to that caller, whoever was meant. */
	COURSE_DIVERTED,
};

static __always_inline enum course course_of(struct __sk_buff *skb)
{
	unsigned long tracked = nat_of(bpf_cast_to_kern_ctx(skb), CONNTRACK_SOURCE_NAT);

	if (!tracked)
		return COURSE_PLAIN;
	return is_reply_by(tracked) ? COURSE_DIVERTED : COURSE_MASQUERADED;
}

/* A packet meets a policy after netfilter, so this puts back the @ends that its socket gave it. */
__noinline int undo_nat(struct __sk_buff *skb, struct ends *ends)
{
	unsigned long tracked = nat_of(bpf_cast_to_kern_ctx(skb), CONNTRACK_NAT);
	struct nf_conntrack_tuple sent;

	if (!ends || !tracked)
		return true;
	if (!read_sent(tracked, ip_is4(&ends->peer), &sent))
		return false;
	ends->local = sent.source.ip;
	ends->peer = sent.destination.ip;
	if (ends->protocol != PROTOCOL_ICMP) {
		ends->local_port = bpf_ntohs(sent.source.port);
		ends->peer_port = bpf_ntohs(sent.destination.port);
	}
	return true;
}

static __always_inline __u32 tag_of(const void *kernels_skb)
{
	return ((const struct sk_buff___translated *)kernels_skb)->port_space;
}

/*
 * For NAT that conntrack has no part in. If a neighbour with @tag does not have the address of
 * @party, that becomes the neighbour. What the edge translates has its receiver's tag.
 */
__noinline int unmask_neighbour(const struct governed *pod, __u32 tag, struct party *party)
{
	const struct netiso_pod *sender;
	struct in6_addr shown;

	sender = pod && tag && tag != pod->pod.tag ? bpf_map_lookup_elem(&pods, &tag) : NULL;
	if (!sender || !party)
		return 0;
	shown = party->ip;
	for (__u32 i = 0; i < NETISO_MAX_ADDRESSES && i < sender->address_count; i++) {
		if (ip_is4(&sender->addresses[i].ip) == ip_is4(&shown))
			party->ip = sender->addresses[i].ip;
		if (ip_equal(&sender->addresses[i].ip, &shown))
			return 0;
	}
	party->is_masked = true;
	return 0;
}

/* Whether this node gives @ip to pods, or backs a tenant's pod with it. If that cannot be told, it does. */
__noinline int is_for_pods(const struct governed *pod, __u64 edition, const struct in6_addr *ip)
{
	struct table_key key = { .edition = edition };
	const struct table_header *header;

	if (!pod || !ip)
		return true;
	key.cgroup = pod->table.cgroup;
	header = header_of(&key);
	if (!header)
		return true;
	for (__u32 i = 0; i < NETISO_MAX_RANGES && i < header->range_count; i++) {
		struct in6_addr gateway = range_gateway(&header->ranges[i]);

		if (range_holds(&header->ranges[i], ip))
			return !ip_equal(ip, &gateway);
	}
	for (int i = 0; i < 2; i++) {
		if (header->backing[i].bits && range_holds(&header->backing[i], ip))
			return true;
	}
	return false;
}

/* @party starts as the source of an incoming packet, and becomes its sender. Returns whether it could. */
__noinline int unmask(struct __sk_buff *skb, const struct governed *pod, __u64 edition,
		      struct party *party)
{
	unsigned long tracked = nat_of(bpf_cast_to_kern_ctx(skb), CONNTRACK_NAT);
	__u32 tag = tag_of(bpf_cast_to_kern_ctx(skb));
	struct nf_conntrack_tuple sent;

	if (!party || (tracked && !read_sent(tracked, ip_is4(&party->ip), &sent)))
		return false;
	if (!tracked || ip_equal(&sent.source.ip, &party->ip)) {
		unmask_neighbour(pod, tag, party);
		return true;
	}
	party->ip = sent.source.ip;
	/*
	 * The host may be whom it likes, and kube-proxy masquerades its calls. What the edge has brought
	 * out of a tenant has no tag either.
	 */
	party->is_masked = tag || skb->ingress_ifindex > LOOPBACK_IFINDEX ||
			   is_for_pods(pod, edition, &party->ip);
	return true;
}

#endif /* NETISO_POLICY_BPF_NAT_H */
