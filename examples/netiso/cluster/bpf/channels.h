/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/*
 * The fast path. A channel replaces a flow's tenant, its two addresses and its shared port with the
 * nodes' addresses and one reserved port. The other port stays, and tells connections apart.
 */
#ifndef NETISO_CLUSTER_BPF_CHANNELS_H
#define NETISO_CLUSTER_BPF_CHANNELS_H

#include "hosts.h"
#include "plain.h"

static __always_inline struct cluster_channel *find_by_port(struct cluster_flow *flow,
							    const struct ports *ports, bool serving)
{
	__be16 other = serving ? ports->destination : ports->source;

	/* The peer could not tell which of the two ports is the label. */
	if (is_reserved(other) || other == bpf_htons(CLUSTER_PORT))
		return NULL;
	flow->port = serving ? ports->source : ports->destination;
	flow->serving = serving;
	return bpf_map_lookup_elem(&outbound, flow);
}

/* The channel that a packet of @realm may be sent on now, or NULL. Fills in @flow. */
static __always_inline struct cluster_channel *find_outbound(const struct plain *plain, __u32 realm,
							     struct cluster_flow *flow)
{
	const struct ports *ports = plain->ports;
	bool serving = bpf_ntohs(ports->source) < bpf_ntohs(ports->destination);
	struct cluster_channel *channel;
	struct cluster_promise *promise;

	*flow = (struct cluster_flow){ plain->src, plain->dst, .protocol = plain->protocol };
	if (!self.port_count || (self.direct && !realm) || !tenant_of(realm, &flow->tenant))
		return NULL;
	channel = find_by_port(flow, ports, serving) ?: find_by_port(flow, ports, !serving);
	if (!channel)
		return NULL;
	promise = bpf_map_lookup_elem(&sessions, &channel->slot);
	return promise && bpf_ktime_get_coarse_ns() < promise->deadline ? channel : NULL;
}

/* The channel that a packet has come on, or NULL. Its label is the destination port if it can be. */
static __always_inline struct cluster_channel *find_inbound(const struct plain *plain, bool is4)
{
	bool serving = is_reserved(plain->ports->destination);
	struct cluster_label label = {
		.peer = plain->src,
		.port = serving ? plain->ports->destination : plain->ports->source,
		.serving = serving,
	};
	struct cluster_channel *channel;
	struct cluster_promise *promise;
	__u64 deadline;

	if (is4 != node_is4() || !ip_equal(&plain->dst, (const struct in6_addr *)&self.ip))
		return NULL;
	channel = bpf_map_lookup_elem(&inbound, &label);
	if (!channel || channel->protocol != plain->protocol)
		return NULL;
	promise = bpf_map_lookup_elem(&sessions, &channel->slot);
	deadline = promise ? promise->deadline : 0;
	if (!deadline || bpf_ktime_get_coarse_ns() > deadline + CLUSTER_LINGER_NS)
		return NULL;
	if (channel->used != deadline)
		channel->used = deadline;
	return channel;
}

/* For an inbound channel of a tenant other than the default. 0 if its packet must be dropped. */
static __always_inline __u32 channel_realm(struct cluster_channel *channel,
					   struct netiso_tenant_id *tenant)
{
	__u32 realm = channel->realm;

	if (!is_realm_of(realm, tenant))
		channel->realm = realm = realm_of(tenant);
	return realm;
}

/* Sends a packet to a pod of a peer's through its channel. VERDICT_NEXT says that it has none. */
static __always_inline int compress(struct __sk_buff *skb, const struct plain *plain, bool is4,
				    bool on_underlay)
{
	struct bpf_redir_neigh hop = { .nh_family = AF_INET6 };
	struct cluster_channel *channel;
	struct cluster_flow flow;

	/* The other family's header may have no room for the length, or may need a checksum. */
	if (is4 != node_is4() &&
	    (skb->len > 0xffff || (plain->protocol == IPPROTO_UDP && !plain->ports->udp_checksum)))
		return VERDICT_NEXT;
	channel = find_outbound(plain, sender_realm(skb), &flow);
	if (!channel)
		return VERDICT_NEXT;
	if (rewrite(skb, plain, is4, channel, flow.serving) || finish(skb) != VERDICT_PASS)
		return VERDICT_DROP;
	if (on_underlay && is4 == node_is4())
		return VERDICT_PASS;
	if (ip_is4(&channel->hop)) {
		hop.nh_family = AF_INET;
		hop.ipv4_nh = channel->hop.s6_addr32[3];
	} else {
		__builtin_memcpy(hop.ipv6_nh, &channel->hop, sizeof(channel->hop));
	}
	return (int)bpf_redirect_neigh(self.underlay, &hop, sizeof(hop), 0);
}

/* Undoes compress(). VERDICT_NEXT says that the packet is in no channel. */
static __always_inline int expand(struct __sk_buff *skb, const struct plain *plain, bool is4)
{
	bool serving = is_reserved(plain->ports->destination);
	struct netiso_tenant_id tenant;
	struct cluster_channel *channel;

	/* A VLAN's packets pass its parent device too. */
	channel = skb->vlan_present ? NULL : find_inbound(plain, is4);
	if (!channel)
		return VERDICT_NEXT;
	if (rewrite(skb, plain, is4, channel, !serving))
		return VERDICT_DROP;
	tenant = channel->tenant;
	if (!is_default(&tenant))
		return enter_realm(skb, channel_realm(channel, &tenant));
	return deliver_by_default(skb, &channel->src, &channel->dst, channel->is4);
}

#endif /* NETISO_CLUSTER_BPF_CHANNELS_H */
