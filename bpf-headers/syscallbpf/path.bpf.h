/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Paths, compared with a folder's by whole components. */
#ifndef SYSCALLBPF_PATH_BPF_H
#define SYSCALLBPF_PATH_BPF_H

#include <syscallbpf/string.bpf.h>

struct __syscallbpf_walk {
	struct bpf_cgroup_syscall *ctx;
	struct __syscallbpf_str path; /* unused for the hook's data */
	struct __syscallbpf_str folder;
	__u32 in_path;
	__u32 in_folder;
	__u64 matched;
};

/* How many bytes at the start of @next say nothing: the first of "//", or a "/." component. */
static __always_inline __u64 __syscallbpf_path_filler(const __u8 next[3])
{
	if (next[0] != '/')
		return 0;
	if (next[1] == '/')
		return 1;
	return next[1] == '.' && (next[2] == '/' || !next[2]) ? 2 : 0;
}

static __always_inline void __syscallbpf_path_peek(const struct __syscallbpf_str *str, __u64 index,
						   __u8 next[3])
{
	next[0] = __syscallbpf_str_at(str, index);
	next[1] = next[0] == '/' ? __syscallbpf_str_at(str, index + 1) : 0;
	next[2] = next[1] == '.' ? __syscallbpf_str_at(str, index + 2) : 0;
}

static __always_inline long __syscallbpf_walk_step(struct __syscallbpf_walk *walk,
						   const __u8 path[3])
{
	__u8 folder[3];
	__u64 filler;

	__syscallbpf_path_peek(&walk->folder, walk->in_folder, folder);
	filler = __syscallbpf_path_filler(folder);
	if (filler) {
		walk->in_folder += filler;
		return 0;
	}
	if (!folder[0] || (folder[0] == '/' && !folder[1])) {
		walk->matched = path[0] == '/' || (!path[0] && walk->in_path);
		return 1;
	}
	filler = __syscallbpf_path_filler(path);
	if (filler) {
		walk->in_path += filler;
		return 0;
	}
	walk->in_path++;
	walk->in_folder++;
	return path[0] != folder[0];
}

static inline long __syscallbpf_walk_data(__u32 index __attribute__((unused)), void *data)
{
	struct __syscallbpf_walk *walk = data;
	__u8 next[3] = {};

	bpf_syscall_data_read(walk->ctx, walk->in_path, next, sizeof(next));
	return __syscallbpf_walk_step(walk, next);
}

static inline long __syscallbpf_walk_text(__u32 index __attribute__((unused)), void *data)
{
	struct __syscallbpf_walk *walk = data;
	__u8 next[3];

	__syscallbpf_path_peek(&walk->path, walk->in_path, next);
	return __syscallbpf_walk_step(walk, next);
}

/*
 * From a position that it knows, the verifier would follow the walk byte by byte. From one that could
 * be anything, the first step stands for all.
 */
static __always_inline __u32 __syscallbpf_unknown_zero(struct bpf_cgroup_syscall *ctx)
{
	__u32 same = syscallbpf_get(ctx, answered);

	return same ^ syscallbpf_get(ctx, answered);
}

/* How many bytes of the path spell @folder; -ENOENT if it starts otherwise; or -EINVAL. */
static __always_inline int __syscallbpf_walk(struct bpf_cgroup_syscall *ctx, void *step,
					     struct __syscallbpf_str path,
					     struct __syscallbpf_str folder)
{
	struct __syscallbpf_walk walk = {
		.ctx = ctx,
		.path = path,
		.folder = folder,
		.in_path = __syscallbpf_unknown_zero(ctx),
		.in_folder = __syscallbpf_unknown_zero(ctx),
	};

	if (folder.text[0] != '/')
		return -EINVAL;
	bpf_loop(sizeof(struct syscallbpf_path) + folder.size + 1, step, &walk, 0);
	return walk.matched ? (int)walk.in_path : -ENOENT;
}

#define __syscallbpf_path_skip(ctx, folder) \
	__syscallbpf_walk(ctx, __syscallbpf_walk_data, (struct __syscallbpf_str){}, folder)

/**
 * Whether the hook's path, as it is spelt, is the absolute @folder or goes on from it. "//" and "/./"
 * make no difference. "..", symbolic links and relative paths are not followed, so this is for
 * respelling. Moving a folder needs the lookup hook, and a rule about access
 * syscallbpf_object_under().
 */
#define syscallbpf_path_starts_with(ctx, folder) \
	(__syscallbpf_path_skip(__syscallbpf_any(ctx), __syscallbpf_str(folder)) >= 0)

static __always_inline int __syscallbpf_path_redirect(struct bpf_cgroup_syscall *ctx,
						      struct __syscallbpf_str from,
						      struct __syscallbpf_str to)
{
	int len = __syscallbpf_path_skip(ctx, from);
	int err;

	if (len < 0)
		return len == -ENOENT ? 0 : len;
	if (to.text[0] != '/')
		return -EINVAL;
	err = bpf_syscall_data_replace(ctx, 0, len, to.text, __syscallbpf_str_len(to));
	return err < 0 ? err : 1;
}

/**
 * If the hook's path starts with the folder @from, put @to in its place. Returns 1 if it did, 0 if
 * not, -EINVAL if a folder is not absolute, or -ENAMETOOLONG, which also fails the call.
 */
#define syscallbpf_path_redirect(ctx, from, to)                                   \
	__syscallbpf_path_redirect(__syscallbpf_any(ctx), __syscallbpf_str(from), \
				   __syscallbpf_str(to))

static __always_inline int __syscallbpf_object_under(struct bpf_cgroup_syscall *ctx,
						     struct syscallbpf_path *scratch,
						     struct __syscallbpf_str folder)
{
	int len = bpf_syscall_object_path(ctx, scratch->text, sizeof(scratch->text), 0);

	if (len < 0)
		return len;
	len = __syscallbpf_walk(ctx, __syscallbpf_walk_text, __syscallbpf_str(scratch->text),
				folder);
	if (len < 0)
		return len == -ENOENT ? 0 : len;
	return 1;
}

/**
 * Whether the resolved object is @folder or lies below it, however the caller spelt its path, which
 * is left in @scratch. @folder must have no symbolic link or ".." in it. Returns 1, 0, or an error
 * if that is not known: -ENOENT with no object, -ENAMETOOLONG, or -EINVAL for a relative @folder.
 */
#define syscallbpf_object_under(ctx, scratch, folder) \
	__syscallbpf_object_under(__syscallbpf_any(ctx), scratch, __syscallbpf_str(folder))

#endif /* SYSCALLBPF_PATH_BPF_H */
