/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* What "capture" and its programs share. Nothing here is pinned. */
#ifndef NETISO_EDGE_CAPTURE_H
#define NETISO_EDGE_CAPTURE_H

#include "records.h"

/* A whole packet of lo's. */
#define CAPTURE_MAX_BYTES (65535 + 40)

struct captured {
	__u64 time; /* CLOCK_MONOTONIC, in nanoseconds */
	__u32 length;
	__u32 kept;
	__u8 bytes[];
};

#endif /* NETISO_EDGE_CAPTURE_H */
