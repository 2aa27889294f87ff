/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* The cluster's pinned maps, from user space. */
#ifndef NETISO_CLUSTER_MAPS_H
#define NETISO_CLUSTER_MAPS_H

#include "cluster/member.h"
#include "cluster/tables.h"

#define CLUSTER_PINS "/sys/fs/bpf/netiso-cluster"
#define SECOND 1000000000ULL

enum cluster_map {
	MAP_SETTINGS,
	MAP_STATUS,
	MAP_TROUBLES,
	MAP_PEERS,
	MAP_OWNERS,
	MAP_SESSIONS,
	MAP_OUTBOUND,
	MAP_INBOUND,
	MAP_LISTENERS,
	MAP_WISHES,
	MAP_DISMISSED,
	MAP_PODS, /* these two are the core's */
	MAP_COUNTERS,
	MAP_COUNT,
};

/* Opened on first use, and kept. Negative if the pin is gone, which fails any call made with it. */
int map_fd(enum cluster_map map);

/* After the pins have been removed. */
void maps_forget(void);

/* Calls @visit for each entry of a hash map. It may delete the entry that it is given. */
void map_for_each(enum cluster_map map, void (*visit)(const void *key, void *value, void *data),
		  void *data);

/* Returns whether a value of "peers" could be read. */
bool map_read_member(const struct cluster_peer *peer, struct member *member);

/* Says what is wrong, for "doctor" and "nodes". An empty text says that nothing is. */
__attribute__((format(printf, 2, 3))) void trouble_set(__u32 which, const char *format, ...);
struct cluster_trouble trouble_get(__u32 which);

/* The programs' clock, in nanoseconds. */
__u64 cluster_now(void);

#endif /* NETISO_CLUSTER_MAPS_H */
