/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/*
 * Where the first packet of a conversation goes. Each rule starts from a flow that changes nothing
 * and leads to the host's space, and fills in what differs.
 */
#ifndef NETISO_EDGE_BPF_RULES_H
#define NETISO_EDGE_BPF_RULES_H

#include "bpf/backers.h"
#include "bpf/conntrack.h"
#include "bpf/realms.h"
#include "edge/bpf/publications.h"

enum ruling {
	LEAVE,
	TRANSLATE,
	REFUSE,
};

/* Destinations that have a route back to the pods. The value is whether a range is of IPv4. */
struct {
	__uint(type, BPF_MAP_TYPE_LPM_TRIE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, EDGE_MAX_EXEMPT);
	__type(key, struct exempt_key);
	__type(value, __u32);
} exempt SEC(".maps");

static __always_inline void deliver_to(struct transit *t, __u64 space)
{
	t->flow.space = space;
	t->flow.pods[1] = (__u32)space;
}

__noinline int to_published_port(struct transit *t)
{
	struct publication_key key = {};
	struct publication found = {};

	if (!t || !watched[t->flow.to.dport])
		return false;
	key.ip = t->flow.to.dst;
	key.port = t->flow.to.dport;
	key.protocol = t->key.protocol;
	if (!find_publication(&key, &found))
		return false;
	t->flow.to.dst = found.ip;
	t->flow.to.dport = found.port;
	deliver_to(t, found.space);
	return true;
}

/* Sets the destination to what it backs, and returns that pod's port space or 0. */
static __always_inline __u64 unback(struct transit *t)
{
	volatile __u32 *backer = backer_of(&t->key.tuple.dst);
	__u32 tag = backer ? *backer : 0;
	struct netiso_pod *pod = pod_of(tag);

	if (!backer || !pod)
		return 0;
	for_each_address(i, pod)
	{
		const struct netiso_address *address = pod_address(pod, i);
		struct in6_addr ip = address->ip;
		__u64 space = pod_space(pod);

		/* The memory of a pod that has just gone may already be another's. */
		if (ip_equal(&address->backing, &t->key.tuple.dst) &&
		    __sync_val_compare_and_swap(backer, tag, tag) == tag) {
			t->flow.to.dst = ip;
			return space;
		}
	}
	return 0;
}

/* An enrolment that fails is tried again with the same tag, and maybe with other addresses. */
static __always_inline bool is_enrolled(__u32 tag)
{
	const struct netiso_pod *pod = pod_of(tag);

	return pod && bpf_map_lookup_elem(&members, &pod->cgroup);
}

__noinline int to_backing_address(struct transit *t)
{
	__u64 space;

	if (!t)
		return false;
	space = unback(t) ?: self_backed_space(&t->key.tuple.dst);
	if (!space || !is_enrolled(space))
		return false;
	deliver_to(t, space);
	t->keeps_port = true;
	return true;
}

__noinline int from_backing_address(struct transit *t)
{
	struct netiso_pod *pod;

	if (!t || !t->key.realm)
		return false;
	pod = pod_of(t->space);
	if (!pod)
		return false;
	for_each_address(i, pod)
	{
		const struct netiso_address *address = pod_address(pod, i);

		if (ip_equal(&address->ip, &t->key.tuple.src)) {
			t->flow.to.src = address->backing;
			t->keeps_port = true;
			return true;
		}
	}
	return false;
}

__noinline int to_resolver(struct transit *t)
{
	const struct in6_addr *resolver;
	__u64 family;

	if (!t || !t->space || t->key.tuple.dport != bpf_htons(DNS_PORT) ||
	    (t->key.protocol != IPPROTO_UDP && t->key.protocol != IPPROTO_TCP))
		return false;
	family = bounded(!t->packet.is4, 2);
	resolver = &resolvers[family];
	if (!ip_is_loopback(resolver) || !ip_equal(&t->key.tuple.dst, &shortcuts[family].gateway))
		return false;
	t->flow.to.dst = *resolver;
	return true;
}

__noinline int rule_on_leaving(struct __sk_buff *skb, struct transit *t)
{
	struct exempt_key destination = { .bits = 128 };
	__u32 *is4;

	if (!t)
		return REFUSE;
	/* The host's netfilter rules have translated it. In another realm, answers need that back. */
	if (!t->key.realm && !bpf_skb_port_space_owner(skb, &t->key.tuple.src, 0))
		return LEAVE;
	destination.prefix = t->key.tuple.dst;
	is4 = bpf_map_lookup_elem(&exempt, &destination);
	if (is4 && *is4 == t->packet.is4) {
		if (!t->key.realm)
			return LEAVE;
		if (from_backing_address(t))
			return TRANSLATE;
	}
	if (bpf_skb_netns_source(skb, &t->key.tuple.dst, &t->flow.to.src, sizeof(t->flow.to.src)))
		return REFUSE;
	t->flow.device = skb->ifindex;
	return TRANSLATE;
}

static __always_inline bool is_link_local6(const struct in6_addr *ip)
{
	return (ip->s6_addr32[0] & bpf_htonl(0xffc00000)) == bpf_htonl(0xfe800000);
}

__noinline int rule_on_arriving(struct __sk_buff *skb, struct transit *t)
{
	const struct netiso_tuple *tuple;
	__u64 owner;

	if (!t)
		return REFUSE;
	tuple = &t->key.tuple;
	if (ip_is_loopback(&tuple->dst) || is_link_local6(&tuple->src))
		return LEAVE;
	t->keeps_port = true;
	owner = bpf_skb_port_space_owner(skb, &tuple->dst, 0);
	if (is_pod(owner)) {
		/* A flow that changes nothing keeps the answer from passing for a new call. */
		if (t->key.protocol != IPPROTO_UDP && t->key.protocol != IPPROTO_UDPLITE)
			return LEAVE;
		deliver_to(t, owner);
	} else if (owner ? !to_backing_address(t) :
			   !to_published_port(t) || !bpf_skb_netns_has_addr(skb, &tuple->dst)) {
		return LEAVE;
	}
	for (int i = 0; i < 2; i++) {
		if (cluster_ranges[i].bits && range_holds(&cluster_ranges[i], &tuple->src))
			return REFUSE;
	}
	/* The pod would take such a caller for itself, the node or a neighbour. */
	if (ip_is_loopback(&tuple->src) || bpf_skb_port_space_owner(skb, &tuple->src, 0) ||
	    bpf_skb_netns_has_addr(skb, &tuple->src))
		return REFUSE;
	return TRANSLATE;
}

/* Policies and servers trust the node's addresses, and nobody has a range's network address. */
__noinline int disguise_stranger(struct transit *t)
{
	if (!t)
		return REFUSE;
	for (__u32 i = 0; i < NETISO_MAX_RANGES && i < node.range_count; i++) {
		if (range_holds(node_range(i), &t->flow.to.dst)) {
			t->flow.to.src = node_range(i)->prefix;
			return TRANSLATE;
		}
	}
	return REFUSE;
}

/*
 * Chooses the source of a call from this node to a published port, and returns a ruling. The host's
 * NAT may have given a pod the node's address, and nothing after the edge could tell.
 */
__noinline int show_caller(struct __sk_buff *skb, struct transit *t)
{
	unsigned long tracked = nat_of(kernel_skb(skb), CONNTRACK_NAT);
	struct nf_conntrack_tuple sent = {};
	__u64 owner;

	if (!t)
		return REFUSE;
	sent.source.ip = t->key.tuple.src;
	if (tracked && !read_sent(tracked, t->packet.is4, &sent))
		return REFUSE;
	owner = bpf_skb_port_space_owner(skb, &sent.source.ip, t->key.realm);
	/* NAT to the host's loopback takes a pod's tag off. */
	if (!t->space && !is_pod(owner)) {
		if (ip_is_loopback(&t->key.tuple.src))
			t->flow.to.src = shortcuts[bounded(!t->packet.is4, 2)].gateway;
		return TRANSLATE;
	}
	if ((t->space && t->space != owner) || t->key.realm != t->flow.space >> 32)
		return disguise_stranger(t);
	t->flow.to.src = sent.source.ip;
	return TRANSLATE;
}

/* Of the destination. Pods mostly call the gateway, which takes no route lookup to know. */
static __always_inline bool is_the_hosts(struct __sk_buff *skb, const struct transit *t)
{
	const struct edge_shortcuts *family = (const void *)&shortcuts[bounded(!t->packet.is4, 2)];

	return (family->first.bits && ip_equal(&t->key.tuple.dst, &family->gateway)) ||
	       bpf_skb_netns_has_addr(skb, &t->key.tuple.dst);
}

__noinline int rule_on_local(struct __sk_buff *skb, struct transit *t)
{
	const struct netiso_tuple *tuple;
	bool resolving;

	if (!t)
		return REFUSE;
	tuple = &t->key.tuple;
	/* A pod's call into a range stays in its own realm, where no backing address exists. */
	if (bpf_skb_port_space_owner(skb, &tuple->dst, 0))
		return !t->space && to_backing_address(t) ? TRANSLATE : LEAVE;
	if (!is_the_hosts(skb, t))
		return LEAVE;

	resolving = to_resolver(t);
	/* The caller gets a new port, since it may be using its own towards the pod directly. */
	if (to_published_port(t))
		return show_caller(skb, t);
	if (resolving) {
		t->flow.to.src = ip_loopback(t->packet.is4);
		return TRANSLATE;
	}
	return from_backing_address(t) ? TRANSLATE : LEAVE;
}

#endif /* NETISO_EDGE_BPF_RULES_H */
