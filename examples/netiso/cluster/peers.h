/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/*
 * The other nodes, as the agent knows them. They are kept in pinned maps too, so an agent that
 * starts while the store is away knows what the last one did.
 */
#ifndef NETISO_CLUSTER_PEERS_H
#define NETISO_CLUSTER_PEERS_H

#include <sys/queue.h>

#include "cluster/follower.h"
#include "cluster/settings.h"
#include "cluster/tables.h"

struct peer {
	struct in6_addr ip; /* first, as the key of the search tree */
	struct member member;
	struct cluster_peer record;
	struct in6_addr hop; /* zeros unless the underlay leads to it */
	bool listed;
	struct session *session; /* the one that has been greeted */
	struct session *attempt;
	__u64 next_call;
	LIST_ENTRY(peer) link;
};

LIST_HEAD(peer_list, peer);
extern struct peer_list peers;
extern unsigned int peer_count;

/* Takes over what is in the maps. @settings must last. */
void peers_open(const struct settings *settings);

struct peer *peer_find(const struct in6_addr *ip);

/* Writes peer->record back. */
int peer_save(struct peer *peer);

void peers_hear(const struct news *news);

/* Call this every second. It admits the nodes whose ranges have come free. */
void peers_retry_claims(void);

/* Puts back lost routes, follows changed ones, and forgets nodes that have long been absent. */
void peers_review(void);

#endif /* NETISO_CLUSTER_PEERS_H */
