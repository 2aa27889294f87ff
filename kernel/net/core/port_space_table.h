/* SPDX-License-Identifier: GPL-2.0 */
/* The table that says which port space has which address. */
#ifndef _NET_CORE_PORT_SPACE_TABLE_H
#define _NET_CORE_PORT_SPACE_TABLE_H

#include <linux/in6.h>
#include <linux/jhash.h>
#include <linux/rhashtable.h>
#include <net/ipv6.h>

/*
 * IPv4 addresses are kept in their v4-mapped form. Readers hold the RCU read
 * lock, writers port_space_mutex. An entry never changes once it is linked.
 */
struct port_space_table {
	struct list_head ranges;
	struct rhashtable by_addr;
	struct rhltable by_tag;
	u64 next_serial;
};

struct port_space_range {
	struct list_head node;
	struct in6_addr prefix;
	struct in6_addr mask;
	u32 len;
	struct list_head addrs; /* for writers only */
	struct rcu_head rcu;
};

struct port_space_addr {
	struct rhash_head addr_node;
	struct in6_addr addr;
	u32 tag;
	struct rhlist_head tag_node;
	const struct port_space_range *range;
	u64 serial; /* the order of assignment */
	struct list_head range_node;
	struct rcu_head rcu;
};

/* Keys come from the administrator, so half of the prefix can be folded. */
static inline u32 port_space_addr_hash(const void *key, u32 len, u32 seed)
{
	const u32 *words = key;

	return jhash_3words(words[0] ^ words[1], words[2], words[3], seed);
}

static inline int port_space_addr_cmp(struct rhashtable_compare_arg *arg,
				      const void *obj)
{
	const struct port_space_addr *entry = obj;

	return !ipv6_addr_equal(&entry->addr, arg->key);
}

static inline int port_space_tag_cmp(struct rhashtable_compare_arg *arg,
				     const void *obj)
{
	const struct port_space_addr *entry = obj;

	return entry->tag != *(const u32 *)arg->key;
}

static const struct rhashtable_params port_space_by_addr = {
	.head_offset = offsetof(struct port_space_addr, addr_node),
	.key_offset = offsetof(struct port_space_addr, addr),
	.key_len = sizeof(struct in6_addr),
	.hashfn = port_space_addr_hash,
	.obj_cmpfn = port_space_addr_cmp,
	.automatic_shrinking = true,
};

static const struct rhashtable_params port_space_by_tag = {
	.head_offset = offsetof(struct port_space_addr, tag_node),
	.key_offset = offsetof(struct port_space_addr, tag),
	.key_len = sizeof(u32),
	.obj_cmpfn = port_space_tag_cmp,
	.automatic_shrinking = true,
};

static inline bool port_space_range_has(const struct port_space_range *range,
					const struct in6_addr *addr)
{
	return !ipv6_masked_addr_cmp(&range->prefix, &range->mask, addr);
}

#endif /* _NET_CORE_PORT_SPACE_TABLE_H */
