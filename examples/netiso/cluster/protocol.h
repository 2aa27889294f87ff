/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/*
 * What two agents say to each other, over TCP, to agree on channels. A store could not do this job:
 * a sender must know that the receiver has a channel, and that it still gives it the same meaning.
 *
 * The node that has a flow's shared port owns the channel, and picks its label from its reserved
 * ports. Labels count only between these two nodes, and only in this session. Three rules keep a
 * label from ever meaning two things:
 *
 * - Each side can receive on a channel before it tells the other to send.
 * - Each side stops sending before it says so: RELEASE for one channel, and HELLO for all those of
 *   earlier sessions. The owner then waits REST_NS for packets in flight before it reuses a label.
 * - The programs stop sending by themselves LEASE_NS after the last PING that was answered. A side
 *   goes on receiving for longer than that, so a dead agent or peer costs no packet.
 *
 * A side that receives relies on the other to keep everyone else off the reserved ports. So a node
 * keeps its guard up until each peer has said BYE, or must have stopped receiving.
 */
#ifndef NETISO_CLUSTER_PROTOCOL_H
#define NETISO_CLUSTER_PROTOCOL_H

#include "cluster/maps.h"

#define PING_NS (3 * SECOND)
#define LEASE_NS (15 * SECOND)
#define REST_NS (2 * SECOND)

_Static_assert(CLUSTER_LINGER_NS == LEASE_NS + REST_NS, "receiving must outlast sending");
_Static_assert(REST_NS > 2 * CLUSTER_RECENT_MS * (SECOND / 1000) + SECOND,
	       "a label must rest while both sides' CPUs forget it, and a second more");

/* A type that is not known is ignored, so that later releases can add some. */
enum message_type {
	MESSAGE_HELLO = 1,
	MESSAGE_PING,
	MESSAGE_PONG,
	MESSAGE_OFFER, /* from the owner: the label stands for the flow */
	MESSAGE_ACCEPT,
	MESSAGE_REVOKE, /* from the owner */
	MESSAGE_RELEASE,
	MESSAGE_POD, /* the flow's tenant and local address are a pod's */
	MESSAGE_PODS_END, /* those since the last of these are all */
	MESSAGE_BYE, /* in place of HELLO: the sender has stopped receiving on every channel */
};

struct message {
	__u8 format;
	__u8 type;
	__be16 label;
	__u32 reserved;
	union {
		struct cluster_flow flow; /* as the sender sees it */
		__u64 time; /* the pinger's, which the answer repeats */
		struct {
			__u32 key
				[3]; /* the receiver's, which shows that the sender can read the store */
			__be16 first_port, last_port;
		} hello;
	};
};

#endif /* NETISO_CLUSTER_PROTOCOL_H */
