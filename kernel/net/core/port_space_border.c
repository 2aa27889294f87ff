// SPDX-License-Identifier: GPL-2.0
/*
 * The border of a namespace's port spaces: programs that translate packets on
 * any device. The namespace's own traffic is let past after a few tests.
 */

#include <linux/bpf.h>
#include <linux/cpu.h>
#include <linux/filter.h>
#include <linux/ip.h>
#include <linux/nospec.h>
#include <linux/seq_file.h>
#include <net/ip.h>
#include <net/pkt_cls.h>
#include <net/port_space.h>
#include <net/tcx.h>

#include "port_space_table.h"

#define PORT_SPACE_ALL_SIDES (BIT(PORT_SPACE_NR_SIDES) - 1)

static const char *const side_names[] = {
	[PORT_SPACE_ARRIVING] = "arriving",
	[PORT_SPACE_LEAVING] = "leaving",
	[PORT_SPACE_LOOPING] = "looping",
	[PORT_SPACE_RECEIVING] = "receiving",
	[PORT_SPACE_SENDING] = "sending",
};

struct port_pair {
	__be16 source;
	__be16 dest;
};

static __always_inline bool is_claimed(const struct port_space_table *table,
				       __be16 port, enum port_space_side side)
{
	return READ_ONCE(table->ports[(__force u16)port]) & BIT(side);
}

/* Is @skb a whole TCP or UDP packet, whose plain headers are in reach? */
static __always_inline bool is_plain(const struct sk_buff *skb, bool ipv4)
{
	u32 size = ipv4 ? sizeof(struct iphdr) : sizeof(struct ipv6hdr);
	u8 protocol;

	if (unlikely(skb->network_header + size + (u32)sizeof(struct port_pair) > skb->tail))
		return false;
	if (ipv4 && unlikely(*(u8 *)ip_hdr(skb) != 0x45 || ip_is_fragment(ip_hdr(skb))))
		return false;

	protocol = ipv4 ? ip_hdr(skb)->protocol : ipv6_hdr(skb)->nexthdr;
	if (likely(protocol == IPPROTO_UDP))
		return true;
	return likely(protocol == IPPROTO_TCP);
}

/* For a plain packet. */
static __always_inline bool has_claimed_port(const struct port_space_table *table,
					     const struct sk_buff *skb,
					     enum port_space_side side, bool ipv4)
{
	const struct port_pair *ports = ipv4 ? (void *)(ip_hdr(skb) + 1) :
					       (void *)(ipv6_hdr(skb) + 1);

	return is_claimed(table, side == PORT_SPACE_LEAVING ? ports->source :
							      ports->dest, side);
}

static __always_inline bool may_be_for_range(const struct port_space_table *table,
					     const struct sk_buff *skb, bool ipv4)
{
	return port_space_covers(table, ipv4, ipv4 ? ip_hdr(skb)->daddr :
				 ipv6_hdr(skb)->daddr.s6_addr32[0]);
}

/* For an untagged packet from or to a link. May say yes to too much. */
static __always_inline bool concerns_family(const struct port_space_table *table,
					    const struct sk_buff *skb,
					    enum port_space_side side, bool ipv4)
{
	if (unlikely(!is_plain(skb, ipv4)) || unlikely(has_claimed_port(table, skb, side, ipv4)))
		return true;
	return side == PORT_SPACE_ARRIVING && may_be_for_range(table, skb, ipv4);
}

static __always_inline bool concerns(const struct port_space_table *table,
				     const struct sk_buff *skb,
				     enum port_space_side side)
{
	if (likely(skb->protocol == htons(ETH_P_IP)))
		return concerns_family(table, skb, side, true);
	return skb->protocol == htons(ETH_P_IPV6) &&
	       concerns_family(table, skb, side, false);
}

/* @skb starts at its link header. Returns 0 if it may go on, or NET_XMIT_DROP. */
static noinline int run_border(const struct port_space_table *table,
			       struct sk_buff *skb, enum port_space_side side)
{
	const struct bpf_prog *prog = rcu_dereference_bh(table->border[side]);
	struct bpf_net_context __net_ctx, *net_ctx;
	int verdict;

	if (!prog)
		return 0;

	net_ctx = bpf_net_ctx_set(&__net_ctx);
	bpf_compute_data_pointers(skb);
	verdict = bpf_prog_run(prog, skb);
	bpf_net_ctx_clear(net_ctx);
	return verdict == TCX_NEXT || verdict == TCX_PASS ? 0 : NET_XMIT_DROP;
}

bool __port_space_watches_arrival(const struct port_space_table *table,
				  const struct sk_buff *skb)
{
	/* A tc program that gave it a tag has admitted it. */
	return !skb->port_space && concerns(table, skb, PORT_SPACE_ARRIVING);
}

static __always_inline bool run_inwards(struct sk_buff *skb, enum port_space_side side)
{
	const struct port_space_table *table = port_space_table(dev_net(skb->dev));
	bool pass;

	if (!table)
		return true;

	qdisc_skb_cb(skb)->pkt_len = skb->len;
	tcx_set_ingress(skb, true);
	__skb_push(skb, skb->mac_len);
	pass = !run_border(table, skb, side);
	__skb_pull(skb, skb->mac_len);
	return pass;
}

bool port_space_arrive(struct sk_buff *skb)
{
	return run_inwards(skb, PORT_SPACE_ARRIVING);
}

/* For a packet on the underlay. May say yes to too much. */
static __always_inline bool is_peers_family(const struct port_space_table *table,
					    const struct sk_buff *skb,
					    enum port_space_side side, bool ipv4)
{
	const struct port_pair *ports = ipv4 ? (void *)(ip_hdr(skb) + 1) :
					       (void *)(ipv6_hdr(skb) + 1);
	__be32 far;

	if (!is_plain(skb, ipv4))
		return true;
	if (side == PORT_SPACE_SENDING)
		far = ipv4 ? ip_hdr(skb)->daddr : ipv6_hdr(skb)->daddr.s6_addr32[0];
	else
		far = ipv4 ? ip_hdr(skb)->saddr : ipv6_hdr(skb)->saddr.s6_addr32[0];
	return port_space_cover_has(&table->peers[ipv4], far) ||
	       is_claimed(table, ports->dest, side) ||
	       is_claimed(table, ports->source, side);
}

static __always_inline bool is_peers(const struct port_space_table *table,
				     const struct sk_buff *skb,
				     enum port_space_side side)
{
	if (likely(skb->protocol == htons(ETH_P_IP)))
		return is_peers_family(table, skb, side, true);
	return skb->protocol == htons(ETH_P_IPV6) &&
	       is_peers_family(table, skb, side, false);
}

bool __port_space_watches_receipt(const struct port_space_table *table,
				  const struct sk_buff *skb)
{
	return is_peers(table, skb, PORT_SPACE_RECEIVING);
}

bool port_space_receive(struct sk_buff *skb)
{
	return run_inwards(skb, PORT_SPACE_RECEIVING);
}

static noinline bool run_sending(const struct port_space_table *table,
				 struct sk_buff *skb, int *ret)
{
	const struct bpf_prog *prog = rcu_dereference_bh(table->border[PORT_SPACE_SENDING]);
	struct bpf_net_context __net_ctx, *net_ctx;
	int verdict;

	if (!prog)
		return true;

	net_ctx = bpf_net_ctx_set(&__net_ctx);
	bpf_compute_data_pointers(skb);
	verdict = bpf_prog_run(prog, skb);
	if (likely(verdict == TCX_NEXT || verdict == TCX_PASS)) {
		bpf_net_ctx_clear(net_ctx);
		return true;
	}

	if (verdict == TCX_REDIRECT) {
		skb_do_redirect(skb);
		*ret = NET_XMIT_SUCCESS;
	} else {
		kfree_skb_reason(skb, SKB_DROP_REASON_TC_EGRESS);
		*ret = NET_XMIT_DROP;
	}
	bpf_net_ctx_clear(net_ctx);
	return false;
}

bool __port_space_send(const struct port_space_table *table, struct sk_buff *skb,
		       int *ret)
{
	if (skb->port_space || is_peers(table, skb, PORT_SPACE_SENDING))
		return run_sending(table, skb, ret);
	return true;
}

int __port_space_leave(struct sk_buff *skb)
{
	const struct port_space_table *table = port_space_table(dev_net(skb->dev));

	if (table &&
	    (skb->port_space || concerns(table, skb, PORT_SPACE_LEAVING)) &&
	    run_border(table, skb, PORT_SPACE_LEAVING))
		return NET_XMIT_DROP;

	/* A link knows no realms: its other end would take these addresses for realm 0's. */
	return port_space_realm(skb->port_space) ? -ENETUNREACH : 0;
}

static __always_inline bool has_owner(const struct port_space_table *table,
				      const struct sk_buff *skb, bool ipv4)
{
	if (ipv4)
		return ipv4_is_loopback(ip_hdr(skb)->daddr) ||
		       port_space_find4(table, skb->port_space, ip_hdr(skb)->daddr);
	return ipv6_addr_loopback(&ipv6_hdr(skb)->daddr) ||
	       port_space_find(table, skb->port_space, &ipv6_hdr(skb)->daddr);
}

static __always_inline int loop_family(const struct port_space_table *table,
				       struct sk_buff *skb, bool ipv4)
{
	if (likely(is_plain(skb, ipv4)) &&
	    likely(!has_claimed_port(table, skb, PORT_SPACE_LOOPING, ipv4))) {
		if (!skb->port_space ? !may_be_for_range(table, skb, ipv4) :
				       !port_space_realm(skb->port_space))
			return 0;
		if (likely(has_owner(table, skb, ipv4)))
			return 0;
	}
	return run_border(table, skb, PORT_SPACE_LOOPING);
}

/* Apart, so that IPv4 does not save the registers that this needs. */
static noinline int loop6(const struct port_space_table *table, struct sk_buff *skb)
{
	return skb->protocol == htons(ETH_P_IPV6) ? loop_family(table, skb, false) : 0;
}

int __port_space_loop(const struct port_space_table *table, struct sk_buff *skb)
{
	if (likely(skb->protocol == htons(ETH_P_IP)))
		return loop_family(table, skb, true);
	return loop6(table, skb);
}

/* Should source NAT keep off @port? */
bool __port_space_claims_source(const struct net *net, __be16 port)
{
	const struct port_space_table *table;

	guard(rcu)();

	table = port_space_table(net);
	return table && is_claimed(table, port, PORT_SPACE_LEAVING);
}
EXPORT_SYMBOL_GPL(__port_space_claims_source);

/* The border goes with the last range, so it cannot come before the first. */
static struct port_space_table *table_in_use(const struct net *net)
{
	struct port_space_table *table = port_space_table_of(net);

	return table && !list_empty(&table->ranges) ? table : NULL;
}

static void replace_prog(struct port_space_table *table, u32 side,
			 struct bpf_prog *prog)
{
	prog = rcu_replace_pointer(table->border[side], prog,
				   lockdep_is_held(&port_space_mutex));
	if (prog)
		bpf_prog_put(prog);
}

int port_space_set_border(struct net *net, u32 side, int prog_fd)
{
	struct port_space_table *table;
	struct bpf_prog *prog = NULL;

	if (side >= PORT_SPACE_NR_SIDES)
		return -EINVAL;

	guard(mutex)(&port_space_mutex);

	table = table_in_use(net);
	if (!table)
		return -ENODEV;
	if (prog_fd != -1) {
		prog = bpf_prog_get_type(prog_fd, BPF_PROG_TYPE_SCHED_CLS);
		if (IS_ERR(prog))
			return PTR_ERR(prog);
	}
	replace_prog(table, array_index_nospec(side, PORT_SPACE_NR_SIDES), prog);
	return 0;
}

/* BPF programs are pinned to a CPU, and hotplug waits for pinned tasks. */
static int hold_xgress(struct port_space_table *table, bool hold)
{
	if (table->holds_xgress == hold)
		return 0;
	if (!cpus_read_trylock())
		return -EAGAIN;

	net_count_xgress_cpuslocked(hold);
	cpus_read_unlock();
	table->holds_xgress = hold;
	return 0;
}

/* Hooks that have to stay on cost only time. */
static void forget_underlay(struct port_space_table *table)
{
	WRITE_ONCE(table->underlay, 0);
	hold_xgress(table, false);
}

static void set_cover(union port_space_cover *at, u32 prefix, u32 len)
{
	union port_space_cover cover = { .mask = htonl(~(u32)(0xffffffffULL >> len)) };

	cover.prefix = htonl(prefix) & cover.mask;
	WRITE_ONCE(at->both, cover.both);
}

int port_space_set_underlay(struct net *net, int ifindex, u32 prefix4, u32 len4,
			    u32 prefix6, u32 len6)
{
	struct port_space_table *table;
	int err;

	if (ifindex < 0 || len4 > 32 || len6 > 32)
		return -EINVAL;

	guard(mutex)(&port_space_mutex);

	table = table_in_use(net);
	if (!table)
		return -ENODEV;
	if (!ifindex) {
		forget_underlay(table);
		return 0;
	}

	err = hold_xgress(table, true);
	if (err)
		return err;
	set_cover(&table->peers[true], prefix4, len4);
	set_cover(&table->peers[false], prefix6, len6);
	WRITE_ONCE(table->underlay, ifindex);
	return 0;
}

int port_space_claim_ports(struct net *net, u32 first, u32 last, u32 sides,
			   bool claim)
{
	struct port_space_table *table;

	if (first > last || last > U16_MAX || !sides ||
	    sides & ~PORT_SPACE_ALL_SIDES)
		return -EINVAL;

	guard(mutex)(&port_space_mutex);

	table = table_in_use(net);
	if (!table)
		return -ENODEV;

	for (u32 port = first; port <= last; port++) {
		u8 *bits = &table->ports[(__force u16)htons(port)];

		WRITE_ONCE(*bits, claim ? *bits | sides : *bits & ~sides);
	}
	if (claim && sides & BIT(PORT_SPACE_LOOPING))
		WRITE_ONCE(table->watch_loopback, true);
	return 0;
}

void port_space_border_clear(struct port_space_table *table)
{
	WRITE_ONCE(table->watch_loopback, false);
	forget_underlay(table);
	for (u32 side = 0; side < PORT_SPACE_NR_SIDES; side++)
		replace_prog(table, side, NULL);
	for (u32 port = 0; port <= U16_MAX; port++)
		WRITE_ONCE(table->ports[port], 0);
}

void port_space_border_show(struct seq_file *seq,
			    const struct port_space_table *table)
{
	for (u32 side = 0; side < PORT_SPACE_NR_SIDES; side++) {
		const struct bpf_prog *prog;

		prog = rcu_dereference_protected(table->border[side],
						 lockdep_is_held(&port_space_mutex));
		if (prog)
			seq_printf(seq, "border %s %u\n", side_names[side],
				   prog->aux->id);
	}
	if (table->underlay)
		seq_printf(seq, "underlay %d\n", table->underlay);
}
