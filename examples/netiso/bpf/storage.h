/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
#ifndef NETISO_BPF_STORAGE_H
#define NETISO_BPF_STORAGE_H

#include <syscallbpf.bpf.h>

/* Finds or makes @sk's record. Of two CPUs that make it at once, the kernel gives one nothing. */
static __always_inline void *make_storage(void *map, struct bpf_sock *sk)
{
	return bpf_sk_storage_get(map, sk, NULL, BPF_SK_STORAGE_GET_F_CREATE) ?:
		       bpf_sk_storage_get(map, sk, NULL, 0);
}

#endif /* NETISO_BPF_STORAGE_H */
