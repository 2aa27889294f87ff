/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/*
 * The programs on the packets of a pod's sockets. They run between the socket and the network, so
 * they see the pod's view on every transport. An established TCP stream is excused from them.
 */
#ifndef NETISO_POLICY_BPF_PACKETS_H
#define NETISO_POLICY_BPF_PACKETS_H

#include "policy/bpf/flows.h"
#include "policy/bpf/lookups.h"
#include "policy/bpf/nat.h"

#define ETH_P_IP 0x0800
#define LOOPBACK_IFINDEX 1
#define UDP_HEADER 8
#define TCP_SYN 0x02
#define TCP_URG 0x20
#define SKBFL_USERS_PAGES 0x3 /* SKBFL_ZEROCOPY_ENABLE and SKBFL_SHARED_FRAG */

/* UDP's starts like it. */
struct tcp_header {
	__be16 source, destination;
	__be32 sequence, acknowledged;
	__u8 offset, flags;
};

/* These programs run only for a socket, so it is never NULL. */
static __always_inline const struct sock *socket_of(struct __sk_buff *skb)
{
	return ((const struct sk_buff *)bpf_cast_to_kern_ctx(skb))->sk;
}

static __always_inline __u32 socket_protocol(struct __sk_buff *skb)
{
	const struct sock *sk = socket_of(skb);

	return sk ? sk->sk_protocol : 0;
}

/* Returns whether the packet is one that a pod's socket should meet. */
__noinline int read_packet(struct __sk_buff *skb, struct packet *packet, bool inbound)
{
	const struct sk_buff *kernels = bpf_cast_to_kern_ctx(skb);
	__u32 transport = kernels->transport_header - kernels->network_header;
	__u32 protocol = socket_protocol(skb);
	struct in6_addr addresses[2] = {};
	struct tcp_header header = {};
	__be32 short_addresses[2];

	if (!packet)
		return false;
	if (skb->protocol == bpf_htons(ETH_P_IP)) {
		if (bpf_skb_load_bytes(skb, 12, short_addresses, sizeof(short_addresses)))
			return false;
		addresses[0] = ip_from4(short_addresses[0]);
		addresses[1] = ip_from4(short_addresses[1]);
	} else if (bpf_skb_load_bytes(skb, 8, addresses, sizeof(addresses)) ||
		   ip_is4(&addresses[0]) || ip_is4(&addresses[1])) {
		/* On the wire, such an address could only be there to pass for an IPv4 one. */
		return false;
	}

	if (protocol == IPPROTO_TCP) {
		if (bpf_skb_load_bytes(skb, transport, &header, sizeof(header)))
			return false;
		packet->ends.protocol = PROTOCOL_TCP;
		packet->payload = transport + (header.offset >> 4) * 4;
		packet->sequence = bpf_ntohl(header.sequence);
		packet->tcp_flags = header.flags;
	} else if (protocol == IPPROTO_UDP || protocol == IPPROTO_UDPLITE) {
		if (bpf_skb_load_bytes(skb, transport, &header, UDP_HEADER))
			return false;
		packet->ends.protocol = PROTOCOL_UDP;
		packet->payload = transport + UDP_HEADER;
	} else if (protocol == IPPROTO_ICMP || protocol == IPPROTO_ICMPV6) {
		packet->ends.protocol = PROTOCOL_ICMP;
	} else {
		return false;
	}
	if (inbound) {
		packet->ends.peer = addresses[0];
		packet->ends.local = addresses[1];
	} else {
		packet->ends.local = addresses[0];
		packet->ends.peer = addresses[1];
	}
	packet->ends.peer_port = bpf_ntohs(inbound ? header.source : header.destination);
	packet->ends.local_port = bpf_ntohs(inbound ? header.destination : header.source);
	return true;
}

/*
 * Whether the resolver could read something else than is here: the pod can still write to the
 * pages, the datagram will be cut into several, or TCP will take an urgent byte out.
 */
static __always_inline bool is_unsafe(struct __sk_buff *skb, const struct packet *packet)
{
	const struct sk_buff *kernels = bpf_cast_to_kern_ctx(skb);

	if (packet->ends.protocol != PROTOCOL_TCP)
		return kernels->data_len || skb->gso_size ||
		       socket_protocol(skb) == IPPROTO_UDPLITE;
	return packet->tcp_flags & TCP_URG ||
	       read_as(struct skb_shared_info, address_of(kernels->head) + kernels->end)->flags &
		       SKBFL_USERS_PAGES;
}

static __always_inline void *storage_of(struct __sk_buff *skb, void *map, __u64 flags)
{
	struct bpf_sock *sk = skb->sk;

	sk = sk ? bpf_sk_fullsock(sk) : NULL;
	return sk ? bpf_sk_storage_get(map, sk, NULL, flags) : NULL;
}

static __always_inline struct governed *governed_socket(struct __sk_buff *skb)
{
	const struct sock *sk = socket_of(skb);
	struct governed *pod = sk ? governed_at(sk->sk_cgrp_data.cgroup) : NULL;

	return pod && is_on_node(pod, sk) ? pod : NULL;
}

__noinline int judge_outgoing(struct __sk_buff *skb)
{
	struct governed *pod = governed_socket(skb);
	struct packet packet = {};
	struct flow_facts facts;
	struct binder *binder;

	if (!pod)
		return true;
	packet.edition = edition_of(pod);
	if (!read_packet(skb, &packet, false) || !undo_nat(skb, &packet.ends))
		return false;
	if (is_own(pod, &packet.ends.peer))
		return true;
	if (is_resolver(pod, packet.edition, &packet.ends)) {
		if (packet.ends.protocol == PROTOCOL_TCP && packet.payload >= skb->len)
			return true;
		packet.is_unsafe = is_unsafe(skb, &packet);
		return judge_queries(skb, pod, &packet) &&
		       storage_of(skb, &askers, BPF_SK_STORAGE_GET_F_CREATE);
	}
	if (packet.ends.protocol == PROTOCOL_TCP)
		return true;

	facts = datagram_facts(packet.edition, EGRESS);
	if (packet.edition & (POLICY_HAS_PROGRAMS | POLICY_ALERTS))
		identify_caller(&facts.program);
	if (continues_flow(pod, &packet.ends, &facts))
		return true;
	if (!judge_egress(pod, packet.edition, &packet.ends))
		return false;
	/* A socket that nobody bound is bound by its first send. */
	if (packet.edition & (POLICY_HAS_PROGRAMS | POLICY_ALERTS) &&
	    !storage_of(skb, &binders, 0)) {
		binder = storage_of(skb, &binders, BPF_SK_STORAGE_GET_F_CREATE);
		if (binder)
			binder->program = facts.program;
	}
	open_flow(pod, &packet.ends, &facts);
	return true;
}

/* For a connection that the pod made to its resolver. */
static __always_inline int take_segment(struct __sk_buff *skb, struct governed *pod,
					struct packet *packet, bool connecting)
{
	struct stream *stream = storage_of(skb, &streams,
					   connecting ? BPF_SK_STORAGE_GET_F_CREATE : 0);

	/* With no stream, the connection is older than the policy, and opens nothing. */
	if (!stream)
		return !connecting;
	if (packet->tcp_flags & TCP_SYN) {
		packet->sequence++;
		if (connecting) {
			stream->next = packet->sequence;
			stream->have = 0;
		}
	}
	return packet->payload >= skb->len || take_answers(skb, pod, packet, stream);
}

static __always_inline int judge_caller(struct __sk_buff *skb, struct governed *pod,
					struct packet *packet, const struct binder *binder,
					bool quietly)
{
	struct in6_addr shown = packet->ends.peer;
	int allowed;

	unmask_caller(skb, pod->pod.tag, &packet->ends.peer);
	allowed = judge_ingress(pod, packet->edition, &packet->ends, binder, quietly);
	packet->ends.peer = shown;
	return allowed;
}

__noinline int judge_incoming(struct __sk_buff *skb, __u32 state)
{
	struct governed *pod = governed_socket(skb);
	const struct binder *binder;
	struct packet packet = {};
	struct flow_facts facts;

	if (!pod)
		return true;
	packet.edition = edition_of(pod);
	if (!read_packet(skb, &packet, true))
		return false;
	/* From a link, the pod's own address can only be forged. */
	if (is_own(pod, &packet.ends.peer) && skb->ingress_ifindex <= LOOPBACK_IFINDEX)
		return true;
	if (packet.ends.protocol == PROTOCOL_TCP && state != BPF_TCP_LISTEN)
		return !is_resolver(pod, packet.edition, &packet.ends) ||
		       take_segment(skb, pod, &packet, state == BPF_TCP_SYN_SENT);

	binder = storage_of(skb, &binders, 0);
	/* The handshake's last step is judged too, since a SYN cookie needs no earlier one. */
	if (packet.ends.protocol == PROTOCOL_TCP)
		return judge_caller(skb, pod, &packet, binder, !(packet.tcp_flags & TCP_SYN));
	if (packet.ends.peer_port == DNS_PORT && storage_of(skb, &askers, 0) &&
	    is_resolver(pod, packet.edition, &packet.ends))
		return take_answers(skb, pod, &packet, NULL);

	facts = datagram_facts(packet.edition, INGRESS);
	if (binder)
		facts.program = binder->program;
	if (continues_flow(pod, &packet.ends, &facts))
		return true;
	if (!judge_caller(skb, pod, &packet, binder, false))
		return false;
	open_flow(pod, &packet.ends, &facts);
	return true;
}

SEC("cgroup_skb/egress")
int policy_egress(struct __sk_buff *skb)
{
	const struct sock *sk = socket_of(skb);

	if (!sk)
		return false;
	if (sk->sk_protocol == IPPROTO_TCP && sk->__sk_common.skc_dport != bpf_htons(DNS_PORT)) {
		bpf_skb_excuse_stream(skb);
		return true;
	}
	return judge_outgoing(skb) != 0;
}

SEC("cgroup_skb/ingress")
int policy_ingress(struct __sk_buff *skb)
{
	const struct sock *sk = socket_of(skb);
	__u32 protocol, state;

	if (!sk)
		return false;
	protocol = sk->sk_protocol;
	state = sk->__sk_common.skc_state;
	if (protocol == IPPROTO_TCP && state != BPF_TCP_LISTEN &&
	    sk->__sk_common.skc_dport != bpf_htons(DNS_PORT)) {
		bpf_skb_excuse_stream(skb);
		return true;
	}
	/* A ping socket hears nothing but answers. */
	if (protocol == IPPROTO_ICMP || protocol == IPPROTO_ICMPV6)
		return true;
	return judge_incoming(skb, state) != 0;
}

#endif /* NETISO_POLICY_BPF_PACKETS_H */
