/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* A session's channels, by the rules of protocol.h. */
#ifndef NETISO_CLUSTER_CHANNELS_H
#define NETISO_CLUSTER_CHANNELS_H

#include "cluster/member.h"
#include "cluster/protocol.h"

struct session;

struct channels {
	const struct member *self;
	unsigned int count; /* of reserved ports */
	struct channel **labels; /* the peer's, then this node's */
	void *by_flow; /* this node's that have not been revoked */
	unsigned int next; /* labels are used in turn */
	unsigned int planned; /* how many were made ahead of use */
	unsigned int plan; /* the number of the latest */
	__u64 swept;
	bool short_of_labels;
};

int channels_open(struct channels *channels, const struct member *self);

/* Stops sending. Packets in flight still arrive until channels_close(). */
void channels_stop(struct session *session);
void channels_close(struct session *session);

/* Whether the session is old enough for offers. */
bool channels_ready(const struct session *session);

/* Gives @flow a channel, unless it has one or there is no label. @planned is for ahead.c. */
void channels_offer(struct session *session, const struct cluster_flow *flow, bool planned);

/* Lets go of unused channels that the last plan made, and that have not been offered since. */
void channels_begin_plan(struct session *session);
void channels_end_plan(struct session *session);

/* Returns whether the message made sense. */
bool channels_hear(struct session *session, const struct message *message);

/* Call this every second. It takes back idle channels. */
void channels_tend(struct session *session);

#endif /* NETISO_CLUSTER_CHANNELS_H */
