/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Setting the node up and taking it down. Unless noted, this needs the node's lock. */
#ifndef NETISO_NODE_NODE_H
#define NETISO_NODE_NODE_H

#include "pod/state.h"

/* @state has the ranges. After a failure, node_tear_down() undoes what was done. */
int node_set_up(int state_fd, const struct state *state);

/* Undoes as much as the state file says was done. Running pods stop it, unless @force kills them. */
int node_tear_down(int state_fd, bool force);

/* Needs no lock: a command that is stuck in a pod holds one until the pod is killed. */
void node_kill_pods(void);

#endif /* NETISO_NODE_NODE_H */
