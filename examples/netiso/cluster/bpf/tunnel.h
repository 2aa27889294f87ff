/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/*
 * VXLAN, which any packet may take at any time. The inner Ethernet addresses hold the tenant's id,
 * XORed with the receiver's key. So no number has to be agreed for a tenant, and a pod that finds a
 * way to the tunnel's port cannot name one.
 */
#ifndef NETISO_CLUSTER_BPF_TUNNEL_H
#define NETISO_CLUSTER_BPF_TUNNEL_H

#include <linux/if_packet.h>

#include "hosts.h"

#define TUNNEL_VNI CLUSTER_FORMAT
#define VNI_DISGUISED 0x800000 /* whatever the source says, a pod of the default tenant sent it */
#define TUNNEL_TTL 64
#define WISH_INTERVAL_NS 1000000000

/*
 * Tells the agent of a flow that lacks a channel. Which port the flow's connections share is only
 * a guess, but a wrong one costs no more than a channel for each connection.
 */
__noinline int wish(struct packet *packet, struct cluster_wish *wish, bool arriving)
{
	__u64 now = bpf_ktime_get_coarse_ns(), *last;
	struct cluster_flow *flow;
	bool to_server;

	if (!packet || !wish || packet->kind != PACKET_PORTS || packet->quoted ||
	    packet->ip.fragmented || packet->protocol == IPPROTO_UDPLITE ||
	    packet->tcp_flags & TCP_RST)
		return 0;
	if (packet->tcp_flags & TCP_SYN)
		to_server = !(packet->tcp_flags & TCP_ACK);
	else
		to_server = bpf_ntohs(packet->tuple.dport) <= bpf_ntohs(packet->tuple.sport);

	flow = &wish->flow;
	flow->local = arriving ? packet->ip.dst : packet->ip.src;
	flow->remote = arriving ? packet->ip.src : packet->ip.dst;
	flow->port = to_server ? packet->tuple.dport : packet->tuple.sport;
	flow->protocol = packet->protocol;
	flow->serving = arriving == to_server;
	last = bpf_map_lookup_elem(&wished, flow);
	if (last && now - *last < WISH_INTERVAL_NS)
		return 0;
	bpf_map_update_elem(&wished, flow, &now, BPF_ANY);
	bpf_ringbuf_output(&wishes, wish, sizeof(*wish), 0);
	return 0;
}

static __always_inline struct netiso_tenant_id veil(const struct netiso_tenant_id *id,
						    const __u32 *key)
{
	return (struct netiso_tenant_id){ { id->words[0] ^ key[0], id->words[1] ^ key[1],
					    id->words[2] ^ key[2] } };
}

/* Readies a packet for the tunnel's device. Returns 0, or an error after which it is dropped. */
__noinline int encapsulate(struct __sk_buff *skb, struct packet *packet,
			   struct cluster_owner *owner, bool disguised)
{
	struct bpf_tunnel_key key = { .tunnel_id = TUNNEL_VNI, .tunnel_ttl = TUNNEL_TTL };
	struct cluster_wish wanted = {};
	struct netiso_tenant_id veiled;

	if (!packet || !owner || !tenant_of(sender_realm(skb), &wanted.flow.tenant))
		return -EINVAL;
	wanted.peer = owner->ip;
	if (disguised)
		key.tunnel_id |= VNI_DISGUISED;
	else if (owner->flags & OWNER_CHANNELS)
		wish(packet, &wanted, false);

	if (node_is4()) {
		key.remote_ipv4 = bpf_ntohl(owner->ip.s6_addr32[3]);
		key.local_ipv4 = bpf_ntohl(self.ip.s6_addr32[3]);
	} else {
		__builtin_memcpy(key.remote_ipv6, &owner->ip, sizeof(owner->ip));
		__builtin_memcpy(key.local_ipv6, (const void *)&self.ip, sizeof(self.ip));
	}
	veiled = veil(&wanted.flow.tenant, owner->key);
	skb->tc_index = FINISHED;
	return (int)(bpf_skb_store_bytes(skb, 0, &veiled, sizeof(veiled), 0) |
		     bpf_skb_set_tunnel_key(skb, &key, sizeof(key),
					    node_is4() ? 0 : BPF_F_TUNINFO_IPV6) |
		     bpf_skb_set_port_space(skb, 0));
}

/*
 * Within the cluster's ranges, a peer speaks only for its own. Any other source is the outside's,
 * and goes on to the edge as it would on any link.
 */
__noinline int decapsulate(struct __sk_buff *skb)
{
	struct cluster_wish wanted = {};
	struct netiso_tenant_id veiled;
	struct cluster_owner *owner;
	struct bpf_tunnel_key key;
	struct packet packet = {};

	if (bpf_skb_get_tunnel_key(skb, &key, sizeof(key), node_is4() ? 0 : BPF_F_TUNINFO_IPV6) ||
	    (key.tunnel_id & ~VNI_DISGUISED) != TUNNEL_VNI ||
	    bpf_skb_load_bytes(skb, 0, &veiled, sizeof(veiled)) || parse(skb, &packet) ||
	    !holds(self.own, &packet.ip.dst, packet.is4) || bpf_skb_change_type(skb, PACKET_HOST))
		return VERDICT_DROP;
	if (node_is4())
		wanted.peer = ip_from4(bpf_htonl(key.remote_ipv4));
	else
		__builtin_memcpy(&wanted.peer, key.remote_ipv6, sizeof(wanted.peer));
	wanted.flow.tenant = veil(&veiled, self.key);

	if (!holds(self.whole, &packet.ip.src, packet.is4)) {
		if (!is_default(&wanted.flow.tenant) || !bpf_map_lookup_elem(&peers, &wanted.peer))
			return VERDICT_DROP;
		if (key.tunnel_id & VNI_DISGUISED)
			return self_backed_space(&packet.ip.dst) ? deliver(skb, 0) : VERDICT_NEXT;
		return self.forwards || ip_equal(&packet.ip.src, &wanted.peer) ? VERDICT_NEXT :
										 VERDICT_DROP;
	}
	owner = owner_of(&packet.ip.src);
	if (!owner || !ip_equal(&owner->ip, &wanted.peer))
		return VERDICT_DROP;
	if (key.tunnel_id & VNI_DISGUISED)
		return is_default(&wanted.flow.tenant) ? deliver(skb, 0) : VERDICT_DROP;
	if (owner->flags & OWNER_CHANNELS)
		wish(&packet, &wanted, true);
	if (!is_default(&wanted.flow.tenant))
		return enter_realm(skb, realm_of(&wanted.flow.tenant));
	return deliver_by_default(skb, &packet.ip.src, &packet.ip.dst, packet.is4);
}

#endif /* NETISO_CLUSTER_BPF_TUNNEL_H */
