// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* Lists the sockets of one port space, whoever holds them. sock_diag does not tell the space. */
#include <bpf/bpf_core_read.h>

#include "bpf/address.h"
#include "inspect/socket_record.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct sock_common {
	__be32 skc_daddr, skc_rcv_saddr;
	__be16 skc_dport;
	__u16 skc_num, skc_family;
	volatile unsigned char skc_state;
	unsigned char skc_ipv6only : 1;
	struct in6_addr skc_v6_daddr, skc_v6_rcv_saddr;
	__u64 skc_port_space;
};

struct bpf_iter_meta {
	struct seq_file *seq;
};

struct bpf_iter__tcp {
	struct bpf_iter_meta *meta;
	struct sock_common *sk_common;
};

struct bpf_iter__udp {
	struct bpf_iter_meta *meta;
	struct udp_sock *udp_sk;
};

#pragma clang attribute pop

const volatile __u32 tag;

static __always_inline int list(struct seq_file *seq, const struct sock_common *sk, __u8 protocol)
{
	struct netiso_socket socket;

	if (!sk || (__u32)BPF_CORE_READ(sk, skc_port_space) != tag)
		return 0;
	__builtin_memset(&socket, 0, sizeof(socket));
	socket.protocol = protocol;
	socket.state = BPF_CORE_READ(sk, skc_state);
	socket.local.port = BPF_CORE_READ(sk, skc_num);
	socket.peer.port = bpf_ntohs(BPF_CORE_READ(sk, skc_dport));
	if (bpf_core_field_exists(sk->skc_v6_daddr) && BPF_CORE_READ(sk, skc_family) == AF_INET6) {
		BPF_CORE_READ_INTO(&socket.local.ip, sk, skc_v6_rcv_saddr);
		BPF_CORE_READ_INTO(&socket.peer.ip, sk, skc_v6_daddr);
		socket.dual_stack = !BPF_CORE_READ_BITFIELD_PROBED(sk, skc_ipv6only);
	} else {
		socket.local.ip = ip_from4(BPF_CORE_READ(sk, skc_rcv_saddr));
		socket.peer.ip = ip_from4(BPF_CORE_READ(sk, skc_daddr));
	}
	bpf_seq_write(seq, &socket, sizeof(socket));
	return 0;
}

SEC("iter/tcp")
int list_tcp(struct bpf_iter__tcp *ctx)
{
	return list(ctx->meta->seq, ctx->sk_common, IPPROTO_TCP);
}

SEC("iter/udp")
int list_udp(struct bpf_iter__udp *ctx)
{
	return list(ctx->meta->seq, (void *)ctx->udp_sk, IPPROTO_UDP);
}
