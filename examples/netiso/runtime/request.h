/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* What the runtime hook and the BPF programs share. */
#ifndef NETISO_RUNTIME_REQUEST_H
#define NETISO_RUNTIME_REQUEST_H

#include <linux/types.h>

/* How far below the root a container's cgroup may lie. */
#define NETISO_MAX_CONTAINER_LEVEL 32

/* The context of the "adopt_cgroup" program, which returns 0 or a negative errno. */
struct netiso_adoption {
	__u64 cgroup;
	__u32 tag;
	__u32 reserved;
};

#endif /* NETISO_RUNTIME_REQUEST_H */
