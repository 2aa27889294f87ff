/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* What the tracer's BPF programs tell the command. */
#ifndef TRACE_EVENT_H
#define TRACE_EVENT_H

#include <linux/bpf_cgroup_syscall.h>

#define TRACE_ARGS 6
#define TRACE_MAX_BLOB 4096
#define TRACE_MAX_BLOBS (3 * TRACE_MAX_BLOB)
#define TRACE_MAX_ELEMENTS 32
#define TRACE_CONTEXT_SIZE 512

/* How to copy the memory that an argument points to. */
enum trace_capture {
	TRACE_NOTHING,
	TRACE_STRING,
	TRACE_STRINGS, /* an array of pointers to strings */
	TRACE_BUFFER, /* as long as the next argument says */
	TRACE_SIZED, /* the same, but not cut short to the string limit */
	TRACE_FIXED,
	TRACE_VECTOR, /* as many iovecs as the next argument says */
	TRACE_MESSAGE, /* a msghdr: its address, then its iovecs */
	/* The rest exist only once the call has succeeded. */
	TRACE_OUT_BUFFER, /* as long as the result says */
	TRACE_OUT_STRING,
	TRACE_OUT_FIXED,
	TRACE_OUT_VECTOR,
	TRACE_OUT_MESSAGE,
	TRACE_OUT_SIZED, /* as long as the int that the next argument points to says */
};

/* One for each syscall: the native numbers, then the 32-bit ones. */
struct trace_plan {
	struct {
		__u16 capture;
		__u16 size;
	} args[TRACE_ARGS];
};

/* An event's data is a sequence of these, each padded to 8 bytes. */
struct trace_blob {
	__u16 arg; /* TRACE_ARGS for the data of a typed hook */
	__u16 cut; /* there was more */
	__u32 len;
	__u8 bytes[];
};

/* In place of a hook: a signal, whose context is the start of a siginfo_t. */
#define TRACE_SIGNAL 1
#define TRACE_SIGINFO_SIZE 48

struct trace_event {
	__u32 tid;
	__u16 hook;
	__u16 after; /* seen after the traced object's programs have run, not before */
	__u32 context_size; /* a multiple of 8 */
	__u32 size; /* of the context and the blobs that follow it in data */
	__u8 data[];
};

#endif
