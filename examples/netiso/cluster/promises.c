// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "cluster/promises.h"

#include <bpf/bpf.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "cluster/calls.h"

#define ANSWER_MS 1000
#define RETRY_MS 200

bool promise_read(__u32 slot, struct cluster_promise *promise)
{
	return !bpf_map_lookup_elem(map_fd(MAP_SESSIONS), &slot, promise) &&
	       !IN6_IS_ADDR_UNSPECIFIED(&promise->peer);
}

int promise_write(__u32 slot, const struct cluster_promise *promise)
{
	return bpf_map_update_elem(map_fd(MAP_SESSIONS), &slot, promise, BPF_ANY);
}

/* The peer's deadline counts from its PING, which is earlier than the answer. */
static bool peer_receives(const struct cluster_promise *promise)
{
	return promise->given && cluster_now() <= promise->given + LEASE_NS + CLUSTER_LINGER_NS;
}

bool promise_binds(const struct cluster_promise *promise)
{
	return peer_receives(promise) ||
	       (promise->deadline && cluster_now() <= promise->deadline + CLUSTER_LINGER_NS);
}

static void stop_channels(const struct in6_addr *peer, bool both_sides)
{
	struct cluster_promise promise;

	for (__u32 slot = 1; promise_read(slot, &promise); slot++) {
		if (!IN6_ARE_ADDR_EQUAL(&promise.peer, peer))
			continue;
		promise.deadline = 0;
		if (both_sides)
			promise.given = 0;
		promise_write(slot, &promise);
	}
}

void promises_release(const struct in6_addr *peer)
{
	stop_channels(peer, true);
}

void promises_dismiss(const struct in6_addr *peer)
{
	struct cluster_promise promise;
	__u64 until = 0;

	stop_channels(peer, false);
	for (__u32 slot = 1; promise_read(slot, &promise); slot++) {
		if (IN6_ARE_ADDR_EQUAL(&promise.peer, peer) && peer_receives(&promise))
			until = cluster_now() + LEASE_NS + CLUSTER_LINGER_NS + SECOND;
	}
	if (until)
		bpf_map_update_elem(map_fd(MAP_DISMISSED), peer, &until, BPF_ANY);
}

static bool becomes(int fd, short event, int milliseconds)
{
	struct pollfd one = { .fd = fd, .events = event };

	return poll(&one, 1, milliseconds) > 0 && one.revents & event && !(one.revents & POLLERR);
}

static bool hears_bye(int fd, const struct settings *settings)
{
	struct message message;

	return becomes(fd, POLLIN, ANSWER_MS) &&
	       recv(fd, &message, sizeof(message), 0) == sizeof(message) &&
	       calls_is_opening(&message, MESSAGE_BYE, &settings->self);
}

static void say_bye(int fd, const struct in6_addr *ip)
{
	struct cluster_peer peer;
	struct member member;
	struct message bye;

	stop_channels(ip, false);
	if (bpf_map_lookup_elem(map_fd(MAP_PEERS), ip, &peer) || !map_read_member(&peer, &member))
		return;
	bye = calls_opening(MESSAGE_BYE, &member);
	send(fd, &bye, sizeof(bye), MSG_NOSIGNAL);
}

static void call(const struct settings *settings, const struct in6_addr *ip)
{
	int fd = calls_dial(settings, ip);

	if (fd < 0)
		return;
	if (becomes(fd, POLLOUT, ANSWER_MS)) {
		say_bye(fd, ip);
		if (hears_bye(fd, settings))
			promises_release(ip);
	}
	close(fd);
}

/* A peer that is leaving too has no agent to answer for it. */
static void answer(const struct settings *settings, int listener)
{
	struct in6_addr ip;
	int fd = becomes(listener, POLLIN, RETRY_MS) ? calls_accept(listener, &ip) : -1;

	if (fd < 0)
		return;
	if (hears_bye(fd, settings)) {
		say_bye(fd, &ip);
		promises_release(&ip);
	}
	close(fd);
}

static void remove_channel(const void *flow, void *channel __attribute__((unused)),
			   void *unused __attribute__((unused)))
{
	bpf_map_delete_elem(map_fd(MAP_OUTBOUND), flow);
}

static bool is_awaited(void)
{
	struct cluster_promise promise;

	for (__u32 slot = 1; promise_read(slot, &promise); slot++) {
		if (peer_receives(&promise))
			return true;
	}
	return false;
}

void promises_end(const struct settings *settings)
{
	struct cluster_promise promise;
	int listener;

	if (!is_awaited())
		return;
	listener = calls_listen(settings);
	map_for_each(MAP_OUTBOUND, remove_channel, NULL);
	poll(NULL, 0, CLUSTER_RECENT_MS);
	for (;;) {
		for (__u32 slot = 1; promise_read(slot, &promise); slot++) {
			if (peer_receives(&promise))
				call(settings, &promise.peer);
		}
		if (!is_awaited())
			break;
		answer(settings, listener);
	}
	poll(NULL, 0, CLUSTER_RECENT_MS);
	if (listener >= 0)
		close(listener);
}
