/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
#ifndef NETISO_CLUSTER_PORTS_H
#define NETISO_CLUSTER_PORTS_H

#include "cluster/member.h"

/* Checks that neither Linux nor the edge would hand out one of the reserved ports. */
int ports_check_range(const struct member *self);

/* Checks that no socket has one of them. Pods' sockets count, so this is for a node with none. */
int ports_check_free(const struct member *self);

/* The same for a running node, and for the ports that it did not have @before. */
int ports_check_added(const struct member *self, const struct member *before);

#endif /* NETISO_CLUSTER_PORTS_H */
