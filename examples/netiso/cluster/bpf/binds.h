/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Keeps the host's sockets off the cluster's ports, and notes where pods listen. */
#ifndef NETISO_CLUSTER_BPF_BINDS_H
#define NETISO_CLUSTER_BPF_BINDS_H

#include "state.h"

#define FIRST_EPHEMERAL_PORT 32768

struct sock {
	int sk_err;
} __attribute__((preserve_access_index));

extern __u64 bpf_sk_port_space(const struct sock *sk) __ksym;

static __always_inline int check_bind(struct bpf_sock *sk)
{
	struct cluster_listener listener = {
		.tag = bpf_sk_port_space(bpf_cast_to_kern_ctx(sk)),
		.port = bpf_htons(sk->src_port),
		.protocol = sk->protocol == IPPROTO_MPTCP ? IPPROTO_TCP : sk->protocol,
	};
	bool tcp = listener.protocol == IPPROTO_TCP;
	struct cluster_status *counts;
	__u32 zero = 0;
	__u8 nothing = 0;

	if ((!tcp && listener.protocol != IPPROTO_UDP) ||
	    bpf_get_netns_cookie(sk) != self.netns_cookie)
		return 1;
	if (!listener.tag) {
		/* Whoever listens in a dead agent's place is told the node's key. */
		if (!is_reserved(listener.port) &&
		    !(tcp && sk->src_port == CLUSTER_PORT && (__u32)bpf_get_current_uid_gid()))
			return 1;
		bpf_set_retval(-EADDRINUSE);
		return 0;
	}

	/* The rest are mostly clients. A server among them gets its channels on first use. */
	if (!self.port_count || !sk->src_port || sk->src_port >= FIRST_EPHEMERAL_PORT)
		return 1;
	counts = bpf_map_lookup_elem(&status, &zero);
	if (counts && !bpf_map_update_elem(&listeners, &listener, &nothing, BPF_NOEXIST))
		__sync_fetch_and_add(&counts->binds, 1);
	return 1;
}

SEC("cgroup/post_bind4")
int bound4(struct bpf_sock *sk)
{
	return check_bind(sk);
}

SEC("cgroup/post_bind6")
int bound6(struct bpf_sock *sk)
{
	return check_bind(sk);
}

#endif /* NETISO_CLUSTER_BPF_BINDS_H */
