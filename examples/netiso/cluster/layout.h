/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* How the cluster's ranges are cut into the nodes'. Node n has the nth piece of each. */
#ifndef NETISO_CLUSTER_LAYOUT_H
#define NETISO_CLUSTER_LAYOUT_H

#include "cluster/member.h"

#define LAYOUT_INDEX_BITS 16
#define LAYOUT_MAX_NODES (1 << LAYOUT_INDEX_BITS)

struct layout {
	struct netiso_range whole[MEMBER_MAX_RANGES];
	unsigned int bits[MEMBER_MAX_RANGES]; /* of a piece */
	unsigned int count;
	unsigned int size; /* how many nodes fit */
};

/* From a store's "ranges" and "node_prefix". */
int layout_read(struct layout *layout, const json_t *options);

void layout_assign(const struct layout *layout, unsigned int index, struct member *member);

/* Which piece of the first range @range is, or -1. */
long layout_index(const struct layout *layout, const struct netiso_range *range);

/* Whether @member's ranges are those of some index. */
bool layout_fits(const struct layout *layout, const struct member *member);

#endif /* NETISO_CLUSTER_LAYOUT_H */
