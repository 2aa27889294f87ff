/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* What a packet's connection in conntrack tells of the host's NAT. */
#ifndef NETISO_BPF_CONNTRACK_H
#define NETISO_BPF_CONNTRACK_H

#include "address.h"
#include <bpf/bpf_core_read.h>

#define CONNTRACK_INFO 7UL /* the low bits of _nfct */
#define CONNTRACK_IS_REPLY 3

#define CONNTRACK_SOURCE_NAT 0x10
#define CONNTRACK_DESTINATION_NAT 0x20
#define CONNTRACK_NAT (CONNTRACK_SOURCE_NAT | CONNTRACK_DESTINATION_NAT)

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

struct nf_conn___translated {
	struct nf_conntrack_tuple_hash tuplehash[2];
	unsigned long status;
};

#pragma clang attribute pop

/* The _nfct of a packet, if its connection has any of the kinds of NAT in @wanted, or else 0. */
static __always_inline unsigned long nat_of(const void *kernels_skb, unsigned long wanted)
{
	const struct sk_buff___translated *skb = kernels_skb;
	const struct nf_conn___translated *conn;
	unsigned long tracked;

	if (!bpf_core_field_exists(skb->_nfct))
		return 0;
	tracked = skb->_nfct;
	conn = (const void *)(tracked & ~CONNTRACK_INFO);
	return conn && BPF_CORE_READ(conn, status) & wanted ? tracked : 0;
}

static __always_inline bool is_reply_by(unsigned long tracked)
{
	return (tracked & CONNTRACK_INFO) >= CONNTRACK_IS_REPLY;
}

/* Reads what a packet had before NAT, in the programs' form. Returns whether it could. */
static __always_inline bool read_sent(unsigned long tracked, bool is4,
				      struct nf_conntrack_tuple *sent)
{
	const struct nf_conn___translated *conn = (const void *)(tracked & ~CONNTRACK_INFO);

	if (bpf_probe_read_kernel(sent, sizeof(*sent),
				  is_reply_by(tracked) ? &conn->tuplehash[1].tuple :
							 &conn->tuplehash[0].tuple))
		return false;
	if (is4) {
		sent->source.ip = ip_from4(sent->source.ip.s6_addr32[0]);
		sent->destination.ip = ip_from4(sent->destination.ip.s6_addr32[0]);
	}
	return true;
}

#endif /* NETISO_BPF_CONNTRACK_H */
