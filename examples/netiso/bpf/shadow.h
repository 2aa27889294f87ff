/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Settings that a pod made and can read back, but that the kernel must not act on. */
#ifndef NETISO_BPF_SHADOW_H
#define NETISO_BPF_SHADOW_H

#include <syscallbpf.bpf.h>

struct shadow {
	__u64 groups; /* netlink groups, which would carry the host's events */
	__u32 broadcast; /* SO_BROADCAST, which would open the host's links */
	__u32 reserved[5];
};

/* Only sockets that use one of the settings have an entry. */
struct {
	__uint(type, BPF_MAP_TYPE_SK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct shadow);
} shadows SEC(".maps");

static __always_inline struct shadow *shadow_of(struct bpf_sock *sk, bool create)
{
	return bpf_sk_storage_get(&shadows, sk, NULL, create ? BPF_SK_STORAGE_GET_F_CREATE : 0);
}

#endif /* NETISO_BPF_SHADOW_H */
