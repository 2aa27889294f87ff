/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* What follows every decision: it is counted, reported and, in alert mode, remembered. */
#ifndef NETISO_POLICY_BPF_VERDICTS_H
#define NETISO_POLICY_BPF_VERDICTS_H

#include "events/notices.bpf.h"
#include "policy/bpf/identity.h"

/* After governed.h, which supplies what it needs. */
#include "policy/bpf/match.h"

/* What a pod reports within its budget goes to one ring, and the rest to the other. */
EVENT_RING(verdicts, struct verdict_event, 4096);
EVENT_RING(floods, struct verdict_event, 2048);

#define BUDGET_EVENTS 100
#define BUDGET_INTERVAL (10 * NS_PER_SECOND) /* for one more */

struct binary_path {
	char text[PREFIX_BYTES];
};

/* What pods did in alert mode. Unlike events, these are never overwritten. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 1 << 18);
	__type(key, struct deed);
	__type(value, struct binary_path);
} deeds SEC(".maps");

/* One decision, while it is being made. It is too large for a program's stack. */
struct hearing {
	struct verdict_event report;
	struct match match; /* its key holds the edition, and so the policy's flags */
	struct walk walk;
	__u64 pod_cgroup;
};

static __always_inline __u32 flags_of(const struct hearing *hearing)
{
	return hearing->match.table.edition;
}

__noinline int open_hearing(struct hearing *hearing, const struct governed *pod, __u64 edition,
			    __u32 operation)
{
	struct verdict_event *report;

	if (!hearing || !pod)
		return 0;
	report = &hearing->report;
	hearing->match.table = (struct table_key){ pod->table.cgroup, edition };
	hearing->pod_cgroup = pod->pod.cgroup;
	__builtin_memset(&report->deed, 0, sizeof(report->deed));
	report->deed.cgroup = pod->table.cgroup;
	report->deed.operation = operation;
	report->deed.subject.bits = 8 * PREFIX_BYTES;
	report->actor.pid = report->actor.doubt = 0;
	report->actor.command[0] = report->actor.binary[0] = '\0';
	report->rule = report->line = 0;
	return 0;
}

/* *@budget is the time by which it will be whole again. A race costs an event more or less. */
static __always_inline bool spend(__u64 *budget)
{
	__u64 now = bpf_ktime_get_ns(), whole = *budget > now ? *budget : now;

	if (whole - now > (BUDGET_EVENTS - 1) * BUDGET_INTERVAL)
		return false;
	*budget = whole + BUDGET_INTERVAL;
	return true;
}

__noinline int report_verdict(struct governed *pod, const struct verdict_event *report)
{
	struct verdict_event *slot;
	__u64 number;

	if (!pod || !report)
		return 0;
	if (spend(&pod->budgets[opaque(report->verdict == VERDICT_ALLOW) % 2]))
		slot = event_open(verdicts, EVENT_VERDICT, &number);
	else
		slot = event_open(floods, EVENT_VERDICT, &number);
	if (!slot)
		return 0;
	event_about(&slot->event, &pod->pod);
	bpf_probe_read_kernel(&slot->deed, sizeof(*slot) - sizeof(slot->event), &report->deed);
	event_close(&slot->event, number);
	return 0;
}

__noinline int remember_deed(struct governed *pod, const struct verdict_event *report)
{
	long err = -ENOSPC;

	if (!pod || !report)
		return 0;
	if (take_share(&pod->deeds, POLICY_MAX_DEEDS)) {
		err = bpf_map_update_elem(&deeds, &report->deed, report->actor.binary, BPF_NOEXIST);
		if (err)
			return_share(&pod->deeds);
	}
	if (err && err != -EEXIST)
		pod->deeds_missed = true;
	return 0;
}

/* Returns whether the pod may go ahead. For ingress, the caller has filled the actor in. */
__noinline int close_hearing(struct hearing *hearing, struct governed *pod, bool allowed)
{
	struct verdict_event *report;
	bool alerts, reported, is_new;
	__u64 operation, verdict;

	if (!hearing || !pod)
		return false;
	report = &hearing->report;
	operation = opaque(report->deed.operation) % OPERATIONS;
	alerts = flags_of(hearing) & POLICY_ALERTS;
	verdict = opaque(allowed ? VERDICT_ALLOW : alerts ? VERDICT_ALERT : VERDICT_DENY);
	if (verdict >= VERDICTS)
		return false;
	report->verdict = verdict;
	__sync_fetch_and_add(&pod->counts[operation][verdict], 1);

	reported = !allowed ||
		   (flags_of(hearing) & POLICY_AUDITS_ALL && operation <= OPERATION_LOOKUP);
	is_new = alerts && !bpf_map_lookup_elem(&deeds, &report->deed);
	if ((reported || is_new) && operation != OPERATION_INGRESS)
		describe_caller(&report->actor, &hearing->walk);
	if (is_new)
		remember_deed(pod, report);
	if (reported)
		report_verdict(pod, report);
	return allowed || alerts;
}

#endif /* NETISO_POLICY_BPF_VERDICTS_H */
