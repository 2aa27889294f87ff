/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/*
 * Where nodes find each other. A store holds one record for each node and nothing for a pod, so it
 * is written only when a node comes or goes.
 *
 * Every call may block, and must time out by itself. One thread at a time uses a store. A failure
 * returns a negative errno and leaves its cause in store->error, unprinted, since the agent retries.
 */
#ifndef NETISO_CLUSTER_STORE_H
#define NETISO_CLUSTER_STORE_H

#include "cluster/member.h"

/* What a store tells its follower. @id is the store's own name for a record. */
struct store_listener {
	/* Around a full listing. Records that were not reported in between have vanished. */
	void (*begin)(void);
	void (*end)(void);
	/* @member is NULL if the record cannot be read, and @problem then says why. */
	void (*put)(const char *id, const struct member *member, const char *problem);
	/*
	 * With @final, the node is gone for good. Without, it only failed to renew its lease, so its
	 * pods may still run, and it keeps its ranges for a while.
	 */
	void (*remove)(const char *id, bool final);
	/* The store answers, and all its changes so far were reported. */
	void (*current)(void);
	/* Calls @visit for each node that the follower knows, whether the store has it or not. */
	void (*recall)(void (*visit)(const struct member *member, void *data), void *data);
};

struct store {
	const struct store_ops *ops;
	char error[512];
	bool removals_are_final; /* no record expires, so a node that a listing lacks is gone too */
	bool interrupted; /* set by a listener that would like follow() to return soon */
};

struct store_ops {
	/*
	 * Publishes @self, or renews it; writes nothing if the store has it already. If @self has no
	 * ranges, first finds it some. -EADDRINUSE means that its ranges are now another node's.
	 */
	int (*join)(struct store *store, struct member *self);
	/* Withdraws @self. No record is no error. */
	int (*leave)(struct store *store, const struct member *self);
	/*
	 * Reports every node's record, the caller's too, and then each change. Returns 0 after about
	 * @seconds, or sooner. The next call resumes where this one ended, or lists again if it cannot.
	 */
	int (*follow)(struct store *store, const struct store_listener *listener, int seconds);
	void (*close)(struct store *store);
};

/*
 * Each kind of store has one of these, listed in cluster/settings.c. @options is the "store" object
 * of the node's saved settings, whose "kind" picked the function. Its "ranges" are the
 * cluster's, and "node_prefix" is --node-prefix. If "forwards" is true, peers may pass on
 * packets from outside those ranges. It makes no request, and prints
 * why it returns NULL.
 */
struct store *etcd_store_open(const json_t *options);
struct store *kubernetes_store_open(const json_t *options);

#endif /* NETISO_CLUSTER_STORE_H */
