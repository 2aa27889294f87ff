/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Turns the events of many threads into a line for each call. */
#ifndef TRACE_LOG_H
#define TRACE_LOG_H

#include <stdbool.h>
#include <stdio.h>
#include <sys/types.h>

#include "event.h"

struct trace_log {
	FILE *out;
	pid_t pid; /* of the command, whose lines have no prefix; set by the first event */
	bool filtered; /* only some syscalls are reported */
	bool hide_execve; /* it is reported only to mark the start */
	bool exit_is_rewritten; /* a call ends with the "after" event of raw_exit */
	bool started; /* the command has been executed */
	void *threads; /* a tsearch() tree */
};

void trace_log_event(struct trace_log *log, const struct trace_event *event, size_t size);

/* Shows the calls that are still waiting, each once. */
void trace_log_idle(struct trace_log *log);

/* Shows the calls that never returned, and frees everything. */
void trace_log_end(struct trace_log *log);

#endif
