/* SPDX-License-Identifier: GPL-2.0 */
/* The entries of the table that says which port space has which address. */
#ifndef _NET_CORE_PORT_SPACE_TABLE_H
#define _NET_CORE_PORT_SPACE_TABLE_H

#include <linux/hash.h>
#include <linux/in6.h>
#include <linux/mutex.h>
#include <linux/rculist.h>
#include <linux/unaligned.h>
#include <net/port_space.h>

struct port_space_range {
	struct list_head node;
	struct in6_addr prefix;
	struct in6_addr mask;
	u32 len;
	struct list_head addrs; /* for writers only */
	struct rcu_head rcu;
};

/* Never changes once it is linked. IPv4 addresses are in their v4-mapped form. */
struct port_space_addr {
	struct hlist_node addr_node;
	u64 key;
	u64 tag;
	struct in6_addr addr;
	struct hlist_node tag_node;
	const struct port_space_range *range;
	struct list_head range_node;
	struct rcu_head rcu;
};

extern struct mutex port_space_mutex;

static inline struct port_space_table *port_space_table_of(const struct net *net)
{
	return rcu_dereference_protected(net->port_spaces,
					 lockdep_is_held(&port_space_mutex));
}

void port_space_border_clear(struct port_space_table *table);
void port_space_border_show(struct seq_file *seq,
			    const struct port_space_table *table);

/* A realm and the last word of an address, which in IPv4 is all of it. */
static __always_inline u64 port_space_key_of(u64 tag, __be32 word)
{
	return (tag & GENMASK_ULL(63, 32)) | (__force u32)word;
}

/*
 * Datagrams pay for these hashes at both ends. Only the administrator inserts
 * keys, so they have to spread well, but need not resist an attacker.
 */
static __always_inline u32 port_space_addr_hash4(u64 key)
{
	return hash_64(key, PORT_SPACE_HASH_BITS);
}

static inline u32 port_space_addr_hash6(u64 key, const struct in6_addr *addr)
{
	u64 upper = get_unaligned((const u64 *)addr) + (__force u32)addr->s6_addr32[2];

	return hash_64(key + swab64(upper * GOLDEN_RATIO_64), PORT_SPACE_HASH_BITS);
}

/* A chain is in the order of assignment. */
static __always_inline u32 port_space_tag_hash(u64 tag)
{
	return hash_32(tag, PORT_SPACE_HASH_BITS);
}

/* These look in the realm of @tag. */
static __always_inline struct port_space_addr *
port_space_find4(const struct port_space_table *table, u64 tag, __be32 addr)
{
	u64 key = port_space_key_of(tag, addr);
	struct port_space_addr *entry;

	hlist_for_each_entry_rcu(entry, &table->by_addr[true][port_space_addr_hash4(key)],
				 addr_node, lockdep_is_held(&port_space_mutex))
		if (likely(entry->key == key))
			return entry;
	return NULL;
}

static __always_inline struct port_space_addr *
port_space_find(const struct port_space_table *table, u64 tag,
		const struct in6_addr *addr)
{
	u64 key = port_space_key_of(tag, addr->s6_addr32[3]);
	struct port_space_addr *entry;

	if (ipv6_addr_v4mapped(addr))
		return port_space_find4(table, tag, addr->s6_addr32[3]);

	hlist_for_each_entry_rcu(entry, &table->by_addr[false][port_space_addr_hash6(key, addr)],
				 addr_node, lockdep_is_held(&port_space_mutex))
		if (likely(entry->key == key && ipv6_addr_equal(&entry->addr, addr)))
			return entry;
	return NULL;
}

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

static __always_inline struct port_space_range *
port_space_range_of(struct port_space_table *table, const struct in6_addr *addr)
{
	struct port_space_range *range;

	list_for_each_entry_rcu(range, &table->ranges, node,
				lockdep_is_held(&port_space_mutex))
		if (port_space_range_has(range, addr))
			return range;
	return NULL;
}

#endif /* _NET_CORE_PORT_SPACE_TABLE_H */
