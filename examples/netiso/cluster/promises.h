/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* What this node and its peers have promised each other about channels. It outlives the agent. */
#ifndef NETISO_CLUSTER_PROMISES_H
#define NETISO_CLUSTER_PROMISES_H

#include "cluster/settings.h"
#include "cluster/tables.h"

/* Returns whether @slot has ever been used. Slots are used from 1 up, with no gap. */
bool promise_read(__u32 slot, struct cluster_promise *promise);
int promise_write(__u32 slot, const struct cluster_promise *promise);

/* Whether either side could still receive on the slot's channels. */
bool promise_binds(const struct cluster_promise *promise);

/* Stops all channels with @peer, and expects the same of it. */
void promises_release(const struct in6_addr *peer);

/* Stops all channels with @peer, which has not been told. Its ports stay guarded while it receives. */
void promises_dismiss(const struct in6_addr *peer);

/*
 * For a node that is about to stop guarding its reserved ports, and whose agent has ended. Returns
 * once no peer receives from them: at once if all confirm that, and otherwise when time has run out.
 */
void promises_end(const struct settings *settings);

#endif /* NETISO_CLUSTER_PROMISES_H */
