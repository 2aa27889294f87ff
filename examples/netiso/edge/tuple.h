/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
#ifndef NETISO_EDGE_TUPLE_H
#define NETISO_EDGE_TUPLE_H

#include "records.h"

/*
 * One direction of a conversation. A ping's identifier is the source port of its requests and the
 * destination port of its replies, and the other port is 0.
 */
struct netiso_tuple {
	struct in6_addr src;
	struct in6_addr dst;
	__be16 sport;
	__be16 dport;
};

static inline __attribute__((always_inline)) void tuple_invert(struct netiso_tuple *to,
							       const struct netiso_tuple *from)
{
	to->src = from->dst;
	to->dst = from->src;
	to->sport = from->dport;
	to->dport = from->sport;
}

#endif /* NETISO_EDGE_TUPLE_H */
