// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* Port spaces under the host's firewall. */
#include <stdio.h>

#include "differential.h"

SCENARIO(the_hosts_nat_does_not_touch_a_private_loopback, TCP4 | UDP6, PRIVATE_PORT_SPACES)
{
	int servers[NODES] = { server(HOST, kind, ANY, port + 1), server(A, kind, ANY, port),
			       server(B, kind, ANY, port), -1 };
	char rule[128];

	snprintf(rule, sizeof(rule), "meta l4proto { tcp, udp } th dport %d redirect to :%d", port,
		 port + 1);
	host_rule("nat", "output", rule);

	/* One tuple for all, so that the host's conntrack entry would match the others. */
	for (int node = HOST; node <= B; node++) {
		int client = endpoint(node, kind);

		ASSERT_OK(bind_at(client, kind, LOOPBACK, port + 2));
		ASSERT_BEGINS(reach(client, kind, address_at(kind, LOOPBACK, port), servers),
			      node_names[node]);
	}
}

SCENARIO(a_firewalls_reset_returns_to_the_space_that_caused_it, TCP, PRIVATE_PORT_SPACES)
{
	int servers[NODES];

	host_rule("filter", "output", "tcp flags == syn reject with tcp reset");
	servers_everywhere(servers, kind, port);
	ASSERT_BEGINS(reach_from(A, kind, LOOPBACK, port, servers), "ECONNREFUSED");
}

SCENARIO(nat_publishes_a_space_on_the_hosts_loopback, TCP4 | UDP4, PRIVATE_PORT_SPACES)
{
	int listener = server(A, kind, ANY, port), client = endpoint(HOST, kind), peer = listener;
	socklen_t size = sizeof(union address);
	union address from;

	host_rule("nat", "output", "ip daddr 127.0.0.1 dnat ip to 10.244.0.10");
	host_rule("nat", "postrouting", "ip saddr 127.0.0.1 snat ip to 10.244.0.1");

	ASSERT_OK(connect_to(client, kind, LOOPBACK, port));
	send_text(client, "?");
	await_one(&listener, 1);
	if (kind->type == SOCK_STREAM) {
		peer = (int)ASSERT_OK(accept(listener, NULL, NULL));
	} else {
		ASSERT_OK(recvfrom(listener, NULL, 0, 0, &from.any, &size));
		ASSERT_OK(connect(listener, &from.any, size));
	}
	send_text(peer, "answer");
	expect_text(client, "answer");
}
