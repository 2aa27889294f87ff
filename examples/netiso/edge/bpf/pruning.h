/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* When the table is nearly full, new flows clear old ones away, so that it never needs the agent. */
#ifndef NETISO_EDGE_BPF_PRUNING_H
#define NETISO_EDGE_BPF_PRUNING_H

#include "edge/bpf/flows.h"

#define LITTLE_ROOM (2 * EDGE_MAX_FLOWS / 8)

/* A packet waits for a pass, so each is bounded, and they take turns with a pause between. */
#define JUDGED_IN_A_PASS 4096
#define PRUNING_PAUSE (SECOND / 4)

__u64 last_pruning;
__u32 pruning_position;

struct pruning {
	__u64 now;
	__u32 to_skip;
	__u32 judged;
	__u32 kept;
};

static __always_inline bool may_be_over(const struct flow_key *key, const struct flow *flow,
					__u64 now)
{
	__s64 idle = (__s64)(now - flow->seen);

	if (key->protocol == IPPROTO_TCP && flow->carried == FLOW_USED)
		return idle > UNWATCHED_LIFE;
	return idle > CLOSED_LIFE;
}

static long prune_one(void *map, struct flow_key *key, struct flow *flow, struct pruning *pass)
{
	struct flow_key copy;

	if (pass->kept++ < pass->to_skip || !may_be_over(key, flow, pass->now))
		return 0;
	copy = *key;
	if (retire_flow(&copy, FOR_ITS_ROOM))
		pass->kept--;
	return ++pass->judged >= JUDGED_IN_A_PASS ? 1 : 0;
}

__noinline int prune_flows(__u64 now)
{
	struct pruning pass = { .now = now, .to_skip = pruning_position };
	__u64 last = last_pruning;

	if ((__s64)(now - last) < PRUNING_PAUSE ||
	    __sync_val_compare_and_swap(&last_pruning, last, now) != last)
		return 0;
	bpf_for_each_map_elem(&flows, prune_one, &pass, 0);
	pruning_position = pass.judged < JUDGED_IN_A_PASS ? 0 : pass.kept;
	return 0;
}

#endif /* NETISO_EDGE_BPF_PRUNING_H */
