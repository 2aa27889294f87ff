/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/*
 * Channels ahead of use: one from each of a peer's pods to each port that a pod of the same tenant
 * has bound here, so that even a first packet finds one. It all is a hint. What is missed, or lies
 * past a limit, gets its channel on first use.
 */
#ifndef NETISO_CLUSTER_AHEAD_H
#define NETISO_CLUSTER_AHEAD_H

#include "cluster/protocol.h"

struct session;

struct ahead {
	struct clients *known, *arriving; /* the peer's pods */
	unsigned int told, planned; /* the surveys that were last acted on */
};

/* Looks for new pods and listeners on this node. It is cheap when there are none. */
void ahead_survey(void);

void ahead_hear(struct ahead *ahead, const struct message *message);

/* Tells the peer of this node's pods, and offers channels, if anything has changed. */
void ahead_tend(struct session *session);

void ahead_close(struct ahead *ahead);

#endif /* NETISO_CLUSTER_AHEAD_H */
