/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* The policy's programs and maps, which are loaded when a pod first has a policy. */
#ifndef NETISO_POLICY_LOAD_H
#define NETISO_POLICY_LOAD_H

#include <syscallbpf.h>

#include "pod/state.h"
#include "policy/shared.h"

#define POLICY_PIN BPFFS_ROOT "/netiso-policy"

struct policy_maps {
	struct policy_node node;
	struct syscallbpf_map *governed, *tables, *tries, *sources, *deeds;
};

/* Returns 1, 0 if nothing is loaded, or -1. The caller closes @maps in each case. */
int policy_maps_open(struct policy_maps *maps);
void policy_maps_close(struct policy_maps *maps);

/* Makes sure that the programs are loaded, with at least @features. Needs a name's lock. */
int policy_load(int state_fd, __u32 features);

/* Puts this release's programs in the place of those that are loaded. Needs the node's lock. */
int policy_reload(void);
int policy_unload(void);

/* Returns a descriptor of the loaded program @name, or -1. */
int policy_program(const char *name);

#endif /* NETISO_POLICY_LOAD_H */
