// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* Every stage of a connection, with one loopback tuple in use on all the nodes at once. */
#include <netinet/tcp.h>
#include <sched.h>

#include "differential.h"

#define SOL_MPTCP 284
#define MPTCP_INFO 1

struct connection {
	int listener, client, child;
};

static int reusable(enum node node, const struct kind *kind)
{
	int fd = endpoint(node, kind);

	option_set(fd, SOL_SOCKET, SO_REUSEADDR, 1);
	return fd;
}

static void dial(struct connection *c, enum node node, const struct kind *kind)
{
	c->client = reusable(node, kind);
	ASSERT_OK(bind_at(c->client, kind, LOOPBACK, port + 1));
	ASSERT_OK(connect_to(c->client, kind, LOOPBACK, port));
	await_one(&c->listener, 1);
	c->child = (int)ASSERT_OK(accept(c->listener, NULL, NULL));
}

static void check_talks(const struct connection *c, enum node node)
{
	send_text(c->client, node_names[node]);
	expect_text(c->child, node_names[node]);
	send_text(c->child, node_names[node]);
	expect_text(c->client, node_names[node]);
}

static void connect_all(struct connection all[3], const struct kind *kind)
{
	for (int node = HOST; node <= B; node++) {
		all[node].listener = server(node, kind, ANY, port);
		dial(&all[node], node, kind);
	}
	for (int node = HOST; node <= B; node++)
		check_talks(&all[node], node);
}

static struct tcp_info info_of(int fd)
{
	struct tcp_info info = {};
	socklen_t size = sizeof(info);

	ASSERT_OK(getsockopt(fd, SOL_TCP, TCP_INFO, &info, &size));
	return info;
}

DIFFERENTIAL(a_reset_ends_only_its_own_nodes_connection, TCP | TCP_MAPPED)
{
	const struct linger at_once = { .l_onoff = 1 };
	struct connection all[3];

	connect_all(all, kind);
	ASSERT_OK(setsockopt(all[A].client, SOL_SOCKET, SO_LINGER, &at_once, sizeof(at_once)));
	close(all[A].client);
	await_one(&all[A].child, 1);
	ASSERT_ERRNO(recv(all[A].child, &(char){ 0 }, 1, 0), ECONNRESET);
	check_talks(&all[HOST], HOST);
	check_talks(&all[B], B);
}

DIFFERENTIAL(a_closed_socket_resets_only_its_own_nodes_peer, TCP)
{
	struct connection all[3];

	connect_all(all, kind);
	close(all[A].child);
	expect_text(all[A].client, "");
	send_text(all[A].client, "late");
	WAIT_UNTIL(info_of(all[A].client).tcpi_state == TCP_CLOSE);
	check_talks(&all[HOST], HOST);
	check_talks(&all[B], B);
}

DIFFERENTIAL(time_wait_holds_a_port_only_in_its_node, TCP | TCP_MAPPED)
{
	struct connection c = { .listener = serve(reusable(A, kind), kind, ANY, port) };

	dial(&c, A, kind);
	close(c.child);
	expect_text(c.client, "");
	ASSERT_OK(shutdown(c.client, SHUT_WR));
	/* Only the time-wait socket can acknowledge this end's FIN. */
	WAIT_UNTIL(info_of(c.client).tcpi_state == TCP_CLOSE);
	close(c.client);
	close(c.listener);

	ASSERT_ERRNO(bind_at(endpoint(A, kind), kind, ANY, port), EADDRINUSE);
	server(B, kind, ANY, port);
	server(HOST, kind, ANY, port);

	/* A new SYN takes the tuple over. */
	c.listener = serve(reusable(A, kind), kind, ANY, port);
	dial(&c, A, kind);
	check_talks(&c, A);
}

DIFFERENTIAL(syn_cookies_keep_a_connection_in_its_node, TCP | MPTCP)
{
	struct connection all[3];
	int listeners[NODES] = { [OUTSIDE] = -1 };

	world_sysctl("ipv4/tcp_syncookies", "2");
	connect_all(all, kind);
	for (int node = HOST; node <= B; node++)
		listeners[node] = all[node].listener;
	ASSERT_BEGINS(reach_from(B, kind, AT_A, port, listeners), "A");
	world_sysctl("ipv4/tcp_syncookies", "1");
}

DIFFERENTIAL(fast_open_data_arrives_in_the_syn, TCP)
{
	static const enum place places[] = { LOOPBACK, AT_B };
	int servers[NODES];

	servers_everywhere(servers, kind, port);
	for (int node = HOST; node <= B; node++) {
		option_set(servers[node], SOL_TCP, TCP_FASTOPEN, 8);
		option_set(servers[node], SOL_TCP, TCP_FASTOPEN_NO_COOKIE, 1);
	}
	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		union address to = address_at(kind, places[i], port);
		int fd = endpoint(A, kind), node = i ? B : A;

		option_set(fd, SOL_TCP, TCP_FASTOPEN_NO_COOKIE, 1);
		ASSERT_OK(sendto(fd, "early", 5, MSG_FASTOPEN, &to.any, sizeof(to)));
		ASSERT_EQ(await_one(servers, NODES), node);
		expect_text(accept(servers[node], NULL, NULL), "early");
		ASSERT(info_of(fd).tcpi_options & TCPI_OPT_SYN_DATA);
	}
}

DIFFERENTIAL(mptcp_does_not_fall_back, MPTCP)
{
	struct connection all[3];

	connect_all(all, kind);
	for (int node = HOST; node <= B; node++) {
		char info[16];
		socklen_t size = sizeof(info);

		/* After a fallback this is EOPNOTSUPP. */
		ASSERT_OK(getsockopt(all[node].child, SOL_MPTCP, MPTCP_INFO, info, &size));
	}
}

/* The second byte of struct mptcp_info counts the addresses that were announced. */
static int announced_by(enum node node, const struct kind *kind)
{
	int listener = server(node, kind, ANY, port), client = endpoint(OUTSIDE, kind);
	struct connection c = { listener, client, -1 };
	unsigned char info[16];
	socklen_t size = sizeof(info);

	ASSERT_OK(connect_to(client, kind, node_homes[node], port));
	c.child = (int)ASSERT_OK(accept(listener, NULL, NULL));
	for (int round = 0; round < 1000; round++) {
		check_talks(&c, node);
		ASSERT_OK(getsockopt(c.child, SOL_MPTCP, MPTCP_INFO, info, &size));
		if (info[1])
			break;
		sched_yield();
	}
	return info[1];
}

SCENARIO(mptcp_does_not_announce_the_hosts_endpoints, MPTCP4, PRIVATE_PORT_SPACES)
{
	host_ip("mptcp endpoint add 192.0.2.1 signal");
	ASSERT_EQ(announced_by(A, kind), 0);
	ASSERT_EQ(announced_by(HOST, kind), 1);
}

DIFFERENTIAL(a_socket_can_connect_to_itself, TCP)
{
	for (int node = HOST; node <= B; node++) {
		int fd = endpoint(node, kind);

		ASSERT_OK(bind_at(fd, kind, LOOPBACK, port));
		ASSERT_OK(connect_to(fd, kind, LOOPBACK, port));
		send_text(fd, node_names[node]);
		expect_text(fd, node_names[node]);
	}
}

DIFFERENTIAL(listen_without_bind_takes_a_port_of_its_node, TCP)
{
	int servers[NODES] = { -1, endpoint(A, kind), -1, -1 };
	int chosen;

	ASSERT_OK(listen(servers[A], 1));
	chosen = ntohs(local_address(servers[A]).in.sin_port);
	ASSERT_BEGINS(reach_from(B, kind, AT_A, chosen, servers), "A");
	ASSERT_BEGINS(reach_from(A, kind, AT_B, chosen, servers), "ECONNREFUSED");
}
