/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Arithmetic on addresses and ranges. */
#ifndef NETISO_BPF_ADDRESS_H
#define NETISO_BPF_ADDRESS_H

#include <syscallbpf.bpf.h>
#include "records.h"

#define LOOPBACK4 0x7f000001

static __always_inline struct in6_addr ip_from4(__be32 addr)
{
	return (struct in6_addr){ .s6_addr32 = { 0, 0, bpf_htonl(0xffff), addr } };
}

static __always_inline struct in6_addr ip_loopback(bool is4)
{
	if (is4)
		return ip_from4(bpf_htonl(LOOPBACK4));
	return (struct in6_addr){ .s6_addr32 = { 0, 0, 0, bpf_htonl(1) } };
}

/* These three have no branches, each of which would double the verifier's work. */
static __always_inline bool ip_is4(const struct in6_addr *ip)
{
	return !(ip->s6_addr32[0] | ip->s6_addr32[1] | (ip->s6_addr32[2] ^ bpf_htonl(0xffff)));
}

static __always_inline bool ip_equal(const struct in6_addr *a, const struct in6_addr *b)
{
	__u32 difference = 0;

	for (int i = 0; i < 4; i++)
		difference |= a->s6_addr32[i] ^ b->s6_addr32[i];
	return !difference;
}

static __always_inline bool range_holds(const struct netiso_range *range, const struct in6_addr *ip)
{
	__u32 difference = 0;

	for (int i = 0; i < 4; i++)
		difference |= (ip->s6_addr32[i] & range->mask.s6_addr32[i]) ^
			      range->prefix.s6_addr32[i];
	return !difference;
}

static __always_inline bool ip_is_loopback(const struct in6_addr *ip)
{
	struct in6_addr loopback6 = ip_loopback(false);

	return ip_is4(ip) ? ip->s6_addr[12] == 127 : ip_equal(ip, &loopback6);
}

static __always_inline struct in6_addr range_at(const struct netiso_range *range, __u32 offset)
{
	struct in6_addr ip = range->prefix;

	ip.s6_addr32[3] |= bpf_htonl(offset);
	return ip;
}

/* The node's address, which is the pods' gateway. */
static __always_inline struct in6_addr range_gateway(const struct netiso_range *range)
{
	return range_at(range, 1);
}

/* For IPv4 only. */
static __always_inline struct in6_addr range_broadcast(const struct netiso_range *range)
{
	return ip_from4(range->prefix.s6_addr32[3] | ~range->mask.s6_addr32[3]);
}

/* The prefix length, as the range's own family counts it. */
static __always_inline __u8 range_length(const struct netiso_range *range)
{
	return ip_is4(&range->prefix) ? range->bits - NETISO_MAPPED_BITS : range->bits;
}

#endif /* NETISO_BPF_ADDRESS_H */
