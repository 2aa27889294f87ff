// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* Isolation while addresses move and programs go. */
#include <netinet/tcp.h>
#include <signal.h>
#include <sys/wait.h>

#include "differential.h"
#include "spaces.h"

#ifndef IP_LOCAL_PORT_RANGE
#define IP_LOCAL_PORT_RANGE 51
#endif

#define NEWCOMER 77

static int newcomer(const struct kind *kind)
{
	return socket_tagged(NEWCOMER, kind->family, kind->type, kind->protocol);
}

static void move_address(const struct kind *kind, enum place place, int from, int to)
{
	const char *address = place_address(place, kind->family);

	ASSERT_EQ(table_change(TABLE_UNASSIGN, address, from), 0);
	ASSERT_EQ(table_change(TABLE_ASSIGN, address, to), 0);
}

SCENARIO(isolation_outlives_the_program_that_tags, TCP4 | UDP6, SHARED_PORT_SPACES)
{
	int servers[NODES] = { server(HOST, kind, ANY, port), server(A, kind, ANY, port), -1, -1 };
	int client = endpoint(B, kind);

	spaces_stop_tagging();
	ASSERT_BEGINS(reach_from(OUTSIDE, kind, AT_A, port, servers), "A");
	ASSERT_BEGINS(reach_from(OUTSIDE, kind, AT_B, port, servers), "ECONNREFUSED");
	ASSERT_BEGINS(reach(client, kind, address_at(kind, LOOPBACK, port), servers),
		      "ECONNREFUSED");
}

SCENARIO(a_space_with_no_address_has_only_its_loopback, TCP | UDP, SHARED_PORT_SPACES)
{
	int servers[NODES] = { server(HOST, kind, ANY, port),
			       serve(newcomer(kind), kind, ANY, port), -1, -1 };

	ASSERT_BEGINS(reach(newcomer(kind), kind, address_at(kind, LOOPBACK, port), servers), "A");
	ASSERT_ERRNO(connect_to(newcomer(kind), kind, AT_HOST, port), ENETUNREACH);
}

SCENARIO(a_moved_address_is_lost_to_its_old_sockets, UDP, PRIVATE_PORT_SPACES)
{
	int old = server(B, kind, AT_B, port), far = server(OUTSIDE, kind, ANY, port);
	int new;

	ASSERT_OK(connect_to(old, kind, AT_OUTSIDE, port));
	ASSERT_OK(connect_to(far, kind, AT_B, port));
	send_text(old, "before");
	expect_text(far, "before");
	send_text(far, "before");
	expect_text(old, "before");

	move_address(kind, AT_B, B, NEWCOMER);
	new = serve(newcomer(kind), kind, ANY, port);
	ASSERT_ERRNO(send(old, "after", 5, 0), ENETUNREACH);
	send_text(far, "after");
	expect_text(new, "after");
	ASSERT(is_quiet(old));
}

static int from_one_port(int fd)
{
	option_set(fd, SOL_IP, IP_LOCAL_PORT_RANGE, (int)(40000U << 16 | 40000));
	return fd;
}

SCENARIO(a_moved_address_never_duplicates_a_live_connection, TCP, PRIVATE_PORT_SPACES)
{
	int servers[NODES] = { -1, -1, server(B, kind, ANY, port),
			       server(OUTSIDE, kind, ANY, port) };
	int old = from_one_port(endpoint(B, kind)), far;

	ASSERT_OK(connect_to(old, kind, AT_OUTSIDE, port));
	far = (int)ASSERT_OK(accept(servers[OUTSIDE], NULL, NULL));

	move_address(kind, AT_B, B, NEWCOMER);
	ASSERT_ERRNO(connect_to(from_one_port(newcomer(kind)), kind, AT_OUTSIDE, port),
		     EADDRNOTAVAIL);
	ASSERT_BEGINS(reach_from(OUTSIDE, kind, AT_B, port, servers), "ECONNREFUSED");
	ASSERT_BEGINS(reach_from(B, kind, AT_OUTSIDE, port, servers), "ENETUNREACH");
	send_text(old, "last words");
	expect_text(far, "last words");
}

SCENARIO(the_host_never_duplicates_a_connection_of_an_address_it_gains, TCP, PRIVATE_PORT_SPACES)
{
	int fd = from_one_port(endpoint(HOST, kind));

	server(OUTSIDE, kind, ANY, port);
	ASSERT_OK(connect_to(from_one_port(endpoint(B, kind)), kind, AT_OUTSIDE, port));
	move_address(kind, AT_B, B, HOST);
	option_set(fd, SOL_IP, IP_BIND_ADDRESS_NO_PORT, 1);
	ASSERT_OK(bind_at(fd, kind, AT_B, 0));
	ASSERT_ERRNO(connect_to(fd, kind, AT_OUTSIDE, port), EADDRNOTAVAIL);
}

SCENARIO(a_deferred_syn_does_not_leave_from_a_lost_address, TCP, PRIVATE_PORT_SPACES)
{
	int far = server(OUTSIDE, kind, ANY, port), fd = endpoint(B, kind);

	option_set(fd, SOL_TCP, TCP_FASTOPEN_CONNECT, 1);
	option_set(fd, SOL_TCP, TCP_FASTOPEN_NO_COOKIE, 1);
	ASSERT_OK(connect_to(fd, kind, AT_OUTSIDE, port));
	move_address(kind, AT_B, B, NEWCOMER);
	ASSERT_ERRNO(send(fd, "late", 4, MSG_NOSIGNAL), ECONNABORTED);
	ASSERT(is_quiet(far));
}

static void churn(void *arg)
{
	const struct kind *kind = arg;

	for (;;) {
		move_address(kind, AT_B, B, NEWCOMER);
		move_address(kind, AT_B, NEWCOMER, B);
	}
}

SCENARIO(an_address_in_motion_never_falls_to_the_host, UDP4, PRIVATE_PORT_SPACES)
{
	int servers[NODES] = { server(HOST, kind, ANY, port), server(A, kind, ANY, port),
			       server(B, kind, ANY, port), -1 };
	pid_t churner = test_spawn(churn, (void *)kind);
	int delivered = 0, refused = 0;

	while (delivered < 200 || refused < 200) {
		struct text result = reach_from(A, kind, AT_B, port, servers);

		if (result.s[0] == 'E') {
			refused++;
		} else {
			ASSERT_BEGINS(result, "B");
			delivered++;
		}
	}
	ASSERT_OK(kill(churner, SIGKILL));
	ASSERT_OK(waitpid(churner, NULL, 0));
}
