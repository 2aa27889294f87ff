/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/*
 * An etcd that was emptied or restored lacks nodes that still run, and cannot tell. So a node calls
 * the roll before it takes new ranges. Any one agent knows all the nodes: it holds the ranges of
 * those that etcd lacks, and then answers. A hold admits nobody, so it cannot bring back a node that
 * was expelled.
 */
#ifndef NETISO_CLUSTER_ETCD_ROLL_CALL_H
#define NETISO_CLUSTER_ETCD_ROLL_CALL_H

#include "cluster/etcd_entries.h"

/* Only the revisions of these two mean anything. */
#define ROLL_CALL "/netiso/roll-call"
#define ROLL_ANSWER "/netiso/roll-answer"

/* Returns 1 once an agent has answered, 0 if none has after about @seconds, or -EIO. */
int roll_call(struct gateway *gateway, int seconds);

/* Whether this agent should be one of the few, of @population, that answer a call. */
bool roll_picks(unsigned int population);

/* Returns 0 or -EIO. */
int roll_answer(struct gateway *gateway, const struct store_listener *listener);

#endif /* NETISO_CLUSTER_ETCD_ROLL_CALL_H */
