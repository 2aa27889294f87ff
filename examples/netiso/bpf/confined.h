/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Whether the caller is netiso's to confine, for programs that the host's tasks meet too. */
#ifndef NETISO_BPF_CONFINED_H
#define NETISO_BPF_CONFINED_H

#include "pods.h"

/* Slot 0 is the parent of all pods. */
struct {
	__uint(type, BPF_MAP_TYPE_CGROUP_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u32);
} parent SEC(".maps");

/*
 * Bit N is set once a container's cgroup has been N levels below the root. Runtimes keep to one or
 * two levels, so a task of the host costs a lookup for each of those, and none if it lies higher.
 */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u64);
} container_levels SEC(".maps");

struct cgroup___depth {
	int level;
} __attribute__((preserve_access_index));

static __always_inline __u32 cgroup_level(const struct cgroup *cgroup)
{
	return ((const struct cgroup___depth *)cgroup)->level;
}

static __always_inline __u64 *levels_in_use(void)
{
	__u32 zero = 0;

	return bpf_map_lookup_elem(&container_levels, &zero);
}

struct descent {
	__u64 levels;
	__u64 found;
};

static long try_level(__u32 level, struct descent *descent)
{
	__u64 id;

	if (!(descent->levels >> level & 1))
		return 0;
	id = bpf_get_current_ancestor_cgroup_id((int)level);
	if (!bpf_map_lookup_elem(&members, &id))
		return 0;
	descent->found = true;
	return 1;
}

__noinline int in_container(__u64 levels)
{
	__u32 deepest = cgroup_level(bpf_get_current_task_btf()->cgroups->dfl_cgrp);
	struct descent descent = { .levels = levels };

	if (deepest > 63)
		deepest = 63;
	if (levels << (63 - deepest))
		bpf_loop(deepest + 1, try_level, &descent, 0);
	return (int)descent.found;
}

/* True also of a task under the parent that is in no pod. */
static __always_inline bool confined(void)
{
	__u64 *levels;

	if (bpf_current_task_under_cgroup(&parent, 0) == 1)
		return true;
	levels = levels_in_use();
	return levels && *levels && in_container(*levels);
}

#endif /* NETISO_BPF_CONFINED_H */
