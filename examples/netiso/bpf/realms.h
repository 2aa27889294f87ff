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

/* A tenant's id to its realm. Empty outside a cluster. */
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

/* The addresses that are their own backing, and the port spaces of their pods. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, NETISO_MAX_SELF_BACKED);
	__type(key, struct in6_addr);
	__type(value, __u64);
} self_backed SEC(".maps");

/* The port space of the tenant's pod for which @ip is its own backing, or 0. */
static __always_inline __u64 self_backed_space(const struct in6_addr *ip)
{
	__u64 *space = bpf_map_lookup_elem(&self_backed, ip);

	return space ? *space : 0;
}

#endif /* NETISO_BPF_REALMS_H */
