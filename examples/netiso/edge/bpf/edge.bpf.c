// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/*
 * The edge's programs. The kernel runs them at the border of its port spaces: for pods' packets
 * that leave by a link, and for those with a claimed port or an address that needs translating.
 */
#include "edge/bpf/translate.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";

extern int bpf_port_space_set_border(__u32 side, int program_fd) __ksym;
extern int bpf_port_space_claim_ports(__u32 first, __u32 last, __u32 sides) __ksym;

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

/* Pods often call each other on a port that one of them has published, or on port 53. */
static __always_inline bool stays_among_pods(struct __sk_buff *skb, bool is4)
{
	void *start = (void *)(long)skb->data + ETH_HLEN, *end = (void *)(long)skb->data_end;
	const struct ipv6hdr *v6 = start;
	const struct iphdr *v4 = start;
	const __be16 *ports = start + (is4 ? sizeof(*v4) : sizeof(*v6));
	const __be32 *dst = is4 ? &v4->daddr : v6->daddr.s6_addr32;
	__u8 protocol;

	if (!kernel_skb(skb)->port_space || (void *)(ports + 2) > end)
		return false;
	if (is4 && (*(__u8 *)v4 != 0x45 ||
		    v4->frag_off & bpf_htons(IP4_MORE_FRAGMENTS | IP4_FRAGMENT_OFFSET)))
		return false;
	protocol = is4 ? v4->protocol : v6->nexthdr;
	if ((protocol != IPPROTO_TCP && protocol != IPPROTO_UDP) ||
	    bpf_ntohs(ports[1]) >= EDGE_FIRST_PORT)
		return false;
	return is_for_neighbour(dst, is4) || is_for_own_loopback(dst, is4);
}

SEC("tc")
int edge_leaving(struct __sk_buff *skb)
{
	if (skb->ifindex != node.link_index)
		return translate(skb, EDGE_LEAVING);
	/*
	 * This link, for pods' multicast, leads nowhere. The sender's pod has its copy by now, and a
	 * tenant's packet that kept its tag would fail the send.
	 */
	bpf_skb_set_port_space(skb, 0);
	return VERDICT_NEXT;
}

SEC("tc")
int edge_arriving(struct __sk_buff *skb)
{
	return translate(skb, EDGE_ARRIVING);
}

/* On the way into lo, where a packet still has its socket. */
SEC("tc")
int edge_local(struct __sk_buff *skb)
{
	if (skb->protocol == bpf_htons(ETH_P_IP) ? stays_among_pods(skb, true) :
						   stays_among_pods(skb, false))
		return VERDICT_NEXT;
	return translate(skb, EDGE_LOCAL);
}

static __always_inline int claim_own_ports(enum border_side side)
{
	return bpf_port_space_claim_ports(EDGE_FIRST_PORT, PORT_COUNT - 1, 1 << side);
}

/* Claims last until the node goes down. */
bool own_ports_loop;

/* Packets on lo are looked at only from the first such claim, or the first tenant. */
static __always_inline int claim_for_local_callers(__u16 port)
{
	int err = own_ports_loop ? 0 : claim_own_ports(BORDER_LOOPING);

	if (err)
		return err;
	own_ports_loop = true;
	return bpf_port_space_claim_ports(port, port, 1 << BORDER_LOOPING);
}

static __always_inline int set_border(__u32 side, int program_fd)
{
	int err = side == BORDER_LOOPING ? 0 : claim_own_ports(side & 1);

	return err ?: bpf_port_space_set_border(side, program_fd);
}

static __always_inline int publish(struct edge_request *request)
{
	__u16 port = bpf_ntohs(request->publish.key.port);
	int err = claim_for_local_callers(port) ?:
			  bpf_port_space_claim_ports(port, port, 1 << BORDER_ARRIVING);

	if (err)
		return err;
	watched[request->publish.key.port] = true;
	return (int)bpf_map_update_elem(&publications, &request->publish.key,
					&request->publish.value, BPF_ANY);
}

static __always_inline int set_resolvers(const struct in6_addr *wanted)
{
	resolvers[0] = wanted[0];
	resolvers[1] = wanted[1];
	if (!ip_is_loopback(&resolvers[0]) && !ip_is_loopback(&resolvers[1]))
		return 0;
	return claim_for_local_callers(DNS_PORT);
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
		return publish(request);
	case EDGE_SWEEP_FLOW:
		return sweep_flow(request);
	case EDGE_SET_RESOLVERS:
		return set_resolvers(request->resolvers);
	case EDGE_GET_STATUS:
		request->status = status;
		return 0;
	case EDGE_SET_BORDER:
		return set_border(request->border.side, request->border.program_fd);
	default:
		return -EINVAL;
	}
}

SEC("syscall")
int edge_control(struct edge_request *request)
{
	return serve_edge_request(request);
}
