/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/*
 * The tenants that have pods on this node. Only the control program writes these maps. Other
 * objects include this file and reuse the pinned maps. The default tenant is in none of them.
 */
#ifndef NETISO_BPF_REALMS_H
#define NETISO_BPF_REALMS_H

#include "address.h"

struct realm {
	struct netiso_tenant_id id;
	__u32 pods;
};

/* Tenant to realm. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, NETISO_MAX_PODS);
	__type(key, struct netiso_tenant_id);
	__type(value, __u32);
} tenants SEC(".maps");

/* Realm to tenant. One that is free is all zeros. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, NETISO_MAX_REALM + 1);
	__type(key, __u32);
	__type(value, struct realm);
} realms SEC(".maps");

/* Two entries for each address of a tenant's pod: its own in its realm, and its backing in 0. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 4 * NETISO_MAX_PODS);
	__type(key, struct netiso_place);
	__type(value, struct netiso_counterpart);
} counterparts SEC(".maps");

static __always_inline struct netiso_counterpart *counterpart_of(const struct in6_addr *ip,
								 __u32 realm)
{
	struct netiso_place place = { .ip = *ip, .realm = realm };

	return bpf_map_lookup_elem(&counterparts, &place);
}

#endif /* NETISO_BPF_REALMS_H */
