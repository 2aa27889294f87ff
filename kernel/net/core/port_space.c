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

__bpf_hook_end();

/*
 * Most of the untagged traffic stops at the ranges, and pays for no hash.
 * Callers that run for each datagram are flattened, or the compiler shares one
 * rhashtable lookup between both tables and calls the hashes indirectly.
 */
static bool find_owner(const struct net *net, u64 origin,
		       const struct in6_addr *addr, u64 *owner)
{
	struct port_space_name key = { *addr, port_space_realm(origin) };
	const struct port_space_range *range;
	const struct port_space_addr *entry;
	struct port_space_table *table;

	guard(rcu)();

	*owner = key.realm ? PORT_SPACE_NONE : 0;
	table = rcu_dereference(net->port_spaces);
	if (!table)
		return false;

	list_for_each_entry_rcu(range, &table->ranges, node) {
		if (!port_space_range_has(range, addr))
			continue;

		entry = rhashtable_lookup(&table->by_addr, &key,
					  port_space_by_addr);
		*owner = entry ? entry->tag : PORT_SPACE_NONE;
		return true;
	}
	return false;
}

/*
 * Who has @addr in the realm of @origin, or PORT_SPACE_NONE. Outside the reserved
 * ranges, that is tag 0 in realm 0 and nobody in the others.
 */
__flatten u64 __port_space_owner6(const struct net *net, u64 origin,
				  const struct in6_addr *addr)
{
	u64 owner;

	find_owner(net, origin, addr, &owner);
	return owner;
}
EXPORT_SYMBOL_GPL(__port_space_owner6);

__flatten u64 __port_space_owner4(const struct net *net, u64 origin,
				  __be32 addr)
{
	struct in6_addr mapped;

	ipv6_addr_set_v4mapped(addr, &mapped);
	return __port_space_owner6(net, origin, &mapped);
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
static __flatten int choose_source(const struct sock *sk,
				   const struct in6_addr *daddr,
				   struct in6_addr *saddr)
{
	const struct port_space_addr *entry, *best = NULL;
	bool ipv4 = ipv6_addr_v4mapped(daddr);
	struct port_space_table *table;
	struct rhlist_head *list, *pos;
	u64 tag = sk_port_space(sk);
	bool best_near = false;

	guard(rcu)();

	table = rcu_dereference(sock_net(sk)->port_spaces);
	if (!table)
		return -ENETUNREACH;

	list = rhltable_lookup(&table->by_tag, &tag, port_space_by_tag);
	rhl_for_each_entry_rcu(entry, pos, list, tag_node) {
		bool near;

		if (ipv6_addr_v4mapped(&entry->key.addr) != ipv4)
			continue;
		if (!ipv4 && ipv6_addr_equal(&entry->key.addr, daddr)) {
			best = entry;
			break;
		}

		near = port_space_range_has(entry->range, daddr);
		if (!best || near > best_near ||
		    (near == best_near && entry->serial < best->serial)) {
			best = entry;
			best_near = near;
		}
	}
	if (!best)
		return -ENETUNREACH;

	*saddr = best->key.addr;
	return 0;
}

static int check_source(const struct sock *sk, const struct in6_addr *saddr)
{
	u64 tag = sk_port_space(sk);

	/* A transparent proxy in the untagged space speaks for anyone. */
	if (!tag && inet_test_bit(TRANSPARENT, sk))
		return 0;

	if (__port_space_owner6(sock_net(sk), tag, saddr) != tag)
		return -ENETUNREACH;
	return 0;
}

/* A loopback source never leaves its space. */
static int check_loopback_dest(const struct sock *sk,
			       const struct in6_addr *daddr)
{
	u64 tag = sk_port_space(sk);

	return __port_space_owner6(sock_net(sk), tag, daddr) == tag ? 0 : -EINVAL;
}

int __port_space_source4(const struct sock *sk, __be32 daddr, __be32 *saddr)
{
	bool to_loopback = !daddr || ipv4_is_loopback(daddr);
	struct in6_addr src, dst;
	int err;

	ipv6_addr_set_v4mapped(*saddr, &src);
	ipv6_addr_set_v4mapped(daddr, &dst);

	if (ipv4_is_loopback(*saddr)) {
		if (to_loopback || ipv4_is_multicast(daddr) ||
		    ipv4_is_lbcast(daddr))
			return 0;
		return check_loopback_dest(sk, &dst);
	}
	if (*saddr)
		return check_source(sk, &src);

	/* Given an output device, routing would pick that device's address. */
	if (to_loopback) {
		*saddr = htonl(INADDR_LOOPBACK);
		return 0;
	}

	err = choose_source(sk, &dst, &src);
	if (!err)
		*saddr = src.s6_addr32[3];
	return err;
}
EXPORT_SYMBOL_GPL(__port_space_source4);

int __port_space_source6(const struct sock *sk, struct flowi6 *fl6)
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
		return check_loopback_dest(sk, &fl6->daddr);
	}
	if (!ipv6_addr_any(&fl6->saddr))
		return check_source(sk, &fl6->saddr);
	if (!sk_port_space(sk))
		return 0;

	if (to_loopback) {
		ipv6_addr_set(&fl6->saddr, 0, 0, 0, htonl(1));
		return 0;
	}
	return choose_source(sk, &fl6->daddr, &fl6->saddr);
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
