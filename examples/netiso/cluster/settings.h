/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* The node's place in its cluster, as "up" saves it for the agent and for later commands. */
#ifndef NETISO_CLUSTER_SETTINGS_H
#define NETISO_CLUSTER_SETTINGS_H

#include "cluster/store.h"

struct settings {
	struct member self;
	struct netiso_range whole[MEMBER_MAX_RANGES]; /* the cluster's, IPv4 first */
	unsigned int whole_count;
	int mtu; /* of the way between nodes, or 0 for the device's own */
	int underlay; /* the index of the device that has the node's address */
	json_t *store; /* the options of its open function */
};

/* Returns 1, 0 if the node is in no cluster, or -1. */
int settings_load(struct settings *settings);

/* Needs the pinned maps. */
int settings_save(const struct settings *settings);

struct store *settings_open_store(const struct settings *settings);

/* Whether the two nodes can have channels, and whether they route the default tenant plainly. */
bool settings_share_channels(const struct settings *settings, const struct member *peer);
bool settings_share_routes(const struct settings *settings, const struct member *peer);

#endif /* NETISO_CLUSTER_SETTINGS_H */
