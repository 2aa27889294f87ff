/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* What the control program does for a tenant's pod: its realm, and its backing addresses. */
#ifndef NETISO_BPF_TENANTS_H
#define NETISO_BPF_TENANTS_H

#include "backers.h"
#include "realms.h"

/* A tenant's name, padded with zeros, to its realm. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, NETISO_MAX_PODS);
	__type(key, char[NETISO_MAX_NAME + 1]);
	__type(value, __u32);
} tenant_names SEC(".maps");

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

/* The digest is dear, so the caller works it out only for a tenant that is new to a cluster's node. */
static __always_inline bool lacks_id(const struct netiso_tenant *tenant)
{
	const __u32 *words = tenant->id.words;

	return node.in_cluster && !(words[0] | words[1] | words[2]) &&
	       !bpf_map_lookup_elem(&tenant_names, tenant->name);
}

static __always_inline long found_tenant(const struct netiso_tenant *tenant, __u32 number)
{
	long err = bpf_map_update_elem(&tenant_names, tenant->name, &number, BPF_NOEXIST);

	if (err || !node.in_cluster)
		return err;
	err = bpf_map_update_elem(&tenants, &tenant->id, &number, BPF_NOEXIST);
	if (err)
		bpf_map_delete_elem(&tenant_names, tenant->name);
	return err;
}

/* Sets the realm of @pod's tenant. There are more realms than pods, so one is always free. */
__noinline int join_tenant(struct netiso_pod *pod)
{
	struct realm *realm;
	__u32 number = 0, *known;
	long err;

	if (!pod)
		return -EINVAL;
	known = bpf_map_lookup_elem(&tenant_names, pod->tenant.name);
	if (known)
		number = *known;
	else
		bpf_loop(NETISO_MAX_REALM, try_realm, &number, 0);
	realm = bpf_map_lookup_elem(&realms, &number);
	if (!realm || !number)
		return -EINVAL;
	if (!realm->pods) {
		realm->id = pod->tenant.id;
		err = found_tenant(&pod->tenant, number);
		if (err) {
			*realm = (struct realm){};
			return (int)err;
		}
	}
	realm->pods++;
	pod->tenant.id = realm->id;
	pod->tenant.realm = number;
	return 0;
}

__noinline int leave_tenant(struct netiso_pod *pod)
{
	__u32 number = pod ? pod->tenant.realm : 0;
	struct realm *realm;

	if (!pod || !number)
		return 0;
	realm = bpf_map_lookup_elem(&realms, &number);
	if (realm && !--realm->pods) {
		bpf_map_delete_elem(&tenant_names, pod->tenant.name);
		if (node.in_cluster)
			bpf_map_delete_elem(&tenants, &realm->id);
		*realm = (struct realm){};
	}
	return 0;
}

/* Does nothing unless @space has @ip. */
__noinline int give_up_address(struct in6_addr *ip, __u64 space)
{
	struct in6_addr copy;

	if (!ip)
		return 0;
	copy = *ip;
	if (space >> 32 && self_backed_space(&copy) == space)
		bpf_map_delete_elem(&self_backed, &copy);
	return bpf_port_space_unassign(&copy, space);
}

/* Does nothing unless the pod with @tag has @backing. */
__noinline int give_up_backing(struct in6_addr *backing, __u32 tag)
{
	volatile __u32 *backer = backing ? backer_of(backing) : NULL;

	if (backer && *backer == tag)
		*backer = 0;
	return 0;
}

static __always_inline const struct netiso_range *backing_range(const struct in6_addr *ip)
{
	return (const struct netiso_range *)&node.backing[bounded(!ip_is4(ip), 2)];
}

static __always_inline bool is_self_backed(const struct netiso_pod *pod, const struct in6_addr *ip)
{
	return pod->flags & NETISO_POD_SELF_BACKED || !backing_range(ip)->bits;
}

static __always_inline int back_itself(const struct in6_addr *ip, __u64 space)
{
	long err = bpf_map_update_elem(&self_backed, ip, &space, BPF_NOEXIST);

	if (err == -E2BIG)
		return NETISO_TOO_MANY_SELF_BACKED;
	if (err)
		return err == -EEXIST ? -EADDRINUSE : (int)err;
	return bpf_port_space_assign(ip, (__u32)space) ?: bpf_port_space_unassign(ip, (__u32)space);
}

/*
 * Gives @pod an address in its realm. Returns an outcome, -EADDRINUSE or an error.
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
		err = self_backed_space(&ip) ? -EADDRINUSE : 0;
	else if (is_self_backed(pod, &ip))
		err = back_itself(&ip, space);
	if (err)
		give_up_address(&ip, space);
	return err;
}

static __always_inline __u32 backing_size(const struct netiso_range *range)
{
	__u32 most = BACKERS - NETISO_FIRST_POD_OFFSET;

	return range->size < most ? range->size : most;
}

/* Gives @address the next backing of its family, if that is free. Returns whether it was. */
__noinline int try_backing(struct netiso_address *address, __u32 family, __u32 tag)
{
	const struct netiso_range *range = (const void *)&node.backing[bounded(family, 2)];
	struct tenancy *state = node_tenancy();
	volatile __u32 *backer;
	struct in6_addr backing;
	__u32 offset;

	if (!address || !state)
		return false;
	offset = state->backing_cursors[bounded(family, 2)]++ % backing_size(range);
	backing = range_at(range, NETISO_FIRST_POD_OFFSET + offset);
	backer = backer_at(family, backing.s6_addr32[3]);
	if (!backer || *backer)
		return false;
	address->backing = backing;
	__sync_lock_test_and_set(backer, tag);
	return true;
}

struct backing_search {
	struct netiso_address *address;
	__u32 tag;
	bool found;
};

static long next_backing(__u32 step, struct backing_search *search)
{
	search->found = try_backing(search->address, !ip_is4(&search->address->ip), search->tag);
	return search->found ? 1 : 0;
}

/* Finds the backing of a claimed address. Returns whether one was free. */
__noinline int back_address(struct netiso_pod *pod, struct netiso_address *address)
{
	struct backing_search search;

	if (!pod || !address)
		return false;
	if (is_self_backed(pod, &address->ip)) {
		address->backing = address->ip;
		return true;
	}
	/* The first is nearly always free, and a loop would double the cost of taking it. */
	if (try_backing(address, !ip_is4(&address->ip), pod->tag))
		return true;
	search = (struct backing_search){ .address = address, .tag = pod->tag };
	bpf_loop(backing_size(backing_range(&address->ip)), next_backing, &search, 0);
	return search.found;
}

#endif /* NETISO_BPF_TENANTS_H */
