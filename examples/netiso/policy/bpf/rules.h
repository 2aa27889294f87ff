/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Deciding on a connection or a datagram by the rules for ingress and egress. */
#ifndef NETISO_POLICY_BPF_RULES_H
#define NETISO_POLICY_BPF_RULES_H

#include "policy/bpf/queries.h"

/* After governed.h, which supplies what it needs. */
#include "policy/bpf/dns.h"

/* The two ends of a connection or a datagram, as the pod sees them. */
struct ends {
	struct in6_addr local, peer;
	__u16 local_port, peer_port;
	__u32 protocol;
};

/* Room for one decision on the network. */
struct desk {
	__u64 taken;
	struct hearing hearing;
	struct name_search search;
	struct query query;
	struct dns dns;
};

/* A program can be interrupted by another, or preempted, so each CPU has several. */
#define DESKS 16

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, DESKS);
	__type(key, __u32);
	__type(value, struct desk);
} desks SEC(".maps");

/* Returns the index of a desk that is now the caller's, or DESKS. */
__noinline __u32 claim_desk(void)
{
#pragma clang loop unroll(disable)
	for (__u32 i = 0; i < DESKS; i++) {
		__u32 index = i;
		struct desk *desk = bpf_map_lookup_elem(&desks, &index);

		if (desk && !__sync_lock_test_and_set(&desk->taken, true))
			return i;
	}
	return DESKS;
}

/* Without one, the caller refuses. */
static __always_inline struct desk *take_desk(void)
{
	__u32 index = claim_desk();

	return bpf_map_lookup_elem(&desks, &index);
}

static __always_inline int leave_desk(struct desk *desk, int result)
{
	barrier();
	desk->taken = false;
	return result;
}

/* Whether what is sent to @ip stays in the pod. */
__noinline int is_own(const struct governed *pod, const struct in6_addr *ip)
{
	__u32 own;

	if (!pod || !ip)
		return false;
	/* To a socket, the unspecified address of either family means the pod itself. */
	if (ip_is_loopback(ip) || !(ip->s6_addr32[0] | ip->s6_addr32[1] | ip->s6_addr32[3] |
				    (ip_is4(ip) ? 0 : ip->s6_addr32[2])))
		return true;
	for (own = 0; own < NETISO_MAX_ADDRESSES && own < pod->pod.address_count; own++) {
		if (ip_equal(ip, &pod->pod.addresses[own].ip))
			return true;
	}
	return false;
}

/* Which of the pod's resolvers @ends lead to, from 1, under a policy that checks lookups, or 0. */
__noinline int resolver_at(const struct governed *pod, __u64 edition, const struct ends *ends)
{
	struct table_key key = { .edition = edition };
	const struct table_header *header;

	if (!pod || !ends || !(edition & POLICY_CHECKS_LOOKUPS) || ends->peer_port != DNS_PORT)
		return 0;
	key.cgroup = pod->table.cgroup;
	header = header_of(&key);
	for (__u32 i = 0; header && i < POLICY_MAX_RESOLVERS && i < header->resolver_count; i++) {
		if (ip_equal(&ends->peer, &header->resolvers[i]))
			return (int)i + 1;
	}
	return 0;
}

/* After open_hearing(). */
__noinline int set_ends(struct verdict_event *report, const struct ends *ends)
{
	bool inbound;

	if (!report || !ends)
		return 0;
	inbound = report->deed.operation == OPERATION_INGRESS;
	report->local = ends->local;
	report->client_port = inbound ? ends->peer_port : ends->local_port;
	report->deed.peer = ends->peer;
	report->deed.port = inbound ? ends->local_port : ends->peer_port;
	report->deed.protocol = ends->protocol;
	return 0;
}

/* Whether the rules allow the deed on @desk, whose ends and program are set. */
__noinline int consult_rules(struct desk *desk)
{
	struct hearing *hearing;
	__u32 direction;

	if (!desk)
		return false;
	hearing = &desk->hearing;
	direction = hearing->report.deed.operation;
	if (!start_match(&hearing->match, &hearing->report.deed))
		return false;
	if (direction == EGRESS && flags_of(hearing) & (POLICY_HAS_NAMES | POLICY_ALERTS))
		try_names(hearing, &desk->search);
	if (hearing->match.first == NO_RULE)
		return !(flags_of(hearing) & POLICY_DENIES(direction % DIRECTIONS));
	hearing->report.rule = hearing->match.first + 1;
	hearing->report.line = hearing->match.line;
	return !hearing->match.denies;
}

/* Whether the caller may reach the peer of @ends. */
__noinline int judge_egress(struct governed *pod, __u64 edition, const struct ends *ends)
{
	struct desk *desk = take_desk();
	struct verdict_event *report;

	if (!desk)
		return false;
	report = &desk->hearing.report;
	open_hearing(&desk->hearing, pod, edition, OPERATION_EGRESS);
	set_ends(report, ends);
	if (edition & (POLICY_HAS_PROGRAMS | POLICY_ALERTS))
		report->actor.doubt = identify_caller(&report->deed.program);
	return leave_desk(desk, close_hearing(&desk->hearing, pod, consult_rules(desk)));
}

/* The program that bound a socket, which is the one that ingress rules ask for. */
struct binder {
	struct point program;
	struct actor actor;
};

struct {
	__uint(type, BPF_MAP_TYPE_SK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct binder);
} binders SEC(".maps");

/* Whether the peer of @ends may reach a socket. @binder may be NULL. */
__noinline int judge_ingress(struct governed *pod, __u64 edition, const struct ends *ends,
			     const struct binder *binder, bool quietly)
{
	struct desk *desk = take_desk();
	struct verdict_event *report;
	bool allowed;

	if (!desk)
		return false;
	report = &desk->hearing.report;
	open_hearing(&desk->hearing, pod, edition, OPERATION_INGRESS);
	set_ends(report, ends);
	if (binder)
		report->deed.program = binder->program;
	allowed = consult_rules(desk);
	if (quietly)
		return leave_desk(desk, allowed || edition & POLICY_ALERTS);
	/* Only an event or a deed to remember names the actor. */
	if (binder && (!allowed || edition & (POLICY_ALERTS | POLICY_AUDITS_ALL)))
		bpf_probe_read_kernel(&report->actor, sizeof(report->actor), &binder->actor);
	return leave_desk(desk, close_hearing(&desk->hearing, pod, allowed));
}

#endif /* NETISO_POLICY_BPF_RULES_H */
