/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Loading the BPF programs. */
#ifndef NETISO_NODE_PROGRAMS_H
#define NETISO_NODE_PROGRAMS_H

#include "pod/state.h"

/* Attaches and pins the programs, or puts them in the place of those that are pinned. */
int programs_install(const struct state *state);

/* No pin is no error. */
int programs_remove(void);

/* Takes a range from the host's sockets, and gives it back. */
int programs_reserve(const struct netiso_range *range);
int programs_reserve_backing(const struct netiso_range *range);
int programs_release(const struct netiso_range *range);

#endif /* NETISO_NODE_PROGRAMS_H */
