/* SPDX-License-Identifier: GPL-2.0 */
/* The table that says which port space has which address. */
#ifndef _NET_CORE_PORT_SPACE_TABLE_H
#define _NET_CORE_PORT_SPACE_TABLE_H

#include <linux/hash.h>
#include <linux/in6.h>
#include <linux/rhashtable.h>
#include <linux/unaligned.h>
#include <net/port_space.h>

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

struct port_space_name {
	struct in6_addr addr;
	u32 realm;
};

struct port_space_addr {
	struct rhash_head addr_node;
	struct port_space_name key;
	u64 tag;
	struct rhlist_head tag_node;
	const struct port_space_range *range;
	u64 serial; /* the order of assignment */
	struct list_head range_node;
	struct rcu_head rcu;
};

/*
 * Datagrams pay for these hashes at both ends. Only the administrator inserts
 * keys, so they have to spread well, but need not resist an attacker.
 */
static inline u32 port_space_mix(u64 value, u32 seed)
{
	value = (value + seed) * GOLDEN_RATIO_64;
	return (value ^ value >> 32) * GOLDEN_RATIO_64 >> 32;
}

static inline u32 port_space_addr_hash(const void *data, u32 len, u32 seed)
{
	const struct port_space_name *key = data;
	const u64 *halves = data;

	return port_space_mix((get_unaligned(&halves[0]) + key->realm) *
			      GOLDEN_RATIO_64 + get_unaligned(&halves[1]), seed);
}

static inline u32 port_space_tag_hash(const void *key, u32 len, u32 seed)
{
	return port_space_mix(*(const u64 *)key, seed);
}

static inline int port_space_addr_cmp(struct rhashtable_compare_arg *arg,
				      const void *obj)
{
	const struct port_space_name *key = arg->key;
	const struct port_space_addr *entry = obj;

	return !ipv6_addr_equal(&entry->key.addr, &key->addr) ||
	       entry->key.realm != key->realm;
}

static inline int port_space_tag_cmp(struct rhashtable_compare_arg *arg,
				     const void *obj)
{
	const struct port_space_addr *entry = obj;

	return entry->tag != *(const u64 *)arg->key;
}

static const struct rhashtable_params port_space_by_addr = {
	.head_offset = offsetof(struct port_space_addr, addr_node),
	.key_offset = offsetof(struct port_space_addr, key),
	.key_len = sizeof(struct port_space_name),
	.hashfn = port_space_addr_hash,
	.obj_cmpfn = port_space_addr_cmp,
	.automatic_shrinking = true,
};

static const struct rhashtable_params port_space_by_tag = {
	.head_offset = offsetof(struct port_space_addr, tag_node),
	.key_offset = offsetof(struct port_space_addr, tag),
	.key_len = sizeof(u64),
	.hashfn = port_space_tag_hash,
	.obj_cmpfn = port_space_tag_cmp,
	.automatic_shrinking = true,
};

/* May sockets and addresses have @tag? A realm alone is only for packets. */
static inline bool port_space_tag_is_valid(u64 tag)
{
	u32 space = lower_32_bits(tag);

	return space != PORT_SPACE_NONE && (space || !tag);
}

static inline bool port_space_range_has(const struct port_space_range *range,
					const struct in6_addr *addr)
{
	return !ipv6_masked_addr_cmp(&range->prefix, &range->mask, addr);
}

#endif /* _NET_CORE_PORT_SPACE_TABLE_H */
