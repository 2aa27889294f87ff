/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/*
 * Each governed cgroup has links of its own to the policy's programs, so that other pods run none.
 * They are pinned as POLICY_LINKS/CGROUP_ID-PROGRAM.
 */
#ifndef NETISO_POLICY_LINKS_H
#define NETISO_POLICY_LINKS_H

#include "pod/state.h"

#define POLICY_LINKS BPFFS_ROOT "/netiso-policy-links"

bool cgroup_is_gone(__u64 id);

/* Makes those links that a policy with @flags needs, and that are missing. */
int policy_links_add(__u64 id, __u32 flags);

/* Whether all of those are attached. */
bool policy_links_are_whole(__u64 id, __u32 flags);

/* Whether the cgroup is gone, and so is every socket that was made in it. */
bool policy_links_are_spent(__u64 id);

/* Switches every link to the program that is now loaded. */
int policy_links_upgrade(void);

/* Removes the links that are spent, or with @all, everything. */
int policy_links_remove(bool all);

#endif /* NETISO_POLICY_LINKS_H */
