/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/*
 * Connections to other nodes' agents. In a small cluster each pair of nodes keeps one. In a large
 * one, a pair has one only while its pods talk.
 */
#ifndef NETISO_CLUSTER_SESSIONS_H
#define NETISO_CLUSTER_SESSIONS_H

#include "cluster/ahead.h"
#include "cluster/channels.h"
#include "cluster/peers.h"
#include "cluster/protocol.h"

struct session {
	struct peer *peer; /* NULL once it has ended, and only waits for packets in flight */
	struct in6_addr hop;
	int fd;
	__u32 slot;
	bool calling, connected, broken;
	__u64 began, greeted, pinged, ended; /* by cluster_now(), or 0 */
	struct cluster_promise promise; /* as in the "sessions" map */
	__u64 busy; /* when its pods were last known to talk */
	struct message input;
	size_t input_size;
	struct channels channels;
	struct ahead ahead;
};

/* Stops the channels of the last agent, and starts to listen. @settings must last. */
int sessions_open(const struct settings *settings);

/* Call this every second. */
void sessions_tick(void);

/* For when a flow has taken the tunnel. */
void sessions_wish(const struct cluster_wish *wish);

void sessions_end(struct peer *peer);

/* Also stops receiving at once, for a node that is trusted no longer. */
void sessions_forget(struct peer *peer);

/* A failure ends the session, but only later. */
void session_send(struct session *session, struct message message);

#endif /* NETISO_CLUSTER_SESSIONS_H */
