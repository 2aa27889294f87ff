// SPDX-License-Identifier: GPL-2.0
/* What port spaces decide for sockets and packets. */

#include <linux/btf.h>
#include <linux/icmpv6.h>
#include <net/icmp.h>
#include <net/port_space.h>

#include "port_space_table.h"

/* Only protocols whose every lookup honours the tag may have one. */
static bool protocol_is_isolated(const struct sock *sk)
{
	if (sk->sk_family == AF_UNIX || sk->sk_family == AF_NETLINK)
		return true;
	if (sk->sk_family != AF_INET && sk->sk_family != AF_INET6)
		return false;

	switch (sk->sk_protocol) {
	case IPPROTO_TCP:
	case IPPROTO_MPTCP:
		return sk->sk_type == SOCK_STREAM;
	case IPPROTO_UDP:
	case IPPROTO_UDPLITE:
	case IPPROTO_ICMP:
	case IPPROTO_ICMPV6:
		return sk->sk_type == SOCK_DGRAM;
	default:
		return false;
	}
}

/*
 * A user's socket has a struct socket but no file only while the task that
 * creates it holds the sole reference. It is then in no table that depends on
 * the tag, and needs no lock. Some sockets of the kernel's own never get a
 * file, but a program can only look those up once they have a port.
 */
static bool sock_is_newborn(const struct sock *sk)
{
	const struct socket *sock;

	/* Another task may be closing @sk. */
	guard(rcu)();

	sock = READ_ONCE(sk->sk_socket);
	return !sk->sk_kern_sock && !sk->sk_num && sock && !sock->file;
}

int port_space_join(struct sock *sk, u64 tag)
{
	if (!port_space_tag_is_valid(tag))
		return -EINVAL;
	if (!sk_fullsock(sk))
		return -EBUSY;
	if (!rcu_access_pointer(sock_net(sk)->port_spaces))
		return -ENODEV;
	if (!protocol_is_isolated(sk))
		return -EOPNOTSUPP;
	if (!sock_is_newborn(sk))
		return -EBUSY;

	sk_set_port_space(sk, tag);
	return 0;
}

__bpf_hook_start();

/**
 * bpf_current_port_space() - Ask which space the current task belongs to
 * @net: the namespace in question
 *
 * An fmod_ret program gives the answer. It is needed where no socket has a tag
 * yet: as the task opens a table in /proc/net, or makes a ping socket.
 *
 * Return: the lower half of a tag.
 */
__weak noinline u32 bpf_current_port_space(struct net *net)
{
	return 0;
}

/**
 * bpf_port_space_nat_realm() - Ask which realm destination NAT leads into
 * @net: the namespace in question
 * @addr: the new destination, which is reserved and has no owner in realm 0
 *
 * An fmod_ret program gives the answer, once for each connection from a link.
 *
 * Return: a realm, or 0 to leave @addr unreachable.
 */
__weak noinline u32 bpf_port_space_nat_realm(struct net *net,
					     const struct in6_addr *addr)
{
	return 0;
}

__bpf_hook_end();

u32 port_space_nat_realm(struct net *net, const struct in6_addr *addr)
{
	if (port_space_owner6(net, 0, addr) != PORT_SPACE_NONE)
		return 0;
	return bpf_port_space_nat_realm(net, addr);
}
EXPORT_SYMBOL_GPL(port_space_nat_realm);

/* Sets @owner as port_space_owner6() would. Returns whether @addr is reserved. */
static __always_inline bool find_owner(const struct net *net, u64 origin,
				       const struct in6_addr *addr, u64 *owner)
{
	const struct port_space_addr *entry;
	struct port_space_table *table;
	bool reserved = false;

	guard(rcu)();

	table = port_space_table(net);
	if (likely(table)) {
		entry = port_space_find(table, origin, addr);
		if (likely(entry)) {
			*owner = entry->tag;
			return true;
		}
		reserved = port_space_range_of(table, addr);
	}
	*owner = reserved || port_space_realm(origin) ? PORT_SPACE_NONE : 0;
	return reserved;
}

u64 __port_space_owner6(const struct net *net, u64 origin,
			const struct in6_addr *addr)
{
	u64 owner;

	find_owner(net, origin, addr, &owner);
	return owner;
}
EXPORT_SYMBOL_GPL(__port_space_owner6);

static noinline u64 find_vacant4(const struct net *net, u64 origin, __be32 addr)
{
	struct in6_addr mapped;

	ipv6_addr_set_v4mapped(addr, &mapped);
	return __port_space_owner6(net, origin, &mapped);
}

/* Each datagram of a space comes here, so the usual case makes no call. */
u64 __port_space_owner4(const struct net *net, u64 origin, __be32 addr)
{
	const struct port_space_table *table;
	const struct port_space_addr *entry;

	scoped_guard(rcu) {
		table = port_space_table(net);
		entry = likely(table) ? port_space_find4(table, origin, addr) : NULL;
		if (likely(entry))
			return entry->tag;
	}
	return find_vacant4(net, origin, addr);
}
EXPORT_SYMBOL_GPL(__port_space_owner4);

/* Is @addr reserved, and so local without being on a device? */
bool port_space_is_local6(const struct net *net, u64 origin,
			  const struct in6_addr *addr)
{
	u64 owner;

	return find_owner(net, origin, addr, &owner);
}
EXPORT_SYMBOL_GPL(port_space_is_local6);

bool __port_space_has_addr6(const struct sock *sk, const struct in6_addr *addr,
			    bool on_device)
{
	u64 tag = sk_port_space(sk), owner;

	if (ipv6_addr_loopback(addr))
		return on_device;
	if (ipv6_addr_v4mapped(addr))
		return on_device && !tag;

	/* An assigned address needs no device. */
	return (find_owner(sock_net(sk), tag, addr, &owner) || on_device) &&
	       owner == tag;
}
EXPORT_SYMBOL_GPL(__port_space_has_addr6);

/*
 * As for addresses on a device: the oldest in the destination's range, or else
 * the oldest, and in IPv6 the destination itself before either.
 */
static __always_inline int choose_source(const struct sock *sk, bool ipv4,
					 const struct in6_addr *daddr,
					 struct in6_addr *saddr)
{
	const struct port_space_addr *entry, *best = NULL;
	u64 tag = __sk_port_space(sk);
	struct port_space_table *table;

	guard(rcu)();

	table = port_space_table(sock_net(sk));
	if (!table)
		return -ENETUNREACH;

	hlist_for_each_entry_rcu(entry, &table->by_tag[ipv4][port_space_tag_hash(tag)],
				 tag_node) {
		if (entry->tag != tag)
			continue;
		if (likely(!best) ||
		    (!ipv4 && ipv6_addr_equal(&entry->addr, daddr)) ||
		    (port_space_range_has(entry->range, daddr) &&
		     !port_space_range_has(best->range, daddr)))
			best = entry;
	}
	if (!best)
		return -ENETUNREACH;

	*saddr = best->addr;
	return 0;
}

/* A transparent proxy in the untagged space speaks for anyone. */
static bool speaks_for_anyone(const struct sock *sk)
{
	return !__sk_port_space(sk) && inet_test_bit(TRANSPARENT, sk);
}

static bool has_addr4(const struct sock *sk, __be32 addr)
{
	u64 tag = __sk_port_space(sk);

	return port_space_owner4(sock_net(sk), tag, addr) == tag;
}

static bool has_addr6(const struct sock *sk, const struct in6_addr *addr)
{
	u64 tag = __sk_port_space(sk);

	return port_space_owner6(sock_net(sk), tag, addr) == tag;
}

static noinline s64 judge_source4(const struct sock *sk, __be32 daddr,
				  __be32 saddr)
{
	struct in6_addr src, dst;

	if (ipv4_is_loopback(saddr)) {
		/* A loopback source never leaves its space. */
		if (!daddr || ipv4_is_loopback(daddr) || ipv4_is_multicast(daddr) ||
		    ipv4_is_lbcast(daddr) || has_addr4(sk, daddr))
			return (__force u32)saddr;
		return -EINVAL;
	}
	if (saddr) {
		if (has_addr4(sk, saddr) || speaks_for_anyone(sk))
			return (__force u32)saddr;
		return -ENETUNREACH;
	}

	/* Given an output device, routing would pick that device's address. */
	if (!daddr || ipv4_is_loopback(daddr))
		return (__force u32)htonl(INADDR_LOOPBACK);

	ipv6_addr_set_v4mapped(daddr, &dst);
	if (choose_source(sk, true, &dst, &src))
		return -ENETUNREACH;
	return (__force u32)src.s6_addr32[3];
}

/*
 * What judge_source4() would return in the usual cases, and otherwise 0. An
 * untagged socket comes here only with a source.
 */
static __always_inline __be32 usual_source4(const struct sock *sk, __be32 daddr,
					    __be32 saddr)
{
	const struct port_space_table *table;
	const struct port_space_addr *entry;
	u64 tag = __sk_port_space(sk);
	const struct hlist_node *only;

	guard(rcu)();

	table = port_space_table(sock_net(sk));
	if (saddr) {
		if (ipv4_is_loopback(saddr))
			return ipv4_is_loopback(daddr) ? saddr : 0;
		if (!tag)
			return table && port_space_covers(table, true, saddr) ? 0 : saddr;
		entry = likely(table) ? port_space_find4(table, tag, saddr) : NULL;
		return entry && entry->tag == tag ? saddr : 0;
	}
	if (unlikely(!table))
		return 0;

	only = rcu_dereference(hlist_first_rcu(&table->by_tag[true][port_space_tag_hash(tag)]));
	if (!only || READ_ONCE(only->next) || !daddr || ipv4_is_loopback(daddr))
		return 0;
	entry = container_of(only, struct port_space_addr, tag_node);
	return entry->tag == tag ? entry->addr.s6_addr32[3] : 0;
}

/* Returns the source to use, or an error. */
s64 __port_space_source4(const struct sock *sk, __be32 daddr, __be32 saddr)
{
	__be32 source = usual_source4(sk, daddr, saddr);

	return likely(source) ? (__force u32)source : judge_source4(sk, daddr, saddr);
}
EXPORT_SYMBOL_GPL(__port_space_source4);

static noinline int judge_flow4(const struct sock *sk, struct flowi4 *fl4)
{
	s64 result = judge_source4(sk, fl4->daddr, fl4->saddr);

	if (result < 0)
		return result;
	fl4->saddr = (__force __be32)result;
	return 0;
}

int __port_space_flow4(const struct sock *sk, struct flowi4 *fl4)
{
	__be32 source = usual_source4(sk, fl4->daddr, fl4->saddr);

	if (unlikely(!source))
		return judge_flow4(sk, fl4);
	fl4->saddr = source;
	return 0;
}

static noinline int judge_source6(const struct sock *sk, struct flowi6 *fl6)
{
	bool to_loopback = ipv6_addr_loopback(&fl6->daddr) ||
			   ipv6_addr_any(&fl6->daddr);

	/* Routing refuses this pair, with an error of its own. */
	if (ipv6_addr_v4mapped(&fl6->saddr) &&
	    !ipv6_addr_v4mapped(&fl6->daddr) && !ipv6_addr_any(&fl6->daddr))
		return 0;

	if (ipv6_addr_loopback(&fl6->saddr)) {
		if (to_loopback || ipv6_addr_is_multicast(&fl6->daddr))
			return 0;
		return has_addr6(sk, &fl6->daddr) ? 0 : -EINVAL;
	}
	if (!ipv6_addr_any(&fl6->saddr))
		return has_addr6(sk, &fl6->saddr) || speaks_for_anyone(sk) ?
		       0 : -ENETUNREACH;
	if (!sk_port_space(sk))
		return 0;

	if (to_loopback) {
		ipv6_addr_set(&fl6->saddr, 0, 0, 0, htonl(1));
		return 0;
	}
	return choose_source(sk, ipv6_addr_v4mapped(&fl6->daddr), &fl6->daddr,
			     &fl6->saddr);
}

int __port_space_source6(const struct sock *sk, struct flowi6 *fl6)
{
	if (port_space_is_plain6(sock_net(sk), __sk_port_space(sk), &fl6->saddr))
		return 0;
	return judge_source6(sk, fl6);
}
EXPORT_SYMBOL_GPL(__port_space_source6);

bool __port_space_lost_source(const struct sock *sk)
{
#if IS_ENABLED(CONFIG_IPV6)
	const struct in6_addr *addr = &sk->sk_v6_rcv_saddr;

	if (sk->sk_family == AF_INET6 && !ipv6_addr_v4mapped(&sk->sk_v6_daddr))
		return !__port_space_has_addr6(sk, addr, true);
#endif
	return !port_space_has_addr4(sk, sk->sk_rcv_saddr);
}

u64 __port_space_of_skb(const struct net *net, const struct sk_buff *skb)
{
	u64 origin = skb_port_space(skb);

	if (ip_hdr(skb)->version == 4)
		return port_space_lookup4(net, origin, ip_hdr(skb)->saddr,
					  ip_hdr(skb)->daddr);
	return port_space_lookup6(net, origin, &ipv6_hdr(skb)->saddr,
				  &ipv6_hdr(skb)->daddr);
}

bool __port_space_is_loopback(const struct sk_buff *skb)
{
	if (ip_hdr(skb)->version == 4)
		return ipv4_is_loopback(ip_hdr(skb)->saddr) ||
		       ipv4_is_loopback(ip_hdr(skb)->daddr);
	return ipv6_addr_loopback(&ipv6_hdr(skb)->saddr) ||
	       ipv6_addr_loopback(&ipv6_hdr(skb)->daddr);
}
EXPORT_SYMBOL_GPL(__port_space_is_loopback);

bool __port_space_reject(const struct net *net, struct sk_buff *skb)
{
	if (__port_space_of_skb(net, skb) != PORT_SPACE_NONE)
		return false;

	if (ip_hdr(skb)->version == 4)
		icmp_send(skb, ICMP_DEST_UNREACH, ICMP_HOST_UNREACH, 0);
	else
		icmpv6_send(skb, ICMPV6_DEST_UNREACH, ICMPV6_ADDR_UNREACH, 0);
	return true;
}
EXPORT_SYMBOL_GPL(__port_space_reject);
