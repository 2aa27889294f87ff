/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/*
 * A pod's containers: cgroups that a runtime made, outside the pods' parent. Each has links of its
 * own to the node's programs, pinned as CONTAINER_PINS/POD/CGROUP_ID, and an entry in the "members"
 * map. The pin comes first and goes last, so it is the list of what there is to undo.
 */
#ifndef NETISO_POD_CONTAINERS_H
#define NETISO_POD_CONTAINERS_H

#include <limits.h>

#include "pod/state.h"

#define CONTAINER_PINS BPFFS_ROOT "/netiso-containers"

struct container {
	__u64 id; /* of its cgroup */
	char path[PATH_MAX]; /* of its cgroup, or "" if that is gone */
	char pin[sizeof(CONTAINER_PINS) + 2 * (NAME_MAX + 1UL)];
};

/*
 * Calls @visit for each container of the pod @name, or of every pod if that is NULL, until it
 * returns something other than 0. Containers that have ended and are not yet reaped are included.
 */
int containers_for_each(const char *name,
			int (*visit)(const struct container *container, void *data), void *data);

/* If that cannot be told, the cgroup counts as populated. */
bool cgroup_is_populated(const char *path);

/* NULL stands for every pod here too. */
bool containers_are_running(const char *name);

/* Waits up to @grace_ms in all for the containers to end, and kills what is left. */
int containers_end(const char *name, int grace_ms);

/* Forgets those that have ended. Returns 1 if any is left, 0 or -1. Needs the name's lock. */
int containers_reap(const char *name);

/* For "down", once every container has ended. */
int containers_remove_all(void);

#endif /* NETISO_POD_CONTAINERS_H */
