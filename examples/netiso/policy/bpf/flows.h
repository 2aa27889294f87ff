/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/*
 * Exchanges of datagrams that the rules have allowed. A flow lets the answers through, and spares
 * its later datagrams the rules, until it falls idle or the policy changes.
 */
#ifndef NETISO_POLICY_BPF_FLOWS_H
#define NETISO_POLICY_BPF_FLOWS_H

#include "policy/bpf/nat.h"

/* How long a flow may be idle: one question and its answer, or something that has gone on. */
#define FLOW_BRIEF (30 * NS_PER_SECOND)
#define FLOW_LASTING (120 * NS_PER_SECOND)
#define FLOW_LASTS_AFTER (2 * NS_PER_SECOND)

struct flow_key {
	__u64 cgroup;
	struct in6_addr peer;
	__u16 local_port, peer_port;
	__u32 protocol;
};

struct flow_facts {
	__u64 edition; /* that allowed it */
	struct point program; /* that it was allowed to */
	__u64 started, used;
	__u32 direction;
	struct party party; /* that called, or that the pod's call reached */
};

struct flow {
	struct bpf_timer timer;
	struct flow_facts facts;
};

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 1 << 19);
	__type(key, struct flow_key);
	__type(value, struct flow);
} flows SEC(".maps");

static const __u64 no_flow[sizeof(struct flow) / sizeof(__u64)];

static __always_inline struct flow_key key_of_flow(const struct governed *pod,
						   const struct ends *ends)
{
	return (struct flow_key){ pod->table.cgroup, ends->peer, ends->local_port, ends->peer_port,
				  ends->protocol };
}

/* The key's room on the stack, which the rules need nearly all of, is free again afterwards. */
static __always_inline struct flow *find_flow(const struct governed *pod, const struct ends *ends)
{
	struct flow_key key = key_of_flow(pod, ends);

	return bpf_map_lookup_elem(&flows, &key);
}

static int check_flow(void *map, struct flow_key *key, struct flow *flow)
{
	__u64 used = flow->facts.used, now = bpf_ktime_get_coarse_ns();
	__u64 ends = used +
		     (used - flow->facts.started > FLOW_LASTS_AFTER ? FLOW_LASTING : FLOW_BRIEF);
	struct governed *pod = bpf_map_lookup_elem(&governed, &key->cgroup);

	if (now < ends)
		bpf_timer_start(&flow->timer, ends - now + NS_PER_SECOND, 0);
	else if (!bpf_map_delete_elem(&flows, key) && pod)
		return_share(&pod->flows);
	return 0;
}

/* Records a flow that was just allowed, in the place of any with the same ends. */
__noinline int open_flow(struct governed *pod, const struct ends *ends,
			 const struct flow_facts *facts)
{
	struct flow_key key;
	struct flow *flow;

	if (!pod || !ends || !facts)
		return 0;
	key = key_of_flow(pod, ends);
	if (!bpf_map_lookup_elem(&flows, &key) && take_share(&pod->flows, POLICY_MAX_FLOWS) &&
	    bpf_map_update_elem(&flows, &key, no_flow, BPF_NOEXIST))
		return_share(&pod->flows);
	flow = bpf_map_lookup_elem(&flows, &key);
	if (!flow) {
		notice(&pod->pod, "policy-flows-full",
		       "the pod or the node has too many UDP flows, so answers on new ones are refused");
		return 0;
	}
	flow->facts = *facts;
	if (bpf_timer_init(&flow->timer, &flows, CLOCK_MONOTONIC) == -ENOMEM) {
		if (!bpf_map_delete_elem(&flows, &key))
			return_share(&pod->flows);
		return 0;
	}
	bpf_timer_set_callback(&flow->timer, check_flow);
	bpf_timer_start(&flow->timer, FLOW_BRIEF, 0);
	return 0;
}

/* Whether a flow that an earlier policy allowed, with @facts, would be allowed by @edition. */
__noinline int still_allowed(struct governed *pod, __u64 edition, const struct ends *ends,
			     const struct flow_facts *facts)
{
	struct desk *desk = ends && facts ? take_desk() : NULL;

	if (!desk)
		return false;
	open_hearing(&desk->hearing, pod, edition, facts->direction);
	set_ends(&desk->hearing.report, ends);
	if (facts->direction == INGRESS)
		desk->hearing.report.deed.peer = known_as(&facts->party, &ends->peer);
	desk->hearing.report.deed.program = facts->program;
	return leave_desk(desk, consult_rules(desk) || edition & POLICY_ALERTS);
}

/*
 * Whether a datagram is from, or for, the party of the flow with @facts. Once conntrack has forgotten
 * a flow, NAT can put another party behind the same ends.
 */
static __always_inline bool has_same_party(const struct flow_facts *facts,
					   const struct flow_facts *datagram)
{
	const struct party *known = &facts->party, *met = &datagram->party;

	return ip_equal(&met->ip, &known->ip) ||
	       (datagram->direction == INGRESS && !met->is_masked && !known->is_masked);
}

/* Whether a datagram, with the facts that it would give a new flow, belongs to one. */
__noinline int continues_flow(struct governed *pod, const struct ends *ends,
			      const struct flow_facts *datagram)
{
	struct flow_facts facts;
	struct flow *flow;

	if (!pod || !ends || !datagram)
		return false;
	flow = find_flow(pod, ends);
	if (!flow)
		return false;
	facts = flow->facts;
	if (!facts.edition || !has_same_party(&facts, datagram))
		return false;
	if (facts.direction == datagram->direction) {
		if (facts.edition != datagram->edition ||
		    !same_program(&facts.program, &datagram->program))
			return false;
	} else if (datagram->direction == EGRESS && datagram->edition & POLICY_HAS_PROGRAMS &&
		   !same_program(&facts.program, &datagram->program)) {
		/* Another program may answer only if the peer could have reached it. */
		facts.program = datagram->program;
		if (!still_allowed(pod, datagram->edition, ends, &facts))
			return false;
	} else if (facts.edition != datagram->edition) {
		if (!still_allowed(pod, datagram->edition, ends, &facts))
			return false;
		flow->facts.edition = datagram->edition;
	}
	flow->facts.used = datagram->used;
	return true;
}

static __always_inline struct flow_facts datagram_facts(__u64 edition, enum direction direction,
							const struct party *party)
{
	__u64 now = bpf_ktime_get_coarse_ns();

	return (struct flow_facts){
		.edition = edition,
		.started = now,
		.used = now,
		.direction = direction,
		.party = *party,
	};
}

#endif /* NETISO_POLICY_BPF_FLOWS_H */
