/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* The agent's thread that waits for the store. It shares only a pipe and the pinned peers. */
#ifndef NETISO_CLUSTER_FOLLOWER_H
#define NETISO_CLUSTER_FOLLOWER_H

#include "cluster/store.h"
#include "cluster/tables.h"

/* The first six are what a store tells its listener. */
enum news_kind {
	NEWS_BEGIN,
	NEWS_END,
	NEWS_PUT,
	NEWS_UNREADABLE,
	NEWS_REMOVE,
	NEWS_CURRENT,
	NEWS_FAILURE
};

struct news {
	enum news_kind kind;
	bool final; /* the store is sure: what it removes or replaces is gone */
	char id[CLUSTER_ID_BYTES];
	union {
		struct member member;
		char text[600];
	};
};

/* Keeps @self published, for as long as the process lives. Returns the pipe, which never blocks. */
int follower_start(struct store *store, const struct member *self);

#endif /* NETISO_CLUSTER_FOLLOWER_H */
