/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* The tracer's BPF programs. A function that fails has printed why. */
#ifndef TRACE_TRACER_H
#define TRACE_TRACER_H

#include <syscallbpf.h>

struct tracer_opts {
	struct syscallbpf_object *traced; /* loaded, or NULL */
	const char *syscalls; /* or NULL for all */
	__u32 string_limit;
};

/* Loads the copy that runs before the traced object or, given that as @before, the other copy. */
struct syscallbpf_object *tracer_load(struct syscallbpf_object *before,
				      const struct tracer_opts *opts);

bool hook_is_used(struct syscallbpf_object *obj, int hook);

/* The events that did not fit in the ring buffer. @tracer may be NULL. */
__u64 tracer_lost(struct syscallbpf_object *tracer);

#endif
