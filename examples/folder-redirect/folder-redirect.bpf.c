// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/*
 * Shows one folder in the place of another, however a path gets there:
 *
 *   syscallbpf run --set from=/etc/app --set to=/srv/staging folder-redirect.bpf.o -- CMD
 *
 * The folder then has two parents. Programs such as find go down by name and come back by "..", so
 * that has to lead out the way they came in.
 */
#include <syscallbpf.bpf.h>

#define MAX_ANCESTORS 16

char LICENSE[] SEC("license") = "Dual BSD/GPL";

SYSCALLBPF_SETTING struct syscallbpf_real_path from;
SYSCALLBPF_SETTING struct syscallbpf_real_path to;

enum door {
	NO_DOOR,
	BY_FROM,
	BY_TO
};

struct visitor {
	enum door door; /* the last that the thread came in by */
	struct syscallbpf_path scratch;
};

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct visitor);
} visitors SEC(".maps");

struct task_struct {
	struct task_struct *real_parent;
} __attribute__((preserve_access_index));

/* A process that never came in was started inside by one that did. */
static __always_inline enum door door_of(struct task_struct *task)
{
	for (int i = 0; i < MAX_ANCESTORS; i++, task = task->real_parent) {
		const struct visitor *visitor = bpf_task_storage_get(&visitors, task, NULL, 0);

		if (visitor && visitor->door)
			return visitor->door;
	}
	return NO_DOOR;
}

SEC("cgroup/syscall_lookup")
int redirect_folder(struct bpf_cgroup_syscall_lookup *ctx)
{
	struct task_struct *task = bpf_get_current_task_btf();
	bool up = syscallbpf_data_equal(ctx, "..");
	struct visitor *visitor;

	/* A setting is missing, or "from" is the root, which no walk steps to. */
	if (from.name == from.len || !to.len)
		return syscallbpf_deny(ctx, EINVAL);
	if (!up && !syscallbpf_lookup_names(ctx, &from) && !syscallbpf_lookup_names(ctx, &to))
		return BPF_SYSCALL_PASS;

	visitor = bpf_task_storage_get(&visitors, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
	if (!visitor)
		return syscallbpf_deny(ctx, ENOMEM);
	if (syscallbpf_lookup_is(ctx, &visitor->scratch, &from) > 0) {
		visitor->door = BY_FROM;
		return syscallbpf_lookup_jump(ctx, &to);
	}
	if (syscallbpf_lookup_is(ctx, &visitor->scratch, &to) > 0)
		visitor->door = BY_TO;
	if (up && syscallbpf_object_is(ctx, &visitor->scratch, &to) > 0 && door_of(task) == BY_FROM)
		return syscallbpf_lookup_jump_to_parent(ctx, &from);
	return BPF_SYSCALL_PASS;
}
