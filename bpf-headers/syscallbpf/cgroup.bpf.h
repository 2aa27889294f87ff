/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Values per cgroup, which user space can change while the programs run. */
#ifndef SYSCALLBPF_CGROUP_BPF_H
#define SYSCALLBPF_CGROUP_BPF_H

#include <syscallbpf/base.bpf.h>

/* BPF_MAP_TYPE_CGRP_STORAGE, which is newer than some distributions' <linux/bpf.h>. */
#define __SYSCALLBPF_CGRP_STORAGE 32

/** Define the map @name, which holds a @value_type for each cgroup that has been given one. */
#define SYSCALLBPF_CGROUP_MAP(name, value_type)          \
	struct {                                         \
		__uint(type, __SYSCALLBPF_CGRP_STORAGE); \
		__uint(map_flags, BPF_F_NO_PREALLOC);    \
		__type(key, int);                        \
		__type(value, value_type);               \
	} name SEC(".maps")

/* As much of the kernel's types as is used here. libbpf finds the offsets by name. */
struct cgroup_subsys_state___syscallbpf {
	struct cgroup___syscallbpf *cgroup;
	struct cgroup_subsys_state___syscallbpf *parent;
} __attribute__((preserve_access_index));

struct cgroup___syscallbpf {
	struct cgroup_subsys_state___syscallbpf self;
	int level;
} __attribute__((preserve_access_index));

struct css_set___syscallbpf {
	struct cgroup___syscallbpf *dfl_cgrp;
} __attribute__((preserve_access_index));

struct task_struct___syscallbpf {
	struct css_set___syscallbpf *cgroups;
} __attribute__((preserve_access_index));

struct __syscallbpf_climb {
	void *map;
	struct cgroup___syscallbpf *cgroup;
	void *value;
};

static inline long __syscallbpf_climb_step(__u32 index __attribute__((unused)), void *data)
{
	struct __syscallbpf_climb *climb = data;

	climb->cgroup = climb->cgroup->self.parent->cgroup;
	climb->value = bpf_cgrp_storage_get(climb->map, (void *)climb->cgroup, NULL, 0);
	return climb->value != NULL;
}

static __always_inline void *__syscallbpf_cgroup_value(void *map)
{
	struct task_struct___syscallbpf *task = (void *)bpf_get_current_task_btf();
	struct __syscallbpf_climb climb = { .map = map, .cgroup = task->cgroups->dfl_cgrp };

	climb.value = bpf_cgrp_storage_get(map, (void *)climb.cgroup, NULL, 0);
	if (!climb.value)
		bpf_loop(climb.cgroup->level, __syscallbpf_climb_step, &climb, 0);
	return climb.value;
}

/**
 * The value in @map of the caller's cgroup, or else of its nearest ancestor that has one, or NULL. So
 * a value reaches the same tasks as a hook does.
 */
#define syscallbpf_cgroup_value(map) ((__typeof__((map)->value))__syscallbpf_cgroup_value(map))

#endif /* SYSCALLBPF_CGROUP_BPF_H */
