/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/*
 * netiso's keys in etcd. A node's record lies under the name of its first range, so that one
 * transaction both claims the ranges and publishes the node.
 */
#ifndef NETISO_CLUSTER_ETCD_ENTRIES_H
#define NETISO_CLUSTER_ETCD_ENTRIES_H

#include "cluster/gateway.h"

#define ETCD_NODES "/netiso/nodes/"
#define ETCD_MAX_KEY 256

struct entry {
	char key[ETCD_MAX_KEY];
	long long revision; /* 0 if there is no such key */
	long long lease;
	const char *problem; /* or NULL, and the rest is valid */
	struct member member;
	bool held; /* another node wrote it, only to keep the ranges for this one */
};

/* Reads one of the pairs in a listing or an event. NULL stands for a key that does not exist. */
void entry_read(const json_t *pair, struct entry *entry);

/* Gives @entry the key of @member's record. */
void entry_name(struct entry *entry, const struct member *member);

bool entry_is_a_nodes(const struct entry *entry);
bool entry_has_left(const struct entry *entry);

/* These return 0 or -EIO. */
int entry_get(struct gateway *gateway, struct entry *entry);
int entry_put(struct gateway *gateway, const char *key);

/* Renews *@lease, or replaces it if it has expired or is 0. */
int entry_lease(struct gateway *gateway, long long *lease);

/* A transaction that writes @entry, unless its key has changed since entry->revision. */
json_t *entry_replacement(const struct entry *entry);

/* A request for the range of all of netiso's keys. */
json_t *entries_range(void);

#endif /* NETISO_CLUSTER_ETCD_ENTRIES_H */
