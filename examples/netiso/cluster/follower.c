// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "cluster/follower.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cluster/maps.h"
#include "command/fail.h"

/* Between renewals. etcd tells a quiet watch how far it has come every ten minutes. */
#define FOLLOW_SECONDS 900
#define FIRST_PAUSE_MS 500
#define LONGEST_PAUSE_MS 8000 /* a roll call must outlast it */

_Static_assert(sizeof(struct news) <= PIPE_BUF, "news must cross the pipe whole");

static struct {
	struct store *store;
	struct member self;
	char own_id[CLUSTER_ID_BYTES]; /* empty while the store lacks the node */
	struct news clash; /* its text is empty unless the store gives the ranges to another */
	int pause_ms;
	int pipe;
} follower;

static void tell(struct news *news, const char *id)
{
	snprintf(news->id, sizeof(news->id), "%s", id);
	if (TEMP_FAILURE_RETRY(write(follower.pipe, news, sizeof(*news))) < 0)
		abort();
}

static void on_begin(void)
{
	*follower.own_id = '\0';
	tell(&(struct news){ .kind = NEWS_BEGIN }, "");
}

static void on_end(void)
{
	follower.store->interrupted |= !*follower.own_id;
	tell(&(struct news){ .kind = NEWS_END, .final = follower.store->removals_are_final }, "");
}

static void on_put(const char *id, const struct member *member, const char *problem)
{
	struct news news = { .kind = member ? NEWS_PUT : NEWS_UNREADABLE,
			     .final = follower.store->removals_are_final };
	bool own_ranges = member &&
			  !memcmp(member->ranges, follower.self.ranges, sizeof(member->ranges));

	if (member && IN6_ARE_ADDR_EQUAL(&member->ip, &follower.self.ip)) {
		/* A restored store may also have a record from the node's earlier life. */
		if (own_ranges)
			snprintf(follower.own_id, sizeof(follower.own_id), "%s", id);
		follower.store->interrupted |= own_ranges && member->since != follower.self.since;
		return;
	}
	follower.store->interrupted |= own_ranges || !strcmp(id, follower.own_id);
	if (member)
		news.member = *member;
	else
		snprintf(news.text, sizeof(news.text), "%s", problem);
	tell(&news, id);
}

static void on_remove(const char *id, bool final)
{
	follower.store->interrupted |= *follower.clash.text || !strcmp(id, follower.own_id);
	tell(&(struct news){ .kind = NEWS_REMOVE, .final = final }, id);
}

static void on_current(void)
{
	follower.pause_ms = FIRST_PAUSE_MS;
	tell(*follower.clash.text ? &follower.clash : &(struct news){ .kind = NEWS_CURRENT }, "");
}

struct visitor {
	void (*visit)(const struct member *member, void *data);
	void *data;
};

static void recall_one(const void *ip __attribute__((unused)), void *peer, void *data)
{
	const struct visitor *visitor = data;
	struct member member;

	if (map_read_member(peer, &member))
		visitor->visit(&member, visitor->data);
}

static void recall(void (*visit)(const struct member *member, void *data), void *data)
{
	visit(&follower.self, data);
	map_for_each(MAP_PEERS, recall_one, &(struct visitor){ visit, data });
}

/* A node whose ranges are disputed still has to know its peers. */
static int publish(struct store *store)
{
	int err = store->ops->join(store, &follower.self);

	follower.clash = (struct news){ .kind = NEWS_FAILURE };
	if (err != -EADDRINUSE)
		return err;
	snprintf(follower.clash.text, sizeof(follower.clash.text),
		 "%s; take down the one of the two that other nodes do not list", store->error);
	return 0;
}

static void *run(void *unused __attribute__((unused)))
{
	static const struct store_listener listener = { on_begin,  on_end,     on_put,
							on_remove, on_current, recall };
	struct store *store = follower.store;

	for (follower.pause_ms = FIRST_PAUSE_MS;;) {
		struct news failure = { .kind = NEWS_FAILURE };

		store->interrupted = false;
		if (publish(store) || store->ops->follow(store, &listener, FOLLOW_SECONDS)) {
			snprintf(failure.text, sizeof(failure.text),
				 "the cluster's store does not answer: %s", store->error);
			tell(&failure, "");
		}
		/* At random, or a store that comes back would meet every node at once. */
		poll(NULL, 0,
		     follower.pause_ms / 2 + (int)arc4random_uniform(follower.pause_ms / 2));
		if (follower.pause_ms < LONGEST_PAUSE_MS)
			follower.pause_ms *= 2;
	}
	return NULL;
}

int follower_start(struct store *store, const struct member *self)
{
	pthread_t thread;
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) || fcntl(ends[0], F_SETFL, O_NONBLOCK))
		return fail("pipe: %m");
	follower.store = store;
	follower.self = *self;
	follower.pipe = ends[1];
	errno = pthread_create(&thread, NULL, run, NULL);
	return errno ? fail("cannot start a thread: %m") : ends[0];
}
