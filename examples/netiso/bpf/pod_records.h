/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* The node's pods. Other objects include this file and reuse the pinned map. */
#ifndef NETISO_BPF_POD_RECORDS_H
#define NETISO_BPF_POD_RECORDS_H

#include "address.h"

/* Tag to pod. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, NETISO_MAX_PODS);
	__type(key, __u32);
	__type(value, struct netiso_pod);
} pods SEC(".maps");

#endif /* NETISO_BPF_POD_RECORDS_H */
