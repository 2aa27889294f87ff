// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/*
 * The edge's programs. All of the host's traffic runs them, so each starts with a test that lets a
 * packet go after a few instructions. A test may send too much on to translate(), never too little.
 */
#include "edge/bpf/translate.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";

#define MAX_LINK_HEADER 64

struct glance {
	const __be32 *dst;
	__be16 sport;
	__be16 dport;
};

/* False unless this is a whole TCP or UDP packet with plain headers that are in reach. */
static __always_inline bool take_glance(struct __sk_buff *skb, __u64 offset, bool is4,
					struct glance *glance)
{
	void *start = (void *)(long)skb->data + offset, *end = (void *)(long)skb->data_end;
	const struct ipv6hdr *v6 = start;
	const struct iphdr *v4 = start;
	const __be16 *ports = start + (is4 ? sizeof(*v4) : sizeof(*v6));
	__u8 protocol;

	if ((void *)(ports + 2) > end)
		return false;
	if (is4 && (*(__u8 *)v4 != 0x45 ||
		    v4->frag_off & bpf_htons(IP4_MORE_FRAGMENTS | IP4_FRAGMENT_OFFSET)))
		return false;
	protocol = is4 ? v4->protocol : v6->nexthdr;
	glance->dst = is4 ? &v4->daddr : v6->daddr.s6_addr32;
	glance->sport = ports[0];
	glance->dport = ports[1];
	return protocol == IPPROTO_TCP || protocol == IPPROTO_UDP;
}

static __always_inline bool is_translated_port(__be16 port)
{
	return bpf_ntohs(port) >= EDGE_FIRST_PORT;
}

static __always_inline bool is_for_host_alone(const struct glance *glance, bool is4)
{
	return !is_translated_port(glance->dport) && !watched[glance->dport] &&
	       (glance->dst[0] & shortcuts[!is4].cover_mask) != shortcuts[!is4].cover;
}

static __always_inline bool is_for_own_loopback(const __be32 *dst, bool is4)
{
	return is4 ? *(__u8 *)dst == 127 : !(dst[0] | dst[1] | dst[2]) && dst[3] == bpf_htonl(1);
}

static __always_inline bool is_for_neighbour(const __be32 *dst, bool is4)
{
	const struct edge_shortcuts *family = &shortcuts[!is4];
	__u32 outside = 0;

	for (int i = is4 ? 3 : 0, at = 0; i < 4; i++, at++)
		outside |= (dst[at] & family->first.mask.s6_addr32[i]) ^
			   family->first.prefix.s6_addr32[i];
	return !outside && dst[is4 ? 0 : 3] != family->gateway.s6_addr32[3];
}

static __always_inline bool arrives_untouched(struct __sk_buff *skb, bool is4)
{
	__u64 offset = network_offset(skb);
	struct glance glance;

	barrier_var(offset);
	return offset <= MAX_LINK_HEADER && take_glance(skb, offset, is4, &glance) &&
	       is_for_host_alone(&glance, is4);
}

static __always_inline bool leaves_untouched(struct __sk_buff *skb, bool is4)
{
	__u64 offset = network_offset(skb);
	struct glance glance;

	barrier_var(offset);
	return offset <= MAX_LINK_HEADER && take_glance(skb, offset, is4, &glance) &&
	       !is_translated_port(glance.sport);
}

static __always_inline bool loops_untouched(struct __sk_buff *skb, bool is4)
{
	__u64 space = kernel_skb(skb)->port_space;
	struct glance glance;

	if (!take_glance(skb, ETH_HLEN, is4, &glance))
		return false;
	if (!space)
		return is_for_host_alone(&glance, is4);
	if (is_translated_port(glance.dport))
		return false;
	if (!(space >> 32) && !watched[glance.dport] && glance.dport != bpf_htons(DNS_PORT))
		return true;
	return is_for_neighbour(glance.dst, is4) || is_for_own_loopback(glance.dst, is4);
}

SEC("tc")
int edge_leaving(struct __sk_buff *skb)
{
	__u32 protocol = skb->protocol;

	if (!kernel_skb(skb)->port_space &&
	    (protocol == bpf_htons(ETH_P_IP) ?
		     leaves_untouched(skb, true) :
		     protocol != bpf_htons(ETH_P_IPV6) || leaves_untouched(skb, false)))
		return VERDICT_NEXT;
	return translate(skb, EDGE_LEAVING);
}

/*
 * On the link for pods' multicast, which leads nowhere. The sender's pod has its copy by now, and a
 * tenant's packet that kept its tag would fail the send.
 */
SEC("tc")
int edge_groups(struct __sk_buff *skb)
{
	bpf_skb_set_port_space(skb, 0);
	return VERDICT_NEXT;
}

SEC("tc")
int edge_arriving(struct __sk_buff *skb)
{
	__u32 protocol = skb->protocol;

	if (protocol == bpf_htons(ETH_P_IP) ?
		    arrives_untouched(skb, true) :
		    protocol != bpf_htons(ETH_P_IPV6) || arrives_untouched(skb, false))
		return VERDICT_NEXT;
	return translate(skb, EDGE_ARRIVING);
}

/* On the way into lo, where a packet still has its socket. */
SEC("tc")
int edge_local(struct __sk_buff *skb)
{
	__u32 protocol = skb->protocol;

	if (protocol == bpf_htons(ETH_P_IP) ?
		    loops_untouched(skb, true) :
		    protocol != bpf_htons(ETH_P_IPV6) || loops_untouched(skb, false))
		return VERDICT_NEXT;
	return translate(skb, EDGE_LOCAL);
}

static __always_inline int sweep_flow(struct edge_request *request)
{
	struct flow *flow = bpf_map_lookup_elem(&flows, &request->sweep.key);

	if (!flow)
		return 0;
	if (flow->socket != request->sweep.missing_socket)
		flow->misses = 0;
	else if (flow->misses < MISSES_TO_BE_SURE)
		flow->misses++;
	retire_flow(&request->sweep.key, IN_SWEEP);
	return 0;
}

/* To a global function the context is plain memory, which it may copy as clang pleases. */
__noinline int serve_edge_request(struct edge_request *request)
{
	if (!request || request->format != NETISO_FORMAT)
		return -EPROTO;
	switch (request->operation) {
	case EDGE_PUBLISH:
		watched[request->publish.key.port] = true;
		return (int)bpf_map_update_elem(&publications, &request->publish.key,
						&request->publish.value, BPF_ANY);
	case EDGE_SWEEP_FLOW:
		return sweep_flow(request);
	case EDGE_SET_RESOLVERS:
		resolvers[0] = request->resolvers[0];
		resolvers[1] = request->resolvers[1];
		return 0;
	case EDGE_GET_STATUS:
		request->status = status;
		return 0;
	default:
		return -EINVAL;
	}
}

SEC("syscall")
int edge_control(struct edge_request *request)
{
	return serve_edge_request(request);
}
