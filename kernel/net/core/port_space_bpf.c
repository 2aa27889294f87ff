// SPDX-License-Identifier: GPL-2.0
/* The kfuncs through which BPF hands out port spaces. */

#include <linux/bpf.h>
#include <linux/bpf_verifier.h>
#include <linux/btf.h>
#include <linux/btf_ids.h>
#include <linux/capability.h>
#include <linux/nsproxy.h>
#include <net/dst_metadata.h>
#include <net/ipv6_stubs.h>
#include <net/port_space.h>
#include <net/route.h>
#include <net/sch_generic.h>

/* The namespace whose table the caller may change, or NULL. */
static struct net *administered_net(void)
{
	struct net *net;

	/* A timer or workqueue callback would borrow someone's capabilities. */
	if (!in_task() || current->flags & PF_KTHREAD)
		return NULL;

	net = current->nsproxy->net_ns;
	return ns_capable(net->user_ns, CAP_NET_ADMIN) ? net : NULL;
}

static int change_table(int (*op)(struct net *, const struct in6_addr *, u64),
			const struct in6_addr *addr, u64 arg)
{
	struct net *net = administered_net();
	struct in6_addr copy;

	/* The program's memory may be unaligned, or a map value in flux. */
	memcpy(&copy, addr, sizeof(copy));
	return net ? op(net, &copy, arg) : -EPERM;
}

/*
 * A source that changes in tc comes too late for IPsec, so refuse one for which
 * a policy would apply. Consumes @dst.
 */
static int check_no_transform(const struct sk_buff *skb, struct dst_entry *dst,
			      struct flowi *fl, union flowi_uli *ports)
{
	struct dst_entry *chosen;
	struct flow_keys keys;
	bool plain;

	skb_flow_dissect_flow_keys(skb, &keys, FLOW_DISSECTOR_F_STOP_AT_ENCAP);
	fl->flowi_proto = keys.basic.ip_proto;
	ports->ports.sport = keys.ports.src;
	ports->ports.dport = keys.ports.dst;

	chosen = xfrm_lookup(dev_net(skb->dev), dst, fl, NULL, 0);
	if (IS_ERR(chosen))
		return -EPERM;
	plain = chosen == dst && !dst_xfrm(dst);
	dst_release(chosen);
	return plain ? 0 : -EPERM;
}

static int route_source4(const struct sk_buff *skb, const struct in6_addr *to,
			 struct in6_addr *from)
{
	struct flowi4 fl4 = {
		.flowi4_oif = skb->dev->ifindex,
		.flowi4_mark = skb->mark,
		.daddr = to->s6_addr32[3],
	};
	struct rtable *rt = ip_route_output_key(dev_net(skb->dev), &fl4);

	if (IS_ERR(rt))
		return PTR_ERR(rt);
	ipv6_addr_set_v4mapped(fl4.saddr, from);
	return check_no_transform(skb, &rt->dst, flowi4_to_flowi(&fl4), &fl4.uli);
}

static int route_source6(const struct sk_buff *skb, const struct in6_addr *to,
			 struct in6_addr *from)
{
	struct flowi6 fl6 = {
		.flowi6_oif = skb->dev->ifindex,
		.flowi6_mark = skb->mark,
		.daddr = *to,
	};
	struct dst_entry *dst;

	dst = ipv6_stub->ipv6_dst_lookup_flow(dev_net(skb->dev), NULL, &fl6, NULL);
	if (IS_ERR(dst))
		return PTR_ERR(dst);
	*from = fl6.saddr;
	return check_no_transform(skb, dst, flowi6_to_flowi(&fl6), &fl6.uli);
}

__bpf_kfunc_start_defs();

/**
 * bpf_sk_set_port_space() - Put a new socket in a port space
 * @sk: a socket that is being created, and has no file yet
 * @tag: the space, or 0 for the namespace's own
 *
 * Return: 0, -EBUSY if @sk is not new, -EOPNOTSUPP if its protocol has no port
 * spaces, -ENODEV if its namespace never reserved a range, or -EINVAL if the
 * lower half of @tag is U32_MAX, or is 0 in a realm other than 0.
 */
__bpf_kfunc int bpf_sk_set_port_space(struct sock *sk, u64 tag)
{
	return port_space_join(sk, tag);
}

/**
 * bpf_sk_port_space() - Read a socket's port space
 * @sk: any socket
 *
 * Return: the tag, which is 0 for the namespace's own space.
 */
__bpf_kfunc u64 bpf_sk_port_space(const struct sock *sk)
{
	return sk_port_space(sk);
}

/**
 * bpf_skb_port_space() - Read the origin of a packet
 * @ctx: the packet
 *
 * Return: the tag of the local socket that sent it, or of the packet that it
 * answers. That is 0 for what came from a link.
 */
__bpf_kfunc u64 bpf_skb_port_space(struct __sk_buff *ctx)
{
	return skb_port_space((struct sk_buff *)ctx);
}

/**
 * bpf_skb_set_port_space() - Change the origin of a packet
 * @ctx: the packet
 * @tag: a space, a realm with 0 as the lower half, or 0
 *
 * The packet is then looked up in that realm, and a loopback address means that
 * space's. It loses its connection in conntrack, whose zone may have changed,
 * and on ingress the key of the tunnel that it came through.
 *
 * Return: 0, -ENODEV if no range was ever reserved, or -EINVAL if the lower half
 * of @tag is U32_MAX.
 */
__bpf_kfunc int bpf_skb_set_port_space(struct __sk_buff *ctx, u64 tag)
{
	struct sk_buff *skb = (struct sk_buff *)ctx;

	if (!port_space_enabled())
		return -ENODEV;
	if (lower_32_bits(tag) == PORT_SPACE_NONE)
		return -EINVAL;

	skb_set_port_space(skb, tag);
	nf_reset_ct(skb);
	/* A tunnel's metadata would prevent early demux. */
	if (unlikely(skb_dst(skb)) && skb_at_tc_ingress(skb) && !skb_valid_dst(skb))
		skb_dst_drop(skb);
#if IS_ENABLED(CONFIG_BRIDGE_NETFILTER)
	/* A bridge has run PRE_ROUTING for it, which must now run again. */
	if (skb_at_tc_ingress(skb))
		skb_ext_del(skb, SKB_EXT_BRIDGE_NF);
#endif
	return 0;
}

/**
 * bpf_skb_port_space_owner() - Ask who has an address
 * @ctx: a packet, which names the namespace
 * @addr: the address, v4-mapped for IPv4
 * @realm: the realm to look in
 *
 * Return: the tag, or U32_MAX if nobody has @addr. Addresses outside the
 * reserved ranges belong to tag 0 in realm 0, and to nobody in the others.
 */
__bpf_kfunc u64 bpf_skb_port_space_owner(struct __sk_buff *ctx,
					 const struct in6_addr *addr, u32 realm)
{
	struct sk_buff *skb = (struct sk_buff *)ctx;
	struct in6_addr copy;

	memcpy(&copy, addr, sizeof(copy));
	return __port_space_owner6(dev_net(skb->dev), (u64)realm << 32, &copy);
}

/**
 * bpf_skb_netns_source() - Ask which source the untagged space would use
 * @ctx: a packet on its way out, which names the device and the mark
 * @daddr: the destination, v4-mapped for IPv4
 * @saddr: receives the source, as a struct in6_addr
 * @saddr__sz: its size
 *
 * Unlike bpf_fib_lookup(), this works where forwarding is off.
 *
 * Return: 0, -EPERM if an IPsec policy would apply to the packet with that
 * source, -EINVAL for another size, or the error of routing.
 */
__bpf_kfunc int bpf_skb_netns_source(struct __sk_buff *ctx,
				     const struct in6_addr *daddr,
				     void *saddr, u32 saddr__sz)
{
	struct sk_buff *skb = (struct sk_buff *)ctx;
	struct in6_addr to, from;
	int err;

	if (saddr__sz != sizeof(from))
		return -EINVAL;

	memcpy(&to, daddr, sizeof(to));
	err = ipv6_addr_v4mapped(&to) ? route_source4(skb, &to, &from) :
					route_source6(skb, &to, &from);
	if (!err)
		memcpy(saddr, &from, sizeof(from));
	return err;
}

/**
 * bpf_skb_netns_has_addr() - Ask whether an address is a local one
 * @ctx: a packet, which names the namespace
 * @addr: the address, v4-mapped for IPv4
 *
 * Return: true for an address on a device, and for an IPv4 one that a local
 * route covers, whichever space has it.
 */
__bpf_kfunc bool bpf_skb_netns_has_addr(struct __sk_buff *ctx,
					const struct in6_addr *addr)
{
	struct net *net = dev_net(((struct sk_buff *)ctx)->dev);
	struct in6_addr copy;

	memcpy(&copy, addr, sizeof(copy));
	if (ipv6_addr_v4mapped(&copy))
		return inet_addr_type(net, copy.s6_addr32[3]) == RTN_LOCAL;
	return !IS_ERR_OR_NULL(ipv6_stub->ipv6_dev_find(net, &copy, NULL));
}

/**
 * bpf_port_space_reserve() - Set a range of addresses aside for port spaces
 * @prefix: the first address, v4-mapped for IPv4
 * @len: the prefix length, out of 128
 *
 * Return: 0, -EEXIST if the range is reserved, -EADDRINUSE if it overlaps
 * another, -EINVAL if it is malformed or has loopback, multicast or unspecified
 * addresses, -ENOSPC past 64 ranges, -EAGAIN if the first call after boot meets
 * CPU hotplug, -ENOMEM or -EPERM.
 */
__bpf_kfunc int bpf_port_space_reserve(const struct in6_addr *prefix, u32 len)
{
	return change_table(port_space_reserve, prefix, len);
}

/**
 * bpf_port_space_release() - Forget a range and the addresses assigned in it
 * @prefix: as given to bpf_port_space_reserve()
 * @len: as given to bpf_port_space_reserve()
 *
 * Return: 0, -ENOENT or -EPERM.
 */
__bpf_kfunc int bpf_port_space_release(const struct in6_addr *prefix, u32 len)
{
	return change_table(port_space_release, prefix, len);
}

/**
 * bpf_port_space_assign() - Give a reserved address to a port space
 * @addr: the address, v4-mapped for IPv4
 * @tag: the space, or 0 for the namespace's own
 *
 * Return: 0, -EEXIST if @tag has @addr, -EADDRINUSE if another space of its
 * realm has it, -EADDRNOTAVAIL if it is not reserved, -ENOSPC if @tag has 64
 * addresses, -EINVAL for a tag that no socket can have, -ENOMEM or -EPERM.
 */
__bpf_kfunc int bpf_port_space_assign(const struct in6_addr *addr, u64 tag)
{
	return change_table(port_space_assign, addr, tag);
}

/**
 * bpf_port_space_unassign() - Take an address back from a port space
 * @addr: the address, v4-mapped for IPv4
 * @tag: the space that has it
 *
 * Return: 0, -ENOENT unless @tag has @addr, or -EPERM.
 */
__bpf_kfunc int bpf_port_space_unassign(const struct in6_addr *addr, u64 tag)
{
	return change_table(port_space_unassign, addr, tag);
}

/**
 * bpf_port_space_set_border() - Replace the program of one side of the border
 * @side: an enum port_space_side
 * @prog_fd: a BPF_PROG_TYPE_SCHED_CLS program, or -1 for none
 *
 * The table holds the program until it is replaced, or the last range goes.
 *
 * Return: 0, -ENODEV if no range is reserved, -EBADF, -EINVAL or -EPERM.
 */
__bpf_kfunc int bpf_port_space_set_border(u32 side, int prog_fd)
{
	struct net *net = administered_net();

	return net ? port_space_set_border(net, side, prog_fd) : -EPERM;
}

/**
 * bpf_port_space_set_underlay() - Name the device that leads to other machines' spaces
 * @ifindex: the device, or 0 for none
 * @prefix4: the IPv4 prefix that holds those spaces, in host byte order
 * @len4: its length
 * @prefix6: the first 32 bits of their IPv6 prefix, in host byte order
 * @len6: how many of those bits count
 *
 * Return: 0, -ENODEV if no range is reserved, -EAGAIN during CPU hotplug,
 * -EINVAL or -EPERM.
 */
__bpf_kfunc int bpf_port_space_set_underlay(int ifindex, u32 prefix4, u32 len4,
					    u32 prefix6, u32 len6)
{
	struct net *net = administered_net();

	if (!net)
		return -EPERM;
	return port_space_set_underlay(net, ifindex, prefix4, len4, prefix6, len6);
}

/**
 * bpf_port_space_claim_ports() - Show the border the packets of some ports
 * @first: the lowest port, in host byte order
 * @last: the highest
 * @sides: a bit for each enum port_space_side that claims them from now on
 *
 * Return: 0, -ENODEV if no range is reserved, -EINVAL or -EPERM.
 */
__bpf_kfunc int bpf_port_space_claim_ports(u32 first, u32 last, u32 sides)
{
	struct net *net = administered_net();

	return net ? port_space_claim_ports(net, first, last, sides, true) : -EPERM;
}

/**
 * bpf_port_space_unclaim_ports() - Undo bpf_port_space_claim_ports()
 * @first: the lowest port, in host byte order
 * @last: the highest
 * @sides: a bit for each enum port_space_side that no longer claims them
 *
 * Return: 0, -ENODEV if no range is reserved, -EINVAL or -EPERM.
 */
__bpf_kfunc int bpf_port_space_unclaim_ports(u32 first, u32 last, u32 sides)
{
	struct net *net = administered_net();

	return net ? port_space_claim_ports(net, first, last, sides, false) : -EPERM;
}

/**
 * bpf_sk_default_multicast_if() - Give a tagged socket a device for multicast
 * @sk: a datagram socket of a port space
 * @ifindex: the device
 *
 * Acts as IP_MULTICAST_IF and IPV6_MULTICAST_IF do, unless the socket has
 * chosen already. Routing would pick one of the namespace's real links.
 *
 * Return: 0, or -EOPNOTSUPP for any other socket.
 */
__bpf_kfunc int bpf_sk_default_multicast_if(struct sock *sk, int ifindex)
{
	if (!sk_fullsock(sk) || !sk_port_space(sk) || !sk_is_inet(sk) ||
	    sk->sk_type != SOCK_DGRAM)
		return -EOPNOTSUPP;

	cmpxchg(&inet_sk(sk)->mc_index, 0, ifindex);
#if IS_ENABLED(CONFIG_IPV6)
	if (sk->sk_family == AF_INET6)
		cmpxchg(&inet6_sk(sk)->mcast_oif, 0, ifindex);
#endif
	return 0;
}

__bpf_kfunc_end_defs();

BTF_KFUNCS_START(port_space_sock_ids)
BTF_ID_FLAGS(func, bpf_sk_set_port_space, KF_TRUSTED_ARGS)
BTF_ID_FLAGS(func, bpf_sk_port_space, KF_TRUSTED_ARGS)
BTF_ID_FLAGS(func, bpf_sk_default_multicast_if, KF_TRUSTED_ARGS)
BTF_KFUNCS_END(port_space_sock_ids)

BTF_KFUNCS_START(port_space_skb_ids)
BTF_ID_FLAGS(func, bpf_skb_port_space, KF_TRUSTED_ARGS)
BTF_ID_FLAGS(func, bpf_skb_set_port_space, KF_TRUSTED_ARGS)
BTF_ID_FLAGS(func, bpf_skb_port_space_owner, KF_TRUSTED_ARGS)
BTF_ID_FLAGS(func, bpf_skb_netns_source, KF_TRUSTED_ARGS)
BTF_ID_FLAGS(func, bpf_skb_netns_has_addr, KF_TRUSTED_ARGS)
BTF_KFUNCS_END(port_space_skb_ids)

BTF_KFUNCS_START(port_space_hook_ids)
BTF_ID_FLAGS(func, bpf_current_port_space)
BTF_ID_FLAGS(func, bpf_port_space_nat_realm)
BTF_KFUNCS_END(port_space_hook_ids)

BTF_KFUNCS_START(port_space_table_ids)
BTF_ID_FLAGS(func, bpf_port_space_reserve, KF_TRUSTED_ARGS | KF_SLEEPABLE)
BTF_ID_FLAGS(func, bpf_port_space_release, KF_TRUSTED_ARGS | KF_SLEEPABLE)
BTF_ID_FLAGS(func, bpf_port_space_assign, KF_TRUSTED_ARGS | KF_SLEEPABLE)
BTF_ID_FLAGS(func, bpf_port_space_unassign, KF_TRUSTED_ARGS | KF_SLEEPABLE)
BTF_ID_FLAGS(func, bpf_port_space_set_border, KF_SLEEPABLE)
BTF_ID_FLAGS(func, bpf_port_space_set_underlay, KF_SLEEPABLE)
BTF_ID_FLAGS(func, bpf_port_space_claim_ports, KF_SLEEPABLE)
BTF_ID_FLAGS(func, bpf_port_space_unclaim_ports, KF_SLEEPABLE)
BTF_KFUNCS_END(port_space_table_ids)

BTF_SET_START(port_space_setter_ids)
BTF_ID(func, bpf_sk_set_port_space)
BTF_ID(func, bpf_sk_default_multicast_if)
BTF_SET_END(port_space_setter_ids)

/* LSM programs share their kfuncs with tracing ones, which only observe. */
static int port_space_lsm_filter(const struct bpf_prog *prog, u32 kfunc_id)
{
	if (btf_id_set_contains(&port_space_setter_ids, kfunc_id) &&
	    resolve_prog_type(prog) != BPF_PROG_TYPE_LSM)
		return -EACCES;
	return 0;
}

static const struct btf_kfunc_id_set port_space_cgroup_set = {
	.owner = THIS_MODULE,
	.set = &port_space_sock_ids,
};

static const struct btf_kfunc_id_set port_space_lsm_set = {
	.owner = THIS_MODULE,
	.set = &port_space_sock_ids,
	.filter = port_space_lsm_filter,
};

static const struct btf_kfunc_id_set port_space_skb_set = {
	.owner = THIS_MODULE,
	.set = &port_space_skb_ids,
};

static const struct btf_kfunc_id_set port_space_hook_set = {
	.owner = THIS_MODULE,
	.set = &port_space_hook_ids,
};

static const struct btf_kfunc_id_set port_space_table_set = {
	.owner = THIS_MODULE,
	.set = &port_space_table_ids,
};

static int __init port_space_bpf_init(void)
{
	int err;

	err = register_btf_kfunc_id_set(BPF_PROG_TYPE_CGROUP_SOCK,
					&port_space_cgroup_set);
	err = err ?: register_btf_kfunc_id_set(BPF_PROG_TYPE_LSM,
					       &port_space_lsm_set);
	err = err ?: register_btf_kfunc_id_set(BPF_PROG_TYPE_SCHED_CLS,
					       &port_space_skb_set);
	err = err ?: register_btf_fmodret_id_set(&port_space_hook_set);
	return err ?: register_btf_kfunc_id_set(BPF_PROG_TYPE_SYSCALL,
						&port_space_table_set);
}
late_initcall(port_space_bpf_init);
