// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* Who hears a packet, and from which address. */
#include <netinet/if_ether.h>
#include <net/if.h>
#include <netinet/icmp6.h>
#include <netinet/ip_icmp.h>
#include <stdio.h>

#include "differential.h"
#include "spaces.h"

static void reach_everywhere(const struct kind *kind, const int servers[NODES])
{
	for (int node = HOST; node < NODES; node++)
		for (int place = ANY; place < VACANT; place++)
			observe("%s to %s: %s", node_names[node],
				place_address(place, kind->family),
				reach_from(node, kind, place, port, servers).s);
}

DIFFERENTIAL(a_wildcard_hears_its_nodes_addresses_and_the_true_client, TRANSPORTS)
{
	int servers[NODES];

	servers_everywhere(servers, kind, port);
	reach_everywhere(kind, servers);
}

DIFFERENTIAL(a_guests_closed_port_never_reaches_the_hosts_wildcard, TRANSPORTS)
{
	int servers[NODES] = { server(HOST, kind, ANY, port), -1, -1, -1 };

	reach_everywhere(kind, servers);
	ASSERT_BEGINS(reach_from(A, kind, LOOPBACK, port, servers), "ECONNREFUSED");
	ASSERT_BEGINS(reach_from(OUTSIDE, kind, AT_A, port, servers), "ECONNREFUSED");
}

DIFFERENTIAL(a_bound_address_hears_only_itself, TCP | UDP)
{
	int servers[NODES] = { server(HOST, kind, AT_HOST, port), server(A, kind, AT_A_TOO, port),
			       server(B, kind, LOOPBACK, port), -1 };

	reach_everywhere(kind, servers);
}

DIFFERENTIAL(a_dual_stack_wildcard_hears_its_nodes_ipv4, TCP4 | UDP4)
{
	struct kind dual = *kind;
	int servers[NODES];

	dual.family = AF_INET6;
	servers_everywhere(servers, &dual, port);
	reach_everywhere(kind, servers);
}

DIFFERENTIAL(all_of_127_is_private, TCP4 | UDP4)
{
	int servers[NODES];

	servers_everywhere(servers, kind, port);
	for (int node = HOST; node <= B; node++) {
		struct text result = reach(endpoint(node, kind), kind,
					   address_parse("127.1.2.3", port), servers);

		ASSERT_BEGINS(result, node_names[node]);
		observe("%s", result.s);
	}
}

DIFFERENTIAL(a_vacant_address_is_unreachable, TCP | UDP)
{
	int servers[NODES];

	servers_everywhere(servers, kind, port);
	ASSERT_BEGINS(reach_from(A, kind, VACANT, port, servers), "EHOSTUNREACH");
}

static void reach_from_bound(const struct kind *kind, enum node node, enum place from,
			     const int servers[NODES])
{
	for (int place = ANY; place < VACANT; place++) {
		int fd = endpoint(node, kind);

		ASSERT_OK(bind_at(fd, kind, from, 0));
		observe("%s from %s to %s: %s", node_names[node], place_address(from, kind->family),
			place_address(place, kind->family),
			reach(fd, kind, address_at(kind, place, port), servers).s);
		close(fd);
	}
}

DIFFERENTIAL(a_bound_client_sends_from_its_address, TCP | UDP | MAPPED)
{
	int servers[NODES];

	servers_everywhere(servers, kind, port);
	reach_from_bound(kind, A, AT_A_TOO, servers);
	/* IPv6 lets ::1 out of a namespace, for the receiver to drop. */
	if (kind->family == AF_INET || kind->mapped) {
		reach_from_bound(kind, A, LOOPBACK, servers);
		reach_from_bound(kind, HOST, LOOPBACK, servers);
	}
}

DIFFERENTIAL(a_socket_bound_in_one_family_fails_alike_in_the_other, MAPPED | TCP6 | UDP6)
{
	static const enum place sources[] = { ANY, LOOPBACK, AT_A };
	static const enum place targets[] = { ANY, LOOPBACK, AT_A, AT_B };
	struct kind other = *kind;
	int servers[NODES];

	other.mapped = !kind->mapped;
	servers_everywhere(servers, &other, port);
	for (size_t i = 0; i < ARRAY_SIZE(sources); i++) {
		for (size_t j = 0; j < ARRAY_SIZE(targets); j++) {
			union address to = address_at(&other, targets[j], port);
			int fd = endpoint(A, kind);

			ASSERT_OK(bind_at(fd, kind, sources[i], 0));
			observe("source %zu, target %zu: %s", i, j,
				outcome(connect(fd, &to.any, sizeof(to))));
			close(fd);
		}
	}
}

SCENARIO(a_loopback_source_cannot_leave_its_space, TCP6 | UDP6, SHARED_PORT_SPACES)
{
	int servers[NODES];

	servers_everywhere(servers, kind, port);
	for (int from = HOST; from <= B; from++) {
		for (int to = HOST; to <= B; to++) {
			int fd = endpoint(from, kind);

			ASSERT_OK(bind_at(fd, kind, LOOPBACK, 0));
			ASSERT_BEGINS(reach(fd, kind, address_at(kind, node_homes[to], port),
					    servers),
				      from == to ? node_names[to] : "EINVAL");
		}
	}
}

static long send_as(int fd, const struct kind *kind, enum place source, union address to)
{
	union address from = address_at(kind, source, 0);
	struct in6_pktinfo info6 = { .ipi6_addr = from.in6.sin6_addr };
	struct in_pktinfo info4 = { .ipi_spec_dst = from.in.sin_addr };
	bool v6 = kind->family == AF_INET6;
	size_t size = v6 ? sizeof(info6) : sizeof(info4);
	char control[CMSG_SPACE(sizeof(info6))] __attribute__((aligned(8))) = {};
	struct iovec data = { "x", 1 };
	struct msghdr message = { &to, sizeof(to), &data, 1, control, CMSG_SPACE(size), 0 };
	struct cmsghdr *header = (struct cmsghdr *)control;

	header->cmsg_len = CMSG_LEN(size);
	header->cmsg_level = v6 ? SOL_IPV6 : SOL_IP;
	header->cmsg_type = v6 ? IPV6_PKTINFO : IP_PKTINFO;
	memcpy(CMSG_DATA(header), v6 ? (void *)&info6 : &info4, size);
	return sendmsg(fd, &message, 0);
}

DIFFERENTIAL(pktinfo_cannot_name_another_nodes_source, UDP | UDP_MAPPED)
{
	int sink = server(OUTSIDE, kind, ANY, port);

	for (int node = HOST; node <= B; node++) {
		for (int source = AT_HOST; source < PLACES; source++) {
			long result = send_as(endpoint(node, kind), kind, source,
					      address_at(kind, AT_OUTSIDE, port));
			socklen_t size = sizeof(union address);
			union address peer;

			observe("%s as %s: %s", node_names[node],
				place_address(source, kind->family), outcome(result));
			if (result < 0)
				continue;
			await_one(&sink, 1);
			ASSERT_OK(recvfrom(sink, NULL, 0, 0, &peer.any, &size));
			observe("seen as %s", address_text(&peer).s);
		}
	}
}

SCENARIO(free_bind_neither_hears_nor_speaks_for_another, TCP | UDP, SHARED_PORT_SPACES)
{
	static const enum place foreign[] = { AT_HOST, AT_UPLINK, AT_B };

	for (size_t i = 0; i < ARRAY_SIZE(foreign); i++) {
		int servers[NODES] = { -1, endpoint(A, kind), -1, -1 };
		int client = endpoint(A, kind);

		option_set(servers[A], SOL_IP, IP_FREEBIND, 1);
		serve(servers[A], kind, foreign[i], port);
		ASSERT_BEGINS(reach_from(OUTSIDE, kind, foreign[i], port, servers), "ECONNREFUSED");

		option_set(client, SOL_IP, IP_FREEBIND, 1);
		ASSERT_OK(bind_at(client, kind, foreign[i], 0));
		ASSERT_BEGINS(reach(client, kind, address_at(kind, AT_OUTSIDE, port), servers),
			      "ENETUNREACH");
	}
}

/* From outside, a connected socket is found by early demux. */
DIFFERENTIAL(connected_datagram_sockets_talk_both_ways, UDP | UDP_MAPPED)
{
	for (int node = HOST; node <= B; node++) {
		int near = server(node, kind, node_homes[node], port);
		int far = server(OUTSIDE, kind, ANY, port + 1 + node);

		ASSERT_OK(connect_to(near, kind, AT_OUTSIDE, port + 1 + node));
		ASSERT_OK(connect_to(far, kind, node_homes[node], port));
		for (int i = 0; i < 3; i++) {
			send_text(far, "in");
			expect_text(near, "in");
			send_text(near, "out");
			expect_text(far, "out");
		}
	}
}

DIFFERENTIAL(an_icmp_error_reaches_only_the_node_that_caused_it, UDP | UDPLITE)
{
	int fds[3];

	for (int node = HOST; node <= B; node++) {
		fds[node] = server(node, kind, LOOPBACK, port);
		ASSERT_OK(connect_to(fds[node], kind, LOOPBACK, port + 1));
	}
	for (int node = HOST; node <= B; node++) {
		send_text(fds[node], "anyone?");
		ASSERT_EQ(await_one(fds, 3), node);
		ASSERT_BEGINS(queued_error(fds[node]), "ECONNREFUSED");
	}
}

DIFFERENTIAL(fragments_are_reassembled_in_their_node, UDP)
{
	static char sent[20000], got[sizeof(sent) + 1];
	int servers[NODES];

	servers_everywhere(servers, kind, port);
	for (int i = 0; i < 6; i++) {
		int node = i % 3, fd = endpoint(node, kind);

		memset(sent, 'a' + i, sizeof(sent));
		ASSERT_OK(connect_to(fd, kind, i < 3 ? LOOPBACK : AT_B, port));
		ASSERT_OK(send(fd, sent, sizeof(sent), 0));
		ASSERT_EQ(await_one(servers, NODES), i < 3 ? node : B);
		ASSERT_EQ(recv(servers[i < 3 ? node : B], got, sizeof(got), 0), sizeof(sent));
		ASSERT_MEMEQ(got, sent, sizeof(sent));
	}
}

static long ping(int fd, const struct kind *kind, enum place place)
{
	struct icmphdr echo = { .type = kind->family == AF_INET ? ICMP_ECHO : ICMP6_ECHO_REQUEST };
	union address to = address_at(kind, place, 0);

	return sendto(fd, &echo, sizeof(echo), 0, &to.any, sizeof(to));
}

DIFFERENTIAL(nodes_ping_with_one_identifier_and_get_their_own_replies, PING)
{
	int fds[NODES];

	servers_everywhere(fds, kind, port);
	for (int node = HOST; node < NODES; node++) {
		for (int place = LOOPBACK; place < VACANT; place++) {
			socklen_t size = sizeof(union address);
			union address peer;

			ASSERT_OK(ping(fds[node], kind, place));
			ASSERT_EQ(await_one(fds, NODES), node);
			ASSERT_OK(recvfrom(fds[node], NULL, 0, 0, &peer.any, &size));
			observe("%s hears %s", node_names[node], address_text(&peer).s);
		}
	}
}

SCENARIO(a_vacant_address_answers_no_ping, PING, SHARED_PORT_SPACES)
{
	for (int node = HOST; node < NODES; node++) {
		int fd = endpoint(node, kind);

		ASSERT_OK(ping(fd, kind, VACANT));
		await_one(&fd, 1);
		ASSERT_BEGINS(queued_error(fd), "EHOSTUNREACH");
	}
}

/* More than ten members move the search to UDP's second hash table. */
static void check_group_delivery(const struct kind *kind, union address group, int members)
{
	int uplink = (int)if_nametoindex("uplink"), fds[3][12];
	struct group_req join = { .gr_interface = uplink };
	struct ip_mreqn out = { .imr_ifindex = uplink };
	bool v6 = kind->family == AF_INET6;

	memcpy(&join.gr_group, &group, sizeof(group));
	for (int i = 0; i < 3 * members; i++) {
		int fd = fds[i % 3][i / 3] = endpoint(i % 3, kind);

		option_set(fd, SOL_SOCKET, SO_REUSEADDR, 1);
		serve(fd, kind, ANY, port);
		if (v6 || IN_MULTICAST(ntohl(group.in.sin_addr.s_addr)))
			ASSERT_OK(setsockopt(fd, v6 ? SOL_IPV6 : SOL_IP, MCAST_JOIN_GROUP, &join,
					     sizeof(join)));
	}
	for (int sender = HOST; sender < NODES; sender++) {
		int fd = endpoint(sender, kind), hearer = sender == OUTSIDE ? HOST : sender;

		option_set(fd, SOL_SOCKET, SO_BROADCAST, 1);
		if (sender != OUTSIDE && v6)
			option_set(fd, SOL_IPV6, IPV6_MULTICAST_IF, uplink);
		else if (sender != OUTSIDE)
			ASSERT_OK(setsockopt(fd, SOL_IP, IP_MULTICAST_IF, &out, sizeof(out)));
		ASSERT_OK(sendto(fd, "all", 3, 0, &group.any, sizeof(group)));

		for (int i = 0; i < members; i++)
			expect_text(fds[hearer][i], "all");
		for (int i = 0; i < 3 * members; i++)
			ASSERT(is_quiet(fds[i % 3][i / 3]));
	}
	for (int node = HOST; node <= B; node++)
		close_all(fds[node], members);
}

SCENARIO(multicast_stays_in_the_senders_space, UDP, SHARED_PORT_SPACES)
{
	const char *group = kind->family == AF_INET ? "239.1.2.3" : "ff05::123";

	check_group_delivery(kind, address_parse(group, port), 1);
	check_group_delivery(kind, address_parse(group, port), 12);
}

DIFFERENTIAL(multicast_with_default_options_loops_back, UDP)
{
	union address group = address_parse(kind->family == AF_INET ? "239.1.2.3" : "ff05::1:2",
					    port);
	int member = server(A, kind, ANY, port);
	struct group_req join = {};

	memcpy(&join.gr_group, &group, sizeof(group));
	ASSERT_OK(setsockopt(member, kind->family == AF_INET ? SOL_IP : SOL_IPV6, MCAST_JOIN_GROUP,
			     &join, sizeof(join)));
	ASSERT_OK(sendto(endpoint(A, kind), "all", 3, 0, &group.any, sizeof(group)));
	expect_text(member, "all");
}

SCENARIO(a_packet_leaves_its_tag_behind_in_another_namespace, UDP4, SHARED_PORT_SPACES)
{
	union address everyone = address_parse("192.0.2.255", port);
	int far = server(OUTSIDE, kind, ANY, port), fd = endpoint(A, kind);

	option_set(fd, SOL_SOCKET, SO_BROADCAST, 1);
	ASSERT_OK(sendto(fd, "all", 3, 0, &everyone.any, sizeof(everyone)));
	expect_text(far, "all");
}

SCENARIO(broadcast_stays_in_the_senders_space, UDP4, SHARED_PORT_SPACES)
{
	check_group_delivery(kind, address_parse("192.0.2.255", port), 2);
}

SCENARIO(arp_does_not_announce_the_address_of_a_space, UDP4, PRIVATE_PORT_SPACES)
{
	int tap = node_socket(OUTSIDE, AF_PACKET, SOCK_DGRAM, htons(ETH_P_ARP));
	union address host = address_at(kind, AT_UPLINK, 0);
	int fd = endpoint(A, kind);
	struct ether_arp request;

	ASSERT_OK(connect_to(fd, kind, AT_OUTSIDE, port));
	send_text(fd, "x");
	await_one(&tap, 1);
	ASSERT_OK(recv(tap, &request, sizeof(request), 0));
	ASSERT_MEMEQ(request.arp_spa, &host.in.sin_addr, sizeof(request.arp_spa));
}

SCENARIO(a_link_cannot_send_from_a_local_range, UDP4, PRIVATE_PORT_SPACES)
{
	int listener = server(HOST, kind, ANY, port), honest = endpoint(OUTSIDE, kind);
	int forger = endpoint(OUTSIDE, kind);

	option_set(forger, SOL_IP, IP_TRANSPARENT, 1);
	ASSERT_OK(bind_at(forger, kind, AT_B, port));
	ASSERT_OK(connect_to(forger, kind, AT_UPLINK, port));
	ASSERT_OK(connect_to(honest, kind, AT_UPLINK, port));

	/* The second time, the range is gone and its route is not. */
	for (int round = 0; round < 2; round++) {
		send_text(forger, "forged");
		send_text(honest, "honest");
		expect_text(listener, "honest");
		ASSERT(is_quiet(listener));
		ASSERT_EQ(table_change(TABLE_RELEASE, "10.244.0.0", 24), round ? -ENOENT : 0);
	}
}

SCENARIO(a_connected_socket_of_the_host_takes_nothing_from_a_space, UDP, PRIVATE_PORT_SPACES)
{
	int squatter = endpoint(HOST, kind), owner = server(A, kind, ANY, port);
	int caller = endpoint(OUTSIDE, kind);

	option_set(squatter, SOL_IP, IP_TRANSPARENT, 1);
	ASSERT_OK(bind_at(squatter, kind, AT_A, port));
	ASSERT_OK(connect_to(squatter, kind, AT_OUTSIDE, port));
	ASSERT_OK(bind_at(caller, kind, ANY, port));
	ASSERT_OK(connect_to(caller, kind, AT_A, port));
	send_text(caller, "x");
	expect_text(owner, "x");
	ASSERT(is_quiet(squatter));
}

SCENARIO(the_hosts_address_in_a_range_is_no_source_for_a_link, UDP6, PRIVATE_PORT_SPACES)
{
	union address gateway = address_at(kind, AT_HOST, 0), source;
	int outward = endpoint(HOST, kind), inward = endpoint(HOST, kind);

	/* The uplink is left with no address of as wide a scope. */
	host_ip("address delete 2001:db8::1/64 dev uplink");
	host_ip("address add fe80::1/64 dev uplink nodad");
	host_ip("route add 2001:db8::/32 dev uplink");
	ASSERT_OK(connect_to(outward, kind, AT_OUTSIDE, port));
	source = local_address(outward);
	ASSERT(IN6_IS_ADDR_LINKLOCAL(&source.in6.sin6_addr));

	ASSERT_OK(connect_to(inward, kind, AT_HOST, port));
	source = local_address(inward);
	ASSERT_MEMEQ(&source.in6.sin6_addr, &gateway.in6.sin6_addr, sizeof(struct in6_addr));
}

SCENARIO(a_link_cannot_send_from_any_of_many_former_ranges, UDP4, PRIVATE_PORT_SPACES)
{
	int listener = server(HOST, kind, ANY, port), honest = endpoint(OUTSIDE, kind);

	ASSERT_OK(connect_to(honest, kind, AT_UPLINK, port));
	/* More than the table can remember. The world's own range is the first. */
	for (int i = 1; i <= 64; i++) {
		union address source;
		char text[64];
		int forger;

		snprintf(text, sizeof(text), "10.9.%d.0", i);
		source = address_parse(text, port);
		ASSERT_EQ(table_change(TABLE_RESERVE, text, 24), 0);
		snprintf(text, sizeof(text), "route add local 10.9.%d.0/24 dev lo", i);
		host_ip(text);
		snprintf(text, sizeof(text), "10.9.%d.0", i);
		ASSERT_EQ(table_change(TABLE_RELEASE, text, 24), 0);

		forger = endpoint(OUTSIDE, kind);
		option_set(forger, SOL_IP, IP_TRANSPARENT, 1);
		ASSERT_OK(bind(forger, &source.any, sizeof(source.in)));
		ASSERT_OK(connect_to(forger, kind, AT_UPLINK, port));
		send_text(forger, "forged");
		send_text(honest, "honest");
		expect_text(listener, "honest");
		close(forger);
	}
}
