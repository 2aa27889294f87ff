/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* What the control program does for a tenant's pod: its realm, and its backing addresses. */
#ifndef NETISO_BPF_TENANTS_H
#define NETISO_BPF_TENANTS_H

#include "pods.h"
#include "realms.h"

struct tenancy {
	__u64 locked;
	/* Both go round, so that what conntrack and peers remember of a freed one has time to go. */
	__u64 realm_cursor;
	__u64 backing_cursors[2];
	__u64 reserved[4];
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct tenancy);
} tenancy SEC(".maps");

static __always_inline struct tenancy *node_tenancy(void)
{
	__u32 zero = 0;

	return bpf_map_lookup_elem(&tenancy, &zero);
}

/*
 * A tenant's last pod may go while its next one comes, so changes to tenants' pods take turns. A
 * program always runs to its end, so the lock cannot be lost. It cannot wait, so its caller does.
 */
static __always_inline bool try_lock_tenants(void)
{
	struct tenancy *state = node_tenancy();

	return state && !__sync_lock_test_and_set(&state->locked, 1);
}

static __always_inline void unlock_tenants(void)
{
	struct tenancy *state = node_tenancy();

	if (state)
		__sync_lock_test_and_set(&state->locked, 0);
}

static __always_inline bool has_tenant(const struct netiso_pod *pod)
{
	return pod->tenant.name[0];
}

static long try_realm(__u32 step, __u32 *found)
{
	struct tenancy *state = node_tenancy();
	struct realm *realm;

	if (!state)
		return 1;
	*found = 1 + state->realm_cursor++ % NETISO_MAX_REALM;
	realm = bpf_map_lookup_elem(&realms, found);
	return realm && !realm->pods;
}

/* Sets the realm of @pod's tenant. There are more realms than pods, so one is always free. */
__noinline int join_tenant(struct netiso_pod *pod)
{
	struct realm *realm;
	__u32 number = 0, *known;
	long err;

	if (!pod)
		return -EINVAL;
	known = bpf_map_lookup_elem(&tenants, &pod->tenant.id);
	if (known)
		number = *known;
	else
		bpf_loop(NETISO_MAX_REALM, try_realm, &number, 0);
	realm = bpf_map_lookup_elem(&realms, &number);
	if (!realm || !number)
		return -EINVAL;
	if (!realm->pods) {
		realm->id = pod->tenant.id;
		err = bpf_map_update_elem(&tenants, &pod->tenant.id, &number, BPF_NOEXIST);
		if (err) {
			*realm = (struct realm){};
			return (int)err;
		}
	}
	realm->pods++;
	pod->tenant.realm = number;
	return 0;
}

__noinline int leave_tenant(__u32 number)
{
	struct realm *realm = number ? bpf_map_lookup_elem(&realms, &number) : NULL;

	if (realm && !--realm->pods) {
		bpf_map_delete_elem(&tenants, &realm->id);
		*realm = (struct realm){};
	}
	return 0;
}

/* Returns 0, -EADDRINUSE if another pod has @backing, or an error. */
__noinline int pair_addresses(struct in6_addr *ip, struct in6_addr *backing, __u64 space)
{
	struct netiso_counterpart other = { .space = space };
	struct netiso_place outer = {}, inner = { .realm = space >> 32 };
	long err;

	if (!ip || !backing)
		return -EINVAL;
	outer.ip = *backing;
	inner.ip = *ip;
	other.ip = *ip;
	err = bpf_map_update_elem(&counterparts, &outer, &other, BPF_NOEXIST);
	if (err)
		return err == -EEXIST ? -EADDRINUSE : (int)err;
	other.ip = *backing;
	err = bpf_map_update_elem(&counterparts, &inner, &other, BPF_ANY);
	if (err)
		bpf_map_delete_elem(&counterparts, &outer);
	return (int)err;
}

/* Does nothing unless @space has @ip. */
__noinline int give_up_address(struct in6_addr *ip, __u64 space)
{
	struct netiso_place place = { .realm = space >> 32 }, outer = {};
	struct netiso_counterpart *backing;

	if (!ip)
		return 0;
	place.ip = *ip;
	backing = place.realm ? bpf_map_lookup_elem(&counterparts, &place) : NULL;
	if (backing && backing->space == space) {
		outer.ip = backing->ip;
		bpf_map_delete_elem(&counterparts, &outer);
		bpf_map_delete_elem(&counterparts, &place);
	}
	return bpf_port_space_unassign(&place.ip, space);
}

static __always_inline const struct netiso_range *backing_range(const struct in6_addr *ip)
{
	return (const struct netiso_range *)&node.backing[bounded(!ip_is4(ip), 2)];
}

static __always_inline bool is_self_backed(const struct netiso_pod *pod, const struct in6_addr *ip)
{
	return pod->flags & NETISO_POD_SELF_BACKED || !backing_range(ip)->bits;
}

/*
 * Gives @pod an address in its realm. Returns 0, -EADDRINUSE or an error.
 *
 * A self-backed address stays unassigned in realm 0, where it must look absent to other pods. So
 * it and a default pod each record their claim first, and then look for the other's.
 */
__noinline int claim_address(struct netiso_pod *pod, struct in6_addr *wanted)
{
	struct in6_addr ip;
	__u64 space;
	int err;

	if (!pod || !wanted)
		return -EINVAL;
	ip = *wanted;
	space = pod_space(pod);
	err = bpf_port_space_assign(&ip, space);
	if (err)
		return err;
	if (!has_tenant(pod))
		err = counterpart_of(&ip, 0) ? -EADDRINUSE : 0;
	else if (is_self_backed(pod, &ip))
		err = pair_addresses(&ip, &ip, space)		   ?:
			      bpf_port_space_assign(&ip, pod->tag) ?:
			      bpf_port_space_unassign(&ip, pod->tag);
	if (err)
		give_up_address(&ip, space);
	return err;
}

struct backing_search {
	struct in6_addr ip;
	struct in6_addr backing;
	__u64 space;
	int err;
};

static long try_backing(__u32 step, struct backing_search *search)
{
	const struct netiso_range *range = backing_range(&search->ip);
	struct tenancy *state = node_tenancy();
	__u32 offset;

	if (!state)
		return 1;
	offset = state->backing_cursors[bounded(!ip_is4(&search->ip), 2)]++ % range->size;
	search->backing = range_at(range, NETISO_FIRST_POD_OFFSET + offset);
	search->err = pair_addresses(&search->ip, &search->backing, search->space);
	return search->err != -EADDRINUSE;
}

/* Finds the backing of a claimed address. Returns 0, -EADDRINUSE if none is free, or an error. */
__noinline int back_address(struct netiso_pod *pod, __u32 index)
{
	struct backing_search search = {};

	if (!pod)
		return -EINVAL;
	search.ip = search.backing = pod_address(pod, index)->ip;
	search.space = pod_space(pod);
	if (!is_self_backed(pod, &search.ip))
		bpf_loop(backing_range(&search.ip)->size, try_backing, &search, 0);
	pod_address(pod, index)->backing = search.backing;
	return search.err;
}

#endif /* NETISO_BPF_TENANTS_H */
