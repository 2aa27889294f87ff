/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* The arguments of socket() and socketpair(), read as the kernel will read them. */
#ifndef SYSCALLBPF_SOCKET_BPF_H
#define SYSCALLBPF_SOCKET_BPF_H

#include <syscallbpf/base.bpf.h>

/** The type, without SOCK_NONBLOCK and SOCK_CLOEXEC. */
#define syscallbpf_socket_type(ctx) ((__u32)(syscallbpf_get(ctx, type) & SOCK_TYPE_MASK))

static __always_inline __u32 __syscallbpf_socket_family(__u32 family, __u32 type)
{
	return family == AF_INET && type == SOCK_PACKET ? AF_PACKET : family;
}

/** The family that the socket will have. AF_INET with SOCK_PACKET is an old way to say AF_PACKET. */
#define syscallbpf_socket_family(ctx) \
	__syscallbpf_socket_family(syscallbpf_get(ctx, family), syscallbpf_socket_type(ctx))

#endif /* SYSCALLBPF_SOCKET_BPF_H */
