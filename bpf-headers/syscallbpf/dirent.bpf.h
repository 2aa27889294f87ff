/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Directory entries: hiding and renaming in getdents_dirent, adding in getdents. */
#ifndef SYSCALLBPF_DIRENT_BPF_H
#define SYSCALLBPF_DIRENT_BPF_H

#include <syscallbpf/data.bpf.h>

/** The longest name of an entry. */
#define SYSCALLBPF_NAME_MAX 255

/** Whether the entry is called @name. */
#define syscallbpf_dirent_is(ctx, name) syscallbpf_data_equal(ctx, name)

static __always_inline bool __syscallbpf_dirent_is_dots(struct bpf_cgroup_syscall *ctx)
{
	char name[3] = {};
	int len = bpf_syscall_data_read(ctx, 0, name, sizeof(name));

	return name[0] == '.' && (len == 1 || (len == 2 && name[1] == '.'));
}

/** Whether the entry is "." or "..". */
#define syscallbpf_dirent_is_dots(ctx) __syscallbpf_dirent_is_dots(__syscallbpf_any(ctx))

/** Return this to leave the entry out of the listing. It can still be opened by name. */
#define syscallbpf_dirent_hide(ctx) syscallbpf_answer(ctx, 0)

/** List the entry as @name. Returns 0, or an error that also fails the call. */
#define syscallbpf_dirent_rename(ctx, name) syscallbpf_data_set(ctx, name)

/**
 * List @name after the real entries, with the DT_* @type. Add the same entries in the same order on
 * every call. Returns 0, or an error that also fails the call.
 */
#define syscallbpf_dirent_add(ctx, name, ino, type) \
	bpf_syscall_add_dirent(ctx, name, syscallbpf_str_len(name), ino, type)

#endif /* SYSCALLBPF_DIRENT_BPF_H */
