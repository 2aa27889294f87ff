/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Which pod has an address of a backing range. Only the control program writes this map. */
#ifndef NETISO_BPF_BACKERS_H
#define NETISO_BPF_BACKERS_H

#include "pods.h"

/* Only this many addresses at the start of a range are used, so their last 16 bits all differ. */
#define BACKERS 65536

/* Tags, or 0: of IPv4, then IPv6. One is set after its pod's record, and cleared before it goes. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 2);
	__type(key, __u32);
	__type(value, __u32[BACKERS]);
} backers SEC(".maps");

/* @last is the last word of an address of @family, which is 1 for IPv6. */
static __always_inline volatile __u32 *backer_at(__u32 family, __be32 last)
{
	__u32 *tags = bpf_map_lookup_elem(&backers, &family);

	return tags ? &tags[bounded(bpf_ntohl(last), BACKERS)] : NULL;
}

/* Addresses outside the range lead here too, so the pod's record decides. */
static __always_inline volatile __u32 *backer_of(const struct in6_addr *ip)
{
	return backer_at(!ip_is4(ip), ip->s6_addr32[3]);
}

#endif /* NETISO_BPF_BACKERS_H */
