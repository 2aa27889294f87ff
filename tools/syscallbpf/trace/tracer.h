/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* The tracer's BPF programs. Every function that fails has printed why, and returns -1. */
#ifndef TRACE_TRACER_H
#define TRACE_TRACER_H

#include <syscallbpf.h>

struct tracer {
	struct tracer_bpf *skel;
	struct syscallbpf_object *obj;
};

struct tracer_opts {
	struct syscallbpf_object *traced; /* loaded, or NULL */
	const char *syscalls; /* or NULL for all */
	__u32 string_limit;
};

/*
 * Loads the copy that runs before the traced object or, given that one as @before, the copy that
 * runs after it. tracer_close() must follow in any case.
 */
int tracer_load(struct tracer *tracer, const struct tracer *before, const struct tracer_opts *opts);

bool hook_is_used(struct syscallbpf_object *obj, int hook);
__u64 tracer_lost(const struct tracer *tracer);
void tracer_close(struct tracer *tracer);

#endif
