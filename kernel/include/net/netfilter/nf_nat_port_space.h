/* SPDX-License-Identifier: GPL-2.0 */
/*
 * NAT and port spaces.
 *
 * Destination NAT can lead from a link into a realm. No program of the border
 * sees a packet between that NAT and local delivery, so the connection itself
 * crosses: its original direction stays in zone 0, its replies are in the
 * realm's zone, and each packet gets the other side's tag.
 */
#ifndef _NF_NAT_PORT_SPACE_H
#define _NF_NAT_PORT_SPACE_H

#include <net/netfilter/nf_conntrack_zones.h>
#include <net/port_space.h>

/* In the zone of a connection that crosses. */
#define NF_CT_FLAG_REALM	(NF_CT_FLAG_MARK << 1)

static inline void nf_nat_cross_realm(struct sk_buff *skb,
				      const struct nf_conn *ct,
				      enum ip_conntrack_info ctinfo)
{
	const struct nf_conntrack_zone *zone = nf_ct_zone(ct);

	if (!port_space_enabled() || !(zone->flags & NF_CT_FLAG_REALM))
		return;
	skb_set_port_space(skb, CTINFO2DIR(ctinfo) == IP_CT_DIR_ORIGINAL ?
				(u64)zone->id << 32 : 0);
}

static inline void nf_nat_mapped_source(const struct nf_conn *ct,
					enum ip_conntrack_dir dir,
					struct in6_addr *addr)
{
	const union nf_inet_addr *source = &ct->tuplehash[dir].tuple.src.u3;

	if (nf_ct_l3num(ct) == NFPROTO_IPV4)
		ipv6_addr_set_v4mapped(source->ip, addr);
	else
		*addr = source->in6;
}

/* A rule has just set up NAT for @ct, and @skb is its first packet. */
static inline void nf_nat_choose_realm(struct sk_buff *skb, struct nf_conn *ct,
				       const struct nf_hook_state *state)
{
	struct nf_conntrack_zone zone;
	struct in6_addr addr;
	u32 realm;

	if (!IS_ENABLED(CONFIG_NF_CONNTRACK_ZONES) || !port_space_enabled())
		return;
	/* An untagged packet on lo may have just left another realm. */
	if (state->hook != NF_INET_PRE_ROUTING || skb_port_space(skb) ||
	    state->in->flags & IFF_LOOPBACK || !(ct->status & IPS_DST_NAT) ||
	    nf_ct_is_confirmed(ct) || nf_ct_zone(ct)->id)
		return;

	/* The answers to a forged source would lead from the realm to a space of realm 0. */
	nf_nat_mapped_source(ct, IP_CT_DIR_ORIGINAL, &addr);
	if (port_space_is_local6(state->net, 0, &addr))
		return;

	nf_nat_mapped_source(ct, IP_CT_DIR_REPLY, &addr);
	realm = port_space_nat_realm(state->net, &addr);
	if (!realm || realm > U16_MAX)
		return;

	nf_ct_zone_init(&zone, realm, NF_CT_ZONE_DIR_REPL, NF_CT_FLAG_REALM);
	nf_ct_zone_add(ct, &zone);
	nf_nat_cross_realm(skb, ct, IP_CT_NEW);
}

/* Would @tuple give @ct a new source, on a port that the border has claimed? */
static inline bool nf_nat_source_is_claimed(const struct nf_conntrack_tuple *tuple,
					    const struct nf_conn *ct)
{
	return port_space_claims_source(nf_ct_net(ct), tuple->src.u.all) &&
	       !__nf_ct_tuple_src_equal(tuple,
					&ct->tuplehash[IP_CT_DIR_ORIGINAL].tuple);
}

#endif /* _NF_NAT_PORT_SPACE_H */
