// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* The listen and shutdown hooks. */
#include <netinet/tcp.h>

#include "rig.h"

static CALL_LIST(listen_calls, CALL_listen);
static CALL_LIST(shutdown_calls, CALL_shutdown);

static bool listens(int fd)
{
	return int_option(fd, SOL_SOCKET, SO_ACCEPTCONN);
}

static int backlog_of(int fd)
{
	struct tcp_info info;
	socklen_t len = sizeof(info);

	ASSERT(listens(fd));
	ASSERT_OK(getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &len));
	return info.tcpi_sacked; /* where a listener reports it */
}

MATRIX_TEST(listen, pass, shows_the_socket_and_the_backlog)
{
	struct script *entry = PUPPET(LISTEN), *exit = PUPPET(LISTEN_EXIT);
	int fd = tcp_socket();

	ASSERT_EQ(GO(fd, 7), 0);
	ASSERT_EQ(backlog_of(fd), 7);
	ASSERT_RAN(entry);
	ASSERT_RAN(exit);
	ASSERT_EQ(SEEN(entry, fd), SHOWN_FD(fd));
	ASSERT_EQ(SEEN(entry, sk), cookie_of(fd));
	ASSERT_EQ(SEEN(entry, backlog), 7);
	ASSERT_EQ(SEEN(exit, ret), 0);
}

MATRIX_TEST(listen, rewrite, rewrites_the_backlog_within_somaxconn)
{
	int fd = tcp_socket(), most = strtol(read_file("/proc/sys/net/core/somaxconn"), NULL, 10);

	ADD(PUPPET(LISTEN), backlog, 2);
	ASSERT_EQ(GO(fd, 7), 0);
	ASSERT_EQ(backlog_of(fd), 9);
	SET(PUPPET(LISTEN), backlog, -1);
	ASSERT_EQ(GO(fd, 7), 0);
	ASSERT_EQ(backlog_of(fd), most);
}

ROAD_TEST(listen, binds_first)
{
	struct address address = inet("127.0.0.33", 3000 + road.way);
	int fd = tcp_socket();

	script_bind_first(PUPPET(LISTEN), address);
	ASSERT_EQ(GO(fd, 7), 0);
	ASSERT_ADDRESS(local_address(fd), address);
	fd = tcp_socket();
	ASSERT_EQ(GO(fd, 7), -EADDRINUSE);
	ASSERT(!listens(fd));
}

MATRIX_TEST(listen, answer, answers_without_listening)
{
	int fd = tcp_socket();

	for (int ret = 0; ret >= -REFUSAL; ret -= REFUSAL) {
		script_answer(PUPPET(LISTEN), ret);
		ASSERT_EQ(GO(fd, 7), ret);
		ASSERT(!listens(fd));
	}
}

MATRIX_TEST(listen, exit, rewrites_the_result_and_undoes_nothing)
{
	struct script *exit = PUPPET(LISTEN_EXIT);
	int fd = tcp_socket();

	SET(exit, ret, -REFUSAL);
	ASSERT_EQ(GO(fd, 7), -REFUSAL);
	ASSERT(listens(fd));
	SET(exit, ret, 0);
	ASSERT_EQ(GO(udp_socket(), 7), 0);
	ASSERT_EQ(SEEN(exit, ret), -EOPNOTSUPP);
}

MATRIX_TEST(shutdown, pass, shows_the_socket_and_the_direction)
{
	struct script *entry = PUPPET(SHUTDOWN), *exit = PUPPET(SHUTDOWN_EXIT);
	int fd, peer;

	tcp_pair(&fd, &peer);
	ASSERT_EQ(GO(fd, SHUT_WR), 0);
	ASSERT_RECEIVES(peer, "");
	ASSERT_RAN(entry);
	ASSERT_RAN(exit);
	ASSERT_EQ(SEEN(entry, fd), SHOWN_FD(fd));
	ASSERT_EQ(SEEN(entry, sk), cookie_of(fd));
	ASSERT_EQ(SEEN(entry, how), SHUT_WR);
}

MATRIX_TEST(shutdown, rewrite, rewrites_the_direction)
{
	int fd, peer;

	tcp_pair(&fd, &peer);
	SET(PUPPET(SHUTDOWN), how, 99);
	ASSERT_EQ(GO(fd, SHUT_WR), -EINVAL);
	SET(PUPPET(SHUTDOWN), how, SHUT_WR);
	ASSERT_EQ(GO(fd, SHUT_RD), 0);
	ASSERT_RECEIVES(peer, "");
	ASSERT(!is_readable(fd));
}

MATRIX_TEST(shutdown, answer, answers_without_shutting_down)
{
	int fd, peer;

	tcp_pair(&fd, &peer);
	for (int ret = 0; ret >= -REFUSAL; ret -= REFUSAL) {
		script_answer(PUPPET(SHUTDOWN), ret);
		ASSERT_EQ(GO(fd, SHUT_RDWR), ret);
		ASSERT_OK(write(fd, "open", 4));
		ASSERT_RECEIVES(peer, "open");
	}
}

MATRIX_TEST(shutdown, exit, rewrites_the_result_and_undoes_nothing)
{
	struct script *exit = PUPPET(SHUTDOWN_EXIT);
	int fd, peer;

	tcp_pair(&fd, &peer);
	SET(exit, ret, -REFUSAL);
	ASSERT_EQ(GO(fd, SHUT_WR), -REFUSAL);
	ASSERT_RECEIVES(peer, "");
	SET(exit, ret, 0);
	ASSERT_EQ(GO(tcp_socket(), SHUT_WR), 0);
	ASSERT_EQ(SEEN(exit, ret), -ENOTCONN);
}
