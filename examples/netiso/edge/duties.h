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

/* The kernel drops the border with the node's last range. */
int border_set(void);
int border_check(void);

/* Brings the links of edge_guard_ports() up to date with the pinned programs. */
int guards_renew(void);
int guards_remove(void);
int guards_check(void);

int sweep_watch(int state_fd);
int resolver_watch(const struct state *state);

/* CLOCK_MONOTONIC, as the programs count it. */
__u64 edge_now(void);

#endif /* NETISO_EDGE_DUTIES_H */
