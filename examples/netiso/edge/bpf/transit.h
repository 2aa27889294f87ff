/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* A packet on its way through the edge, and what the programs know of the host. */
#ifndef NETISO_EDGE_BPF_TRANSIT_H
#define NETISO_EDGE_BPF_TRANSIT_H

#include "bpf/pods.h"
#include "edge/bpf/packet.h"
#include "edge/tables.h"

struct transit {
	struct packet packet;
	struct flow_key key;
	__u64 space; /* that the packet came with */
	__u64 now;
	__u64 jiffies; /* when that was read */
	struct flow flow; /* a copy of the one that it follows, or the one being made for it */
	struct flow_key back_key;
	struct flow back;
	__u32 port_seed;
	int err;
	bool keeps_port; /* if it can */
};

/* Too large for the stack. A tc program runs with bottom halves off, so nothing else uses it. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct transit);
} transits SEC(".maps");

SYSCALLBPF_SETTING struct edge_shortcuts shortcuts[2];

/* All nodes' pods, in a cluster. What they send never arrives through the edge. */
SYSCALLBPF_SETTING struct netiso_range cluster_ranges[2];

/* Destination ports, in network order, that were ever published. Only a filter. */
__u8 watched[PORT_COUNT];

/* The host's resolvers that are on its loopback. */
struct in6_addr resolvers[2];

extern int bpf_skb_netns_source(struct __sk_buff *skb, const struct in6_addr *destination,
				void *source, __u32 size) __ksym;
extern bool bpf_skb_netns_has_addr(struct __sk_buff *skb, const struct in6_addr *ip) __ksym;

static __always_inline bool is_pod(__u64 owner)
{
	return owner && owner != NOBODY;
}

#endif /* NETISO_EDGE_BPF_TRANSIT_H */
