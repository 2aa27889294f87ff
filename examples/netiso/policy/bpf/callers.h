/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Whose a TCP connection is, and how an accepted one comes to know that. */
#ifndef NETISO_POLICY_BPF_CALLERS_H
#define NETISO_POLICY_BPF_CALLERS_H

#include "bpf/storage.h"
#include "policy/bpf/nat.h"

enum origin {
	ORIGIN_CONNECT,
	ORIGIN_LISTEN, /* a connection has this only until policy_accept() has run */
	ORIGIN_ACCEPT,
};

/* Who a connection was allowed to, under a policy that names programs. */
struct caller {
	struct point program;
	__u64 execution; /* the last that was found to be that program */
	__u32 origin;
	struct in6_addr peer; /* as rules know the one that an accepted connection came from */
};

struct {
	__uint(type, BPF_MAP_TYPE_SK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC | BPF_F_CLONE);
	__type(key, int);
	__type(value, struct caller);
} callers SEC(".maps");

static __always_inline struct bpf_sock *full_socket(struct __sk_buff *skb)
{
	struct bpf_sock *sk = skb->sk;

	return sk ? bpf_sk_fullsock(sk) : NULL;
}

/*
 * Gives a listener the record that its connections start with. Copying it is dear, so it is made
 * only under a policy that names programs. Returns whether there was room.
 */
static __always_inline bool mark_listener(struct bpf_sock *sk, const struct point *program)
{
	struct caller *caller = sk ? make_storage(&callers, sk) : NULL;

	if (!caller)
		return false;
	if (caller->origin != ORIGIN_LISTEN || !same_program(&caller->program, program))
		*caller = (struct caller){ .program = *program, .origin = ORIGIN_LISTEN };
	return true;
}

/*
 * The masked sender of the last packet that a listener had on this CPU. By the time that the packet
 * has made a connection, which is in the same softirq, conntrack has let go of it.
 */
struct handshake {
	__u64 skb; /* its address, or 0 if the sender was not masked */
	struct in6_addr sender;
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct handshake);
} handshakes SEC(".maps");

static __always_inline struct handshake *last_handshake(void)
{
	__u32 zero = 0;

	return bpf_map_lookup_elem(&handshakes, &zero);
}

/* @masked is NULL if the sender is not known to be. */
static __always_inline void note_handshake(struct __sk_buff *skb, const struct party *masked)
{
	struct handshake *handshake = last_handshake();

	if (!handshake)
		return;
	handshake->skb = masked ? address_of(bpf_cast_to_kern_ctx(skb)) : 0;
	if (masked)
		handshake->sender = masked->ip;
}

#endif /* NETISO_POLICY_BPF_CALLERS_H */
