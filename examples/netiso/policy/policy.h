/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Pods' policies, as the rest of netiso uses them. All of this is in netisod. */
#ifndef NETISO_POLICY_POLICY_H
#define NETISO_POLICY_POLICY_H

#include "pod/pod.h"

/*
 * Puts the policy @text in force on an enrolled pod and on its containers, or changes nothing.
 * @label names it in messages. Needs the name's lock. A policy @for_containers may name
 * programs that the host does not have.
 */
int policy_apply(struct node *node, const struct netiso_pod *pod, const char *label,
		 const char *text, size_t size, bool for_containers);

/* If the pod has a policy, puts one that allows everything in its place. Needs the name's lock. */
int policy_lift(struct node *node, const struct netiso_pod *pod);

/*
 * Puts the pod's policy, if it has one, on a container that is joining it. Needs the name's lock.
 * @root is the folder that will be the container's root, as its first process now sees it: that
 * process is then a runtime's, and is not confined until it executes something. NULL is for a
 * container that is already running its own program.
 */
int policy_cover(struct node *node, const struct netiso_pod *pod, const char *cgroup_path,
		 const char *root);

/* For "up", "down" and "doctor". The first two need the node's lock. */
int policy_upgrade(void);
int policy_tear_down(void);
int policy_check(void);

/* Clears up after the pods that have ended. policy_watch() has the agent do so. */
void policy_sweep(void);
int policy_watch(void);

#endif /* NETISO_POLICY_POLICY_H */
