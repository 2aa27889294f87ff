// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "rig.h"

static CALL_LIST(accept_calls, CALL_accept, CALL_accept4, CALL_accept_multishot);
static CALL_LIST(multishot_calls, CALL_accept_multishot);

static int listener, client;

static void make_a_connection_wait(void)
{
	listener = listener_at(inet("127.0.0.7", 0));
	client = connected_socket(SOCK_STREAM, local_address(listener));
	wait_readable(listener);
}

static long go(struct address *peer, int flags)
{
	*peer = (struct address){ .len = sizeof(peer->bytes) };
	return GO(listener, peer, &peer->len, flags);
}

static struct script *after_success(void)
{
	struct script *exit = PUPPET(ACCEPT_EXIT);

	WHEN(exit, ret, 0);
	return exit;
}

MATRIX_TEST(accept, pass, shows_the_listener_and_then_the_connection)
{
	struct script *entry = PUPPET(ACCEPT), *exit = after_success();
	int fd, flags = road.call == CALL_accept ? 0 : SOCK_NONBLOCK;
	struct address peer;

	make_a_connection_wait();
	fd = go(&peer, flags);
	ASSERT_ADDRESS(peer_address(fd), local_address(client));
	ASSERT_ADDRESS(peer, local_address(client));
	ASSERT_RAN(entry);
	ASSERT_EQ(exit->hits, 1);
	ASSERT_EQ(SEEN(entry, sk), cookie_of(listener));
	ASSERT_EQ(SEEN(entry, new_sk), 0);
	ASSERT_EQ(SEEN(entry, flags), flags);
	ASSERT_EQ(SEEN(exit, sk), cookie_of(listener));
	ASSERT_EQ(SEEN(exit, new_sk), cookie_of(fd));
	ASSERT_MEMEQ(SEEN_BYTES(exit, ss_data), peer.bytes, sizeof(peer.bytes));
}

ROAD_TEST(accept, shows_the_peer_even_if_the_caller_did_not_ask)
{
	struct script *exit = after_success();

	make_a_connection_wait();
	ASSERT_GE(GO(listener, NULL, NULL), 0);
	ASSERT_ADDRESS(script_seen_address(exit), local_address(client));
}

MATRIX_TEST(accept, rewrite, rewrites_the_peer_address)
{
	struct address peer, invented = inet("fd00::1", 99);
	int fd;

	make_a_connection_wait();
	script_set_address(after_success(), invented);
	fd = go(&peer, 0);
	ASSERT_ADDRESS(peer, invented);
	ASSERT_OK(write(client, "text", 4));
	ASSERT_RECEIVES(fd, "text");
}

ROAD_TEST(accept, cuts_a_rewritten_address_to_the_room)
{
	struct address peer = { .len = 8 }, invented = inet("fd00::1", 99);

	make_a_connection_wait();
	memset(peer.bytes, 0xee, sizeof(peer.bytes));
	script_set_address(after_success(), invented);
	ASSERT_GE(GO(listener, &peer, &peer.len), 0);
	ASSERT_EQ(peer.len, invented.len);
	ASSERT_MEMEQ(peer.bytes, invented.bytes, 8);
	ASSERT_EQ(peer.bytes[8], 0xee);
}

MATRIX_TEST(accept, answer, refuses_and_leaves_the_connection_waiting)
{
	struct address peer;

	make_a_connection_wait();
	script_answer(PUPPET(ACCEPT), -REFUSAL);
	ASSERT_EQ(go(&peer, 0), -REFUSAL);
	for (int ret = 0; ret <= 1; ret++) {
		script_answer(PUPPET(ACCEPT), ret);
		ASSERT_EQ(go(&peer, 0), -EINVAL);
	}
	ASSERT(is_readable(listener));
}

static void expect_dropped(int error)
{
	struct address peer;
	int free_fd;

	make_a_connection_wait();
	free_fd = lowest_free_fd();
	ASSERT_EQ(go(&peer, 0), -error);
	ASSERT_EQ(lowest_free_fd(), free_fd);
	ASSERT_RECEIVES(client, "");
}

MATRIX_TEST(accept, exit, fails_on_exit_and_closes_the_connection)
{
	SET(after_success(), ret, -REFUSAL);
	expect_dropped(REFUSAL);
	SET(after_success(), ret, 1);
	expect_dropped(EINVAL);
	SET(after_success(), addrlen, 129);
	expect_dropped(EINVAL);
}

ROAD_TEST(accept, cannot_turn_a_failure_into_a_descriptor)
{
	struct script *exit = PUPPET(ACCEPT_EXIT);
	struct address peer;

	/* A multishot on a worker waits until the socket is readable. */
	udp_pair(&listener, &client);
	ASSERT_OK(write(client, "text", 4));
	SET(exit, ret, 0);
	ASSERT_EQ(go(&peer, 0), -EINVAL);
	ASSERT_EQ(SEEN(exit, ret), -EOPNOTSUPP);
	ASSERT_EQ(SEEN(exit, new_sk), 0);
}

ROAD_TEST_ON(multishot_calls, accept, runs_for_each_connection_of_a_multishot)
{
	struct script *exit = after_success();

	listener = listener_at(inet("127.0.0.7", 0));
	exit->first_hit = 4;
	SET(exit, ret, -REFUSAL);
	uring_start(road.call, ARGS(listener));
	for (int i = 1; i <= 3; i++) {
		int fd;

		connected_socket(SOCK_STREAM, local_address(listener));
		fd = uring_next();
		ASSERT_EQ(exit->hits, i);
		ASSERT_EQ(SEEN(exit, new_sk), cookie_of(fd));
	}
	client = connected_socket(SOCK_STREAM, local_address(listener));
	ASSERT_EQ(uring_next(), -REFUSAL);
	uring_finish();
	ASSERT_RECEIVES(client, "");
}
