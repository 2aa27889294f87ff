// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* Realms, in which the guests A and B exist again with the same addresses. */
#include <fcntl.h>
#include <stdio.h>

#include "differential.h"
#include "spaces.h"

#define SO_ORIGINAL_DST 80

#define REALMS 3
#define NOBODY 0xffffffffULL

/* Realm 0 has the world's own guests. The other realms' numbers are those of A and B on purpose. */
static __u64 tag_of(int realm, enum node node)
{
	return (__u64)realm << 32 | (100U * realm + node);
}

static void add_realms(void)
{
	for (int realm = 1; realm < REALMS; realm++) {
		for (int node = A; node <= B; node++) {
			enum place home = node_homes[node];
			__u64 tag = tag_of(realm, node);

			ASSERT_EQ(table_change(TABLE_ASSIGN, place_address(home, AF_INET), tag), 0);
			ASSERT_EQ(table_change(TABLE_ASSIGN, place_address(home, AF_INET6), tag),
				  0);
		}
	}
}

static int member(int realm, enum node node, const struct kind *kind)
{
	int fd = socket_tagged(tag_of(realm, node), kind->family, kind->type, kind->protocol);

	queue_errors(fd, kind);
	return fd;
}

/* Every realm holds one tuple at once, from B to @dialled, and A answers. */
static void converse_in_each_realm(const struct kind *kind, enum place dialled)
{
	int listeners[REALMS], clients[REALMS], peers[REALMS];
	char word[2] = "";

	for (int realm = 0; realm < REALMS; realm++) {
		listeners[realm] = serve(member(realm, A, kind), kind, ANY, port);
		clients[realm] = member(realm, dialled == LOOPBACK ? A : B, kind);
		ASSERT_OK(bind_at(clients[realm], kind, ANY, port + 1));
		ASSERT_OK(connect_to(clients[realm], kind, dialled, port));
	}
	for (int realm = 0; realm < REALMS; realm++) {
		union address from;
		socklen_t size = sizeof(from);

		word[0] = (char)('0' + realm);
		send_text(clients[realm], word);
		await_one(&listeners[realm], 1);
		peers[realm] = listeners[realm];
		if (kind->type == SOCK_STREAM) {
			peers[realm] = (int)ASSERT_OK(accept(listeners[realm], NULL, NULL));
		} else {
			ASSERT_OK(recvfrom(peers[realm], NULL, 0, MSG_PEEK, &from.any, &size));
			ASSERT_OK(connect(peers[realm], &from.any, size));
		}
		expect_text(peers[realm], word);
		if (dialled == VACANT && kind->type == SOCK_STREAM) {
			size = sizeof(from);
			ASSERT_OK(getsockopt(peers[realm], SOL_IP, SO_ORIGINAL_DST, &from, &size));
			ASSERT_BEGINS(address_text(&from), place_address(VACANT, AF_INET));
		}
	}
	for (int realm = 0; realm < REALMS; realm++) {
		word[0] = (char)('a' + realm);
		send_text(peers[realm], word);
		expect_text(clients[realm], word);
	}
}

SCENARIO(realms_hold_one_tuple_at_once, TRANSPORTS, PRIVATE_PORT_SPACES)
{
	add_realms();
	converse_in_each_realm(kind, AT_A);
	port += 2;
	converse_in_each_realm(kind, LOOPBACK);
}

SCENARIO(the_hosts_nat_works_within_each_realm, TCP4 | UDP6, PRIVATE_PORT_SPACES)
{
	const char *ip = kind->family == AF_INET ? "ip" : "ip6";
	char rule[128];

	snprintf(rule, sizeof(rule), "%s daddr %s dnat %s to %s", ip,
		 place_address(VACANT, kind->family), ip, place_address(AT_A, kind->family));
	host_rule("nat", "output", rule);
	host_rule("filter", "input", "ct state invalid drop");
	add_realms();
	converse_in_each_realm(kind, VACANT);
}

SCENARIO(source_nat_leaves_a_realm_alone, TCP4 | UDP6, PRIVATE_PORT_SPACES)
{
	int servers[NODES] = { -1, -1, -1, -1 };
	char expected[64];

	host_rule("nat", "postrouting", "masquerade");
	add_realms();
	servers[A] = serve(member(1, A, kind), kind, ANY, port);
	snprintf(expected, sizeof(expected), "A from %s", place_address(AT_B, kind->family));
	ASSERT_BEGINS(reach(member(1, B, kind), kind, address_at(kind, AT_A, port), servers),
		      expected);
}

SCENARIO(a_realm_reaches_only_its_own_addresses, TCP | UDP, PRIVATE_PORT_SPACES)
{
	static const enum place others[] = { AT_HOST, AT_UPLINK, AT_A_TOO, VACANT };
	int servers[NODES];

	add_realms();
	servers_everywhere(servers, kind, port);
	for (size_t i = 0; i < ARRAY_SIZE(others); i++) {
		test_context("%s", place_address(others[i], kind->family));
		ASSERT_BEGINS(reach(member(1, B, kind), kind, address_at(kind, others[i], port),
				    servers),
			      "EHOSTUNREACH");
	}
	ASSERT_BEGINS(reach(member(1, B, kind), kind, address_at(kind, AT_A, port), servers),
		      "ECONNREFUSED");
	ASSERT_ERRNO(bind_at(member(1, A, kind), kind, AT_A_TOO, port), EADDRNOTAVAIL);
}

SCENARIO(a_realms_packet_does_not_leave_by_a_link, UDP, PRIVATE_PORT_SPACES)
{
	int far = server(OUTSIDE, kind, ANY, port);

	add_realms();
	/* Twice, since the first packet waits for its neighbour. */
	for (int round = 0; round < 2; round++) {
		for (int realm = 1; realm >= 0; realm--) {
			int fd = member(realm, A, kind);

			ASSERT_OK(connect_to(fd, kind, AT_OUTSIDE, port));
			send(fd, realm ? "1" : "0", 1, 0);
		}
		expect_text(far, "0");
		ASSERT(is_quiet(far));
	}
}

SCENARIO(tc_joins_a_link_to_a_realm, TCP | UDP, PRIVATE_PORT_SPACES)
{
	int servers[NODES] = { -1, -1, -1, -1 };

	add_realms();
	/* Neighbours are found first, in realm 0. */
	ASSERT_BEGINS(reach_from(OUTSIDE, kind, AT_A, port, servers), "ECONNREFUSED");
	programs->bss->bridged.realm = 2;
	programs->bss->bridged.address =
		address_parse(place_address(AT_B, AF_INET6), 0).in6.sin6_addr;
	attach_to_device("uplink", programs->progs.enter_realm, BPF_TC_INGRESS);
	attach_to_device("uplink", programs->progs.leave_realm, BPF_TC_EGRESS);

	servers[HOST] = server(A, kind, ANY, port);
	servers[A] = serve(member(2, A, kind), kind, ANY, port);
	ASSERT_BEGINS(reach_from(OUTSIDE, kind, AT_A, port, servers), "A");
	ASSERT_EQ(programs->bss->bridged.owner, tag_of(2, B));
	if (kind->type == SOCK_STREAM)
		ASSERT_EQ(programs->bss->bridged.origin >> 32, 2);

	programs->bss->bridged.address.s6_addr[15] = 0x99;
	ASSERT_BEGINS(reach_from(OUTSIDE, kind, AT_B, port, servers), "ECONNREFUSED");
	ASSERT_EQ(programs->bss->bridged.owner, NOBODY);
}

SCENARIO(steering_does_not_cross_realms, UDP, PRIVATE_PORT_SPACES)
{
	int namespace = (int)ASSERT_OK(open("/proc/self/ns/net", O_RDONLY));
	int inside, outside = server(A, kind, ANY, port);
	const int servers[NODES] = { outside, -1, -1, -1 };

	add_realms();
	inside = serve(member(1, A, kind), kind, ANY, port);
	attach_to_device("lo", programs->progs.steer_at_ingress, BPF_TC_INGRESS);
	ASSERT(bpf_program__attach_netns(programs->progs.steer, namespace));

	choose_target(inside);
	ASSERT_BEGINS(reach_from(B, kind, AT_A, port, servers), "host");
	choose_target(outside);
	ASSERT_BEGINS(reach(member(1, B, kind), kind, address_at(kind, AT_A, port),
			    (const int[NODES]){ outside, inside, -1, -1 }),
		      "A");
}

TEST(a_realm_alone_is_no_tag_for_a_socket_or_an_address)
{
	ASSERT_EQ(table_change(TABLE_RESERVE, "10.1.0.0", 16), 0);
	for (int i = 0; i < 2; i++) {
		__u64 tag = 7ULL << 32 | (i ? NOBODY : 0);

		ASSERT_EQ(table_change(TABLE_ASSIGN, "10.1.0.5", tag), -EINVAL);
		socket_try_tag(tag, AF_INET, SOCK_STREAM, 0);
		ASSERT_EQ(programs->bss->set_result, -EINVAL);
	}
}
