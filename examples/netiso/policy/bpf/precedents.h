/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/*
 * Packets that were just let through with nothing to count, report or learn. Each CPU remembers a
 * few, and lets the like of one pass unjudged if nothing that its verdict rests on has changed.
 * What NAT has touched is always judged.
 */
#ifndef NETISO_POLICY_BPF_PRECEDENTS_H
#define NETISO_POLICY_BPF_PRECEDENTS_H

#include <linux/ip.h>
#include <linux/ipv6.h>

#include "policy/bpf/callers.h"

#define ETH_P_IP 0x0800
#define PRECEDENTS 256 /* for each direction */

/* A precedent lasts at most 32 ticks, after which a packet has to keep its flow alive again. */
#define PERIOD_SHIFT 5

/* All that a verdict rests on, but for the program. */
struct matter {
	__u64 socket; /* its cookie, which stands for its pod and its binder too */
	__u64 peer[2];
	__u64 ports_and_tag;
	__u64 period_and_kind;
	__u64 switches;
};

struct precedent {
	__u64 version; /* odd while it is being written, by a program that may have been preempted */
	struct matter matter;
	struct point program; /* that sent it, or bound the listener */
	__u64 needs_program;
};

struct precedent_book {
	struct precedent entries[PRECEDENTS];
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, DIRECTIONS);
	__type(key, __u32);
	__type(value, struct precedent_book);
} precedents SEC(".maps");

/* Fills @matter in, and returns the place for it, or NULL if such a packet can have none. */
static __always_inline struct precedent *place_for(struct __sk_buff *skb, __u32 direction,
						   struct matter *matter)
{
	const struct sk_buff *kernels = bpf_cast_to_kern_ctx(skb);
	__u32 transport = kernels->transport_header - kernels->network_header, ports, last_byte;
	struct precedent_book *book = bpf_map_lookup_elem(&precedents, &direction);
	const volatile struct policy_node *node = this_node();
	const struct sock_common___cookie *sk = (const void *)kernels->sk;
	void *start, *end;

	if (!book || !node || !sk || nat_of(kernels, CONNTRACK_NAT))
		return NULL;
	start = (void *)(long)skb->data;
	end = (void *)(long)skb->data_end;
	if (skb->protocol == bpf_htons(ETH_P_IP)) {
		const struct iphdr *ip = start;

		if (transport != sizeof(*ip) || (void *)(ip + 1) + sizeof(ports) > end)
			return NULL;
		matter->peer[0] = 0;
		matter->peer[1] = direction == INGRESS ? ip->saddr : ip->daddr;
		last_byte = bpf_ntohl(matter->peer[1]);
		ports = *(const __u32 *)(ip + 1);
	} else {
		const struct ipv6hdr *ip = start;
		const struct in6_addr *peer = direction == INGRESS ? &ip->saddr : &ip->daddr;

		if (transport != sizeof(*ip) || (void *)(ip + 1) + sizeof(ports) > end)
			return NULL;
		matter->peer[0] = ((const __u64 *)peer)[0];
		matter->peer[1] = ((const __u64 *)peer)[1];
		last_byte = peer->s6_addr[15];
		ports = *(const __u32 *)(ip + 1);
	}
	matter->socket = sk->skc_cookie.counter;
	matter->ports_and_tag = (__u64)ports << 32 | tag_of(kernels);
	matter->period_and_kind = bpf_jiffies64() >> PERIOD_SHIFT << 8 | transport << 1 |
				  (skb->ingress_ifindex > LOOPBACK_IFINDEX);
	matter->switches = node->switches;
	/* Sockets, addresses and ports that follow each other never share a place. */
	ports = bpf_ntohl(ports);
	return &book->entries[(matter->socket + 16 * last_byte + (last_byte >> 4) + ports +
			       (ports >> 16)) %
			      PRECEDENTS];
}

/* Whether the program that counts for @skb is still @program. Only a listener's counts on ingress. */
__noinline int is_still_for(struct __sk_buff *skb, __u32 direction, const struct point *program)
{
	const struct caller *listener;
	struct bpf_sock *sk;
	struct point sender;

	if (!program)
		return false;
	if (direction == EGRESS) {
		identify_caller(&sender);
		return same_program(&sender, program);
	}
	sk = full_socket(skb);
	listener = sk ? bpf_sk_storage_get(&callers, sk, NULL, 0) : NULL;
	return listener && listener->origin == ORIGIN_LISTEN &&
	       same_program(&listener->program, program);
}

static __always_inline bool has_precedent(struct __sk_buff *skb, __u32 direction)
{
	struct matter matter;
	struct precedent *known = place_for(skb, direction, &matter);
	__u64 version;

	if (!known)
		return false;
	version = *(volatile __u64 *)&known->version;
	barrier();
	if (version & 1 || known->matter.socket != matter.socket ||
	    known->matter.peer[0] != matter.peer[0] || known->matter.peer[1] != matter.peer[1] ||
	    known->matter.ports_and_tag != matter.ports_and_tag ||
	    known->matter.period_and_kind != matter.period_and_kind ||
	    known->matter.switches != matter.switches ||
	    (known->needs_program && !is_still_for(skb, direction, &known->program)))
		return false;
	barrier();
	return *(volatile __u64 *)&known->version == version;
}

__noinline int has_egress_precedent(struct __sk_buff *skb)
{
	return has_precedent(skb, EGRESS);
}

__noinline int has_ingress_precedent(struct __sk_buff *skb)
{
	return has_precedent(skb, INGRESS);
}

/* For a packet that @edition has allowed: to @program alone, unless that is NULL. Returns true. */
__noinline int set_precedent(struct __sk_buff *skb, __u32 direction, const struct governed *pod,
			     __u64 edition, const struct point *program)
{
	struct precedent *place;
	struct matter matter;
	__u64 version;

	/* A socket has no cookie until one is asked for. */
	bpf_get_socket_cookie(skb);
	place = place_for(skb, direction, &matter);
	if (!place || !pod || matter.switches % SWITCH_MADE)
		return true;
	version = place->version & ~1ULL;
	if (__sync_val_compare_and_swap(&place->version, version, version + 1) != version)
		return true;
	/* That exchange has the edition read after the count of switches. */
	if (edition_of(pod) == edition) {
		place->matter = matter;
		place->needs_program = program != NULL;
		if (program)
			place->program = *program;
	}
	barrier();
	place->version = version + 2;
	return true;
}

#endif /* NETISO_POLICY_BPF_PRECEDENTS_H */
