// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* The socket and socketpair hooks. */
#include "rig.h"

static CALL_LIST(socket_calls, CALL_socket);
static CALL_LIST(socketpair_calls, CALL_socketpair);

static int sockets_in_use(void)
{
	return strtol(read_file("/proc/self/net/sockstat") + strlen("sockets: used"), NULL, 10);
}

MATRIX_TEST(socket, pass, shows_the_arguments_and_then_the_new_socket)
{
	struct script *entry = PUPPET(SOCKET), *exit = PUPPET(SOCKET_EXIT);
	int fd = GO(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK, IPPROTO_UDP);

	ASSERT_EQ(int_option(fd, SOL_SOCKET, SO_PROTOCOL), IPPROTO_UDP);
	ASSERT_RAN(entry);
	ASSERT_RAN(exit);
	ASSERT_EQ(SEEN(entry, family), AF_INET);
	ASSERT_EQ(SEEN(entry, type), SOCK_DGRAM | SOCK_NONBLOCK);
	ASSERT_EQ(SEEN(entry, protocol), IPPROTO_UDP);
	ASSERT_EQ(SEEN(entry, sk), 0);
	ASSERT_EQ(SEEN(exit, sk), cookie_of(fd));
	ASSERT_EQ(SEEN(exit, ret), 0);

	ASSERT_EQ(GO(1000, SOCK_DGRAM, 0), -EAFNOSUPPORT);
	ASSERT_EQ(SEEN(exit, ret), -EAFNOSUPPORT);
	ASSERT_EQ(SEEN(exit, sk), 0);
}

MATRIX_TEST(socket, rewrite, rewrites_arguments_before_they_are_validated)
{
	struct script *entry = PUPPET(SOCKET);
	int fd;

	SET(entry, family, AF_INET6);
	SET(entry, type, SOCK_STREAM | SOCK_NONBLOCK);
	SET(entry, protocol, IPPROTO_TCP);
	fd = GO(1000, SOCK_DGRAM, IPPROTO_UDP);
	ASSERT_GE(fd, 0);
	ASSERT_EQ(int_option(fd, SOL_SOCKET, SO_DOMAIN), AF_INET6);
	ASSERT_EQ(int_option(fd, SOL_SOCKET, SO_TYPE), SOCK_STREAM);
	ASSERT(fcntl(fd, F_GETFL) & O_NONBLOCK);

	SET(entry, type, SOCK_STREAM | 1 << 30);
	ASSERT_EQ(GO(AF_INET, SOCK_STREAM, 0), -EINVAL);
}

ROAD_TEST(socket, rewrites_close_on_exec)
{
	struct script *entry = PUPPET(SOCKET);

	/* A direct descriptor has no such flag. */
	if (road.way == WAY_URING_FIXED)
		return;
	SET_BITS(entry, type, SOCK_CLOEXEC);
	ASSERT_EQ(fcntl(GO(AF_INET, SOCK_DGRAM, 0), F_GETFD), FD_CLOEXEC);
	CLEAR_BITS(entry, type, SOCK_CLOEXEC);
	ASSERT_EQ(fcntl(GO(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), F_GETFD), 0);
}

static void expect_refusal_leaves_nothing(int family)
{
	int free_fd = lowest_free_fd(), sockets = sockets_in_use(), pair[2];

	ASSERT_EQ(GO(family, SOCK_STREAM, 0, road.call == CALL_socket ? NULL : pair), -REFUSAL);
	ASSERT_EQ(lowest_free_fd(), free_fd);
	WAIT_UNTIL(sockets_in_use() <= sockets);
}

MATRIX_TEST(socket, answer, refuses)
{
	struct script *exit = PUPPET(SOCKET_EXIT);

	script_answer(PUPPET(SOCKET), -REFUSAL);
	expect_refusal_leaves_nothing(AF_INET);
	ASSERT_EQ(SEEN(exit, answered), 1);
	ASSERT_EQ(SEEN(exit, ret), -REFUSAL);
	ASSERT_EQ(SEEN(exit, sk), 0);
}

MATRIX_TEST(socket, exit, fails_on_exit_without_a_leak)
{
	SET(PUPPET(SOCKET_EXIT), ret, -REFUSAL);
	expect_refusal_leaves_nothing(AF_INET);
	expect_refusal_leaves_nothing(1000);
}

ROAD_TEST(socket, cannot_invent_a_descriptor)
{
	for (int ret = 0; ret <= 1; ret++) {
		script_answer(PUPPET(SOCKET), ret);
		ASSERT_EQ(GO(AF_INET, SOCK_DGRAM, 0), -EINVAL);
		PUPPET(SOCKET);
		SET(PUPPET(SOCKET_EXIT), ret, ret);
		ASSERT_EQ(GO(1000, SOCK_DGRAM, 0), -EINVAL);
	}
	ASSERT_EQ(GO(AF_INET, SOCK_DGRAM, 0), -EINVAL);
}

MATRIX_TEST(socketpair, pass, shows_both_new_sockets)
{
	struct script *entry = PUPPET(SOCKETPAIR), *exit = PUPPET(SOCKETPAIR_EXIT);
	struct script *single = PUPPET(SOCKET);
	int pair[2];

	ASSERT_EQ(GO(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair), 0);
	ASSERT_OK(write(pair[0], "text", 4));
	ASSERT_RECEIVES(pair[1], "text");
	ASSERT_RAN(entry);
	ASSERT_RAN(exit);
	ASSERT_EQ(single->runs, 0);
	ASSERT_EQ(SEEN(entry, family), AF_UNIX);
	ASSERT_EQ(SEEN(entry, type), SOCK_STREAM | SOCK_CLOEXEC);
	ASSERT_EQ(SEEN(entry, sk) | SEEN(entry, peer_sk), 0);
	ASSERT_EQ(SEEN(exit, sk), cookie_of(pair[0]));
	ASSERT_EQ(SEEN(exit, peer_sk), cookie_of(pair[1]));
	ASSERT_EQ(SEEN(exit, ret), 0);
}

MATRIX_TEST(socketpair, rewrite, rewrites_the_arguments)
{
	struct script *entry = PUPPET(SOCKETPAIR);
	int pair[2];

	SET(entry, family, AF_UNIX);
	SET(entry, type, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC);
	SET(entry, protocol, 0);
	ASSERT_EQ(GO(AF_INET, SOCK_STREAM, IPPROTO_TCP, pair), 0);
	for (int i = 0; i < 2; i++) {
		ASSERT_EQ(int_option(pair[i], SOL_SOCKET, SO_TYPE), SOCK_SEQPACKET);
		ASSERT(fcntl(pair[i], F_GETFL) & O_NONBLOCK);
		ASSERT_EQ(fcntl(pair[i], F_GETFD), FD_CLOEXEC);
	}
}

MATRIX_TEST(socketpair, answer, refuses_and_cannot_invent_descriptors)
{
	int pair[2];

	script_answer(PUPPET(SOCKETPAIR), -REFUSAL);
	expect_refusal_leaves_nothing(AF_UNIX);
	script_answer(PUPPET(SOCKETPAIR), 0);
	ASSERT_EQ(GO(AF_UNIX, SOCK_STREAM, 0, pair), -EINVAL);
}

MATRIX_TEST(socketpair, exit, fails_on_exit_without_a_leak)
{
	int pair[2];

	SET(PUPPET(SOCKETPAIR_EXIT), ret, -REFUSAL);
	expect_refusal_leaves_nothing(AF_UNIX);
	expect_refusal_leaves_nothing(AF_INET);
	SET(PUPPET(SOCKETPAIR_EXIT), ret, 0);
	ASSERT_EQ(GO(AF_INET, SOCK_STREAM, 0, pair), -EINVAL);
}
