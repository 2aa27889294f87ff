/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Seeing through the host's NAT, which every Service of Kubernetes goes by. */
#ifndef NETISO_POLICY_BPF_NAT_H
#define NETISO_POLICY_BPF_NAT_H

#include "bpf/conntrack.h"
#include "bpf/pod_records.h"
#include "policy/bpf/rules.h"

struct nf_conntrack_tuple {
	struct {
		struct in6_addr ip; /* an IPv4 address is its first word */
		__be16 port;
	} source, destination;
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct sk_buff___translated {
	unsigned long _nfct;
	__u64 port_space;
};

struct nf_conntrack_tuple_hash {
	struct nf_conntrack_tuple tuple;
};

struct nf_conn {
	struct nf_conntrack_tuple_hash tuplehash[2];
	unsigned long status;
};

#pragma clang attribute pop

/*
 * Who is behind the peer that a socket sees. Netfilter can give a neighbour the node's address,
 * which rules often trust, and which is often the resolver's.
 */
struct party {
	struct in6_addr ip;
	__u32 tag; /* of the neighbour that sent a packet under another address, or 0 */
};

/* What source NAT does to an outgoing packet. */
enum course {
	COURSE_PLAIN,
	COURSE_MASQUERADED,
	/* It fits the way back of a masqueraded call, so it goes to that caller, whoever was meant. */
	COURSE_DIVERTED,
};

__noinline int course_of(struct __sk_buff *skb)
{
	const struct sk_buff___translated *kernels = bpf_cast_to_kern_ctx(skb);
	const struct nf_conn *conn;
	unsigned long tracked;

	if (!bpf_core_field_exists(kernels->_nfct))
		return COURSE_PLAIN;
	tracked = kernels->_nfct;
	conn = (const struct nf_conn *)(tracked & ~CONNTRACK_INFO);
	if (!conn || !(BPF_CORE_READ(conn, status) & CONNTRACK_SOURCE_NAT))
		return COURSE_PLAIN;
	return (tracked & CONNTRACK_INFO) < CONNTRACK_IS_REPLY ? COURSE_MASQUERADED :
								 COURSE_DIVERTED;
}

/* A packet meets a policy after netfilter, so this puts back the @ends that its socket gave it. */
__noinline int undo_nat(struct __sk_buff *skb, struct ends *ends)
{
	const struct sk_buff___translated *kernels = bpf_cast_to_kern_ctx(skb);
	struct nf_conntrack_tuple sent;
	const struct nf_conn *conn;
	unsigned long tracked;
	bool is4;

	if (!ends || !bpf_core_field_exists(kernels->_nfct))
		return true;
	tracked = kernels->_nfct;
	if (tracked <= CONNTRACK_INFO)
		return true;
	conn = (const struct nf_conn *)(tracked & ~CONNTRACK_INFO);
	if (!(BPF_CORE_READ(conn, status) & CONNTRACK_NAT))
		return true;
	if (bpf_probe_read_kernel(&sent, sizeof(sent),
				  (tracked & CONNTRACK_INFO) < CONNTRACK_IS_REPLY ?
					  &conn->tuplehash[0].tuple :
					  &conn->tuplehash[1].tuple))
		return false;
	is4 = ip_is4(&ends->peer);
	ends->local = is4 ? ip_from4(sent.source.ip.s6_addr32[0]) : sent.source.ip;
	ends->peer = is4 ? ip_from4(sent.destination.ip.s6_addr32[0]) : sent.destination.ip;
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
 * @party starts as the source of a packet with @tag. If a neighbour sent it from an address that is
 * not its own, it becomes that neighbour. What the edge translates has its receiver's tag.
 */
__noinline int unmask(const struct governed *pod, __u32 tag, struct party *party)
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
	party->tag = tag;
	return 0;
}

__noinline int has_address(__u32 tag, const struct in6_addr *ip)
{
	const struct netiso_pod *pod = bpf_map_lookup_elem(&pods, &tag);

	if (!pod || !ip)
		return false;
	for (__u32 i = 0; i < NETISO_MAX_ADDRESSES && i < pod->address_count; i++) {
		if (ip_equal(&pod->addresses[i].ip, ip))
			return true;
	}
	return false;
}

/* Whether @ip is one of those that this node gives to pods. If that cannot be told, it is. */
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
	return false;
}

#endif /* NETISO_POLICY_BPF_NAT_H */
