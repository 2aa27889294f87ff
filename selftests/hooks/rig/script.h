/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* What a test tells the puppet program on one hook to do, and what the puppet reports. */
#ifndef SELFTESTS_SCRIPT_H
#define SELFTESTS_SCRIPT_H

#include <linux/bpf_cgroup_syscall.h>

#define SCRIPT_COUNT (__MAX_BPF_CGROUP_SYSCALL - BPF_CGROUP_SYSCALL_BASE)
#define SCRIPT_CONTEXT_WORDS 56
#define SCRIPT_STEPS 8
#define SCRIPT_MATCH_WORDS 4
#define SCRIPT_OUT_SIZE 8192
#define SCRIPT_POOL_SIZE 32768
/* The size of the window that STEP_PEEK and STEP_POKE ask for. */
#define SCRIPT_WINDOW 4

enum step_kind {
	STEP_PEEK = 1,
	STEP_POKE,
	STEP_READ,
	STEP_REPLACE,
	STEP_REPLY,
	STEP_BIND,
	STEP_OBJECT,
	STEP_ADD,
	STEP_KINDS
};

/* One kfunc call. Its source is in the pool, and its destination is the report's out[]. */
struct step {
	__u64 number;
	__u32 kind, offset, len, size, source;
	__s32 result;
};

struct script {
	/* A run is a hit if its context and data match. Only hits go further. */
	__u64 when_mask[SCRIPT_CONTEXT_WORDS], when[SCRIPT_CONTEXT_WORDS];
	__u64 when_data[SCRIPT_MATCH_WORDS];
	/* Hits before the first and after the last only report. A last of 0 is no end. */
	__u32 first_hit, last_hit;

	/* Each writable field becomes (field & ~clear) + add. */
	__u64 clear[SCRIPT_CONTEXT_WORDS], add[SCRIPT_CONTEXT_WORDS];
	struct step steps[SCRIPT_STEPS];
	__u32 step_count, repeat_last;
	__u32 exits;

	/* The report. A socket field holds the socket's cookie. */
	__u32 runs, hits, stamp;
	__u64 seen[SCRIPT_CONTEXT_WORDS];
	char out[SCRIPT_OUT_SIZE];
};

#endif /* SELFTESTS_SCRIPT_H */
