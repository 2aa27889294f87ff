/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* The context of the program that changes the address table. */
#ifndef PORTSPACE_TABLE_REQUEST_H
#define PORTSPACE_TABLE_REQUEST_H

#include <linux/types.h>

enum table_op {
	TABLE_RESERVE,
	TABLE_RELEASE,
	TABLE_ASSIGN,
	TABLE_UNASSIGN,
	TABLE_SET_BORDER,
	TABLE_SET_UNDERLAY,
	TABLE_CLAIM,
	TABLE_UNCLAIM
};

struct table_request {
	struct in6_addr addr;
	enum table_op op;
	__u64 arg; /* a prefix length, a tag, a side or a set of sides */
	__u32 first, last; /* ports, or the peers' prefixes for IPv4 and IPv6 */
	int fd; /* or a device's index */
};

#endif /* PORTSPACE_TABLE_REQUEST_H */
