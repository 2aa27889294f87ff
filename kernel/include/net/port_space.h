/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Port spaces: separate sets of ports inside one network namespace.
 * See Documentation/networking/port_space.rst.
 *
 * Two tags matter to a packet. Its origin is the tag of the local socket that
 * sent it, and travels in the skb. Its space is the tag of the sockets that
 * may receive it, and follows from the origin and the addresses.
 *
 * The lower half of a tag tells the spaces of a namespace apart. The upper half
 * is the space's realm, within which its addresses are unique.
 */
#ifndef _NET_PORT_SPACE_H
#define _NET_PORT_SPACE_H

#include <linux/hash.h>
#include <linux/in.h>
#include <linux/jump_label.h>
#include <linux/seq_file_net.h>
#include <linux/skbuff.h>
#include <linux/swab.h>
#include <net/ipv6.h>
#include <net/sock.h>

/* The space of packets that nobody may receive. No socket has this tag. */
#define PORT_SPACE_NONE U32_MAX

#define PORT_SPACE_HASH_BITS 13

/* Packets walk them. */
#define PORT_SPACE_MAX_RANGES 64

/* Where a packet meets the border. */
enum port_space_side {
	PORT_SPACE_ARRIVING,	/* from a link */
	PORT_SPACE_LEAVING,	/* by a link */
	PORT_SPACE_LOOPING,	/* on its way into the loopback device */
	PORT_SPACE_RECEIVING,	/* from the underlay, after tc */
	PORT_SPACE_SENDING,	/* by the underlay, before tc */
	PORT_SPACE_NR_SIDES
};

/* One prefix of 32 bits or less, which readers load at once. */
union port_space_cover {
	struct {
		__be32 mask;
		__be32 prefix;
	};
	u64 both;
};

/**
 * struct port_space_table - a namespace's port spaces
 * @covers: for IPv6 and IPv4, a prefix that holds every range
 * @local_routes: a prefix that holds every range that ever had a local route
 * @watch_loopback: a packet on the loopback device may concern the border
 * @holds_xgress: it is counted among the users of the ingress and egress hooks
 * @underlay: the index of the device that leads to the peers, or 0
 * @peers: for IPv6 and IPv4, a prefix that holds the spaces of other machines
 * @border: the program of each side
 * @ranges: the reserved ranges
 * @nr_routed: how many of @routed are in use
 * @routed: each range that @local_routes stands for
 * @ports: the sides that claim each port, indexed in network byte order
 * @by_addr: for IPv6 and IPv4, the assigned addresses by realm and address
 * @by_tag: the same by tag
 *
 * Readers hold the RCU read lock, and writers port_space_mutex. The hashes have
 * a fixed size, since each datagram pays for a lookup at both ends.
 */
struct port_space_table {
	union port_space_cover covers[2];
	union port_space_cover local_routes;
	bool watch_loopback;
	bool holds_xgress;
	int underlay;
	union port_space_cover peers[2];
	struct bpf_prog __rcu *border[PORT_SPACE_NR_SIDES];
	struct list_head ranges;
	unsigned int nr_routed;
	union port_space_cover routed[PORT_SPACE_MAX_RANGES];
	u8 ports[U16_MAX + 1];
	struct hlist_head by_addr[2][1 << PORT_SPACE_HASH_BITS];
	struct hlist_head by_tag[2][1 << PORT_SPACE_HASH_BITS];
};

int port_space_reserve(struct net *net, const struct in6_addr *prefix, u64 len);
int port_space_release(struct net *net, const struct in6_addr *prefix, u64 len);
int port_space_assign(struct net *net, const struct in6_addr *addr, u64 tag);
int port_space_unassign(struct net *net, const struct in6_addr *addr, u64 tag);
int port_space_join(struct sock *sk, u64 tag);
int port_space_set_border(struct net *net, u32 side, int prog_fd);
int port_space_set_underlay(struct net *net, int ifindex, u32 prefix4, u32 len4,
			    u32 prefix6, u32 len6);
int port_space_claim_ports(struct net *net, u32 first, u32 last, u32 sides,
			   bool claim);

u64 __port_space_owner4(const struct net *net, u64 origin, __be32 addr);
u64 __port_space_owner6(const struct net *net, u64 origin,
			const struct in6_addr *addr);
bool __port_space_takes_local_route(struct net *net, __be32 prefix, u32 len);
bool __port_space_was_routed(const struct port_space_table *table, __be32 addr);
bool port_space_is_local6(const struct net *net, u64 origin,
			  const struct in6_addr *addr);
bool __port_space_has_addr6(const struct sock *sk, const struct in6_addr *addr,
			    bool on_device);
s64 __port_space_source4(const struct sock *sk, __be32 daddr, __be32 saddr);
int __port_space_flow4(const struct sock *sk, struct flowi4 *fl4);
int __port_space_source6(const struct sock *sk, struct flowi6 *fl6);
bool __port_space_lost_source(const struct sock *sk);
u64 __port_space_of_skb(const struct net *net, const struct sk_buff *skb);
bool __port_space_is_loopback(const struct sk_buff *skb);
bool __port_space_reject(const struct net *net, struct sk_buff *skb);

bool __port_space_watches_arrival(const struct port_space_table *table,
				  const struct sk_buff *skb);
bool port_space_arrive(struct sk_buff *skb);
bool __port_space_watches_receipt(const struct port_space_table *table,
				  const struct sk_buff *skb);
bool port_space_receive(struct sk_buff *skb);
bool __port_space_send(const struct port_space_table *table, struct sk_buff *skb,
		       int *ret);
void net_count_xgress_cpuslocked(bool add);
int __port_space_leave(struct sk_buff *skb);
int __port_space_loop(const struct port_space_table *table, struct sk_buff *skb);
bool __port_space_claims_source(const struct net *net, __be16 port);
u32 port_space_nat_realm(struct net *net, const struct in6_addr *addr);
u32 bpf_port_space_nat_realm(struct net *net, const struct in6_addr *addr);

static inline u32 port_space_realm(u64 tag)
{
	return upper_32_bits(tag);
}

#ifdef CONFIG_NET_PORT_SPACE
DECLARE_STATIC_KEY_FALSE(port_space_key);

/* Until this turns true, every tag is 0. It never turns false again. */
static __always_inline bool port_space_enabled(void)
{
	return static_branch_unlikely(&port_space_key);
}

static inline struct port_space_table *port_space_table(const struct net *net)
{
	return rcu_dereference_check(net->port_spaces, rcu_read_lock_bh_held());
}

static inline u64 __skb_port_space(const struct sk_buff *skb)
{
	return skb->port_space;
}

/* A socket's tag is fixed before the socket enters any lookup table. */
static inline void sk_set_port_space(struct sock *sk, u64 tag)
{
	sk->__sk_common.skc_port_space = tag;
}

static inline void skb_set_port_space(struct sk_buff *skb, u64 tag)
{
	skb->port_space = tag;
}

u32 bpf_current_port_space(struct net *net);

static inline void port_space_seq_open(struct seq_net_private *priv,
				       struct net *net)
{
	priv->port_space = bpf_current_port_space(net);
}

/* May the reader of a table in /proc/net see @sk? */
static inline bool sk_port_space_listed(const struct sock *sk,
					const struct seq_file *seq)
{
	const struct seq_net_private *priv = seq->private;

	return !priv->port_space ||
	       priv->port_space == lower_32_bits(__sk_port_space(sk));
}
#else
static inline bool port_space_enabled(void)
{
	return false;
}

static inline struct port_space_table *port_space_table(const struct net *net)
{
	return NULL;
}

static inline u64 __skb_port_space(const struct sk_buff *skb)
{
	return 0;
}

static inline void sk_set_port_space(struct sock *sk, u64 tag)
{
}

static inline void skb_set_port_space(struct sk_buff *skb, u64 tag)
{
}

static inline u32 bpf_current_port_space(struct net *net)
{
	return 0;
}

static inline void port_space_seq_open(struct seq_net_private *priv,
				       struct net *net)
{
}

static inline bool sk_port_space_listed(const struct sock *sk,
					const struct seq_file *seq)
{
	return true;
}
#endif

static inline u64 skb_port_space(const struct sk_buff *skb)
{
	return skb ? __skb_port_space(skb) : 0;
}

/* Also valid for request and time-wait sockets. */
static inline u64 sk_port_space(const struct sock *sk)
{
	return port_space_enabled() ? __sk_port_space(sk) : 0;
}

static inline bool sk_in_port_space(const struct sock *sk, u64 tag)
{
	return !port_space_enabled() || __sk_port_space(sk) == tag;
}

static inline bool sk_same_port_space(const struct sock *a,
				      const struct sock *b)
{
	return sk_in_port_space(a, __sk_port_space(b));
}

/* Untagged sockets may inspect every space, tagged ones only their own. */
static inline bool sk_port_space_visible(const struct sock *sk,
					 const struct sock *viewer)
{
	return !sk_port_space(viewer) || sk_same_port_space(sk, viewer);
}

/*
 * Mix a salt, which is usually the lower half of a tag, into a hash or a hash's
 * input, so that a port which many spaces use does not become one long chain.
 *
 * Salt 0 changes nothing, and every step can be undone, so one key never gives
 * the same result for two salts. The established table relies on that: equal
 * tuples with equal sk_hash have equal salts.
 */
static inline u32 __port_space_hash(u32 salt, u32 key)
{
	/* A product's best bits are its highest, and tables use the lowest. */
	return key ^ swab32(salt * GOLDEN_RATIO_32);
}

static inline u32 port_space_hash(u32 salt, u32 key)
{
	return port_space_enabled() ? __port_space_hash(salt, key) : key;
}

static inline u32 sk_port_space_hash(const struct sock *sk, u32 key)
{
	return port_space_hash(sk_port_space(sk), key);
}

/*
 * The salt that completes a connection's identity: the space for a tuple with a
 * loopback address, which every space has, and the realm for any other. So
 * connections are found without consulting any table. A salt of 0 means that
 * the tuple is the namespace's to track, translate or steer.
 */
static inline u32 port_space_salt(u64 origin, bool loopback)
{
	if (!loopback)
		return port_space_realm(origin);
	return lower_32_bits(origin) ?: PORT_SPACE_NONE;
}

static inline u32 port_space_of_tuple4(u64 origin, __be32 a, __be32 b)
{
	if (!port_space_enabled() || !origin)
		return 0;
	return port_space_salt(origin,
			       ipv4_is_loopback(a) || ipv4_is_loopback(b));
}

static inline u32 port_space_of_tuple6(u64 origin, const struct in6_addr *a,
				       const struct in6_addr *b)
{
	if (!port_space_enabled() || !origin)
		return 0;
	return port_space_salt(origin,
			       ipv6_addr_loopback(a) || ipv6_addr_loopback(b));
}

static __always_inline bool port_space_cover_has(const union port_space_cover *at,
						 __be32 word)
{
	union port_space_cover cover = { .both = READ_ONCE(at->both) };

	return (word & cover.mask) == cover.prefix;
}

/* May an address that starts with @word be in a reserved range? */
static __always_inline bool port_space_covers(const struct port_space_table *table,
					      bool ipv4, __be32 word)
{
	return port_space_cover_has(&table->covers[ipv4], word);
}

/* Most of the untagged traffic stops here, and pays for no call. */
static __always_inline bool port_space_is_plain(const struct net *net, u64 origin,
						bool ipv4, __be32 word)
{
	const struct port_space_table *table;

	if (origin)
		return false;

	guard(rcu)();

	table = port_space_table(net);
	return !table || !port_space_covers(table, ipv4, word);
}

/*
 * Who has @addr in the realm of @origin, or PORT_SPACE_NONE. Outside the reserved
 * ranges, that is tag 0 in realm 0 and nobody in the others.
 */
static __always_inline u64 port_space_owner4(const struct net *net, u64 origin,
					     __be32 addr)
{
	if (port_space_is_plain(net, origin, true, addr))
		return 0;
	return __port_space_owner4(net, origin, addr);
}

/* Says no to a v4-mapped address, which starts with 0. */
static __always_inline bool port_space_is_plain6(const struct net *net, u64 origin,
						 const struct in6_addr *addr)
{
	return addr->s6_addr32[0] &&
	       port_space_is_plain(net, origin, false, addr->s6_addr32[0]);
}

static __always_inline u64 port_space_owner6(const struct net *net, u64 origin,
					     const struct in6_addr *addr)
{
	if (port_space_is_plain6(net, origin, addr))
		return 0;
	return __port_space_owner6(net, origin, addr);
}

/*
 * A local route makes every packet from a link pay for a lookup of its source.
 * After one that this takes, only sources that port_space_may_be_local4() names
 * do. It takes those of reserved ranges, and those in 127/8, which is local anyway.
 */
static inline bool port_space_takes_local_route(struct net *net, __be32 prefix,
						u32 len)
{
	if (IS_ENABLED(CONFIG_NET_PORT_SPACE) && ipv4_is_loopback(prefix) && len > 8)
		return true;
	return port_space_enabled() && __port_space_takes_local_route(net, prefix, len);
}

static inline bool port_space_may_be_local4(const struct net *net, __be32 addr)
{
	const struct port_space_table *table;

	if (!port_space_enabled())
		return false;

	guard(rcu)();

	table = port_space_table(net);
	return table && port_space_cover_has(&table->local_routes, addr) &&
	       __port_space_was_routed(table, addr);
}

/*
 * The space of a unicast packet. Programs trust peers at a loopback address,
 * so such a source is never shown to another space. sock_diag asks for a
 * wildcard socket by the unspecified address.
 */
static inline u64 port_space_lookup4(const struct net *net, u64 origin,
				     __be32 saddr, __be32 daddr)
{
	u64 owner;

	if (!port_space_enabled())
		return 0;
	if (ipv4_is_loopback(daddr) || !daddr)
		return origin;

	owner = port_space_owner4(net, origin, daddr);
	if (ipv4_is_loopback(saddr) && owner != origin)
		return PORT_SPACE_NONE;
	return owner;
}

static inline u64 port_space_lookup6(const struct net *net, u64 origin,
				     const struct in6_addr *saddr,
				     const struct in6_addr *daddr)
{
	u64 owner;

	if (!port_space_enabled() || port_space_is_plain6(net, origin, daddr))
		return 0;
	if (ipv6_addr_loopback(daddr) || ipv6_addr_any(daddr))
		return origin;

	owner = __port_space_owner6(net, origin, daddr);
	if (ipv6_addr_loopback(saddr) && owner != origin)
		return PORT_SPACE_NONE;
	return owner;
}

static inline u64 port_space_of_skb(const struct net *net,
				    const struct sk_buff *skb)
{
	return port_space_enabled() ? __port_space_of_skb(net, skb) : 0;
}

/* May @sk bind to @addr, which the routing table says is local? */
static inline bool port_space_has_addr4(const struct sock *sk, __be32 addr)
{
	u64 tag = __sk_port_space(sk);

	return !port_space_enabled() || !addr || ipv4_is_loopback(addr) ||
	       port_space_owner4(sock_net(sk), tag, addr) == tag;
}

/* May @sk use @addr? @on_device is the answer without port spaces. */
static inline bool port_space_has_addr6(const struct sock *sk,
					const struct in6_addr *addr,
					bool on_device)
{
	if (!port_space_enabled())
		return on_device;
	return __port_space_has_addr6(sk, addr, on_device);
}

/* Before routing: check the source address, or choose one if there is none. */
static inline int port_space_source4(const struct sock *sk, __be32 daddr,
				     __be32 *saddr)
{
	s64 result;

	if (!port_space_enabled() || (!__sk_port_space(sk) && !*saddr))
		return 0;

	/* By value, or every caller would keep its source on the stack. */
	result = __port_space_source4(sk, daddr, *saddr);
	if (result < 0)
		return result;
	*saddr = (__force __be32)result;
	return 0;
}

/* The same for a flow that is about to be routed. */
static inline int port_space_flow4(const struct sock *sk, struct flowi4 *fl4)
{
	if (!port_space_enabled() || (!__sk_port_space(sk) && !fl4->saddr))
		return 0;
	return __port_space_flow4(sk, fl4);
}

static inline int port_space_source6(const struct sock *sk, struct flowi6 *fl6)
{
	if (!port_space_enabled() ||
	    (!__sk_port_space(sk) && ipv6_addr_any(&fl6->saddr)))
		return 0;
	return __port_space_source6(sk, fl6);
}

/* IPv6 has no host scope, so this stands in for it as @addr is put on @dev. */
static inline bool port_space_is_loopback_only6(const struct net_device *dev,
						const struct in6_addr *addr)
{
	return port_space_enabled() && dev->flags & IFF_LOOPBACK &&
	       port_space_is_local6(dev_net(dev), 0, addr);
}

/* A SYN can leave long after connect() checked its source. */
static inline bool port_space_lost_source(const struct sock *sk)
{
	return sk_port_space(sk) && __port_space_lost_source(sk);
}

/* Leaves alone what port_space_reply() gave a control socket's packet. */
static inline void port_space_output(struct sk_buff *skb, const struct sock *sk)
{
	if (__sk_port_space(sk))
		skb_set_port_space(skb, __sk_port_space(sk));
}

static inline void skb_copy_port_space(struct sk_buff *to,
				       const struct sk_buff *from)
{
	skb_set_port_space(to, skb_port_space(from));
}

/* The packet corked on @ctl_sk answers @skb, and returns to its origin. */
static inline void port_space_reply(struct sock *ctl_sk,
				    const struct sk_buff *skb)
{
	if (skb_port_space(skb) && !skb_queue_empty(&ctl_sk->sk_write_queue))
		skb_copy_port_space(__skb_peek(&ctl_sk->sk_write_queue), skb);
}

static inline u32 skb_port_space_realm(const struct sk_buff *skb)
{
	return port_space_realm(skb_port_space(skb));
}

/*
 * Loopback tuples repeat from one space to the next, and the others from one
 * realm to the next. Conntrack can keep realms apart only as zones.
 */
static inline bool port_space_is_untracked(const struct sk_buff *skb)
{
	u32 last_zone = IS_ENABLED(CONFIG_NF_CONNTRACK_ZONES) ? U16_MAX : 0;

	return skb_port_space(skb) && (skb_port_space_realm(skb) > last_zone ||
				       __port_space_is_loopback(skb));
}

/* A tracked flow's loopback is the untagged one. Other realms have none. */
static inline void port_space_nat_to_loopback(struct sk_buff *skb)
{
	skb_set_port_space(skb, (u64)skb_port_space_realm(skb) << 32);
}

/*
 * Takes @skb past the border on its way to a device. Returns 0, or what
 * dev_queue_xmit() returns once it has dropped @skb. An untagged packet can have
 * a claimed source port with no socket to show for it only if NAT gave it one.
 */
static __always_inline int port_space_xmit(struct sk_buff *skb,
					   const struct net_device *dev)
{
	const struct port_space_table *table;

	if (!port_space_enabled())
		return 0;
	if (!(dev->flags & IFF_LOOPBACK))
		return __skb_port_space(skb) || skb_get_nfct(skb) ?
		       __port_space_leave(skb) : 0;

	table = port_space_table(dev_net(dev));
	return table && READ_ONCE(table->watch_loopback) ?
	       __port_space_loop(table, skb) : 0;
}

/* Should @skb, which is about to go up to its protocol, see port_space_arrive()? */
static __always_inline bool port_space_watches_arrival(const struct sk_buff *skb)
{
	const struct port_space_table *table;

	if (skb->dev->flags & IFF_LOOPBACK)
		return false;

	table = port_space_table(dev_net(skb->dev));
	return table && __port_space_watches_arrival(table, skb);
}

static __always_inline const struct port_space_table *
port_space_of_underlay(const struct net_device *dev)
{
	const struct port_space_table *table;

	if (!port_space_enabled())
		return NULL;

	table = port_space_table(dev_net(dev));
	return table && READ_ONCE(table->underlay) == dev->ifindex ? table : NULL;
}

/* Should @skb, which has passed tc, see port_space_receive()? */
static __always_inline bool port_space_watches_receipt(const struct sk_buff *skb)
{
	const struct port_space_table *table = port_space_of_underlay(skb->dev);

	return table && __port_space_watches_receipt(table, skb);
}

/* Returns false if @skb is gone, and then @ret is what dev_queue_xmit() returns. */
static __always_inline bool port_space_send(struct sk_buff *skb,
					    const struct net_device *dev, int *ret)
{
	const struct port_space_table *table = port_space_of_underlay(dev);

	return !table || __port_space_send(table, skb, ret);
}

static inline bool port_space_claims_source(const struct net *net, __be16 port)
{
	return port_space_enabled() && __port_space_claims_source(net, port);
}

/*
 * BPF or netfilter chose @sk for @skb. They may cross spaces, but not realms,
 * and not with a loopback address: @sk would trust the peer, and answer into
 * its own loopback. If they did, undo the choice and return true.
 */
static inline bool port_space_refuse_steal(struct sock *sk, struct sk_buff *skb,
					   bool refcounted)
{
	if (sk_in_port_space(sk, skb_port_space(skb)))
		return false;
	if (port_space_realm(sk_port_space(sk)) == skb_port_space_realm(skb) &&
	    !__port_space_is_loopback(skb))
		return false;

	if (refcounted)
		sock_gen_put(sk);
	skb_orphan(skb);
	return true;
}

/*
 * If @skb is for a reserved address that nobody has, tell the sender that the
 * host is unreachable and return true. Does not consume @skb.
 */
static inline bool port_space_reject(const struct net *net, struct sk_buff *skb)
{
	return port_space_enabled() && __port_space_reject(net, skb);
}

#endif /* _NET_PORT_SPACE_H */
