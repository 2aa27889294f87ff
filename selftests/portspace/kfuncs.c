// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* What the kfuncs accept, and what they refuse. */
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "differential.h"
#include "spaces.h"

#define NO_SPACE 0xffffffffU
#define LIMIT 64

static const char *listing(void)
{
	static char text[512];
	int fd = (int)ASSERT_OK(open("/proc/self/net/port_spaces", O_RDONLY));

	text[ASSERT_OK(read(fd, text, sizeof(text) - 1))] = '\0';
	close(fd);
	return text;
}

static void reserve_a_range(void)
{
	ASSERT_EQ(table_change(TABLE_RESERVE, "10.1.0.0", 16), 0);
}

TEST(a_range_is_well_formed_and_has_no_shared_addresses)
{
	static const struct {
		const char *prefix;
		unsigned int length;
	} bad[] = {
		{ "10.1.0.1", 16 },   { "10.1.0.0", 33 },  { "fd00::", 129 },  { "fd00::", ~0U },
		{ "0.0.0.0", 0 },     { "127.5.0.0", 16 }, { "126.0.0.0", 7 }, { "239.0.0.0", 8 },
		{ "255.0.0.0", 8 },   { "::", 0 },	   { "::1", 128 },     { "ff02::", 16 },
		{ "::8000:0:0", 81 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		test_context("%s/%u", bad[i].prefix, bad[i].length);
		ASSERT_EQ(table_change(TABLE_RESERVE, bad[i].prefix, bad[i].length), -EINVAL);
	}
	ASSERT_ERRNO(access("/proc/self/net/port_spaces", F_OK), ENOENT);
}

TEST(ranges_do_not_overlap)
{
	reserve_a_range();
	ASSERT_EQ(table_change(TABLE_RESERVE, "10.1.0.0", 16), -EEXIST);
	ASSERT_EQ(table_change(TABLE_RESERVE, "10.1.2.0", 24), -EADDRINUSE);
	ASSERT_EQ(table_change(TABLE_RESERVE, "10.0.0.0", 8), -EADDRINUSE);
	ASSERT_EQ(table_change(TABLE_RESERVE, "10.2.0.0", 16), 0);
	ASSERT_STREQ(listing(), "range 10.1.0.0/16\nrange 10.2.0.0/16\n");
}

TEST(an_address_is_reserved_and_has_one_owner)
{
	ASSERT_EQ(table_change(TABLE_ASSIGN, "10.1.0.5", 7), -EADDRNOTAVAIL);
	ASSERT_EQ(table_change(TABLE_UNASSIGN, "10.1.0.5", 7), -ENOENT);
	reserve_a_range();
	ASSERT_EQ(table_change(TABLE_ASSIGN, "10.2.0.5", 7), -EADDRNOTAVAIL);
	ASSERT_EQ(table_change(TABLE_ASSIGN, "10.1.0.5", NO_SPACE), -EINVAL);
	ASSERT_EQ(table_change(TABLE_ASSIGN, "10.1.0.5", 7), 0);
	ASSERT_EQ(table_change(TABLE_ASSIGN, "10.1.0.5", 7), -EEXIST);
	ASSERT_EQ(table_change(TABLE_ASSIGN, "10.1.0.5", 8), -EADDRINUSE);
	ASSERT_EQ(table_change(TABLE_UNASSIGN, "10.1.0.5", 8), -ENOENT);
	ASSERT_STREQ(listing(), "range 10.1.0.0/16\naddress 10.1.0.5 7\n");
	ASSERT_EQ(table_change(TABLE_ASSIGN, "10.1.0.5", 3ULL << 32 | 8), 0);
	ASSERT_EQ(table_change(TABLE_UNASSIGN, "10.1.0.5", 7), 0);
	ASSERT_STREQ(listing(), "range 10.1.0.0/16\naddress 10.1.0.5 8 realm 3\n");
	ASSERT_EQ(table_change(TABLE_UNASSIGN, "10.1.0.5", 3ULL << 32 | 8), 0);
	ASSERT_STREQ(listing(), "range 10.1.0.0/16\n");
}

TEST(releasing_a_range_drops_its_addresses)
{
	ASSERT_EQ(table_change(TABLE_RELEASE, "fd00::", 64), -ENOENT);
	ASSERT_EQ(table_change(TABLE_RESERVE, "fd00::", 64), 0);
	ASSERT_EQ(table_change(TABLE_ASSIGN, "fd00::5", 7), 0);
	ASSERT_EQ(table_change(TABLE_RELEASE, "fd00::", 65), -ENOENT);
	ASSERT_STREQ(listing(), "range fd00::/64\naddress fd00::5 7\n");
	ASSERT_EQ(table_change(TABLE_RELEASE, "fd00::", 64), 0);
	ASSERT_STREQ(listing(), "");
	ASSERT_EQ(table_change(TABLE_RESERVE, "fd00::", 64), 0);
	ASSERT_EQ(table_change(TABLE_ASSIGN, "fd00::5", 8), 0);
}

TEST(ranges_and_a_tags_addresses_are_limited)
{
	char address[32];

	for (int i = 0; i <= LIMIT; i++) {
		snprintf(address, sizeof(address), "10.%d.0.0", i);
		ASSERT_EQ(table_change(TABLE_RESERVE, address, 16), i < LIMIT ? 0 : -ENOSPC);
		snprintf(address, sizeof(address), "10.0.0.%d", i);
		ASSERT_EQ(table_change(TABLE_ASSIGN, address, 7), i < LIMIT ? 0 : -ENOSPC);
	}
	ASSERT_EQ(table_change(TABLE_ASSIGN, address, 8), 0);
}

TEST(changing_the_table_needs_net_admin)
{
	reserve_a_range();
	ASSERT_OK(setuid(65534));
	ASSERT_EQ(table_change(TABLE_RESERVE, "10.2.0.0", 16), -EPERM);
	ASSERT_EQ(table_change(TABLE_ASSIGN, "10.1.0.5", 7), -EPERM);
	ASSERT_EQ(table_change(TABLE_UNASSIGN, "10.1.0.5", 7), -EPERM);
	ASSERT_EQ(table_change(TABLE_RELEASE, "10.1.0.0", 16), -EPERM);
}

static int tagging_result(unsigned int tag, int family, int type, int protocol)
{
	socket_inspect(socket_try_tag(tag, family, type, protocol));
	ASSERT_EQ(programs->bss->inspected.tag, programs->bss->set_result ? 0 : tag);
	return programs->bss->set_result;
}

TEST(only_isolated_protocols_in_a_prepared_namespace_take_a_tag)
{
	ASSERT_EQ(tagging_result(7, AF_INET, SOCK_STREAM, 0), -ENODEV);
	reserve_a_range();
	ASSERT_EQ(tagging_result(7, AF_INET, SOCK_STREAM, 0), 0);
	ASSERT_EQ(tagging_result(NO_SPACE, AF_INET, SOCK_STREAM, 0), -EINVAL);
	ASSERT_EQ(tagging_result(7, AF_INET, SOCK_RAW, IPPROTO_TCP), -EOPNOTSUPP);
	ASSERT_EQ(tagging_result(7, AF_INET6, SOCK_RAW, IPPROTO_ICMPV6), -EOPNOTSUPP);
	ASSERT_OK(unshare(CLONE_NEWNET));
	ASSERT_EQ(tagging_result(7, AF_INET, SOCK_STREAM, 0), -ENODEV);
}

SCENARIO(a_tag_is_fixed_once_the_socket_has_a_file, TCP4 | UDP6 | UNIX_STREAM, SHARED_PORT_SPACES)
{
	int fd = endpoint(A, kind);

	for (int i = 0; i < 2; i++) {
		socket_inspect(fd);
		ASSERT_EQ(programs->bss->inspected.tag, A);
		ASSERT_EQ(programs->bss->inspected.retag_result, -EBUSY);
	}
}

SCENARIO(an_accepted_socket_has_its_listeners_tag, TCP | MPTCP, SHARED_PORT_SPACES)
{
	int listener = server(A, kind, ANY, port);

	ASSERT_OK(connect_to(endpoint(B, kind), kind, AT_A, port));
	socket_inspect((int)ASSERT_OK(accept(listener, NULL, NULL)));
	ASSERT_EQ(programs->bss->inspected.tag, A);
}

/*
 * New entries go to the head of a chain, so a socket sees all that came before it. The smallest
 * table has 256 chains, which gives 39 to a chain on average. Tags differ in their top bits only.
 */
static void check_chains(const void *arg)
{
	const struct rlimit files = { 11000, 11000 };
	const struct kind *kind = arg;
	unsigned int longest = 0;

	ASSERT_OK(setrlimit(RLIMIT_NOFILE, &files));
	reserve_a_range();
	for (unsigned int i = 1; i <= 10000; i++) {
		const typeof(programs->bss->inspected) *seen = &programs->bss->inspected;
		int fd = socket_tagged(i << 18, kind->family, kind->type, kind->protocol);

		serve(fd, kind, ANY, 80);
		if (i <= 9900)
			continue;
		socket_inspect(fd);
		longest = MAX(longest, seen->chain);
		if (kind->type == SOCK_DGRAM)
			longest = MAX(longest, seen->portaddr_chain);
		else
			longest = MAX(longest, MAX(seen->bind_chain, seen->bind2_chain));
	}
	test_note("longest chain: %u", longest);
	ASSERT_GT(longest, 1);
	ASSERT_LT(longest, 100);
}

TEST_TABLE(chains)
{
	for (int i = 0; i < KINDS; i++)
		if ((TCP4 | UDP6) & (1U << i))
			test_add(check_chains, &kinds[i], (struct test_opts){ .timeout = 300 },
				 "ten_thousand_spaces_on_one_port_form_no_long_chain/%s",
				 kinds[i].name);
}

static int multicast_if_after_default(int fd, int ifindex)
{
	socklen_t size = sizeof(ifindex);

	programs->bss->multicast_if = ifindex;
	socket_inspect(fd);
	programs->bss->multicast_if = 0;
	ASSERT_OK(getsockopt(fd, SOL_IPV6, IPV6_MULTICAST_IF, &ifindex, &size));
	return ifindex;
}

SCENARIO(only_a_tagged_socket_that_chose_no_multicast_device_gets_one, UDP6, SHARED_PORT_SPACES)
{
	int fd = endpoint(A, kind);

	ASSERT_EQ(multicast_if_after_default(fd, 1), 1);
	ASSERT_EQ(multicast_if_after_default(fd, 2), 1);
	ASSERT_EQ(multicast_if_after_default(endpoint(HOST, kind), 1), 0);
	ASSERT_EQ(programs->bss->set_result, -EOPNOTSUPP);
}
