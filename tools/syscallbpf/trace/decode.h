/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Printing values as strace does. */
#ifndef TRACE_DECODE_H
#define TRACE_DECODE_H

#include <stdbool.h>
#include <stdio.h>

#include "event.h"

/* constants.c: prints @value by name, and returns false if @letter is not a kind of constant. */
bool print_constant(FILE *out, char letter, __u64 value);
void print_file_mode(FILE *out, unsigned int mode);
/* "3", or "-1 ENOENT (No such file or directory)" */
void print_result(FILE *out, __s64 result, bool as_address);

/* memory.c */
void print_string(FILE *out, const void *bytes, size_t len, bool cut);
void print_sockaddr(FILE *out, const void *bytes, size_t len);
/* Prints what an argument of the kind @letter points to. */
void print_memory(FILE *out, char letter, const struct trace_blob *blob);

/* call.c: the first blob of argument @arg after @prev, or from the start; NULL if there is none. */
const struct trace_blob *next_blob(const struct trace_event *event, const struct trace_blob *prev,
				   unsigned int arg);
/* Prints the name and the arguments. @exit, which may be NULL, supplies the outputs. */
void print_call(FILE *out, const struct trace_event *entry, const struct trace_event *exit);
void print_call_result(FILE *out, const struct trace_event *exit);

static inline const struct bpf_cgroup_syscall_raw *raw_context(const struct trace_event *event)
{
	return (const void *)event->data;
}

/* signal.c: prints one line. */
void print_signal(FILE *out, const char *prefix, const struct trace_event *event);

/* rewrite.c: prints two lines if the object changed anything between the two events. */
void print_rewrite(FILE *out, const char *prefix, const struct trace_event *before,
		   const struct trace_event *after);

#endif
