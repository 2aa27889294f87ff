/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* The lookup hook: knowing a place however it is reached, and showing another there. */
#ifndef SYSCALLBPF_LOOKUP_BPF_H
#define SYSCALLBPF_LOOKUP_BPF_H

#include <syscallbpf/data.bpf.h>

#define __SYSCALLBPF_PATH_MAX (sizeof(struct syscallbpf_path) - 1)

struct __syscallbpf_texts {
	const volatile char *a, *b;
	__u64 difference;
};

static inline long __syscallbpf_texts_step(__u32 index, void *data)
{
	struct __syscallbpf_texts *texts = data;
	__u64 at = __syscallbpf_clamp(index, __SYSCALLBPF_PATH_MAX);

	texts->difference = texts->a[at] ^ texts->b[at];
	return texts->difference != 0;
}

/* Whether the object's path is the first @len bytes of @text: 1, 0 or an error. */
static __always_inline int __syscallbpf_object_is(struct bpf_cgroup_syscall *ctx,
						  struct syscallbpf_path *scratch,
						  const volatile char *text, __u64 len)
{
	struct __syscallbpf_texts texts = { .a = scratch->text, .b = text };
	/* With no more room than that, a longer path costs nothing to rule out. */
	__u64 room = __syscallbpf_clamp(len, __SYSCALLBPF_PATH_MAX) + 1;
	int found = bpf_syscall_object_path(ctx, scratch->text, room, 0);

	if (found != (int)len)
		return found < 0 && found != -ENAMETOOLONG ? found : 0;
	bpf_loop(len, __syscallbpf_texts_step, &texts, 0);
	return !texts.difference;
}

/**
 * Whether the hook's object is the struct syscallbpf_real_path at @path. For lookup, the object is the
 * directory. Returns 1, 0, or -ENOENT if there is no object.
 */
#define syscallbpf_object_is(ctx, scratch, path) \
	__syscallbpf_object_is(__syscallbpf_any(ctx), scratch, (path)->text, (path)->len)

/** Whether the name being looked up is the last component of @path. This is quick. */
static __always_inline bool syscallbpf_lookup_names(
	struct bpf_cgroup_syscall_lookup *ctx, const volatile struct syscallbpf_real_path *path)
{
	__u64 name = __syscallbpf_clamp(path->name, __SYSCALLBPF_PATH_MAX);

	return __syscallbpf_data_match(__syscallbpf_any(ctx), syscallbpf_get(ctx, data_len),
				       path->text + name, path->len - name, __SYSCALLBPF_WHOLE);
}

/* The length of the path of the directory that @path is in. */
static __always_inline __u64
__syscallbpf_parent_len(const volatile struct syscallbpf_real_path *path)
{
	return path->name > 1 ? path->name - 1 : 1;
}

/** Whether the walk is about to step to @path. Returns as syscallbpf_object_is() does. */
static __always_inline int syscallbpf_lookup_is(struct bpf_cgroup_syscall_lookup *ctx,
						struct syscallbpf_path *scratch,
						const volatile struct syscallbpf_real_path *path)
{
	if (!syscallbpf_lookup_names(ctx, path))
		return 0;
	return __syscallbpf_object_is(__syscallbpf_any(ctx), scratch, path->text,
				      __syscallbpf_parent_len(path));
}

/** Return this to have the walk step to @path in place of the name. */
#define syscallbpf_lookup_jump(ctx, path)         \
	syscallbpf_answer_with(ctx, (path)->text, \
			       __syscallbpf_clamp((path)->len, __SYSCALLBPF_PATH_MAX))

/** The same for the directory that @path is in. */
#define syscallbpf_lookup_jump_to_parent(ctx, path)                              \
	syscallbpf_answer_with(ctx, (path)->text,                                \
			       __syscallbpf_clamp(__syscallbpf_parent_len(path), \
						  __SYSCALLBPF_PATH_MAX))

#endif /* SYSCALLBPF_LOOKUP_BPF_H */
