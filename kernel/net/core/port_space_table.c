// SPDX-License-Identifier: GPL-2.0
/* Changing and listing the table of port space addresses. */

#include <linux/cpu.h>
#include <linux/mutex.h>
#include <linux/proc_fs.h>
#include <linux/seq_file_net.h>
#include <linux/slab.h>
#include <net/net_namespace.h>
#include <net/port_space.h>

#include "port_space_table.h"

/* Packets walk them. */
#define PORT_SPACE_MAX_TAG_ADDRS 64

#define PORT_SPACE_V4_LEN 96

/* Held to change any namespace's table. */
DEFINE_MUTEX(port_space_mutex);

DEFINE_STATIC_KEY_FALSE(port_space_key);
EXPORT_SYMBOL(port_space_key);

static void show_addr(struct seq_file *seq, const struct in6_addr *addr)
{
	if (ipv6_addr_v4mapped(addr))
		seq_printf(seq, "%pI4", &addr->s6_addr32[3]);
	else
		seq_printf(seq, "%pI6c", addr);
}

static int __maybe_unused table_show(struct seq_file *seq, void *v)
{
	const struct port_space_range *range;
	const struct port_space_addr *entry;
	struct port_space_table *table;

	guard(mutex)(&port_space_mutex);

	table = port_space_table_of(seq_file_single_net(seq));
	if (!table)
		return 0;

	port_space_border_show(seq, table);
	list_for_each_entry(range, &table->ranges, node) {
		u32 len = range->len;

		if (ipv6_addr_v4mapped(&range->prefix))
			len -= PORT_SPACE_V4_LEN;
		seq_puts(seq, "range ");
		show_addr(seq, &range->prefix);
		seq_printf(seq, "/%u\n", len);

		list_for_each_entry(entry, &range->addrs, range_node) {
			seq_puts(seq, "address ");
			show_addr(seq, &entry->addr);
			seq_printf(seq, " %u", lower_32_bits(entry->tag));
			if (port_space_realm(entry->tag))
				seq_printf(seq, " realm %u",
					   port_space_realm(entry->tag));
			seq_putc(seq, '\n');
		}
	}
	return 0;
}

/* BPF programs are pinned to a CPU, and hotplug waits for pinned tasks. */
static int enable_key(void)
{
	if (static_key_enabled(&port_space_key))
		return 0;
	if (!cpus_read_trylock())
		return -EAGAIN;

	static_branch_enable_cpuslocked(&port_space_key);
	cpus_read_unlock();
	return 0;
}

/* With no mask, this holds nothing. */
static const union port_space_cover empty_cover = { .prefix = htonl(U32_MAX) };

static void widen_cover(union port_space_cover *cover,
			const struct port_space_range *range)
{
	int word = ipv6_addr_v4mapped(&range->prefix) ? 3 : 0;
	__be32 prefix = range->prefix.s6_addr32[word];
	union port_space_cover wider = { .mask = range->mask.s6_addr32[word] };

	if (cover->both != empty_cover.both)
		wider.mask &= cover->mask & ~(cover->prefix ^ prefix);
	wider.prefix = prefix & wider.mask;
	WRITE_ONCE(cover->both, wider.both);
}

static void update_cover(struct port_space_table *table, bool ipv4)
{
	union port_space_cover cover = empty_cover;
	const struct port_space_range *range;

	list_for_each_entry(range, &table->ranges, node)
		if (ipv6_addr_v4mapped(&range->prefix) == ipv4)
			widen_cover(&cover, range);
	WRITE_ONCE(table->covers[ipv4].both, cover.both);
}

/* A table stays until its namespace goes, since tagged sockets may. */
static struct port_space_table *table_create(struct net *net)
{
	struct port_space_table *table;

	table = kvzalloc(sizeof(*table), GFP_KERNEL_ACCOUNT);
	if (!table)
		return NULL;

	INIT_LIST_HEAD(&table->ranges);
	table->covers[false] = empty_cover;
	table->covers[true] = empty_cover;
	table->local_routes = empty_cover;
	if (IS_ENABLED(CONFIG_PROC_FS) &&
	    !proc_create_net_single("port_spaces", 0400, net->proc_net,
				    table_show, NULL)) {
		kvfree(table);
		return NULL;
	}

	rcu_assign_pointer(net->port_spaces, table);
	return table;
}

static void addr_remove(struct port_space_addr *entry)
{
	hlist_del_rcu(&entry->tag_node);
	hlist_del_rcu(&entry->addr_node);
	list_del(&entry->range_node);
	kfree_rcu(entry, rcu);
}

static void range_remove(struct port_space_table *table,
			 struct port_space_range *range)
{
	struct port_space_addr *entry, *next;

	list_for_each_entry_safe(entry, next, &range->addrs, range_node) {
		addr_remove(entry);
		cond_resched();
	}
	list_del_rcu(&range->node);
	update_cover(table, ipv6_addr_v4mapped(&range->prefix));
	kfree_rcu(range, rcu);

	if (list_empty(&table->ranges))
		port_space_border_clear(table);
}

static bool prefixes_overlap(const struct in6_addr *a, u32 a_len,
			     const struct in6_addr *b, u32 b_len)
{
	return ipv6_prefix_equal(a, b, min(a_len, b_len));
}

static bool prefix_is_valid(const struct in6_addr *prefix, u32 len)
{
	/* These mean the same in every space, so no space can own them. */
	static const struct {
		struct in6_addr prefix;
		u32 len;
	} shared[] = {
		/* :: and ::1, ff00::/8, 0/8, 127/8, 224/4, 255.255.255.255 */
		{ { .s6_addr = { 0 } }, 127 },
		{ { .s6_addr = { 0xff } }, 8 },
		{ { .s6_addr = { [10] = 0xff, 0xff, 0 } }, 104 },
		{ { .s6_addr = { [10] = 0xff, 0xff, 127 } }, 104 },
		{ { .s6_addr = { [10] = 0xff, 0xff, 224 } }, 100 },
		{ { .s6_addr = { [10] = 0xff, 0xff, 255, 255, 255, 255 } }, 128 },
	};
	struct in6_addr masked;
	int i;

	if (len > 128)
		return false;

	for (i = 0; i < ARRAY_SIZE(shared); i++)
		if (prefixes_overlap(prefix, len, &shared[i].prefix,
				     shared[i].len))
			return false;

	ipv6_addr_prefix(&masked, prefix, len);
	return ipv6_addr_equal(&masked, prefix);
}

int port_space_reserve(struct net *net, const struct in6_addr *prefix, u64 len)
{
	struct port_space_table *table;
	struct port_space_range *range;
	struct in6_addr ones;
	int err;

	if (!prefix_is_valid(prefix, len))
		return -EINVAL;

	guard(mutex)(&port_space_mutex);

	/* Whoever sees a table may tag a socket, so the key comes first. */
	err = enable_key();
	if (err)
		return err;

	table = port_space_table_of(net) ?: table_create(net);
	if (!table)
		return -ENOMEM;

	list_for_each_entry(range, &table->ranges, node)
		if (prefixes_overlap(prefix, len, &range->prefix, range->len))
			return len == range->len ? -EEXIST : -EADDRINUSE;
	if (list_count_nodes(&table->ranges) >= PORT_SPACE_MAX_RANGES)
		return -ENOSPC;

	range = kzalloc(sizeof(*range), GFP_KERNEL_ACCOUNT);
	if (!range)
		return -ENOMEM;

	memset(&ones, 0xff, sizeof(ones));
	ipv6_addr_prefix(&range->mask, &ones, len);
	range->prefix = *prefix;
	range->len = len;
	INIT_LIST_HEAD(&range->addrs);
	list_add_tail_rcu(&range->node, &table->ranges);
	update_cover(table, ipv6_addr_v4mapped(prefix));
	return 0;
}

int port_space_release(struct net *net, const struct in6_addr *prefix, u64 len)
{
	struct port_space_table *table;
	struct port_space_range *range;

	guard(mutex)(&port_space_mutex);

	table = port_space_table_of(net);
	range = table ? port_space_range_of(table, prefix) : NULL;
	if (!range || range->len != len ||
	    !ipv6_addr_equal(&range->prefix, prefix))
		return -ENOENT;

	range_remove(table, range);
	return 0;
}

/* Returns false if there is no room. */
static bool note_routed(struct port_space_table *table,
			const struct port_space_range *range)
{
	union port_space_cover own = empty_cover;

	widen_cover(&own, range);
	for (unsigned int i = 0; i < table->nr_routed; i++)
		if (table->routed[i].both == own.both)
			return true;
	if (table->nr_routed == ARRAY_SIZE(table->routed))
		return false;

	table->routed[table->nr_routed] = own;
	/* Pairs with __port_space_was_routed(). */
	smp_store_release(&table->nr_routed, table->nr_routed + 1);
	return true;
}

bool __port_space_was_routed(const struct port_space_table *table, __be32 addr)
{
	/* Pairs with note_routed(). */
	for (unsigned int i = smp_load_acquire(&table->nr_routed); i--;)
		if (port_space_cover_has(&table->routed[i], addr))
			return true;
	return false;
}

/* The route may outlive the range, so what this notes is never forgotten. */
bool __port_space_takes_local_route(struct net *net, __be32 prefix, u32 len)
{
	const struct port_space_range *range;
	struct port_space_table *table;
	struct in6_addr mapped;

	guard(mutex)(&port_space_mutex);

	ipv6_addr_set_v4mapped(prefix, &mapped);
	table = port_space_table_of(net);
	range = table ? port_space_range_of(table, &mapped) : NULL;
	if (!range || range->len > PORT_SPACE_V4_LEN + len ||
	    !note_routed(table, range))
		return false;

	widen_cover(&table->local_routes, range);
	return true;
}

static unsigned int count_addrs(struct port_space_table *table, u64 tag)
{
	const struct port_space_addr *entry;
	unsigned int count = 0;

	for (int ipv4 = 0; ipv4 < 2; ipv4++)
		hlist_for_each_entry(entry, &table->by_tag[ipv4][port_space_tag_hash(tag)],
				     tag_node)
			count += entry->tag == tag;
	return count;
}

int port_space_assign(struct net *net, const struct in6_addr *addr, u64 tag)
{
	bool ipv4 = ipv6_addr_v4mapped(addr);
	struct port_space_table *table;
	struct port_space_range *range;
	struct port_space_addr *entry;
	u32 hash;

	if (!port_space_tag_is_valid(tag))
		return -EINVAL;

	guard(mutex)(&port_space_mutex);

	table = port_space_table_of(net);
	range = table ? port_space_range_of(table, addr) : NULL;
	if (!range)
		return -EADDRNOTAVAIL;

	entry = port_space_find(table, tag, addr);
	if (entry)
		return entry->tag == tag ? -EEXIST : -EADDRINUSE;
	if (count_addrs(table, tag) >= PORT_SPACE_MAX_TAG_ADDRS)
		return -ENOSPC;

	entry = kzalloc(sizeof(*entry), GFP_KERNEL_ACCOUNT);
	if (!entry)
		return -ENOMEM;

	entry->key = port_space_key_of(tag, addr->s6_addr32[3]);
	entry->addr = *addr;
	entry->tag = tag;
	entry->range = range;
	list_add_tail(&entry->range_node, &range->addrs);
	if (port_space_realm(tag))
		WRITE_ONCE(table->watch_loopback, true);

	/* The space can receive at an address before it sends from it. */
	hash = ipv4 ? port_space_addr_hash4(entry->key) :
		      port_space_addr_hash6(entry->key, addr);
	hlist_add_head_rcu(&entry->addr_node, &table->by_addr[ipv4][hash]);
	hlist_add_tail_rcu(&entry->tag_node,
			   &table->by_tag[ipv4][port_space_tag_hash(tag)]);
	return 0;
}

int port_space_unassign(struct net *net, const struct in6_addr *addr, u64 tag)
{
	struct port_space_table *table;
	struct port_space_addr *entry;

	guard(mutex)(&port_space_mutex);

	table = port_space_table_of(net);
	entry = table ? port_space_find(table, tag, addr) : NULL;
	if (!entry || entry->tag != tag)
		return -ENOENT;

	addr_remove(entry);
	return 0;
}

static void __net_exit port_space_net_exit(struct net *net)
{
	struct port_space_range *range, *next;
	struct port_space_table *table;

	/* No task is left in the namespace to write to its table. */
	table = rcu_dereference_protected(net->port_spaces, true);
	if (!table)
		return;

	remove_proc_entry("port_spaces", net->proc_net);
	RCU_INIT_POINTER(net->port_spaces, NULL);
	synchronize_rcu();

	scoped_guard(mutex, &port_space_mutex)
		list_for_each_entry_safe(range, next, &table->ranges, node)
			range_remove(table, range);
	kvfree(table);
}

static struct pernet_operations port_space_net_ops = {
	.exit = port_space_net_exit,
};

static int __init port_space_init(void)
{
	return register_pernet_subsys(&port_space_net_ops);
}
subsys_initcall(port_space_init);
