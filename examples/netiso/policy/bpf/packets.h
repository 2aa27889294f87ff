/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/*
 * The programs on the packets of a pod's sockets. They run between the socket and the network, so
 * they see the pod's view on every transport. An established TCP stream is excused from them.
 */
#ifndef NETISO_POLICY_BPF_PACKETS_H
#define NETISO_POLICY_BPF_PACKETS_H

#include "policy/bpf/flows.h"
#include "policy/bpf/lookups.h"
#include "policy/bpf/precedents.h"

#define UDP_HEADER 8
#define TCP_SYN 0x02
#define TCP_ACK 0x10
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
	packet->party.ip = packet->ends.peer;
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

static __always_inline void *storage_of(struct __sk_buff *skb, void *map, bool create)
{
	struct bpf_sock *sk = full_socket(skb);

	if (!sk)
		return NULL;
	return create ? make_storage(map, sk) : bpf_sk_storage_get(map, sk, NULL, 0);
}

static __always_inline struct governed *governed_socket(struct __sk_buff *skb)
{
	const struct sock *sk = socket_of(skb);
	struct governed *pod = sk ? governed_at(sk->sk_cgrp_data.cgroup) : NULL;

	return pod && is_on_node(pod, sk) ? pod : NULL;
}

static __always_inline int ask_resolver(struct __sk_buff *skb, struct governed *pod,
					struct packet *packet, __u32 resolver)
{
	struct asker *asker;

	if (packet->ends.protocol == PROTOCOL_TCP && packet->payload >= skb->len)
		return true;
	packet->is_unsafe = is_unsafe(skb, packet);
	if (!judge_queries(skb, pod, packet))
		return false;
	asker = storage_of(skb, &askers, true);
	if (!asker)
		return false;
	*reached_by(asker, resolver) = packet->party.ip;
	return true;
}

/* Another speaks for a resolver only if NAT took the socket's query to it, as for a Service. */
static __always_inline bool was_asked(struct __sk_buff *skb, const struct packet *packet,
				      __u32 resolver)
{
	struct asker *asker = storage_of(skb, &askers, false);

	return asker && (!packet->party.is_masked ||
			 ip_equal(&packet->party.ip, reached_by(asker, resolver)));
}

/* Whether @packet, as netfilter left it, would come back to the pod as from someone's port 53. */
static __always_inline bool could_pass_for_answer(const struct governed *pod,
						  const struct packet *packet)
{
	return packet->ends.local_port == DNS_PORT && packet->edition & POLICY_CHECKS_LOOKUPS &&
	       !(packet->edition & POLICY_ALERTS) && is_own(pod, &packet->ends.peer);
}

/*
 * What NAT diverts is never a query, and opens nothing. It may answer a caller that was let in, and
 * a datagram is otherwise judged by where it is really going.
 */
__noinline int judge_outgoing(struct __sk_buff *skb, __u32 state)
{
	struct governed *pod = governed_socket(skb);
	__u32 course, resolver, reached_port;
	struct packet packet = {};
	struct flow_facts facts;
	struct binder *binder;

	if (!pod)
		return true;
	packet.edition = edition_of(pod);
	if (!read_packet(skb, &packet, false))
		return false;
	course = course_of(skb);
	reached_port = packet.ends.peer_port;
	if ((course == COURSE_MASQUERADED && could_pass_for_answer(pod, &packet)) ||
	    !undo_nat(skb, &packet.ends))
		return false;
	if (is_own(pod, course == COURSE_DIVERTED ? &packet.party.ip : &packet.ends.peer))
		return set_precedent(skb, EGRESS, pod, packet.edition, NULL);
	resolver = course == COURSE_DIVERTED ? 0 : resolver_at(pod, packet.edition, &packet.ends);
	if (resolver)
		return ask_resolver(skb, pod, &packet, resolver);
	if (packet.ends.protocol == PROTOCOL_TCP)
		return course != COURSE_DIVERTED || state != BPF_TCP_SYN_SENT ||
		       packet.edition & POLICY_ALERTS;

	facts = datagram_facts(packet.edition, EGRESS, &packet.party);
	if (packet.edition & (POLICY_HAS_PROGRAMS | POLICY_ALERTS))
		identify_caller(&facts.program);
	if (continues_flow(pod, &packet.ends, &facts))
		return set_precedent(skb, EGRESS, pod, packet.edition,
				     packet.edition & (POLICY_HAS_PROGRAMS | POLICY_ALERTS) ?
					     &facts.program :
					     NULL);
	if (course == COURSE_DIVERTED) {
		packet.ends.peer = packet.party.ip;
		packet.ends.peer_port = reached_port;
		return judge_egress(pod, packet.edition, &packet.ends);
	}
	if (!judge_egress(pod, packet.edition, &packet.ends))
		return false;
	/* A socket that nobody bound is bound by its first send. */
	if (packet.edition & (POLICY_HAS_PROGRAMS | POLICY_ALERTS) &&
	    !storage_of(skb, &binders, false)) {
		binder = storage_of(skb, &binders, true);
		if (binder)
			binder->program = facts.program;
	}
	open_flow(pod, &packet.ends, &facts);
	return true;
}

/* For a connection that the pod made to its resolver. */
static __always_inline int take_segment(struct __sk_buff *skb, struct governed *pod,
					struct packet *packet, __u32 resolver, bool connecting)
{
	struct stream *stream = storage_of(skb, &streams, connecting);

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
	if (packet->payload >= skb->len)
		return true;
	return (!packet->party.is_masked || was_asked(skb, packet, resolver)) &&
	       take_answers(skb, pod, packet, stream);
}

static __always_inline int judge_caller(struct governed *pod, struct packet *packet,
					const struct binder *binder, bool quietly)
{
	struct in6_addr shown = packet->ends.peer;
	int allowed;

	packet->ends.peer = known_as(&packet->party, &shown);
	allowed = judge_ingress(pod, packet->edition, &packet->ends, binder, quietly);
	packet->ends.peer = shown;
	return allowed;
}

/* Whether a segment may reach a listener, or a socket whose own call it crosses. */
__noinline int judge_handshake(struct __sk_buff *skb, struct governed *pod, struct packet *packet,
			       __u32 state)
{
	const struct binder *binder = storage_of(skb, &binders, false);
	struct point program = {};

	/* Its last step is judged too, since a SYN cookie needs no earlier one. */
	if (!pod || !packet || !judge_caller(pod, packet, binder, !(packet->tcp_flags & TCP_SYN)))
		return false;
	if (state != BPF_TCP_LISTEN)
		return true;
	if (!(packet->edition & POLICY_HAS_PROGRAMS))
		return set_precedent(skb, INGRESS, pod, packet->edition, NULL);
	if (binder)
		program = binder->program;
	return mark_listener(full_socket(skb), &program) &&
	       set_precedent(skb, INGRESS, pod, packet->edition, &program);
}

/* Whether a segment opens a connection, and is no answer to that. */
__noinline int is_call(struct __sk_buff *skb)
{
	const struct sk_buff *kernels = bpf_cast_to_kern_ctx(skb);
	__u32 transport = kernels->transport_header - kernels->network_header;
	__u8 flags = TCP_SYN;

	return bpf_skb_load_bytes(skb, transport + __builtin_offsetof(struct tcp_header, flags),
				  &flags, sizeof(flags)) ||
	       (flags & (TCP_SYN | TCP_ACK)) == TCP_SYN;
}

__noinline int judge_incoming(struct __sk_buff *skb, __u32 state)
{
	struct governed *pod = governed_socket(skb);
	const struct binder *binder;
	struct packet packet = {};
	struct flow_facts facts;
	__u32 resolver = 0;

	if (!pod)
		return true;
	packet.edition = edition_of(pod);
	if (!read_packet(skb, &packet, true))
		return false;
	if (!unmask(skb, pod, packet.edition, &packet.party))
		return false;
	if (state == BPF_TCP_LISTEN && packet.party.is_masked)
		note_handshake(skb, &packet.party);
	if (packet.ends.peer_port == DNS_PORT)
		resolver = resolver_at(pod, packet.edition, &packet.ends);
	/* From a link, the pod's own address can only be forged. A Service can make it its own resolver. */
	if (skb->ingress_ifindex <= LOOPBACK_IFINDEX &&
	    (packet.party.is_masked ? !resolver && is_own(pod, &packet.party.ip) :
				      is_own(pod, &packet.ends.peer)))
		return set_precedent(skb, INGRESS, pod, packet.edition, NULL);
	if (packet.ends.protocol == PROTOCOL_TCP && state != BPF_TCP_LISTEN) {
		if (state != BPF_TCP_SYN_SENT || !is_call(skb))
			return !resolver ||
			       take_segment(skb, pod, &packet, resolver, state == BPF_TCP_SYN_SENT);
		if (resolver)
			return false;
	}

	if (packet.ends.protocol == PROTOCOL_TCP)
		return judge_handshake(skb, pod, &packet, state);
	if (resolver && was_asked(skb, &packet, resolver))
		return take_answers(skb, pod, &packet, NULL);

	binder = storage_of(skb, &binders, false);
	facts = datagram_facts(packet.edition, INGRESS, &packet.party);
	if (binder)
		facts.program = binder->program;
	/* The next from a resolver might be an answer to learn from. */
	if (continues_flow(pod, &packet.ends, &facts))
		return resolver || set_precedent(skb, INGRESS, pod, packet.edition, NULL);
	if (!judge_caller(pod, &packet, binder, false))
		return false;
	open_flow(pod, &packet.ends, &facts);
	return true;
}

SEC("cgroup_skb/egress")
int policy_egress(struct __sk_buff *skb)
{
	const struct sock *sk = socket_of(skb);
	__u32 state;

	if (!sk)
		return false;
	state = sk->__sk_common.skc_state;
	if (sk->sk_protocol == IPPROTO_TCP && sk->__sk_common.skc_dport != bpf_htons(DNS_PORT) &&
	    (state != BPF_TCP_SYN_SENT || course_of(skb) != COURSE_DIVERTED)) {
		bpf_skb_excuse_stream(skb);
		return true;
	}
	if (sk->sk_protocol != IPPROTO_TCP && has_egress_precedent(skb))
		return true;
	return judge_outgoing(skb, state) != 0;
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
	    sk->__sk_common.skc_dport != bpf_htons(DNS_PORT) &&
	    (state != BPF_TCP_SYN_SENT || !is_call(skb))) {
		bpf_skb_excuse_stream(skb);
		return true;
	}
	/* A ping socket hears nothing but answers. */
	if (protocol == IPPROTO_ICMP || protocol == IPPROTO_ICMPV6)
		return true;
	if (state == BPF_TCP_LISTEN)
		note_handshake(skb, NULL);
	/* A call is counted, so only the rest of its handshake can go by a precedent. */
	if ((protocol != IPPROTO_TCP || (state == BPF_TCP_LISTEN && !is_call(skb))) &&
	    has_ingress_precedent(skb))
		return true;
	return judge_incoming(skb, state) != 0;
}

#endif /* NETISO_POLICY_BPF_PACKETS_H */
