/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Settings that a pod made and can read back, but that the kernel does not hold in that form. */
#ifndef NETISO_BPF_SHADOW_H
#define NETISO_BPF_SHADOW_H

#include <syscallbpf.bpf.h>

#include "storage.h"

struct shadow {
	__u64 groups; /* netlink groups, which would carry the host's events */
	__u8 own_portid; /* a netlink socket chose its port id, which is scrambled in the kernel */
	__u8 strict; /* NETLINK_GET_STRICT_CHK */
	__u8 on_eth0; /* SO_BINDTODEVICE */
	__u8 narrowed; /* it asked for the wildcard, and is bound to a loopback address */
	__u8 unicast_if[2]; /* for IPv4 and IPv6 */
	__u8 multicast_if6;
	__u8 reserved[17];
};

/* Only sockets that use one of the settings have an entry. Accepted sockets inherit it. */
struct {
	__uint(type, BPF_MAP_TYPE_SK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC | BPF_F_CLONE);
	__type(key, int);
	__type(value, struct shadow);
} shadows SEC(".maps");

static __always_inline struct shadow *shadow_of(struct bpf_sock *sk, bool create)
{
	return create ? make_storage(&shadows, sk) : bpf_sk_storage_get(&shadows, sk, NULL, 0);
}

#endif /* NETISO_BPF_SHADOW_H */
