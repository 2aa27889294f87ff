// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* Who may bind what, and which binds conflict. */
#include "differential.h"

#ifndef IP_LOCAL_PORT_RANGE
#define IP_LOCAL_PORT_RANGE 51
#endif

DIFFERENTIAL(host_and_two_guests_hold_one_wildcard_port_in_every_order, TRANSPORTS)
{
	static const enum node orders[][3] = { { HOST, A, B }, { HOST, B, A }, { A, HOST, B },
					       { A, B, HOST }, { B, HOST, A }, { B, A, HOST } };

	for (int i = 0; i < (int)ARRAY_SIZE(orders); i++) {
		int servers[NODES] = { [OUTSIDE] = -1 };

		for (int turn = 0; turn < 3; turn++)
			servers[orders[i][turn]] = server(orders[i][turn], kind, ANY, port + i);
		for (int node = HOST; node <= B; node++) {
			const char *name = node_names[node];

			ASSERT_BEGINS(reach_from(node, kind, LOOPBACK, port + i, servers), name);
			ASSERT_BEGINS(reach_from((node + 1) % 3, kind, node_homes[node], port + i,
						 servers),
				      name);
			ASSERT_ERRNO(bind_at(endpoint(node, kind), kind, ANY, port + i),
				     EADDRINUSE);
		}
	}
}

static void bind_everywhere(const struct kind *kind)
{
	for (int node = HOST; node <= B; node++) {
		for (int place = ANY; place < PLACES; place++) {
			int fd = endpoint(node, kind);

			observe("%s binds %s: %s", node_names[node],
				place_address(place, kind->family),
				outcome(bind_at(fd, kind, place, port)));
			close(fd);
		}
	}
}

TEST_TABLE(bind_everywhere)
{
	scenario_add("only_its_own_addresses_can_be_bound", bind_everywhere, TRANSPORTS | PING,
		     SAME_AS_NAMESPACES);
	scenario_add("the_comparison_fails_without_isolation", bind_everywhere, TCP4,
		     DIFFERS_IF_UNISOLATED);
}

/* Bits 0 and 1 choose the address, and the rest the family. */
#define BINDINGS 16

static int try_binding(enum node node, const struct kind *kind, int binding, int option, int *fd)
{
	const enum place places[] = { ANY, LOOPBACK, node_homes[node], AT_A_TOO };
	struct kind variant = *kind;

	variant.family = binding >> 2 ? AF_INET6 : AF_INET;
	variant.mapped = binding >> 2 == 2;
	*fd = node_socket(node, variant.family, kind->type, kind->protocol);
	if (binding >> 2 == 3)
		option_set(*fd, SOL_IPV6, IPV6_V6ONLY, 1);
	if (option)
		option_set(*fd, SOL_SOCKET, option, 1);
	return bind_at(*fd, &variant, places[binding & 3], port);
}

DIFFERENTIAL(binds_conflict_only_within_a_node, TCP4 | UDP4)
{
	static const int options[] = { 0, SO_REUSEADDR, SO_REUSEPORT };

	for (int i = 0; i < BINDINGS * (int)ARRAY_SIZE(options); i++) {
		int first, second, option = options[i / BINDINGS];

		ASSERT_OK(try_binding(A, kind, i % BINDINGS, option, &first));
		if (kind->type == SOCK_STREAM)
			ASSERT_OK(listen(first, 1));
		for (int j = 0; j < BINDINGS * 3; j++) {
			enum node node = j / BINDINGS;

			observe("option %d, binding %d, then %s with %d: %s", option, i % BINDINGS,
				node_names[node], j % BINDINGS,
				outcome(try_binding(node, kind, j % BINDINGS, option, &second)));
			close(second);
		}
		close(first);
	}
}

/* With more than ten sockets on a port, UDP checks its second hash table instead. */
DIFFERENTIAL(a_crowded_port_conflicts_only_within_a_node, UDP)
{
	for (int i = 0; i < 12; i++) {
		int fd = endpoint(A, kind);

		option_set(fd, SOL_SOCKET, SO_REUSEADDR, 1);
		serve(fd, kind, ANY, port);
	}
	ASSERT_ERRNO(bind_at(endpoint(A, kind), kind, LOOPBACK, port), EADDRINUSE);
	ASSERT_OK(bind_at(endpoint(B, kind), kind, LOOPBACK, port));
	ASSERT_OK(bind_at(endpoint(HOST, kind), kind, LOOPBACK, port));
}

static int endpoint_with_ports(enum node node, const struct kind *kind, int first)
{
	int fd = endpoint(node, kind);

	option_set(fd, SOL_IP, IP_LOCAL_PORT_RANGE, (int)((first + 1U) << 16 | first));
	return fd;
}

DIFFERENTIAL(each_node_has_all_the_ephemeral_ports, TCP | UDP)
{
	/* Above the system's range for a moment, so that no other test holds these. */
	int first = 61000 + (int)(kind - kinds) * 4, servers[NODES];

	world_sysctl("ipv4/ip_local_port_range", "32768 65535");
	servers_everywhere(servers, kind, port);
	for (int node = HOST; node <= B; node++) {
		for (int i = 0; i < 3; i++) {
			int bound = endpoint_with_ports(node, kind, first);
			int connected = endpoint_with_ports(node, kind, first + 2);

			ASSERT_EQ(bind_at(bound, kind, ANY, 0), i < 2 ? 0 : -1);
			observe("%s bind: %s", node_names[node], outcome(i < 2 ? 0 : -1));
			ASSERT_EQ(connect_to(connected, kind, LOOPBACK, port), i < 2 ? 0 : -1);
			observe("%s connect: %s", node_names[node], outcome(i < 2 ? 0 : -1));
		}
	}
	world_sysctl("ipv4/ip_local_port_range", "32768 60999");
}

DIFFERENTIAL(a_reuseport_group_never_spans_nodes, TCP | UDP)
{
	int fds[6];

	for (int i = 0; i < 6; i++) {
		fds[i] = endpoint(i % 3, kind);
		option_set(fds[i], SOL_SOCKET, SO_REUSEPORT, 1);
		serve(fds[i], kind, ANY, port);
	}
	for (int node = HOST; node <= B; node++) {
		unsigned int heard = 0;

		/* Both members hear, unless 40 tosses of a coin agree. */
		for (int i = 0; i < 40; i++) {
			int client = endpoint(node, kind), member;

			ASSERT_OK(connect_to(client, kind, i % 2 ? LOOPBACK : node_homes[node],
					     port));
			send_text(client, "hello");
			member = await_one(fds, 6);
			heard |= 1U << member;
			if (kind->type == SOCK_STREAM)
				close((int)ASSERT_OK(accept(fds[member], NULL, NULL)));
			else
				expect_text(fds[member], "hello");
			close(client);
		}
		ASSERT_EQ(heard, 1U << node | 1U << (node + 3));
	}
}

DIFFERENTIAL(a_disconnected_socket_stays_in_its_node, TCP | UDP | MAPPED)
{
	static const enum place stops[] = { LOOPBACK, AT_B, AT_OUTSIDE, AT_A, LOOPBACK };
	const struct sockaddr nowhere = { .sa_family = AF_UNSPEC };
	int servers[NODES];

	servers_everywhere(servers, kind, port);
	for (int bound = 0; bound < 2; bound++) {
		int fd = endpoint(A, kind);

		if (bound)
			ASSERT_OK(bind_at(fd, kind, ANY, port + 1));
		for (size_t i = 0; i < ARRAY_SIZE(stops); i++) {
			union address name;
			int node;

			/* Linux can keep a mapped socket's old source, and then refuses. */
			if (connect_to(fd, kind, stops[i], port)) {
				observe("stop %zu: %s", i, outcome(-1));
				continue;
			}
			send_text(fd, "hello");
			node = await_one(servers, NODES);
			name = local_address(fd);
			observe("%s hears %s", node_names[node], address_text(&name).s);
			expect_text(kind->type == SOCK_STREAM ? accept(servers[node], NULL, NULL) :
								servers[node],
				    "hello");

			ASSERT_OK(connect(fd, &nowhere, sizeof(nowhere)));
			name = local_address(fd);
			observe("then it is %s", address_text(&name).s);
		}
		if (bound && kind->type == SOCK_DGRAM)
			observe("%s",
				reach_from(B, kind, AT_A, port + 1, (int[]){ -1, fd, -1, -1 }).s);
	}
}
