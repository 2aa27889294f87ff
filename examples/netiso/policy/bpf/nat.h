/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Seeing through the host's NAT, which every Service of Kubernetes goes by. */
#ifndef NETISO_POLICY_BPF_NAT_H
#define NETISO_POLICY_BPF_NAT_H

#include "policy/bpf/rules.h"

#define CONNTRACK_INFO 7UL /* the low bits of _nfct */
#define CONNTRACK_IS_REPLY 3
#define CONNTRACK_NAT 0x30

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

/* The core's, by tag. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, NETISO_MAX_PODS);
	__type(key, __u32);
	__type(value, struct netiso_pod);
} pods SEC(".maps");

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

/*
 * Netfilter can give a neighbour the node's address, which rules often trust. So for a packet that
 * still has another pod's tag, this makes @peer an address of that pod.
 */
__noinline int unmask_caller(struct __sk_buff *skb, __u32 own_tag, struct in6_addr *peer)
{
	const struct sk_buff___translated *kernels = bpf_cast_to_kern_ctx(skb);
	__u32 tag = kernels->port_space;
	const struct netiso_pod *caller;
	struct in6_addr shown;

	caller = tag && tag != own_tag ? bpf_map_lookup_elem(&pods, &tag) : NULL;
	if (!caller || !peer)
		return 0;
	shown = *peer;
	for (__u32 i = 0; i < NETISO_MAX_ADDRESSES && i < caller->address_count; i++) {
		if (ip_is4(&caller->addresses[i].ip) == ip_is4(&shown))
			*peer = caller->addresses[i].ip;
		if (ip_equal(&caller->addresses[i].ip, &shown))
			break;
	}
	return 0;
}

#endif /* NETISO_POLICY_BPF_NAT_H */
