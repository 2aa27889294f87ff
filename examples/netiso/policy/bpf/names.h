/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/*
 * The names that a pod's resolver has given for each address. They are kept as names, not as
 * rules, so that they hold under the next policy too, and for all of the pod's containers. Each has
 * a timer that removes it.
 */
#ifndef NETISO_POLICY_BPF_NAMES_H
#define NETISO_POLICY_BPF_NAMES_H

#include "policy/bpf/verdicts.h"

#define CLOCK_MONOTONIC 1

#define NAMES_PER_ADDRESS 16
#define NAME_CHECK_INTERVAL (300 * NS_PER_SECOND)
#define NAME_BUSY 1 /* in place of the expiry, while one program writes or removes the entry */

/* An address's slots are used from 0 on, with no gap. */
struct name_key {
	__u64 cgroup; /* the pod's own */
	struct in6_addr address;
	__u64 slot;
};

struct learnt_name {
	struct bpf_timer timer;
	__u64 expires; /* 0 in a new entry */
	__u64 learnt;
	__u64 hash;
	struct prefix name;
};

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 1 << 18);
	__type(key, struct name_key);
	__type(value, struct learnt_name);
} names SEC(".maps");

static const __u64 no_name[sizeof(struct learnt_name) / sizeof(__u64)];

static __always_inline bool claim_name(struct learnt_name *name, __u64 expires)
{
	return expires != NAME_BUSY &&
	       __sync_val_compare_and_swap(&name->expires, expires, NAME_BUSY) == expires;
}

static int check_name(void *map, struct name_key *key, struct learnt_name *name)
{
	struct governed *pod = bpf_map_lookup_elem(&governed, &key->cgroup);
	struct name_key next = { key->cgroup, key->address, key->slot + 1 };
	__u64 expires = name->expires;

	if (pod && !(pod->flags & GOVERNED_ENDED) &&
	    (expires > bpf_ktime_get_ns() || bpf_map_lookup_elem(&names, &next) ||
	     !claim_name(name, expires))) {
		bpf_timer_start(&name->timer, NAME_CHECK_INTERVAL, 0);
		return 0;
	}
	if (!bpf_map_delete_elem(&names, key) && pod)
		return_share(&pod->learnt);
	return 0;
}

/* The work of one answer on one address, or of one call. */
struct name_search {
	struct name_key key;
	__u64 now;
	__u64 hash, expires; /* of what is being learnt */
	__u64 stalest, stalest_expires;
	__u64 newest;
	__u32 refreshed, has_room;
	__u32 nameless; /* the first rule that matches with no name */
};

static long survey_slot(__u32 slot, struct name_search **data)
{
	struct name_search *search = *data;
	struct learnt_name *name;
	__u64 expires;

	search->key.slot = opaque(slot);
	name = bpf_map_lookup_elem(&names, &search->key);
	if (!name) {
		search->has_room = true;
		return 1;
	}
	expires = name->expires;
	if (expires == NAME_BUSY)
		return 0;
	if (name->hash == search->hash) {
		name->learnt = search->now;
		search->refreshed = expires >= search->expires ||
				    __sync_val_compare_and_swap(&name->expires, expires,
								search->expires) == expires;
		return search->refreshed != 0;
	}
	if (expires < search->stalest_expires) {
		search->stalest = search->key.slot;
		search->stalest_expires = expires;
	}
	return 0;
}

/* Makes the entry of @key, unless it exists. Returns 0 or an error. */
__noinline int add_slot(struct governed *pod, const struct name_key *key)
{
	struct learnt_name *name;
	int err;

	if (!pod || !key || !take_share(&pod->learnt, POLICY_MAX_LEARNT))
		return -ENOSPC;
	err = (int)bpf_map_update_elem(&names, key, no_name, BPF_NOEXIST);
	name = err ? NULL : bpf_map_lookup_elem(&names, key);
	if (name && !bpf_timer_init(&name->timer, &names, CLOCK_MONOTONIC)) {
		bpf_timer_set_callback(&name->timer, check_name);
		bpf_timer_start(&name->timer, NAME_CHECK_INTERVAL, 0);
		return 0;
	}
	if (name)
		bpf_map_delete_elem(&names, key);
	return_share(&pod->learnt);
	return err == -EEXIST ? 0 : -ENOSPC;
}

/* Returns 0, -EAGAIN if another program got there first, or -ENOSPC. */
__noinline int learn_name(struct governed *pod, struct name_search *search,
			  const struct prefix *asked)
{
	struct learnt_name *name;

	if (!search || !asked)
		return -ENOSPC;
	search->refreshed = search->has_room = false;
	search->stalest_expires = ~0ULL;
	bpf_loop(NAMES_PER_ADDRESS, survey_slot, &search, 0);
	if (search->refreshed)
		return 0;
	if (search->has_room && search->stalest_expires > search->now) {
		if (add_slot(pod, &search->key))
			return -ENOSPC;
		search->stalest_expires = 0;
	} else {
		search->key.slot = search->stalest;
	}
	name = bpf_map_lookup_elem(&names, &search->key);
	if (!name || !claim_name(name, search->stalest_expires))
		return -EAGAIN;
	name->hash = search->hash;
	name->learnt = search->now;
	bpf_probe_read_kernel(&name->name, sizeof(name->name), asked);
	__sync_lock_test_and_set(&name->expires, search->expires);
	return 0;
}

struct name_trial {
	struct hearing *hearing;
	struct name_search *search;
};

static long try_slot(__u32 slot, struct name_trial *trial)
{
	struct name_search *search = trial->search;
	struct hearing *hearing = trial->hearing;
	const struct learnt_name *name;
	struct match *match = &hearing->match;
	const struct meaning *meaning;
	__u32 before = match->first;
	bool matched;

	search->key.slot = opaque(slot);
	name = bpf_map_lookup_elem(&names, &search->key);
	if (!name)
		return 1;
	if (name->expires <= search->now)
		return 0;
	meaning = meaning_of(&match->table, &name->name);
	match->peer_row = meaning ? meaning->row : 0;
	match->first = search->nameless;
	matched = match->peer_row && try_rows(match);
	if (!matched)
		match->first = before;
	if (matched && !match->denies && !(flags_of(hearing) & (POLICY_ALERTS | POLICY_AUDITS_ALL)))
		return 1;
	/* The event names the domain that decided, or else the one that was looked up last. */
	if (!matched && name->learnt <= search->newest)
		return 0;
	search->newest = matched ? ~0ULL : name->learnt;
	bpf_probe_read_kernel(&hearing->report.deed.subject, sizeof(name->name), &name->name);
	return matched && !match->denies;
}

/*
 * Goes on with the match of @hearing, under each name that its peer has, until one is allowed. A
 * name that is denied does not close what another opens, since the pod need not have looked it up.
 */
static __always_inline void try_names(struct hearing *hearing, struct name_search *search)
{
	struct name_trial trial = { hearing, search };

	search->key.cgroup = hearing->pod_cgroup;
	search->key.address = hearing->report.deed.peer;
	search->now = bpf_ktime_get_ns();
	search->newest = 0;
	search->nameless = hearing->match.first;
	bpf_loop(NAMES_PER_ADDRESS, try_slot, &trial, 0);
}

#endif /* NETISO_POLICY_BPF_NAMES_H */
