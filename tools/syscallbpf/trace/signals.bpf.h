/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* The part of the tracer that reports signals. No syscall carries one, so it uses tracepoints. */
#ifndef TRACE_SIGNALS_BPF_H
#define TRACE_SIGNALS_BPF_H

#include <bpf/bpf_core_read.h>

#define SIGKILL 9
#define SI_KERNEL 0x80
#define SEND_SIG_PRIV 1
#define SIGNAL_GROUP_EXIT 4
#define TRACE_SIGNAL_DELIVERED 0
#define TRACE_SIGNAL_IGNORED 1

struct cgroup___trace {
	int level;
	struct cgroup___trace *ancestors[1];
} __attribute__((preserve_access_index));

struct css_set___trace {
	struct cgroup___trace *dfl_cgrp;
} __attribute__((preserve_access_index));

struct signal_struct___trace {
	int group_exit_code;
	unsigned int flags;
} __attribute__((preserve_access_index));

struct task_struct___trace {
	int pid;
	struct css_set___trace *cgroups;
	struct signal_struct___trace *signal;
} __attribute__((preserve_access_index));

/* Where the command was born. It is only ever compared. */
__u64 home;
__u32 home_level;

/* The first call that the tracer sees is the command's. */
static __always_inline void note_home(void)
{
	struct task_struct___trace *task;
	struct cgroup___trace *cgroup;

	if (home)
		return;
	task = (void *)bpf_get_current_task();
	cgroup = BPF_CORE_READ(task, cgroups, dfl_cgrp);
	home_level = BPF_CORE_READ(cgroup, level);
	home = (__u64)cgroup;
}

static __always_inline bool is_traced(struct task_struct___trace *task)
{
	struct cgroup___trace *cgroup = BPF_CORE_READ(task, cgroups, dfl_cgrp);
	const __u64 *ancestors = (void *)cgroup + bpf_core_field_offset(cgroup->ancestors);
	__u64 ancestor = 0;

	if (!home || (__u32)BPF_CORE_READ(cgroup, level) < home_level)
		return false;
	bpf_probe_read_kernel(&ancestor, sizeof(ancestor), ancestors + home_level);
	return ancestor == home;
}

/* This can interrupt a program that is building an event, so it has one of its own. */
static __always_inline int send_signal(struct task_struct___trace *task, int number, __u64 info)
{
	__u32 bytes[(sizeof(struct trace_event) + TRACE_SIGINFO_SIZE) / sizeof(__u32)] = {};
	struct trace_event *event = (void *)bytes;
	int *siginfo = (void *)event->data;

	if (number == SIGKILL || !is_traced(task))
		return 0;
	event->tid = BPF_CORE_READ(task, pid);
	event->hook = TRACE_SIGNAL;
	event->context_size = TRACE_SIGINFO_SIZE;
	event->size = TRACE_SIGINFO_SIZE;
	if (info > SEND_SIG_PRIV)
		bpf_probe_read_kernel(siginfo, TRACE_SIGINFO_SIZE, (void *)info);
	else
		siginfo[2] = SI_KERNEL;
	siginfo[0] = number;
	if (bpf_ringbuf_output(&events, bytes, sizeof(bytes), 0))
		__sync_fetch_and_add(&lost, 1);
	return 0;
}

SEC("raw_tp/signal_deliver")
int trace_delivery(struct bpf_raw_tracepoint_args *ctx)
{
	return send_signal((void *)bpf_get_current_task(), ctx->args[0], ctx->args[1]);
}

/* A signal that is ignored, or that simply kills, has its effect without being delivered. */
SEC("raw_tp/signal_generate")
int trace_undelivered(struct bpf_raw_tracepoint_args *ctx)
{
	struct task_struct___trace *task = (void *)ctx->args[2];
	struct signal_struct___trace *signal = BPF_CORE_READ(task, signal);
	bool dying = BPF_CORE_READ(signal, flags) & SIGNAL_GROUP_EXIT;
	int number = ctx->args[0], result = ctx->args[4];

	if (dying ? result == TRACE_SIGNAL_DELIVERED &&
			    BPF_CORE_READ(signal, group_exit_code) == number :
		    result == TRACE_SIGNAL_IGNORED)
		return send_signal(task, number, ctx->args[1]);
	return 0;
}

#endif
