/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Answering an open with the text that the caller will read. */
#ifndef NETISO_BPF_SUPPLY_H
#define NETISO_BPF_SUPPLY_H

#include <syscallbpf.bpf.h>

#include "records.h"

/* What judge_*() return, besides 0 (the file's text has been supplied) and a negative errno. */
#define ALLOW 1

/* By enum netiso_copied_file. A variable takes one instruction to read, and an array map twelve. */
__u64 copied_inodes[NETISO_COPIED_FILES] SEC(".data.inodes");

#define MAX_LINE 208

/* Replies with a line made as by bpf_snprintf(). */
#define supply_line(ctx, format, ...)                                                   \
	({                                                                              \
		char line[MAX_LINE] = {};                                               \
		__u64 size = BPF_SNPRINTF(line, sizeof(line), format, __VA_ARGS__) - 1; \
                                                                                        \
		barrier_var(size);                                                      \
		size < sizeof(line) ? bpf_syscall_reply(ctx, line, size) : -E2BIG;      \
	})

#define supply_text(ctx, text) bpf_syscall_reply(ctx, text, sizeof(text) - 1)

static __always_inline bool writes(struct bpf_cgroup_syscall_open_resolved *ctx)
{
	return syscallbpf_get(ctx, flags) & (O_ACCMODE | O_TRUNC);
}

#endif /* NETISO_BPF_SUPPLY_H */
