/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/*
 * Making a flow. Its way back is entered first, since that key is what makes a port its own. From
 * a program down to flow_is_over(), the calls use seven of the eight frames that the verifier allows.
 */
#ifndef NETISO_EDGE_BPF_OPENING_H
#define NETISO_EDGE_BPF_OPENING_H

#include "edge/bpf/following.h"
#include "edge/bpf/foreign.h"
#include "edge/bpf/pruning.h"
#include "edge/bpf/rules.h"
#include "events/notices.bpf.h"

#define PORT_TRIES 128

/* A port that has rested is better than one whose last connection the peer still remembers. */
#define TRIES_BEFORE_REUSE 8

/* A prime, so that the tries are all different and spread over the range. */
#define PORT_STRIDE 1009

#define PODS_OWN_LOOPBACKS 0x7f800000
#define PODS_OWN_LOOPBACKS_MASK 0x3fffff

/* Whether a socket in realm 0 would receive a packet with @key. */
__noinline int has_socket(struct __sk_buff *skb, struct flow_key *key)
{
	struct bpf_sock_tuple tuple = {};
	__u32 size = sizeof(tuple.ipv6);
	struct bpf_sock *sk;

	if (!key)
		return false;
	if (ip_is4(&key->tuple.dst)) {
		tuple.ipv4.saddr = key->tuple.src.s6_addr32[3];
		tuple.ipv4.daddr = key->tuple.dst.s6_addr32[3];
		tuple.ipv4.sport = key->tuple.sport;
		tuple.ipv4.dport = key->tuple.dport;
		size = sizeof(tuple.ipv4);
	} else {
		__builtin_memcpy(&tuple.ipv6, &key->tuple, sizeof(tuple.ipv6));
	}
	if (key->protocol == IPPROTO_TCP)
		sk = bpf_skc_lookup_tcp(skb, &tuple, size, BPF_F_CURRENT_NETNS, 0);
	else if (key->protocol == IPPROTO_UDP)
		sk = bpf_sk_lookup_udp(skb, &tuple, size, BPF_F_CURRENT_NETNS, 0);
	else
		return false;
	if (!sk)
		return false;
	bpf_sk_release(sk);
	return true;
}

/* Enters the way back. Returns 0, -EEXIST if another flow has it, or an error. */
__noinline int add_way_back(struct transit *t, bool may_reuse)
{
	struct flow *holder;
	long err;

	if (!t)
		return -EINVAL;
	err = add_direction(&t->back_key, &t->back);
	if (err != -EEXIST && err != -E2BIG)
		return (int)err;
	holder = bpf_map_lookup_elem(&flows, &t->back_key);
	if (!holder)
		return (int)err;
	/* Both ends began at once. */
	if (t->keeps_port && answers(holder, &t->key) && has_its_pods(holder))
		return 0;
	if (!may_reuse || !retire_flow(&t->back_key, FOR_ITS_ROOM))
		return -EEXIST;
	return (int)add_direction(&t->back_key, &t->back);
}

static __always_inline int try_port(struct __sk_buff *skb, struct transit *t, __u32 step)
{
	__be16 port;

	/* Some resolvers serve 127.0.0.1 alone, but one pod must not use up every pod's ports. */
	if (step == PORT_TRIES / 2 && t->packet.is4 && ip_is_loopback(&t->flow.to.src))
		t->flow.to.src = t->back_key.tuple.dst = ip_from4(bpf_htonl(
			PODS_OWN_LOOPBACKS | (t->flow.pods[0] & PODS_OWN_LOOPBACKS_MASK)));
	port = bpf_htons(EDGE_FIRST_PORT +
			 (t->port_seed + step * PORT_STRIDE) % (PORT_COUNT - EDGE_FIRST_PORT));
	t->flow.to.sport = t->back_key.tuple.dport = port;
	if (watched[bounded(port, PORT_COUNT)] || is_foreign(&t->back_key, t->now) ||
	    has_socket(skb, &t->back_key))
		return -EEXIST;
	return add_way_back(t, step >= TRIES_BEFORE_REUSE);
}

struct port_search {
	struct __sk_buff *skb;
	struct transit *t;
};

static long next_port(__u32 step, struct port_search *search)
{
	int err = try_port(search->skb, search->t, step);

	search->t->err = err;
	return err != -EEXIST ? 1 : 0;
}

__noinline int count_shortage(struct transit *t, int err)
{
	struct shortage *shortage = err == -EEXIST ? &status.of_ports : &status.of_room;
	struct netiso_pod *pod;

	if (!t)
		return err;
	pod = pod_of(t->flow.pods[0] ?: t->flow.pods[1]);
	if (err == -EEXIST)
		notice(pod, "ports-full",
		       "a flow was dropped at the limit of translated flows to one address and port");
	else
		notice(pod, "flows-full",
		       "a flow was dropped at the pod's share of the node's translated flows");
	__sync_fetch_and_add(&shortage->count, 1);
	shortage->last = t->now;
	return err;
}

/* Enters both directions of t->flow, or takes the flow that t->key got meanwhile. Returns 0 then. */
__noinline int enter_flow(struct __sk_buff *skb, struct transit *t)
{
	struct port_search search = { .skb = skb, .t = t };
	struct flow *first;
	long err;

	if (!t)
		return -EINVAL;
	other_direction(&t->back_key, &t->key, &t->flow);
	t->back = t->flow;
	tuple_invert(&t->back.to, &t->key.tuple);
	t->back.space = t->space;
	t->back.device = 0;

	t->err = t->keeps_port ? add_way_back(t, true) : -EEXIST;
	if (t->err == -EEXIST) {
		t->keeps_port = false;
		t->back.borrowed = !t->flow.space;
		t->port_seed = bpf_get_prandom_u32();
		bpf_loop(PORT_TRIES, next_port, &search, 0);
	}
	if (t->err)
		return count_shortage(t, t->err);

	note_packet(skb, t, &t->flow);
	err = add_direction(&t->key, &t->flow);
	if (!err)
		return 0;
	if (err != -EEXIST) {
		retire_flow(&t->back_key, REGARDLESS);
		return count_shortage(t, (int)err);
	}

	/* Another CPU was first. A port that was taken here is left for the sweep. */
	first = bpf_map_lookup_elem(&flows, &t->key);
	if (!first)
		return -ENOENT;
	take_flow(skb, t, first);
	return 0;
}

/* A pod gets no more than it leaves free, so whatever some take, there is room for the rest. */
static __always_inline __s64 room_for(const struct flow *flow)
{
	return 2 * EDGE_MAX_FLOWS - (__s64)status.entries - *share_of(flow);
}

/* Returns a ruling. After TRANSLATE, t->key has a flow, and t->flow says how. */
static __always_inline int open_flow(struct __sk_buff *skb, struct transit *t)
{
	int ruling;

	t->flow = (struct flow){ .to = t->key.tuple, .seen = t->now, .pods = { (__u32)t->space } };
	t->keeps_port = false;
	if (t->key.side == EDGE_LEAVING)
		ruling = rule_on_leaving(skb, t);
	else if (t->key.side == EDGE_ARRIVING)
		ruling = rule_on_arriving(skb, t);
	else
		ruling = rule_on_local(skb, t);
	if (ruling != TRANSLATE)
		return ruling;
	if (room_for(&t->flow) <= LITTLE_ROOM)
		prune_flows(t->now);
	if (room_for(&t->flow) <= 0) {
		count_shortage(t, -E2BIG);
		return REFUSE;
	}
	return enter_flow(skb, t) ? REFUSE : TRANSLATE;
}

#endif /* NETISO_EDGE_BPF_OPENING_H */
