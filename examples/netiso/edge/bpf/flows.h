/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/*
 * The table of translated flows. Packets make and use flows with no help from user space. A flow
 * is removed only once it is over: by the agent's sweep, or by a new flow that needs its room.
 */
#ifndef NETISO_EDGE_BPF_FLOWS_H
#define NETISO_EDGE_BPF_FLOWS_H

#include "bpf/pods.h"
#include "edge/tables.h"

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 2 * EDGE_MAX_FLOWS);
	__type(key, struct flow_key);
	__type(value, struct flow);
} flows SEC(".maps");

struct edge_status status;

/* How many entries each pod has, by its tag. Two pods that share a count share a limit. */
#define SHARES 65536
__s32 shares[SHARES];

#define SECOND 1000000000LL
#define UNANSWERED_LIFE (30 * SECOND)
#define DATAGRAM_LIFE (180 * SECOND)
#define UNWATCHED_LIFE (3600 * SECOND)
#define CLOSED_LIFE SECOND

/* A listing of sockets can skip one while others come and go. */
#define MISSES_TO_BE_SURE 3

enum occasion {
	IN_SWEEP,
	FOR_ITS_ROOM,
	REGARDLESS,
};

static __always_inline bool pod_exists(__u32 tag)
{
	return !tag || pod_of(tag);
}

/* Tags are never used again, so a pod that gets the same address cannot revive a flow. */
static __always_inline bool has_its_pods(const struct flow *flow)
{
	return pod_exists(flow->pods[0]) && pod_exists(flow->pods[1]);
}

static __always_inline void other_direction(struct flow_key *other, const struct flow_key *key,
					    const struct flow *flow)
{
	tuple_invert(&other->tuple, &flow->to);
	other->realm = flow->space >> 32;
	other->protocol = key->protocol;
	other->side = key->side == EDGE_LOCAL ? EDGE_LOCAL :
						EDGE_LEAVING + EDGE_ARRIVING - key->side;
}

/* Whether @flow turns packets into answers to @key. */
__noinline int answers(struct flow *flow, struct flow_key *key)
{
	return flow && key && ip_equal(&flow->to.src, &key->tuple.dst) &&
	       ip_equal(&flow->to.dst, &key->tuple.src) && flow->to.sport == key->tuple.dport &&
	       flow->to.dport == key->tuple.sport && flow->space >> 32 == key->realm;
}

static __always_inline bool socket_is_gone(const struct flow *flow, __u8 misses)
{
	return !flow->socket || flow->misses >= misses;
}

/* Sequence numbers are not followed, so a reset from outside needs something to bear it out. */
static __always_inline bool was_reset(const struct flow *from, const struct flow *local)
{
	return from->carried & FLOW_RESET ||
	       (from->carried & FLOW_HEARD_RESET &&
		(!(from->carried & FLOW_USED) || local->carried & FLOW_FIN ||
		 socket_is_gone(local, 1)));
}

/*
 * No length of silence ends a connection that a sweep can watch: it lasts as long as its socket.
 * That can outlive its pod, to send what was written last.
 */
static __always_inline bool connection_is_over(const struct flow *a, const struct flow *b,
					       __s64 idle, __u32 occasion)
{
	bool closed = a->carried & b->carried & FLOW_FIN || was_reset(a, b) || was_reset(b, a);
	bool established = a->carried & b->carried & FLOW_USED;
	__u8 needed = closed || !established ? 1 : MISSES_TO_BE_SURE;

	/* The sweep has just looked for the socket of @a. What it knows of the other's is older. */
	if (occasion == IN_SWEEP && (a->socket || b->socket))
		return a->socket && socket_is_gone(a, needed) && socket_is_gone(b, needed);
	if (closed)
		return idle > CLOSED_LIFE;
	if (!established)
		return idle > UNANSWERED_LIFE;
	/* With no sweep, or a server that has sent only a SYN cookie, the socket is not known. */
	return idle > UNWATCHED_LIFE && !has_its_pods(a);
}

/* @b is NULL if the other direction is missing, as it is for an instant while a flow is made. */
__noinline int flow_is_over(struct flow_key *key, struct flow *a, struct flow *b, __u32 occasion)
{
	__u64 now = bpf_ktime_get_ns();
	__s64 idle;

	if (!key || !a)
		return false;
	if (occasion == REGARDLESS)
		return true;
	idle = (__s64)(now - a->seen);
	if (!b)
		return idle > CLOSED_LIFE;
	if ((__s64)(now - b->seen) < idle)
		idle = (__s64)(now - b->seen);
	if (key->protocol == IPPROTO_TCP)
		return connection_is_over(a, b, idle, occasion);
	if (!has_its_pods(a))
		return true;
	if (!(a->carried & b->carried & FLOW_USED))
		return idle > UNANSWERED_LIFE;
	/* A resolver library takes a new port for each name, and may ask several things from it. */
	if (key->tuple.sport == bpf_htons(DNS_PORT) || key->tuple.dport == bpf_htons(DNS_PORT))
		return idle > (a->datagrams == b->datagrams ? CLOSED_LIFE : UNANSWERED_LIFE);
	return idle > DATAGRAM_LIFE;
}

/* The memory of a deleted entry is used again at once, hence the second look. */
static __always_inline bool claim(struct flow *flow, const struct flow_key *key)
{
	if (__sync_val_compare_and_swap(&flow->claimed, 0, 1))
		return false;
	if (bpf_map_lookup_elem(&flows, key) == flow)
		return true;
	flow->claimed = 0;
	return false;
}

/* A flow counts against its caller or, if that is no pod, its callee. */
static __always_inline __s32 *share_of(const struct flow *flow)
{
	return &shares[bounded(flow->pods[0] ?: flow->pods[1], SHARES)];
}

static __always_inline void count_entries(__s32 *share, int change)
{
	__sync_fetch_and_add(&status.entries, change);
	__sync_fetch_and_add(share, change);
}

static __always_inline void delete_direction(const struct flow_key *key, const struct flow *flow)
{
	__s32 *share = share_of(flow);

	if (!bpf_map_delete_elem(&flows, key))
		count_entries(share, -1);
}

static __always_inline long add_direction(const struct flow_key *key, const struct flow *flow)
{
	long err = bpf_map_update_elem(&flows, key, flow, BPF_NOEXIST);

	if (!err)
		count_entries(share_of(flow), 1);
	return err;
}

/*
 * Removes both directions of a flow if it is over. Returns whether @key is now free. Without the
 * claims, the slower of two callers could delete the flow that the faster made in its place.
 */
__noinline int retire_flow(struct flow_key *key, __u32 occasion)
{
	struct flow_key other = {};
	struct flow *a, *b;

	if (!key)
		return false;
	a = bpf_map_lookup_elem(&flows, key);
	if (!a)
		return true;
	if (!claim(a, key))
		return false;
	other_direction(&other, key, a);
	b = bpf_map_lookup_elem(&flows, &other);
	if (b && !answers(b, key))
		b = NULL;
	if (b && !claim(b, &other)) {
		a->claimed = 0;
		return false;
	}

	if (flow_is_over(key, a, b, occasion)) {
		delete_direction(key, a);
		if (b)
			delete_direction(&other, b);
		return true;
	}
	a->claimed = 0;
	if (b)
		b->claimed = 0;
	return false;
}

#endif /* NETISO_EDGE_BPF_FLOWS_H */
