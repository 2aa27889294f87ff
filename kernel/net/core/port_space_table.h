/* SPDX-License-Identifier: GPL-2.0 */
/* The entries of the table that says which port space has which address. */
#ifndef _NET_CORE_PORT_SPACE_TABLE_H
#define _NET_CORE_PORT_SPACE_TABLE_H

#include <linux/hash.h>
#include <linux/in6.h>
#include <linux/mutex.h>
#include <linux/rculist.h>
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
	struct in6_addr addr;
	u64 tag;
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

/*
 * Datagrams pay for these hashes at both ends. Only the administrator inserts
 * keys, so they have to spread well, but need not resist an attacker.
 */
static __always_inline u32 port_space_addr_hash(u32 realm,
						const struct in6_addr *addr)
{
	u32 upper = (__force u32)(addr->s6_addr32[0] ^ addr->s6_addr32[1] ^
				  addr->s6_addr32[2]);

	return hash_32(__hash_32(upper + realm) + ntohl(addr->s6_addr32[3]),
		       PORT_SPACE_HASH_BITS);
}

/* A space's two families never share a chain. Each is in the order of assignment. */
static __always_inline struct hlist_head *
port_space_tag_chain(struct port_space_table *table, u64 tag, bool ipv4)
{
	return &table->by_tag[ipv4][hash_32(tag, PORT_SPACE_HASH_BITS - 1)];
}

/* By words, which stay in registers where @addr was made from an IPv4 one. */
static __always_inline bool port_space_addr_is(const struct port_space_addr *entry,
					       u32 realm, const struct in6_addr *addr)
{
	const __be32 *a = entry->addr.s6_addr32, *b = addr->s6_addr32;

	return likely(a[3] == b[3]) && likely(port_space_realm(entry->tag) == realm) &&
	       likely(a[2] == b[2]) && likely(a[1] == b[1]) && likely(a[0] == b[0]);
}

static __always_inline struct port_space_addr *
port_space_find(const struct port_space_table *table, u32 realm,
		const struct in6_addr *addr)
{
	const struct hlist_head *chain = &table->by_addr[port_space_addr_hash(realm, addr)];
	struct port_space_addr *entry;

	hlist_for_each_entry_rcu(entry, chain, addr_node,
				 lockdep_is_held(&port_space_mutex))
		if (port_space_addr_is(entry, realm, addr))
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
