/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/*
 * The kernel runs an LSM program for every task, so one that only judges is linked only while some
 * policy needs it. The links are pinned as POLICY_LSM_LINKS/PROGRAM.
 */
#ifndef NETISO_POLICY_LSM_H
#define NETISO_POLICY_LSM_H

#include "policy/load.h"

#define POLICY_LSM_LINKS BPFFS_ROOT "/netiso-policy-lsm"

/* Whether @program is one of those. Any other is linked for as long as it is loaded. */
bool policy_lsm_links(const char *program);

/* Makes the links that a policy with @flags needs. Its edition must be stored, which keeps them. */
int policy_lsm_add(__u32 flags);
bool policy_lsm_is_whole(__u32 flags);

/* Removes the links that no stored edition needs. */
void policy_lsm_sweep(const struct policy_maps *maps);

/* Links the programs that are now loaded in the place of the old. Both need the node's lock. */
int policy_lsm_upgrade(void);
int policy_lsm_remove(void);

#endif /* NETISO_POLICY_LSM_H */
