/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* The queries that await an answer. One ends with its first answer, or when its timer runs out. */
#ifndef NETISO_POLICY_BPF_QUERIES_H
#define NETISO_POLICY_BPF_QUERIES_H

#include "policy/bpf/names.h"

#define QUERY_PATIENCE (60 * NS_PER_SECOND)

/* An answer has to agree in all of this. */
struct query {
	__u64 cgroup;
	__u64 socket; /* its cookie */
	struct in6_addr resolver;
	__u64 id;
	__u32 kind; /* the type and the class */
	struct prefix name;
};

struct wait {
	struct bpf_timer timer;
};

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 1 << 17);
	__type(key, struct query);
	__type(value, struct wait);
} queries SEC(".maps");

static const __u64 no_wait[sizeof(struct wait) / sizeof(__u64)];

/* Returns whether @query was waiting. @pod may be NULL. */
static __always_inline bool end_query(struct governed *pod, const struct query *query)
{
	if (bpf_map_delete_elem(&queries, query))
		return false;
	if (pod)
		return_share(&pod->queries);
	return true;
}

static int give_up_query(void *map, struct query *query, struct wait *wait)
{
	end_query(bpf_map_lookup_elem(&governed, &query->cgroup), query);
	return 0;
}

/* Returns whether there was room. A query that is sent again waits anew. */
__noinline int await_answer(struct governed *pod, const struct query *query)
{
	struct wait *wait;

	if (!pod || !query)
		return false;
	if (take_share(&pod->queries, POLICY_MAX_QUERIES) &&
	    bpf_map_update_elem(&queries, query, no_wait, BPF_NOEXIST))
		return_share(&pod->queries);
	wait = bpf_map_lookup_elem(&queries, query);
	if (wait && bpf_timer_init(&wait->timer, &queries, CLOCK_MONOTONIC) != -ENOMEM) {
		bpf_timer_set_callback(&wait->timer, give_up_query);
		bpf_timer_start(&wait->timer, QUERY_PATIENCE, 0);
		return true;
	}
	end_query(pod, query);
	notice(&pod->pod, "policy-queries-full",
	       "the pod or the node has too many unanswered lookups, so new ones are refused");
	return false;
}

#endif /* NETISO_POLICY_BPF_QUERIES_H */
