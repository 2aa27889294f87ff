/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* What the parts of the edge in netisod ask of each other. */
#ifndef NETISO_EDGE_DUTIES_H
#define NETISO_EDGE_DUTIES_H

#include <bpf/libbpf.h>

#include "edge/control.h"

/* Has an opened object use those of its maps that the core has pinned. */
int share_core_maps(struct bpf_object *object);

/* Writes the ranges that edge_exempt() was given. */
int exempt_apply(void);

/* Brings every link up to date with the host's devices and with the pinned programs. */
int devices_cover(void);
int devices_uncover(void);
int devices_check(void);
int devices_watch(void);

int sweep_watch(int state_fd);
int resolver_watch(const struct state *state);

/* CLOCK_MONOTONIC, as the programs count it. */
__u64 edge_now(void);

#endif /* NETISO_EDGE_DUTIES_H */
