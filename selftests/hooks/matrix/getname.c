// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* The getsockname and getpeername hooks. */
#include "rig.h"

static CALL_LIST(getsockname_calls, CALL_getsockname);
static CALL_LIST(getpeername_calls, CALL_getpeername, CALL_getsockopt);
static CALL_LIST(all_calls, CALL_getsockname, CALL_getpeername, CALL_getsockopt);

static struct script *entry_puppet(void)
{
	return road.call == CALL_getsockname ? PUPPET(GETSOCKNAME) : PUPPET(GETPEERNAME);
}

static struct script *exit_puppet(void)
{
	return road.call == CALL_getsockname ? PUPPET(GETSOCKNAME_EXIT) : PUPPET(GETPEERNAME_EXIT);
}

static int new_socket(void)
{
	return connected_socket(SOCK_DGRAM, inet("127.0.0.10", 99));
}

static struct address truth(int fd)
{
	return road.call == CALL_getsockname ? local_address(fd) : peer_address(fd);
}

/* SO_PEERNAME refuses more room than the address needs, so callers give the exact room. */
static long go(int fd, struct address *got, size_t room)
{
	memset(got->bytes, 0xee, sizeof(got->bytes));
	got->len = room;
	if (road.call == CALL_getsockopt)
		return GO(fd, SOL_SOCKET, SO_PEERNAME, got, &got->len);
	return GO(fd, got, &got->len);
}

static void passes(void)
{
	struct script *entry = entry_puppet(), *exit = exit_puppet();
	struct address got, nothing = { .bytes = {} };
	int fd = new_socket();

	ASSERT_EQ(go(fd, &got, sizeof(got.in)), 0);
	ASSERT_ADDRESS(got, truth(fd));
	ASSERT_RAN(entry);
	ASSERT_RAN(exit);
	ASSERT_EQ(SEEN(entry, fd), road.call == CALL_getsockopt ? -1 : fd);
	ASSERT_EQ(SEEN(entry, sk), cookie_of(fd));
	ASSERT_EQ(SEEN(entry, addrlen), 0);
	ASSERT_MEMEQ(SEEN_BYTES(entry, ss_data), nothing.bytes, sizeof(nothing.bytes));
	ASSERT_EQ(SEEN(exit, ret), 0);
	ASSERT_EQ(SEEN(exit, addrlen), got.len);
	ASSERT_MEMEQ(SEEN_BYTES(exit, ss_data), truth(fd).bytes, sizeof(got.bytes));
}

static void rewrites(void)
{
	struct address got, invented = inet("fd00::1", 99), want;
	int fd = new_socket();

	want = truth(fd);
	want.bytes[7]++;
	script_next_host(exit_puppet());
	ASSERT_EQ(go(fd, &got, want.len), 0);
	ASSERT_ADDRESS(got, want);
	script_set_address(exit_puppet(), invented);
	ASSERT_EQ(go(fd, &got, invented.len), 0);
	ASSERT_ADDRESS(got, invented);
	ASSERT_EQ(go(fd, &got, 8), 0);
	ASSERT_MEMEQ(got.bytes, invented.bytes, 8);
	ASSERT_EQ(got.bytes[8], 0xee);
}

static void answers(void)
{
	struct address got, invented = abstract("invented");
	struct script *entry = entry_puppet();

	script_set_address(entry, invented);
	script_answer(entry, 0);
	ASSERT_EQ(go(tcp_socket(), &got, invented.len), 0);
	ASSERT_ADDRESS(got, invented);
	script_answer(entry, -REFUSAL);
	ASSERT_EQ(go(new_socket(), &got, sizeof(got.in)), -REFUSAL);
	ASSERT_EQ(got.bytes[0], 0xee);
}

static void fails_on_exit(void)
{
	struct address got;

	SET(exit_puppet(), ret, -REFUSAL);
	ASSERT_EQ(go(new_socket(), &got, sizeof(got.in)), -REFUSAL);
	ASSERT_EQ(got.bytes[0], 0xee);
}

MATRIX_TEST(getsockname, pass, shows_the_socket_and_then_its_address)
{
	passes();
}

MATRIX_TEST(getsockname, rewrite, rewrites_the_address)
{
	rewrites();
}

MATRIX_TEST(getsockname, answer, answers_with_an_address_or_an_error)
{
	answers();
}

MATRIX_TEST(getsockname, exit, fails_on_exit_and_reveals_nothing)
{
	fails_on_exit();
}

MATRIX_TEST(getpeername, pass, shows_the_socket_and_then_its_peer)
{
	passes();
}

MATRIX_TEST(getpeername, rewrite, rewrites_the_address)
{
	rewrites();
}

MATRIX_TEST(getpeername, answer, answers_with_an_address_or_an_error)
{
	answers();
}

MATRIX_TEST(getpeername, exit, fails_on_exit_and_reveals_nothing)
{
	fails_on_exit();
}

ROAD_TEST(getpeername, turns_a_failure_into_zeros)
{
	struct address got, zeros = { .bytes = {}, .len = sizeof(zeros.bytes) };
	struct script *exit = exit_puppet();

	SET(exit, ret, 0);
	SET(exit, addrlen, zeros.len);
	ASSERT_EQ(go(tcp_socket(), &got, zeros.len), 0);
	ASSERT_EQ(SEEN(exit, ret), -ENOTCONN);
	ASSERT_ADDRESS(got, zeros);
}

ROAD_TEST_ON(all_calls, getname, overwrites_what_a_passing_entry_program_wrote)
{
	int fd = new_socket();
	struct address got;

	script_set_address(entry_puppet(), inet("fd00::1", 99));
	ASSERT_EQ(go(fd, &got, sizeof(got.in)), 0);
	ASSERT_ADDRESS(got, truth(fd));
}

ROAD_TEST_ON(all_calls, getname, pads_with_zeros_and_refuses_a_long_address)
{
	int fd = new_socket();
	struct address got, want = truth(fd);
	struct script *entry;

	want.len = sizeof(want.bytes);
	SET(exit_puppet(), addrlen, want.len);
	ASSERT_EQ(go(fd, &got, want.len), 0);
	ASSERT_ADDRESS(got, want);
	SET(exit_puppet(), addrlen, 129);
	ASSERT_EQ(go(fd, &got, want.len), -EINVAL);

	/* Nor can a later program bring back the length that the kernel refused. */
	entry = entry_puppet();
	SET(entry, addrlen, -1);
	script_answer(entry, 0);
	exit_puppet();
	ASSERT_EQ(go(fd, &got, want.len), -EINVAL);
	SET(exit_puppet(), ret, 0);
	if (!go(fd, &got, want.len))
		ASSERT_LE(got.len, sizeof(got.bytes));
}
