/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/*
 * The routes to other nodes' pods. The cluster's ranges are unreachable, so nothing for a pod ever
 * follows the default route. A peer's range leads to the tunnel, and where it can, by a better route
 * straight to the underlay. The kernel drops the second with the link, and the first then serves.
 *
 * Unless noted, these return 0, or -1 with errno set.
 */
#ifndef NETISO_CLUSTER_ROUTES_H
#define NETISO_CLUSTER_ROUTES_H

#include "cluster/settings.h"

/* Sets the tunnel up and closes the cluster's ranges. Call it before the next, and after changes. */
int routes_prepare(const struct settings *settings);

/* *@hop becomes the neighbour on the underlay that leads to @peer, or zeros. */
int routes_add(const struct settings *settings, const struct member *peer, struct in6_addr *hop);
void routes_remove(const struct member *peer);

/* Removes every route of netiso's from the main table. Reports its own failure. */
int routes_flush(void);

/* The device that the host would send to @ip on, or 0. */
int routes_device(const struct in6_addr *ip);

/* Returns a socket that is readable when routes_disturbed() has news. */
int routes_monitor(void);

/* Whether anyone else has changed what the routes rest on. */
bool routes_disturbed(const struct settings *settings);

#endif /* NETISO_CLUSTER_ROUTES_H */
