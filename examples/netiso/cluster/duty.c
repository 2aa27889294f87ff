// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* The agent's part in a cluster. */
#include <bpf/libbpf.h>
#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "agent/loop.h"
#include "cluster/cluster.h"
#include "cluster/routes.h"
#include "cluster/sessions.h"
#include "command/fail.h"

#define REVIEW_NS (300 * SECOND)
#define REVIEW_PAUSE_NS (2 * SECOND)
#define FIRST_NEWS_MS 10000

/* Limits on one turn, so that pings go out whatever floods in. */
#define NEWS_AT_ONCE 1024
#define WISHES_AT_ONCE 512

static struct settings settings;
static int news_fd, wishes_left;
static bool disturbed, heard;

static void on_news(void *unused __attribute__((unused)))
{
	struct news news;

	for (int i = 0; i < NEWS_AT_ONCE && read(news_fd, &news, sizeof(news)) == sizeof(news);
	     i++) {
		peers_hear(&news);
		heard |= news.kind == NEWS_CURRENT || news.kind == NEWS_FAILURE;
	}
}

static int on_wish(void *unused __attribute__((unused)), void *wish, size_t size)
{
	if (size >= sizeof(struct cluster_wish))
		sessions_wish(wish);
	return --wishes_left ? 0 : -EAGAIN;
}

static void on_wishes(void *ring)
{
	wishes_left = WISHES_AT_ONCE;
	ring_buffer__consume(ring);
}

static void on_routes(void *unused __attribute__((unused)))
{
	disturbed |= routes_disturbed(&settings);
}

static void on_second(void *unused __attribute__((unused)))
{
	static __u64 reviewed;

	if (cluster_now() > reviewed + (disturbed ? REVIEW_PAUSE_NS : REVIEW_NS)) {
		disturbed = false;
		peers_review();
		reviewed = cluster_now();
	}
	peers_retry_claims();
	sessions_tick();
}

/* So that when "up" returns, the peers can be reached. */
static void await_news(void)
{
	struct pollfd pipe = { .fd = news_fd, .events = POLLIN };

	while (!heard && poll(&pipe, 1, FIRST_NEWS_MS) > 0)
		on_news(NULL);
}

int cluster_watch(void)
{
	int found = settings_load(&settings), monitor;
	struct ring_buffer *ring;
	struct store *store;

	if (found <= 0)
		return found;
	store = settings_open_store(&settings);
	if (!store || sessions_open(&settings))
		return -1;
	monitor = routes_monitor();
	ring = ring_buffer__new(map_fd(MAP_WISHES), on_wish, NULL, NULL);
	if (monitor < 0 || !ring)
		return fail("cannot follow the cluster's routes and flows: %m");
	trouble_set(TROUBLE_STORE, "the cluster's store has not answered yet");
	peers_open(&settings);
	news_fd = follower_start(store, &settings.self);
	if (news_fd < 0)
		return -1;
	await_news();
	if (loop_watch(news_fd, on_news, NULL) || loop_watch(monitor, on_routes, NULL) ||
	    loop_watch(map_fd(MAP_WISHES), on_wishes, ring))
		return -1;
	return loop_every(1, on_second, NULL);
}
