// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* The bind and connect hooks. */
#include "rig.h"

static CALL_LIST(bind_calls, CALL_bind);
static CALL_LIST(connect_calls, CALL_connect);
static CALL_LIST(both_calls, CALL_bind, CALL_connect);

static struct script *entry_puppet(void)
{
	return road.call == CALL_bind ? PUPPET(BIND) : PUPPET(CONNECT);
}

static struct script *exit_puppet(void)
{
	return road.call == CALL_bind ? PUPPET(BIND_EXIT) : PUPPET(CONNECT_EXIT);
}

static long go(int fd, struct address address)
{
	return GO(fd, &address, address.len);
}

static void expect_passing(int fd, struct address address)
{
	struct script *entry = entry_puppet(), *exit = exit_puppet();
	struct address dirty = address;

	/* What follows the address in the caller's memory must not reach the context. */
	memset(dirty.bytes + dirty.len, 0xee, sizeof(dirty.bytes) - dirty.len);
	ASSERT_EQ(go(fd, dirty), 0);
	ASSERT_RAN(entry);
	ASSERT_RAN(exit);
	ASSERT_EQ(SEEN(entry, fd), SHOWN_FD(fd));
	ASSERT_EQ(SEEN(entry, sk), cookie_of(fd));
	ASSERT_EQ(SEEN(entry, addrlen), address.len);
	ASSERT_MEMEQ(SEEN_BYTES(entry, ss_data), address.bytes, sizeof(address.bytes));
	ASSERT_EQ(SEEN(exit, sk), cookie_of(fd));
	ASSERT_EQ(SEEN(exit, answered), 0);
	ASSERT_ADDRESS(script_seen_address(exit), address);
}

MATRIX_TEST(bind, pass, shows_the_socket_and_the_address)
{
	struct address address = inet("127.0.0.7", 3000 + road.way);
	int fd = tcp_socket();

	expect_passing(fd, address);
	ASSERT_ADDRESS(local_address(fd), address);
}

MATRIX_TEST(bind, rewrite, binds_to_the_rewritten_address)
{
	struct address asked = inet("127.0.0.10", 3000 + road.way), copy = asked;
	struct script *exit = PUPPET(BIND_EXIT);
	int fd = tcp_socket();

	script_next_host(PUPPET(BIND));
	ASSERT_EQ(GO(fd, &asked, asked.len), 0);
	ASSERT_ADDRESS(local_address(fd), inet("127.0.0.11", 3000 + road.way));
	ASSERT_ADDRESS(script_seen_address(exit), local_address(fd));
	ASSERT_ADDRESS(asked, copy);
}

ROAD_TEST(bind, rewrites_the_family_and_length_before_they_are_validated)
{
	struct address six = inet("::1", 3000 + road.way), name = abstract(road_name());
	int fd = ASSERT_OK(socket(AF_INET6, SOCK_STREAM, 0));

	script_set_address(PUPPET(BIND), six);
	ASSERT_EQ(go(fd, inet("127.0.0.1", 80)), 0);
	ASSERT_ADDRESS(local_address(fd), six);

	fd = ASSERT_OK(socket(AF_UNIX, SOCK_STREAM, 0));
	script_set_address(PUPPET(BIND), name);
	ASSERT_EQ(GO(fd, &six, 0), 0);
	ASSERT_ADDRESS(local_address(fd), name);
}

ROAD_TEST(bind, pads_a_lengthened_address_with_zeros)
{
	struct address asked = abstract(road_name()), want = asked;
	int fd = ASSERT_OK(socket(AF_UNIX, SOCK_STREAM, 0));

	memset(asked.bytes + asked.len, 0xee, sizeof(asked.bytes) - asked.len);
	want.len = sizeof(want.un);
	SET(PUPPET(BIND), addrlen, want.len);
	ASSERT_EQ(go(fd, asked), 0);
	ASSERT_ADDRESS(local_address(fd), want);
}

MATRIX_TEST(bind, answer, answers_without_binding)
{
	int fd = tcp_socket();

	for (int ret = 0; ret >= -REFUSAL; ret -= REFUSAL) {
		struct script *exit = PUPPET(BIND_EXIT);

		script_answer(PUPPET(BIND), ret);
		ASSERT_EQ(go(fd, inet("127.0.0.1", 80)), ret);
		ASSERT_EQ(port_of(local_address(fd)), 0);
		ASSERT_EQ(SEEN(exit, answered), 1);
		ASSERT_EQ(SEEN(exit, ret), ret);
	}
}

MATRIX_TEST(bind, exit, rewrites_the_result_and_undoes_nothing)
{
	struct script *exit = PUPPET(BIND_EXIT);
	int fd = tcp_socket();

	SET(exit, ret, -REFUSAL);
	ASSERT_EQ(go(fd, inet("127.0.0.1", 0)), -REFUSAL);
	ASSERT_NE(port_of(local_address(fd)), 0);
	SET(exit, ret, 0);
	ASSERT_EQ(go(tcp_socket(), local_address(fd)), 0);
	ASSERT_EQ(SEEN(exit, ret), -EADDRINUSE);
}

ROAD_TEST_ON(both_calls, address, too_long_after_a_program_is_refused)
{
	static const unsigned int lengths[] = { 129, 256 + 16, 0x80000010, 0xffffffff };
	int fd = udp_socket();

	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		SET(entry_puppet(), addrlen, lengths[i]);
		ASSERT_EQ(go(fd, inet("127.0.0.1", 3000 + road.way)), -EINVAL);
		ASSERT_EQ(port_of(local_address(fd)), 0);
	}
	SET(entry_puppet(), addrlen, 128);
	ASSERT_EQ(go(fd, inet("127.0.0.1", 3000 + road.way)), 0);
}

ROAD_TEST_ON(both_calls, address, that_cannot_be_copied_runs_no_program)
{
	struct script *entry = entry_puppet(), *exit = exit_puppet();
	struct address address = inet("127.0.0.1", 80);
	int fd = udp_socket();

	ASSERT_EQ(go(KEPT_FDS - 1, address), -EBADF);
	ASSERT_EQ(go(ASSERT_OK(open(".", O_RDONLY)), address), -ENOTSOCK);
	ASSERT_EQ(GO(fd, 8, address.len), -EFAULT);
	ASSERT_EQ(GO(fd, &address, 129), -EINVAL);
	ASSERT_EQ(GO(fd, &address, -1), -EINVAL);
	ASSERT_EQ(entry->runs + exit->runs, 0);
}

MATRIX_TEST(connect, pass, shows_the_socket_and_the_address)
{
	int listener = listener_at(inet("127.0.0.7", 0)), fd = tcp_socket();

	expect_passing(fd, local_address(listener));
	ASSERT_ADDRESS(peer_address(accept_one(listener)), local_address(fd));
}

/* io_uring connects in two attempts, so this would overshoot if the second saw the rewrite. */
MATRIX_TEST(connect, rewrite, connects_to_the_address_rewritten_once)
{
	for (int type = SOCK_STREAM; type <= SOCK_DGRAM; type++) {
		struct script *entry = PUPPET(CONNECT);
		struct hosts hosts = three_hosts(type);
		int fd = ASSERT_OK(socket(AF_INET, type, 0));

		script_next_host(entry);
		ASSERT_EQ(go(fd, local_address(hosts.asked)), 0);
		ASSERT_ADDRESS(script_seen_address(entry), local_address(hosts.asked));
		ASSERT_ADDRESS(peer_address(fd), local_address(hosts.next));
		ASSERT_OK(write(fd, "text", 4));
		ASSERT_RECEIVES(type == SOCK_STREAM ? accept_one(hosts.next) : hosts.next, "text");
		ASSERT(!is_readable(hosts.asked) && !is_readable(hosts.overshot));
	}
}

MATRIX_TEST(connect, answer, answers_without_connecting)
{
	int listener = listener_at(inet("127.0.0.1", 0)), fd = tcp_socket();

	for (int ret = 0; ret >= -REFUSAL; ret -= REFUSAL) {
		struct script *exit = PUPPET(CONNECT_EXIT);

		script_answer(PUPPET(CONNECT), ret);
		ASSERT_EQ(go(fd, local_address(listener)), ret);
		ASSERT_EQ(SEEN(exit, answered), 1);
		ASSERT(!is_readable(listener));
		ASSERT_EQ(port_of(local_address(fd)), 0);
	}
}

MATRIX_TEST(connect, exit, rewrites_the_result_and_undoes_nothing)
{
	int listener = listener_at(inet("127.0.0.1", 0));
	struct script *exit = PUPPET(CONNECT_EXIT);

	WHEN(exit, ret, 0);
	SET(exit, ret, -REFUSAL);
	ASSERT_EQ(go(tcp_socket(), local_address(listener)), -REFUSAL);
	wait_readable(listener);
}

ROAD_TEST(connect, exit_sees_and_rewrites_a_refusal_by_the_peer)
{
	struct script *exit = PUPPET(CONNECT_EXIT);

	/* io_uring connects without blocking, and the error then comes by another route. */
	if (on_uring())
		return;
	WHEN(exit, ret, -ECONNREFUSED);
	SET(exit, ret, -REFUSAL);
	ASSERT_EQ(go(tcp_socket(), inet("127.0.0.1", 1)), -REFUSAL);
}

ROAD_TEST(connect, binds_first_unless_the_socket_has_a_port)
{
	int listener = listener_at(inet("127.0.0.1", 0)), fd = tcp_socket();
	struct address source = inet("127.0.0.33", 3000 + road.way), own;
	struct step *step = script_bind_first(PUPPET(CONNECT), source);

	ASSERT_EQ(go(fd, local_address(listener)), 0);
	ASSERT_EQ(step->result, 0);
	ASSERT_ADDRESS(peer_address(accept_one(listener)), source);

	fd = bound_socket(SOCK_STREAM, inet("127.0.0.44", 0));
	own = local_address(fd);
	ASSERT_EQ(go(fd, local_address(listener)), 0);
	ASSERT_ADDRESS(peer_address(accept_one(listener)), own);
}

ROAD_TEST(connect, binds_first_on_ipv6_and_through_the_bind_hooks)
{
	int listener = listener_at(inet("::1", 0)),
	    fd = ASSERT_OK(socket(AF_INET6, SOCK_STREAM, 0));
	struct address source = inet("::1", 3000 + road.way);
	struct script *bind = PUPPET(BIND);

	script_bind_first(PUPPET(CONNECT), source);
	ASSERT_EQ(go(fd, local_address(listener)), 0);
	ASSERT_ADDRESS(peer_address(accept_one(listener)), source);
	ASSERT_ADDRESS(script_seen_address(bind), source);
	ASSERT_EQ(SEEN(bind, fd), -1);
	ASSERT_EQ(bind->hits, 1);

	script_answer(bind, -REFUSAL);
	ASSERT_EQ(go(ASSERT_OK(socket(AF_INET6, SOCK_STREAM, 0)), local_address(listener)),
		  -REFUSAL);
	ASSERT(!is_readable(listener));
}

ROAD_TEST(connect, fails_if_binding_first_does)
{
	int listener = listener_at(inet("127.0.0.1", 0)), fd = tcp_socket();
	struct address bad[] = { abstract("name"), inet("127.0.0.1", 0), inet("127.0.0.1", 0) };

	script_bind_first(PUPPET(CONNECT), local_address(listener));
	ASSERT_EQ(go(fd, local_address(listener)), -EADDRINUSE);
	bad[1].len = 7;
	bad[2].len = 0;
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		struct step *step = script_bind_first(PUPPET(CONNECT), bad[i]);

		ASSERT_EQ(go(fd, local_address(listener)), -EINVAL);
		ASSERT_EQ(step->result, -EINVAL);
	}
	ASSERT(!is_readable(listener));
}

ROAD_TEST(connect, does_not_bind_first_when_it_is_refused)
{
	struct script *entry = PUPPET(CONNECT);
	int fd = udp_socket();

	script_bind_first(entry, inet("127.0.0.33", 0));
	script_answer(entry, -REFUSAL);
	ASSERT_EQ(go(fd, inet("127.0.0.1", 1)), -REFUSAL);
	ASSERT_EQ(port_of(local_address(fd)), 0);
}
