// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "../output.h"
#include "decode.h"
#include "log.h"
#include "signatures.h"

/* A thread that is inside a call. */
struct thread {
	__u32 tid;
	char prefix[24];
	struct trace_event *entry;
	struct trace_event *before; /* the first of a pair of events */
	bool shown_waiting;
	FILE *notes; /* the rewrites and signals, which are printed below the call */
	char *notes_text;
	size_t notes_size;
};

static int by_tid(const void *a, const void *b)
{
	__u32 x = ((const struct thread *)a)->tid, y = ((const struct thread *)b)->tid;

	return (x > y) - (x < y);
}

static struct thread *find_thread(struct trace_log *log, __u32 tid)
{
	struct thread **found = tfind(&(struct thread){ .tid = tid }, &log->threads, by_tid);
	struct thread *thread;

	if (found)
		return *found;
	thread = must(calloc(1, sizeof(*thread)));
	thread->tid = tid;
	if (tid != (__u32)log->pid)
		snprintf(thread->prefix, sizeof(thread->prefix), "[pid %5u] ", tid);
	must(tsearch(thread, &log->threads, by_tid));
	return thread;
}

static bool is_call(const struct trace_event *event, const char *name)
{
	const struct bpf_cgroup_syscall_raw *call = raw_context(event);

	return !strcmp(signature_of(call->arch, call->nr).name, name);
}

static bool is_shown(struct trace_log *log, const struct trace_event *entry,
		     const struct trace_event *exit)
{
	bool is_execve = (!log->started || log->hide_execve) && is_call(entry, "execve");

	/* Before that are our own calls, and the search through PATH. */
	if (is_execve && exit && !raw_context(exit)->ret)
		log->started = true;
	return log->started && !(is_execve && log->hide_execve);
}

/* Prints what is known of the call that @thread is in, and forgets the thread. */
static void end_call(struct trace_log *log, struct thread *thread, const struct trace_event *exit)
{
	const struct trace_event *entry = thread->entry ?: exit;
	bool shown = entry ? is_shown(log, entry, exit) : !log->filtered;

	if (shown && entry) {
		fprintf(log->out, "%s%s", thread->prefix,
			thread->shown_waiting ? "<... resumed> " : "");
		print_call(log->out, entry, exit);
		fputs(exit ? " = " : " = ?", log->out);
		if (exit)
			print_call_result(log->out, exit);
		fputc('\n', log->out);
	}
	if (thread->notes)
		fclose(thread->notes);
	if (shown && thread->notes_text)
		fputs(thread->notes_text, log->out);

	tdelete(thread, &log->threads, by_tid);
	free(thread->notes_text);
	free(thread->before);
	free(thread->entry);
	free(thread);
}

static struct trace_event *copy_event(const struct trace_event *event, size_t size)
{
	return memcpy(must(malloc(size)), event, size);
}

static FILE *notes_of(struct thread *thread)
{
	if (!thread->notes)
		thread->notes = must(open_memstream(&thread->notes_text, &thread->notes_size));
	return thread->notes;
}

/* As a handler would, a signal that comes during a call follows it. */
static void note_signal(struct trace_log *log, struct thread *thread,
			const struct trace_event *event)
{
	bool in_call = thread->entry && is_shown(log, thread->entry, NULL);

	if (log->started)
		print_signal(in_call ? notes_of(thread) : log->out, thread->prefix, event);
	if (!thread->entry && !thread->before)
		end_call(log, thread, NULL);
}

static void note_rewrite(struct thread *thread, const struct trace_event *after)
{
	/* If events were lost, the other half may be missing. */
	if (!thread->before || thread->before->hook != after->hook)
		return;
	print_rewrite(notes_of(thread), thread->prefix, thread->before, after);
}

void trace_log_event(struct trace_log *log, const struct trace_event *event, size_t size)
{
	struct thread *thread;

	/* In a pid namespace the kernel's numbers are not ours. The command's call is the first. */
	log->pid = log->pid ?: (pid_t)event->tid;
	thread = find_thread(log, event->tid);

	if (event->hook == TRACE_SIGNAL) {
		note_signal(log, thread, event);
		return;
	}
	if (event->hook == BPF_CGROUP_SYSCALL_RAW && !event->after) {
		if (thread->entry) {
			end_call(log, thread, NULL);
			thread = find_thread(log, event->tid);
		}
		thread->entry = copy_event(event, size);
		if (is_call(event, "exit_group") || is_call(event, "exit")) {
			end_call(log, thread, NULL);
			return;
		}
	}

	if (event->after)
		note_rewrite(thread, event);
	free(thread->before);
	thread->before = event->after ? NULL : copy_event(event, size);

	if (event->hook == BPF_CGROUP_SYSCALL_RAW_EXIT && event->after == log->exit_is_rewritten)
		end_call(log, thread, event);
	else if (!thread->entry && event->after)
		/* An io_uring worker's operation, or part of a call that is not traced. */
		end_call(log, thread, NULL);
}

static void show_waiting(const void *node, VISIT visit, void *ctx)
{
	struct thread *thread = *(struct thread *const *)node;
	struct trace_log *log = ctx;

	if ((visit != postorder && visit != leaf) || !thread->entry || thread->shown_waiting ||
	    !is_shown(log, thread->entry, NULL))
		return;
	fputs(thread->prefix, log->out);
	print_call(log->out, thread->entry, NULL);
	fputs(" <unfinished ...>\n", log->out);
	thread->shown_waiting = true;
}

void trace_log_idle(struct trace_log *log)
{
	twalk_r(log->threads, show_waiting, log);
}

void trace_log_end(struct trace_log *log)
{
	while (log->threads)
		end_call(log, *(struct thread **)log->threads, NULL);
}
