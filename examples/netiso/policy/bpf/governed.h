/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Which cgroups have a policy, and how a task or a socket leads to it. */
#ifndef NETISO_POLICY_BPF_GOVERNED_H
#define NETISO_POLICY_BPF_GOVERNED_H

#include "bpf/address.h"
#include "policy/bpf/kernel.h"
#include "policy/shared.h"

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct policy_node);
} policy_node SEC(".maps");

/* By cgroup id. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, POLICY_MAX_CGROUPS);
	__type(key, __u64);
	__type(value, struct governed);
} governed SEC(".maps");

struct table_map {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_INNER_MAP);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(union page));
};

struct trie_map {
	__uint(type, BPF_MAP_TYPE_LPM_TRIE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(struct prefix));
	__uint(value_size, sizeof(struct meaning));
};

#define BY_EDITION(name, inner)                              \
	struct {                                             \
		__uint(type, BPF_MAP_TYPE_HASH_OF_MAPS);     \
		__uint(map_flags, BPF_F_NO_PREALLOC);        \
		__uint(max_entries, 2 * POLICY_MAX_CGROUPS); \
		__uint(key_size, sizeof(struct table_key));  \
		__array(values, struct inner);               \
	} name SEC(".maps")

BY_EDITION(tables, table_map);
BY_EDITION(tries, trie_map);

/* Only the commands use it. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 4 * POLICY_MAX_CGROUPS);
	__type(key, struct source_key);
	__type(value, struct source_piece);
} sources SEC(".maps");

static volatile __u64 always_zero;

/* @value, with nothing known of it, so that the verifier's paths meet again and clang keeps a mask. */
static __always_inline __u64 opaque(__u64 value)
{
	return value ^ always_zero;
}

static __always_inline struct policy_node *this_node(void)
{
	__u32 zero = 0;

	return bpf_map_lookup_elem(&policy_node, &zero);
}

#define MAX_CGROUP_LEVELS 64

struct climb {
	__u64 cgroup;
	__u64 levels;
	__u64 found;
};

static long climb_cgroups(__u32 step, struct climb *climb)
{
	const struct cgroup *cgroup = read_as(struct cgroup, climb->cgroup);
	__u32 level = cgroup->level;

	if (level < MAX_CGROUP_LEVELS && climb->levels >> level & 1) {
		climb->found = cgroup->kn->id;
		if (bpf_map_lookup_elem(&governed, &climb->found))
			return 1;
	}
	climb->found = 0;
	climb->cgroup = address_of(cgroup->self.parent);
	return !level;
}

/* The id of the governed cgroup at or above the address @cgroup, or 0. */
__noinline __u64 governed_above(__u64 cgroup, __u64 levels)
{
	struct climb climb = { .cgroup = cgroup, .levels = levels };

	bpf_loop(1 << 16, climb_cgroups, &climb, 0);
	return climb.found;
}

/* The record of the pod's own cgroup. */
static __always_inline struct governed *whole_pod(const struct governed *pod)
{
	return bpf_map_lookup_elem(&governed, &pod->pod.cgroup);
}

__noinline __u64 edition_during_change(const struct governed *pod, __u64 edition)
{
	const struct governed *whole;

	if (!pod)
		return 0;
	whole = whole_pod(pod);
	return edition_in_force(pod, edition, whole ? whole->table.edition : 0);
}

/* A call reads this once, and so sees one policy throughout. */
static __always_inline __u64 edition_of(const struct governed *pod)
{
	__u64 edition = *(const volatile __u64 *)&pod->table.edition;

	return edition & POLICY_IS_CHANGING ? edition_during_change(pod, edition) : edition;
}

static __always_inline struct governed *record_at(const struct cgroup *cgroup)
{
	const struct policy_node *node = this_node();
	__u64 id = cgroup->kn->id, levels = node ? node->levels : 0;
	__u32 level = cgroup->level;

	if (level < MAX_CGROUP_LEVELS) {
		struct governed *own = levels >> level & 1 ? bpf_map_lookup_elem(&governed, &id) :
							     NULL;

		if (own || !(levels & ((1ULL << level) - 1)))
			return own;
	}
	id = governed_above(address_of(cgroup->self.parent), levels);
	return id ? bpf_map_lookup_elem(&governed, &id) : NULL;
}

/* Once a record has had a policy it always has one, so the caller's edition_of() is not 0. */
static __always_inline struct governed *governed_at(const struct cgroup *cgroup)
{
	struct governed *pod = record_at(cgroup);

	return pod && edition_of(pod) ? pod : NULL;
}

/* The host's tasks come here too. They leave with no lookup, since every pod has syscall programs. */
static __always_inline struct governed *governed_task(void)
{
	const struct cgroup *cgroup = bpf_get_current_task_btf()->cgroups->dfl_cgrp;
	const struct cgroup_syscall_level *hooks = cgroup->bpf.syscall;

	return hooks && hooks->slots ? governed_at(cgroup) : NULL;
}

/* A socket stays with the pod that made it. One in a namespace of the pod's own is left alone. */
static __always_inline bool is_on_node(const struct governed *pod, const struct sock *sk)
{
	return sk->__sk_common.skc_net.net->net_cookie == pod->netns_cookie;
}

static __always_inline void *table_of(const struct table_key *key)
{
	return bpf_map_lookup_elem(&tables, key);
}

static __always_inline const union page *page_of(void *table, __u32 index)
{
	return bpf_map_lookup_elem(table, &index);
}

static __always_inline const struct table_header *header_of(const struct table_key *key)
{
	void *table = table_of(key);

	return table ? (const struct table_header *)page_of(table, 0) : NULL;
}

static __always_inline const struct meaning *meaning_of(const struct table_key *key,
							const struct prefix *prefix)
{
	void *trie = bpf_map_lookup_elem(&tries, key);

	return trie ? bpf_map_lookup_elem(trie, prefix) : NULL;
}

/* Counts one more entry of a pod's in a map that all pods share, unless it has its @limit. */
static __always_inline bool take_share(__u64 *used, __u64 limit)
{
	if (__sync_fetch_and_add(used, 1) < limit)
		return true;
	__sync_fetch_and_add(used, -1);
	return false;
}

static __always_inline void return_share(__u64 *used)
{
	__sync_fetch_and_add(used, -1);
}

/* Stores an edition. A cgroup that has a record keeps the rest of it, and need no longer exist. */
__noinline int take_over(struct governed *wanted)
{
	struct policy_node *node = this_node();
	struct cgroup *cgroup;
	struct governed *pod;
	__u32 level;

	if (!wanted || !node)
		return -ENOENT;
	pod = bpf_map_lookup_elem(&governed, &wanted->table.cgroup);
	if (pod) {
		if (wanted->table.edition & POLICY_IS_CHANGING) {
			pod->next = wanted->next;
			pod->awaited = wanted->awaited;
		}
		/* No precedent outlasts the exchange, which orders the three. */
		__sync_fetch_and_add(&node->switches, 1);
		__sync_lock_test_and_set(&pod->table.edition, wanted->table.edition);
		__sync_fetch_and_add(&node->switches, SWITCH_MADE - 1);
		return 0;
	}
	cgroup = bpf_cgroup_from_id(wanted->table.cgroup);
	if (!cgroup)
		return -ENOENT;
	level = cgroup->level;
	bpf_cgroup_release(cgroup);
	if (level >= MAX_CGROUP_LEVELS)
		return -ELOOP;
	__sync_fetch_and_or(&node->levels, 1ULL << level);
	return (int)bpf_map_update_elem(&governed, &wanted->table.cgroup, wanted, BPF_NOEXIST);
}

SEC("syscall")
int govern(struct governed *wanted)
{
	return take_over(wanted);
}

/* Drops a record. A container's counts pass to its pod, whose counters must never fall. */
SEC("syscall")
int retire(__u64 *request)
{
	__u64 cgroup = *request;
	struct governed *ended = bpf_map_lookup_elem(&governed, &cgroup), *pod;

	if (!ended)
		return -ENOENT;
	pod = whole_pod(ended);
	for (int operation = 0; pod && pod != ended && operation < OPERATIONS; operation++) {
		for (int verdict = 0; verdict < VERDICTS; verdict++)
			__sync_fetch_and_add(
				&pod->counts[operation][verdict],
				__sync_lock_test_and_set(&ended->counts[operation][verdict], 0));
	}
	return (int)bpf_map_delete_elem(&governed, &cgroup);
}

SEC("syscall")
int record_features(__u32 *features)
{
	struct policy_node *node = this_node();

	if (!node)
		return -ENOENT;
	node->features = *features;
	node->format = POLICY_FORMAT;
	return 0;
}

#endif /* NETISO_POLICY_BPF_GOVERNED_H */
