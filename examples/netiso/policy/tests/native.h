/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* What match.h and dns.h need in order to run on the host. */
#ifndef NETISO_POLICY_TESTS_NATIVE_H
#define NETISO_POLICY_TESTS_NATIVE_H

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#include "policy/compile.h"

#define __noinline static
#define bpf_htonl htonl
#define bpf_ntohl ntohl
#define opaque(value) ((__u64)(value))

static inline void bpf_loop(__u32 count, long (*step)(__u32, void *), void *data, int flags)
{
	for (__u32 i = 0; i < count && !step(i, data); i++)
		;
}

/* Here a key's cgroup is the address of the compiled policy. */
static inline void *table_of(const struct table_key *key)
{
	return (void *)(uintptr_t)key->cgroup;
}

static inline const union page *page_of(const struct compiled *table, __u32 index)
{
	return index < table->page_count ? &table->pages[index] : NULL;
}

#define require(condition)       \
	((condition) ? (void)0 : \
		       (fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition), abort()))

#endif /* NETISO_POLICY_TESTS_NATIVE_H */
