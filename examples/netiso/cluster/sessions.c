// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "cluster/sessions.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "agent/loop.h"
#include "cluster/calls.h"
#include "cluster/promises.h"
#include "command/fail.h"

/* With no more peers than this, sessions and channels are made ahead of use. */
#define FEW_PEERS 32
#define IDLE_NS (300 * SECOND)
#define REDIAL_NS (2 * SECOND)

#define MESSAGES_AT_ONCE 1024
#define EVENTS_AT_ONCE 256

static const struct settings *settings;
static struct session *slots[CLUSTER_MAX_SESSIONS]; /* the first stays empty */
static __u32 last_slot; /* that was ever used */
static int events, listener;
static __u64 started; /* 0 once the last agent's channels are gone */

/* The session's memory stays until a later tick, so callers may go on using it. */
static void end(struct session *session)
{
	struct peer *peer = session ? session->peer : NULL;

	if (!peer)
		return;
	channels_stop(session);
	close(session->fd);
	session->peer = NULL;
	session->ended = cluster_now();
	if (peer->attempt == session) {
		peer->attempt = NULL;
		return;
	}
	peer->session = NULL;
	peer->record.slot = 0;
	peer_save(peer);
}

void sessions_end(struct peer *peer)
{
	end(peer->attempt);
	end(peer->session);
}

void sessions_forget(struct peer *peer)
{
	sessions_end(peer);
	promises_dismiss(&peer->ip);
}

/* The last agent's channels would come to life in a slot that got a new deadline. */
static bool is_free(__u32 slot)
{
	struct cluster_promise promise;

	return !slots[slot] &&
	       (!promise_read(slot, &promise) || (!started && !promise_binds(&promise)));
}

/* Takes @fd over. */
static void begin(struct peer *peer, int fd, bool calling)
{
	struct epoll_event event = { .events = calling ? EPOLLOUT : EPOLLIN };
	struct session *session = NULL;
	__u32 slot = 1;

	while (slot < CLUSTER_MAX_SESSIONS && !is_free(slot))
		slot++;
	if (slot < CLUSTER_MAX_SESSIONS)
		event.data.ptr = session = malloc(sizeof(*session));
	if (!session || epoll_ctl(events, EPOLL_CTL_ADD, fd, &event)) {
		free(session);
		close(fd);
		return;
	}
	*session = (struct session){ .peer = peer,
				     .promise.peer = peer->ip,
				     .hop = peer->hop,
				     .fd = fd,
				     .slot = slot,
				     .calling = calling,
				     .connected = !calling };
	session->began = session->busy = cluster_now();
	promise_write(slot, &session->promise);
	end(peer->attempt);
	slots[slot] = peer->attempt = session;
	if (slot > last_slot)
		last_slot = slot;
}

void session_send(struct session *session, struct message message)
{
	message.format = CLUSTER_FORMAT;
	if (!session->broken &&
	    send(session->fd, &message, sizeof(message), MSG_NOSIGNAL) != sizeof(message))
		session->broken = true;
}

static void ping(struct session *session)
{
	session->pinged = cluster_now();
	session_send(session, (struct message){ .type = MESSAGE_PING, .time = session->pinged });
}

static bool greet(struct session *session, const struct message *message)
{
	struct peer *peer = session->peer;

	if (calls_is_opening(message, MESSAGE_BYE, &settings->self)) {
		end(peer->session);
		promises_release(&peer->ip);
		session_send(session, calls_opening(MESSAGE_BYE, &peer->member));
		return false;
	}
	if (!calls_is_opening(message, MESSAGE_HELLO, &settings->self) ||
	    channels_open(&session->channels, &settings->self))
		return false;
	end(peer->session);
	if (!session->calling)
		session_send(session, calls_opening(MESSAGE_HELLO, &peer->member));
	peer->attempt = NULL;
	peer->session = session;
	peer->record.slot = session->slot;
	peer_save(peer);
	session->greeted = cluster_now();
	ping(session);
	return true;
}

/* Returns whether the session goes on. */
static bool hear(struct session *session, const struct message *message)
{
	if (message->format != CLUSTER_FORMAT)
		return false;
	if (!session->greeted)
		return greet(session, message);
	switch (message->type) {
	case MESSAGE_PING:
		session->promise.given = cluster_now();
		if (promise_write(session->slot, &session->promise))
			return false;
		session_send(session,
			     (struct message){ .type = MESSAGE_PONG, .time = message->time });
		return true;
	case MESSAGE_PONG:
		if (message->time > session->pinged)
			return false;
		session->promise.deadline = message->time + LEASE_NS;
		return !promise_write(session->slot, &session->promise);
	case MESSAGE_POD:
	case MESSAGE_PODS_END:
		ahead_hear(&session->ahead, message);
		return true;
	default:
		return channels_hear(session, message);
	}
}

static void receive(struct session *session)
{
	for (int i = 0; i < MESSAGES_AT_ONCE && !session->broken; i++) {
		ssize_t size = recv(session->fd, (char *)&session->input + session->input_size,
				    sizeof(session->input) - session->input_size, 0);

		if (size <= 0) {
			session->broken = !size || errno != EAGAIN;
			return;
		}
		session->input_size = (session->input_size + size) % sizeof(session->input);
		if (!session->input_size && !hear(session, &session->input))
			session->broken = true;
	}
}

static bool can_have_session(const struct peer *peer)
{
	return peer && settings_share_channels(settings, &peer->member) &&
	       !IN6_IS_ADDR_UNSPECIFIED(&peer->hop);
}

static void answer(void)
{
	for (int i = 0; i < EVENTS_AT_ONCE; i++) {
		struct in6_addr ip;
		int fd = calls_accept(listener, &ip);

		if (fd < 0)
			return;
		if (can_have_session(peer_find(&ip)))
			begin(peer_find(&ip), fd, false);
		else
			close(fd);
	}
}

/* The lower address calls. Both nodes see a flow that takes the tunnel, so that one knows to. */
static void call(struct peer *peer)
{
	__u64 now = cluster_now();
	int fd;

	if (peer->session || peer->attempt || now < peer->next_call || !can_have_session(peer) ||
	    memcmp(&settings->self.ip, &peer->ip, sizeof(peer->ip)) > 0)
		return;
	peer->next_call = now + REDIAL_NS;
	fd = calls_dial(settings, &peer->ip);
	if (fd >= 0)
		begin(peer, fd, true);
}

static void serve(void *unused __attribute__((unused)))
{
	struct epoll_event ready[EVENTS_AT_ONCE];
	int count = epoll_wait(events, ready, EVENTS_AT_ONCE, 0);

	for (int i = 0; i < count; i++) {
		struct session *session = ready[i].data.ptr;

		if (!session) {
			answer();
		} else if (session->peer && !session->connected) {
			/* If the call has failed, so does this. */
			session->connected = true;
			ready[i].events = EPOLLIN;
			epoll_ctl(events, EPOLL_CTL_MOD, session->fd, &ready[i]);
			session_send(session, calls_opening(MESSAGE_HELLO, &session->peer->member));
		} else if (session->peer) {
			receive(session);
		}
		if (session && session->broken)
			end(session);
	}
}

void sessions_wish(const struct cluster_wish *wish)
{
	struct peer *peer = peer_find(&wish->peer);

	if (!peer)
		return;
	call(peer);
	if (!peer->session)
		return;
	peer->session->busy = cluster_now();
	if (wish->flow.serving)
		channels_offer(peer->session, &wish->flow, false);
}

static void tend(struct session *session, __u64 now, bool few)
{
	if (session->broken || now > (session->promise.deadline ?: session->began + LEASE_NS) ||
	    (!few && session->calling && now > session->busy + IDLE_NS)) {
		end(session);
		return;
	}
	if (!session->greeted)
		return;
	if (now >= session->pinged + PING_NS)
		ping(session);
	if (few && channels_ready(session))
		ahead_tend(session);
	channels_tend(session);
}

static void remove_old(const void *key, void *value, void *map)
{
	if (((struct cluster_channel *)value)->session < started)
		bpf_map_delete_elem(map_fd(*(enum cluster_map *)map), key);
}

void sessions_tick(void)
{
	bool few = peer_count <= FEW_PEERS;
	__u64 now = cluster_now();
	struct peer *peer;

	if (started && now > started + LEASE_NS + REST_NS) {
		map_for_each(MAP_INBOUND, remove_old, &(enum cluster_map){ MAP_INBOUND });
		started = 0;
	}
	if (few && settings->self.transport != TRANSPORT_VXLAN) {
		ahead_survey();
		LIST_FOREACH(peer, &peers, link)
		call(peer);
	}
	for (__u32 slot = 1; slot <= last_slot; slot++) {
		struct session *session = slots[slot];

		if (session && session->peer) {
			tend(session, now, few);
		} else if (session &&
			   (!session->greeted || now > session->ended + LEASE_NS + REST_NS)) {
			channels_close(session);
			ahead_close(&session->ahead);
			free(session);
			slots[slot] = NULL;
		}
	}
}

int sessions_open(const struct settings *node)
{
	struct epoll_event event = { .events = EPOLLIN };
	struct rlimit files;

	settings = node;
	started = cluster_now();
	/* With these gone, no HELLO can be a lie. */
	map_for_each(MAP_OUTBOUND, remove_old, &(enum cluster_map){ MAP_OUTBOUND });
	if (settings->self.transport == TRANSPORT_VXLAN)
		return 0;
	if (!getrlimit(RLIMIT_NOFILE, &files)) {
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
	}
	events = epoll_create1(EPOLL_CLOEXEC);
	listener = calls_listen(settings);
	if (events < 0 || listener < 0 || epoll_ctl(events, EPOLL_CTL_ADD, listener, &event))
		return fail("cannot listen for other nodes on port %d: %m", CLUSTER_PORT);
	return loop_watch(events, serve, NULL);
}
