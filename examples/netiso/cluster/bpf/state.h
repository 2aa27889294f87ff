/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* The cluster's maps, and how a tenant's realm on this node leads to its name on the wire. */
#ifndef NETISO_CLUSTER_BPF_STATE_H
#define NETISO_CLUSTER_BPF_STATE_H

#include "bpf/realms.h"
#include "cluster/tables.h"
#include "edge/bpf/simple.h"

SYSCALLBPF_SETTING struct cluster_node self;

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and a declarator */
#define TABLE(name, kind, flags, entries, key_type, value_type) \
	struct {                                                \
		__uint(type, BPF_MAP_TYPE_##kind);              \
		__uint(map_flags, flags);                       \
		__uint(max_entries, entries);                   \
		__type(key, key_type);                          \
		__type(value, value_type);                      \
	} name SEC(".maps")
/* NOLINTEND(bugprone-macro-parentheses) */

TABLE(settings, ARRAY, 0, 1, __u32, struct cluster_saved);
TABLE(status, ARRAY, 0, 1, __u32, struct cluster_status);
TABLE(troubles, ARRAY, 0, TROUBLE_COUNT, __u32, struct cluster_trouble);
TABLE(peers, HASH, BPF_F_NO_PREALLOC, CLUSTER_MAX_PEERS, struct in6_addr, struct cluster_peer);
TABLE(owners, LPM_TRIE, BPF_F_NO_PREALLOC, 2 * CLUSTER_MAX_PEERS, struct cluster_prefix,
      struct cluster_owner);

TABLE(sessions, ARRAY, 0, CLUSTER_MAX_SESSIONS, __u32, struct cluster_promise);
TABLE(outbound, HASH, BPF_F_NO_PREALLOC, CLUSTER_MAX_CHANNELS, struct cluster_flow,
      struct cluster_channel);
TABLE(inbound, HASH, BPF_F_NO_PREALLOC, CLUSTER_MAX_CHANNELS, struct cluster_label,
      struct cluster_channel);

/* Until when a node that is a peer no more may still receive on channels. It never fills. */
TABLE(dismissed, LRU_HASH, 0, 2 * CLUSTER_MAX_SESSIONS, struct in6_addr, __u64);

/* These three hold only hints: losing an entry delays a channel, or an ICMP error. */
TABLE(wished, LRU_HASH, 0, 4096, struct cluster_flow, __u64);
TABLE(listeners, LRU_HASH, 0, CLUSTER_MAX_LISTENERS, struct cluster_listener, __u8);
TABLE(strangers, LRU_HASH, 0, 1024, __u32, struct netiso_tenant_id);

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 128 << 10);
} wishes SEC(".maps");

#define VERDICT_REDIRECT 7

/* In tc_index, which no socket can set: this packet is ready for the wire, should it come again. */
#define FINISHED 0x6e63

#define STRANGER 0x40000000

static __always_inline bool node_is4(void)
{
	return ip_is4((const struct in6_addr *)&self.ip);
}

static __always_inline bool is_reserved(__be16 port)
{
	return (__u32)bpf_ntohs(port) - self.first_port < self.port_count;
}

static __always_inline bool is_channels(__be16 source, __be16 destination)
{
	return is_reserved(source) || is_reserved(destination);
}

/* As packet_parse(), but a simple packet's offsets and its IP layer's other fields stay unset. */
__noinline int parse(struct __sk_buff *skb, struct packet *packet)
{
	if (!packet || !simple_parse(skb, packet, &packet->tuple))
		return packet_parse(skb, packet);
	packet->ip.src = packet->tuple.src;
	packet->ip.dst = packet->tuple.dst;
	return 0;
}

static __always_inline bool holds4(const struct netiso_range *ranges, __be32 ip)
{
	return (ip & ranges[1].mask.s6_addr32[3]) == ranges[1].prefix.s6_addr32[3];
}

static __always_inline bool holds(const struct netiso_range *ranges, const struct in6_addr *ip,
				  bool is4)
{
	return is4 ? holds4(ranges, ip->s6_addr32[3]) : range_holds(ranges, ip);
}

static __always_inline struct cluster_owner *owner_of(const struct in6_addr *ip)
{
	struct cluster_prefix prefix = { .bits = 128, .ip = *ip };

	return bpf_map_lookup_elem(&owners, &prefix);
}

static __always_inline bool may_have_channels(const struct in6_addr *node)
{
	__u64 *until;

	if (bpf_map_lookup_elem(&peers, node))
		return true;
	until = bpf_map_lookup_elem(&dismissed, node);
	return until && bpf_ktime_get_coarse_ns() <= *until;
}

static __always_inline bool same_tenant(const struct netiso_tenant_id *a,
					const struct netiso_tenant_id *b)
{
	return !((a->words[0] ^ b->words[0]) | (a->words[1] ^ b->words[1]) |
		 (a->words[2] ^ b->words[2]));
}

static __always_inline bool is_default(const struct netiso_tenant_id *id)
{
	return !(id->words[0] | id->words[1] | id->words[2]);
}

static __always_inline __u32 sender_realm(struct __sk_buff *skb)
{
	return kernel_skb(skb)->port_space >> 32;
}

/* False for a realm that has ended, whose late packets must not pass for the default tenant's. */
static __always_inline bool tenant_of(__u32 realm, struct netiso_tenant_id *id)
{
	const struct netiso_tenant_id *found;

	if (!realm) {
		*id = (struct netiso_tenant_id){};
		return true;
	}
	if (realm & STRANGER)
		found = bpf_map_lookup_elem(&strangers, &realm);
	else
		found = bpf_map_lookup_elem(&realms, &realm);
	if (!found)
		return false;
	*id = *found;
	return !is_default(id);
}

/*
 * The realm of a tenant other than the default, or 0 if its packet must be dropped. One that has no
 * pod here is lent an empty realm, so that the kernel answers that the host is unreachable.
 */
__noinline __u32 realm_of(struct netiso_tenant_id *id)
{
	struct netiso_tenant_id *holder;
	__u32 *found, realm;

	if (!id)
		return 0;
	found = bpf_map_lookup_elem(&tenants, id);
	if (found)
		return *found;
	realm = STRANGER | id->words[0] % STRANGER;
	bpf_map_update_elem(&strangers, &realm, id, BPF_NOEXIST);
	holder = bpf_map_lookup_elem(&strangers, &realm);
	return holder && same_tenant(holder, id) ? realm : 0;
}

/* Whether @realm, which is not 0, is still the tenant's. A stranger's never is. */
static __always_inline bool is_realm_of(__u32 realm, const struct netiso_tenant_id *id)
{
	const struct realm *found = bpf_map_lookup_elem(&realms, &realm);

	return found && same_tenant(&found->id, id);
}

/* For a packet that is ready for the underlay. With its tag, the edge would masquerade it. */
static __always_inline int finish(struct __sk_buff *skb)
{
	skb->tc_index = FINISHED;
	return bpf_skb_set_port_space(skb, 0) ? VERDICT_DROP : VERDICT_PASS;
}

/* With a tag, even in realm 0, the packet is not the outside's, and so the edge leaves it alone. */
static __always_inline int deliver(struct __sk_buff *skb, __u32 realm)
{
	return bpf_skb_set_port_space(skb, (__u64)realm << 32 | NETISO_PEER_TAG) ? VERDICT_DROP :
										   VERDICT_PASS;
}

/* For a tenant other than the default, whose realm is 0 only if it has none. */
static __always_inline int enter_realm(struct __sk_buff *skb, __u32 realm)
{
	return realm ? deliver(skb, realm) : VERDICT_DROP;
}

#endif /* NETISO_CLUSTER_BPF_STATE_H */
