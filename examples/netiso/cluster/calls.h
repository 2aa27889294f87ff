/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/*
 * Connections between nodes. They are tied to the underlay, so one works only while the channels'
 * own way does. Each function returns a socket that never blocks, or -1 with errno set.
 */
#ifndef NETISO_CLUSTER_CALLS_H
#define NETISO_CLUSTER_CALLS_H

#include "cluster/protocol.h"
#include "cluster/settings.h"

int calls_listen(const struct settings *settings);
int calls_accept(int listener, struct in6_addr *caller);

/* The socket is writable once the call has succeeded or failed. */
int calls_dial(const struct settings *settings, const struct in6_addr *peer);

/* A HELLO or a BYE for @receiver, which compares it with its own idea of one. */
struct message calls_opening(enum message_type type, const struct member *receiver);
bool calls_is_opening(const struct message *message, enum message_type type,
		      const struct member *self);

#endif /* NETISO_CLUSTER_CALLS_H */
