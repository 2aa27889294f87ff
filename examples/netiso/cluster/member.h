/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* What a node tells the others about itself. This is all that nodes keep in a store. */
#ifndef NETISO_CLUSTER_MEMBER_H
#define NETISO_CLUSTER_MEMBER_H

#include <jansson.h>
#include <stdbool.h>

#include "records.h"

#define MEMBER_FORMAT 1
#define MEMBER_MAX_NAME 253
#define MEMBER_MAX_RANGES 2 /* one of each family */

enum transport {
	TRANSPORT_FAST,
	TRANSPORT_VXLAN,
	TRANSPORT_DIRECT,
	TRANSPORT_COUNT
};

extern const char *const transport_names[TRANSPORT_COUNT];

struct member {
	char name[MEMBER_MAX_NAME + 1]; /* for people; a node is known by its address */
	struct in6_addr ip;
	struct in6_addr link; /* the IPv6 link-local address beside it, or zeros */
	/* All that is routed to the node, which may be more than netiso's own pods. */
	struct netiso_range ranges[MEMBER_MAX_RANGES];
	__u32 range_count;
	enum transport transport;
	__u16 first_port, last_port; /* reserved for the fast path */
	__u32 key[3]; /* random; whoever sends to the node must know it */
	json_int_t
		since; /* when it joined, by its own clock; this orders the lives of one address */
	bool left; /* the last word of a node that was taken down */
};

/* A versioned JSON object of some 250 bytes. */
json_t *member_to_json(const struct member *member);

/* Returns NULL, or what is wrong with @json. Keys that it does not know are ignored. */
const char *member_from_json(const json_t *json, struct member *member);

bool member_equal(const struct member *a, const struct member *b);

#endif /* NETISO_CLUSTER_MEMBER_H */
