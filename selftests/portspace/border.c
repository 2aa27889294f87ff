// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* Which packets the programs of the border see, and what they can do with them. */
#include <net/if.h>
#include <stdio.h>

#include "differential.h"
#include "spaces.h"

#define TCX_DROP 2

enum side {
	ARRIVING,
	LEAVING,
	LOOPING,
	RECEIVING,
	SENDING,
	SIDES
};

static int set_border(__u32 side, int fd)
{
	return table_call((struct table_request){ .op = TABLE_SET_BORDER, .arg = side, .fd = fd });
}

static int change_claim(enum table_op op, __u32 first, __u32 last, __u32 sides)
{
	return table_call(
		(struct table_request){ .op = op, .arg = sides, .first = first, .last = last });
}

/* The peers are the machine outside, or else nobody. */
static int set_underlay(const char *device, bool outside, __u64 length)
{
	return table_call((struct table_request){ .op = TABLE_SET_UNDERLAY,
						  .arg = length,
						  .first = outside ? 0xc0000200 : 0,
						  .last = outside ? 0x20010db8 : 0,
						  .fd = device ? (int)if_nametoindex(device) : 0 });
}

static void claim(int number, enum side side)
{
	ASSERT_EQ(change_claim(TABLE_CLAIM, number, number, 1U << side), 0);
}

static void watch(enum side side)
{
	programs->bss->border.verdict = 0;
	ASSERT_EQ(set_border(side, bpf_program__fd(programs->progs.count_datagrams)), 0);
}

/* Sends a datagram that must arrive. Returns how often the border saw it. */
static __u32 sightings(const struct kind *kind, enum node from, enum node to, enum place place)
{
	int client = endpoint(from, kind), listener = server(to, kind, ANY, port);

	programs->bss->border.datagrams = 0;
	ASSERT_OK(bind_at(client, kind, ANY, port + 1));
	ASSERT_OK(connect_to(client, kind, place, port));
	send_text(client, "x");
	expect_text(listener, "x");
	close(client);
	close(listener);
	return programs->bss->border.datagrams;
}

SCENARIO(arrivals_are_seen_by_port_or_by_range, UDP, PRIVATE_PORT_SPACES)
{
	watch(ARRIVING);
	ASSERT_EQ(sightings(kind, OUTSIDE, HOST, AT_UPLINK), 0);
	ASSERT_EQ(sightings(kind, OUTSIDE, A, AT_A), 1);
	claim(port, ARRIVING);
	ASSERT_EQ(sightings(kind, OUTSIDE, HOST, AT_UPLINK), 1);
	ASSERT_EQ(sightings(kind, B, A, AT_A), 0);
	ASSERT_EQ(change_claim(TABLE_UNCLAIM, port, port, 1U << ARRIVING), 0);
	ASSERT_EQ(sightings(kind, OUTSIDE, HOST, AT_UPLINK), 0);
}

SCENARIO(tc_takes_a_packet_past_the_border_only_with_a_tag, UDP, PRIVATE_PORT_SPACES)
{
	watch(ARRIVING);
	programs->bss->new_packet_tag = 0;
	attach_to_device("uplink", programs->progs.give_tag, BPF_TC_INGRESS);
	ASSERT_EQ(sightings(kind, OUTSIDE, A, AT_A), 1);
	programs->bss->new_packet_tag = 99;
	ASSERT_EQ(sightings(kind, OUTSIDE, A, AT_A), 0);
}

SCENARIO(departures_are_seen_by_tag_or_by_tracked_port, UDP, PRIVATE_PORT_SPACES)
{
	watch(LEAVING);
	host_rule("filter", "output", "ct state invalid drop");
	ASSERT_EQ(sightings(kind, HOST, OUTSIDE, AT_OUTSIDE), 0);
	ASSERT_EQ(sightings(kind, A, OUTSIDE, AT_OUTSIDE), 1);
	ASSERT_EQ(sightings(kind, A, B, AT_B), 0);
	claim(port + 1, LEAVING);
	ASSERT_EQ(sightings(kind, HOST, OUTSIDE, AT_OUTSIDE), 1);
}

SCENARIO(local_packets_are_seen_by_port_or_for_want_of_an_owner, UDP, PRIVATE_PORT_SPACES)
{
	int lonely;

	watch(LOOPING);
	ASSERT_EQ(table_change(TABLE_ASSIGN, place_address(AT_A, kind->family), 1ULL << 32 | 9), 0);
	ASSERT_EQ(sightings(kind, A, B, AT_B), 0);
	ASSERT_EQ(sightings(kind, HOST, HOST, LOOPBACK), 0);

	lonely = socket_tagged(1ULL << 32 | 9, kind->family, kind->type, kind->protocol);
	ASSERT_OK(connect_to(lonely, kind, AT_HOST, port));
	send_text(lonely, "x");
	ASSERT_EQ(programs->bss->border.datagrams, 1);

	claim(port, LOOPING);
	ASSERT_EQ(sightings(kind, HOST, HOST, LOOPBACK), 1);
}

SCENARIO(the_underlay_is_watched_for_peers_and_for_ports_at_either_end, UDP, PRIVATE_PORT_SPACES)
{
	for (int side = RECEIVING; side <= SENDING; side++) {
		enum node from = side == SENDING ? HOST : OUTSIDE;
		enum node to = side == SENDING ? OUTSIDE : HOST;
		enum place place = side == SENDING ? AT_OUTSIDE : AT_UPLINK;

		watch(side);
		ASSERT_EQ(set_underlay("uplink", true, 24), 0);
		ASSERT_EQ(sightings(kind, from, to, place), 1);
		ASSERT_EQ(sightings(kind, to, from, side == SENDING ? AT_UPLINK : AT_OUTSIDE), 0);
		ASSERT_EQ(set_underlay("uplink", false, 24), 0);
		ASSERT_EQ(sightings(kind, from, to, place), 0);
		for (int end = port; end <= port + 1; end++) {
			claim(end, side);
			ASSERT_EQ(sightings(kind, from, to, place), 1);
			ASSERT_EQ(sightings(kind, HOST, HOST, LOOPBACK), 0);
			ASSERT_EQ(change_claim(TABLE_UNCLAIM, end, end, 1U << side), 0);
		}
		ASSERT_EQ(set_underlay("uplink", true, 24), 0);
		ASSERT_EQ(set_underlay(NULL, true, 24), 0);
		ASSERT_EQ(sightings(kind, from, to, place), 0);
		ASSERT_EQ(set_border(side, -1), 0);
	}
}

SCENARIO(tc_sees_what_the_underlay_receives_before_the_border, UDP4, PRIVATE_PORT_SPACES)
{
	programs->bss->bridged.realm = 5;
	programs->bss->bridged.origin = 0;
	programs->bss->new_packet_tag = 5ULL << 32 | 9;
	attach_to_device("uplink", programs->progs.give_tag, BPF_TC_INGRESS);
	ASSERT_EQ(set_border(RECEIVING, bpf_program__fd(programs->progs.leave_realm)), 0);
	ASSERT_EQ(set_underlay("uplink", true, 24), 0);
	sightings(kind, OUTSIDE, HOST, AT_UPLINK);
	ASSERT_EQ(programs->bss->bridged.origin, programs->bss->new_packet_tag);
}

SCENARIO(whatever_a_space_sends_by_the_underlay_is_seen, UDP, PRIVATE_PORT_SPACES)
{
	watch(SENDING);
	ASSERT_EQ(set_underlay("uplink", false, 24), 0);
	ASSERT_EQ(sightings(kind, A, OUTSIDE, AT_OUTSIDE), 1);
	ASSERT_EQ(sightings(kind, A, B, AT_B), 0);
}

SCENARIO(the_border_can_drop_on_each_side, UDP, PRIVATE_PORT_SPACES)
{
	static const enum node ways[SIDES][2] = {
		{ OUTSIDE, A }, { A, OUTSIDE }, { A, B }, { OUTSIDE, A }, { A, OUTSIDE },
	};

	ASSERT_EQ(set_underlay("uplink", true, 24), 0);
	claim(port, LOOPING);
	for (int side = 0; side < SIDES; side++) {
		enum node from = ways[side][0], to = ways[side][1];
		int client = endpoint(from, kind), listener;

		/* This also finds the neighbours, so that the next packet does not wait. */
		ASSERT_EQ(sightings(kind, from, to, node_homes[to]), 0);
		listener = server(to, kind, ANY, port);
		watch(side);
		programs->bss->border.verdict = TCX_DROP;
		ASSERT_OK(connect_to(client, kind, node_homes[to], port));
		send(client, "x", 1, 0);
		ASSERT(is_quiet(listener));
		ASSERT_EQ(programs->bss->border.datagrams, 1);
		ASSERT_EQ(set_border(side, -1), 0);
		close(listener);
	}
}

SCENARIO(source_nat_keeps_off_claimed_ports, UDP, PRIVATE_PORT_SPACES)
{
	int listener = server(OUTSIDE, kind, ANY, port);

	ASSERT_EQ(change_claim(TABLE_CLAIM, 30000, 65535, 1U << LEAVING), 0);
	host_rule("nat", "postrouting", "meta l4proto udp masquerade");
	for (int own = 40000; own < 40020; own++) {
		int client = endpoint(A, kind);
		union address from = {};
		socklen_t size = sizeof(from);

		ASSERT_OK(bind_at(client, kind, ANY, own));
		ASSERT_OK(connect_to(client, kind, AT_OUTSIDE, port));
		send_text(client, "x");
		await_one(&listener, 1);
		ASSERT_OK(recvfrom(listener, NULL, 0, 0, &from.any, &size));
		ASSERT_LT(ntohs(from.in.sin_port), 30000);
	}
}

SCENARIO(source_nat_with_only_claimed_ports_still_finds_free_ones, UDP4, PRIVATE_PORT_SPACES)
{
	int listener = server(OUTSIDE, kind, ANY, port);

	ASSERT_EQ(change_claim(TABLE_CLAIM, 62000, 62007, 1U << LEAVING), 0);
	host_rule("nat", "postrouting", "meta l4proto udp masquerade to :62000-62007");
	for (int i = 0; i < 8; i++) {
		int client = endpoint(A, kind);

		ASSERT_OK(connect_to(client, kind, AT_OUTSIDE, port));
		send_text(client, "x");
		expect_text(listener, "x");
	}
}

static bool lists_a_border(void)
{
	FILE *table = fopen("/proc/self/net/port_spaces", "re");
	unsigned int id;
	int found;

	ASSERT(table);
	found = fscanf(table, "border leaving %u", &id);
	fclose(table);
	return found == 1;
}

TEST(the_border_takes_tc_programs_and_goes_with_the_last_range)
{
	int program = bpf_program__fd(programs->progs.count_datagrams);

	ASSERT_EQ(set_border(LEAVING, program), -ENODEV);
	ASSERT_EQ(change_claim(TABLE_CLAIM, 1, 2, 1), -ENODEV);
	ASSERT_EQ(set_underlay("lo", true, 24), -ENODEV);
	ASSERT_EQ(table_change(TABLE_RESERVE, "10.1.0.0", 16), 0);
	ASSERT_EQ(set_underlay("lo", true, 33), -EINVAL);
	ASSERT_EQ(set_border(SIDES, program), -EINVAL);
	ASSERT_EQ(set_border(LEAVING, -2), -EBADF);
	ASSERT_EQ(set_border(LEAVING, bpf_program__fd(programs->progs.steer)), -EINVAL);
	ASSERT_EQ(change_claim(TABLE_CLAIM, 2, 1, 1), -EINVAL);
	ASSERT_EQ(change_claim(TABLE_CLAIM, 1, 65536, 1), -EINVAL);
	ASSERT_EQ(change_claim(TABLE_CLAIM, 1, 2, 0), -EINVAL);
	ASSERT_EQ(change_claim(TABLE_CLAIM, 1, 2, 1U << SIDES), -EINVAL);

	ASSERT(!lists_a_border());
	ASSERT_EQ(set_border(LEAVING, program), 0);
	ASSERT(lists_a_border());
	ASSERT_EQ(table_change(TABLE_RELEASE, "10.1.0.0", 16), 0);
	ASSERT(!lists_a_border());

	ASSERT_OK(setuid(65534));
	ASSERT_EQ(set_border(LEAVING, program), -EPERM);
	ASSERT_EQ(change_claim(TABLE_CLAIM, 1, 2, 1), -EPERM);
	ASSERT_EQ(set_underlay("lo", true, 24), -EPERM);
}
