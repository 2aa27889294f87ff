/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/*
 * Between a tenant's pod and another node's host. A host calls from its gateway address, and is in
 * the default tenant on the wire. It can name only a pod whose address is its own backing, so the
 * packets need no translation and no flow: they only change realm, on the pod's node.
 */
#ifndef NETISO_CLUSTER_BPF_HOSTS_H
#define NETISO_CLUSTER_BPF_HOSTS_H

#include "state.h"

/* For an address in the cluster's ranges. All nodes' ranges have one size. */
static __always_inline bool is_gateway(const struct in6_addr *ip, bool is4)
{
	__u32 rest = 0;

	if (is4)
		return (ip->s6_addr32[3] & ~self.own[1].mask.s6_addr32[3]) == bpf_htonl(1);
	for (int i = 0; i < 4; i++)
		rest |= (ip->s6_addr32[i] & ~self.own[0].mask.s6_addr32[i]) ^
			(i == 3 ? bpf_htonl(1) : 0);
	return !rest;
}

/* The verdict on a packet of the default tenant that a peer's gateway has sent to @pod. */
__noinline int hear_host(struct __sk_buff *skb, struct in6_addr *pod)
{
	return deliver(skb, pod ? self_backed_space(pod) >> 32 : 0);
}

/* The verdict on any packet of the default tenant from a peer's range. */
static __always_inline int deliver_by_default(struct __sk_buff *skb, const struct in6_addr *src,
					      struct in6_addr *dst, bool is4)
{
	return is_gateway(src, is4) ? hear_host(skb, dst) : deliver(skb, 0);
}

/* For what @pod sends to a peer's gateway. Other pods' packets stay in their tenant, and fail. */
__noinline int address_host(struct __sk_buff *skb, struct in6_addr *pod)
{
	__u32 realm = sender_realm(skb);

	if (!pod || !realm || self_backed_space(pod) >> 32 != realm)
		return 0;
	return bpf_skb_set_port_space(skb, 0);
}

#endif /* NETISO_CLUSTER_BPF_HOSTS_H */
