// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* Port spaces together with programs that choose sockets and move packets. */
#include <fcntl.h>

#include "differential.h"
#include "spaces.h"

static void steer_everything_to(int fd)
{
	int namespace = (int)ASSERT_OK(open("/proc/self/ns/net", O_RDONLY));

	choose_target(fd);
	ASSERT(bpf_program__attach_netns(programs->progs.steer, namespace));
}

static void check_loopbacks_are_private(const struct kind *kind, const int servers[NODES])
{
	for (int node = HOST; node <= B; node++)
		ASSERT_BEGINS(reach_from(node, kind, LOOPBACK, port, servers), node_names[node]);
}

SCENARIO(sk_lookup_hands_a_port_of_the_host_to_a_space, TCP | UDP, SHARED_PORT_SPACES)
{
	int servers[NODES] = { -1, server(A, kind, ANY, port), -1, -1 };

	steer_everything_to(servers[A]);
	for (int other_port = 0; other_port < 2; other_port++) {
		ASSERT_BEGINS(reach_from(OUTSIDE, kind, AT_UPLINK, port + other_port, servers),
			      "A");
		ASSERT_BEGINS(reach_from(B, kind, AT_HOST, port + other_port, servers), "A");
		ASSERT_BEGINS(reach_from(HOST, kind, AT_HOST, port + other_port, servers), "A");
	}
}

SCENARIO(sk_lookup_cannot_lead_a_loopback_into_another_space, TCP | UDP, SHARED_PORT_SPACES)
{
	int servers[NODES];

	servers_everywhere(servers, kind, port);
	steer_everything_to(servers[HOST]);
	check_loopbacks_are_private(kind, servers);
	choose_target(servers[A]);
	check_loopbacks_are_private(kind, servers);
}

SCENARIO(tc_cannot_lead_a_loopback_into_another_space, UDP, PRIVATE_PORT_SPACES)
{
	int servers[NODES];

	attach_to_device("lo", programs->progs.steer_at_ingress, BPF_TC_INGRESS);
	servers_everywhere(servers, kind, port);
	for (int node = HOST; node <= A; node++) {
		choose_target(servers[node]);
		check_loopbacks_are_private(kind, servers);
	}
	ASSERT_GE(programs->bss->redirected, 6);
}

SCENARIO(a_steered_connection_lends_its_socket_nothing_of_the_host, TCP, SHARED_PORT_SPACES)
{
	const struct sockaddr nowhere = { .sa_family = AF_UNSPEC };
	int listener = server(A, kind, ANY, port), child;

	server(HOST, kind, LOOPBACK, port + 1);
	steer_everything_to(listener);
	ASSERT_OK(connect_to(endpoint(HOST, kind), kind, AT_HOST, port + 2));
	child = (int)ASSERT_OK(accept(listener, NULL, NULL));
	ASSERT_OK(connect(child, &nowhere, sizeof(nowhere)));

	socket_inspect(child);
	ASSERT_EQ(programs->bss->inspected.tag, A);
	ASSERT_ERRNO(connect_to(child, kind, LOOPBACK, port + 1), ECONNREFUSED);
}

SCENARIO(a_packet_that_tc_reinjects_keeps_its_space, TCP6 | UDP6, PRIVATE_PORT_SPACES)
{
	int servers[NODES];

	attach_to_device("lo", programs->progs.bypass_loopback, BPF_TC_EGRESS);
	servers_everywhere(servers, kind, port);
	check_loopbacks_are_private(kind, servers);
	ASSERT_GE(programs->bss->redirected, 3);
}

static void ask_about(enum place place, const struct kind *kind, const int servers[NODES])
{
	const struct kind as_ipv6 = { .family = AF_INET6, .mapped = kind->family == AF_INET };

	programs->bss->asked.address = address_at(&as_ipv6, place, 0).in6.sin6_addr;
	ASSERT_BEGINS(reach_from(A, kind, AT_OUTSIDE, port, servers), "outside");
}

SCENARIO(tc_learns_the_hosts_source_and_addresses, UDP, PRIVATE_PORT_SPACES)
{
	const struct kind as_ipv6 = { .family = AF_INET6, .mapped = kind->family == AF_INET };
	int servers[NODES] = { -1, -1, -1, server(OUTSIDE, kind, ANY, port) };
	union address uplink = address_at(&as_ipv6, AT_UPLINK, 0);

	attach_to_device("uplink", programs->progs.ask_about_the_host, BPF_TC_EGRESS);
	ask_about(AT_OUTSIDE, kind, servers);
	ASSERT_EQ(programs->bss->asked.result, 0);
	ASSERT_MEMEQ(&programs->bss->asked.source, &uplink.in6.sin6_addr, sizeof(struct in6_addr));
	ASSERT(!programs->bss->asked.local);
	ask_about(AT_UPLINK, kind, servers);
	ASSERT(programs->bss->asked.local);
}
