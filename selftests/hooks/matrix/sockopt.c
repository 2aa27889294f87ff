// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* The setsockopt and getsockopt hooks. */
#include <linux/filter.h>
#include <netinet/tcp.h>

#include "rig.h"

static CALL_LIST(setsockopt_calls, CALL_setsockopt);
static CALL_LIST(getsockopt_calls, CALL_getsockopt);

static long set_priority(int fd, int value)
{
	return GO(fd, SOL_SOCKET, SO_PRIORITY, &value, sizeof(value));
}

static int priority_of(int fd)
{
	return int_option(fd, SOL_SOCKET, SO_PRIORITY);
}

MATRIX_TEST(setsockopt, pass, shows_the_option_and_its_value)
{
	struct script *entry = PUPPET(SETSOCKOPT), *exit = PUPPET(SETSOCKOPT_EXIT);
	struct step *read = script_read(entry);
	int fd = tcp_socket();

	ASSERT_EQ(set_priority(fd, 3), 0);
	ASSERT_EQ(priority_of(fd), 3);
	ASSERT_RAN(entry);
	ASSERT_RAN(exit);
	ASSERT_EQ(SEEN(entry, fd), SHOWN_FD(fd));
	ASSERT_EQ(SEEN(entry, sk), cookie_of(fd));
	ASSERT_EQ(SEEN(entry, level), SOL_SOCKET);
	ASSERT_EQ(SEEN(entry, optname), SO_PRIORITY);
	ASSERT_EQ(SEEN(entry, data_len), sizeof(int));
	ASSERT_EQ(read->result, sizeof(int));
	ASSERT_MEMEQ(entry->out, &(int){ 3 }, sizeof(int));
}

MATRIX_TEST(setsockopt, rewrite, rewrites_the_option_and_its_value)
{
	struct script *entry = PUPPET(SETSOCKOPT);
	int fd = tcp_socket(), value = 3;
	struct linger linger;
	socklen_t len = sizeof(linger);

	SET(entry, level, IPPROTO_TCP);
	SET(entry, optname, TCP_KEEPCNT);
	ASSERT_EQ(set_priority(fd, 3), 0);
	ASSERT_EQ(int_option(fd, IPPROTO_TCP, TCP_KEEPCNT), 3);
	ASSERT_EQ(priority_of(fd), 0);

	script_replace(PUPPET(SETSOCKOPT), 0, sizeof(int), &(int){ 5 }, sizeof(int));
	ASSERT_EQ(GO(fd, SOL_SOCKET, SO_PRIORITY, &value, sizeof(value)), 0);
	ASSERT_EQ(priority_of(fd), 5);
	ASSERT_EQ(value, 3);

	script_replace(PUPPET(SETSOCKOPT), sizeof(int), 0, &(int){ 17 }, sizeof(int));
	ASSERT_EQ(GO(fd, SOL_SOCKET, SO_LINGER, &value, sizeof(value)), 0);
	ASSERT_OK(getsockopt(fd, SOL_SOCKET, SO_LINGER, &linger, &len));
	ASSERT_EQ(linger.l_linger, 17);
}

ROAD_TEST(setsockopt, still_follows_a_pointer_inside_a_value_that_was_read)
{
	struct sock_filter drop = BPF_STMT(BPF_RET | BPF_K, 0);
	long program[2];
	int fd, sender;

	/* Linux takes this layout from the calling task, which is never 32-bit in a worker. */
	if (road.way == WAY_URING_I386_WORKER)
		return;
	udp_pair(&fd, &sender);
	put_word(program, 0, 1);
	put_word(program, 1, (long)&drop);
	script_read(PUPPET(SETSOCKOPT));
	ASSERT_EQ(GO(fd, SOL_SOCKET, SO_ATTACH_FILTER, program, on_compat() ? 8 : 16), 0);
	ASSERT_OK(write(sender, "text", 4));
	ASSERT(!is_readable(fd));
}

/* Linux stores the label that it chose in the value that it was given. */
TEST(setsockopt_still_writes_back_to_a_value_that_was_read)
{
	enum {
		FLOWLABEL_MGR = 32,
		CREATE = 1,
		EXCLUSIVE = 1
	};
	struct {
		struct in6_addr destination;
		__u32 label;
		__u8 action, share;
		__u16 flags, expires, linger;
		__u32 padding;
	} request = { IN6ADDR_LOOPBACK_INIT, .share = EXCLUSIVE, .flags = CREATE };
	int fd = ASSERT_OK(socket(AF_INET6, SOCK_DGRAM, 0));

	for (int reads = 0; reads <= 1; reads++) {
		struct script *entry = PUPPET(SETSOCKOPT);

		if (reads)
			script_read(entry);
		test_context("the program %s", reads ? "reads" : "only passes");
		request.label = 0;
		ASSERT_EQ(CALL(setsockopt, fd, IPPROTO_IPV6, FLOWLABEL_MGR, &request,
			       sizeof(request)),
			  0);
		ASSERT_NE(request.label, 0);
	}
}

ROAD_TEST(setsockopt, cannot_be_dodged_with_a_long_or_unreadable_value)
{
	static int huge[40000] = { 3 };
	struct script *entry = PUPPET(SETSOCKOPT);
	int fd = tcp_socket();

	script_read(entry);
	ASSERT_EQ(GO(fd, SOL_SOCKET, SO_PRIORITY, huge, sizeof(huge)), 0);
	ASSERT_EQ(SEEN(entry, data_len), 65536);
	ASSERT_EQ(priority_of(fd), 3);
	/* Linux would not read this option's value at all. */
	ASSERT_EQ(GO(fd, IPPROTO_TCP, 9999, 8, sizeof(int)), -EFAULT);
	ASSERT_MEMEQ(entry->out, "\0\0\0\0", sizeof(int));
	script_answer(entry, -REFUSAL);
	ASSERT_EQ(GO(fd, SOL_SOCKET, SO_PRIORITY, 8, sizeof(int)), -REFUSAL);
	ASSERT_EQ(SEEN(entry, data_len), sizeof(int));
}

MATRIX_TEST(setsockopt, answer, answers_without_setting)
{
	int fd = tcp_socket();

	for (int ret = 0; ret >= -REFUSAL; ret -= REFUSAL) {
		script_answer(PUPPET(SETSOCKOPT), ret);
		ASSERT_EQ(set_priority(fd, 3), ret);
		ASSERT_EQ(priority_of(fd), 0);
	}
}

MATRIX_TEST(setsockopt, exit, rewrites_the_result_and_undoes_nothing)
{
	struct script *exit = PUPPET(SETSOCKOPT_EXIT);
	int fd = tcp_socket();

	SET(exit, ret, -REFUSAL);
	ASSERT_EQ(set_priority(fd, 3), -REFUSAL);
	ASSERT_EQ(priority_of(fd), 3);
	SET(exit, ret, 0);
	ASSERT_EQ(GO(fd, SOL_SOCKET, 9999, &fd, sizeof(fd)), 0);
	ASSERT_EQ(SEEN(exit, ret), -ENOPROTOOPT);
}

static char value[32];
static socklen_t value_len;

static long get_type(int fd, size_t room)
{
	memset(value, 0xee, sizeof(value));
	value_len = room;
	return GO(fd, SOL_SOCKET, SO_TYPE, value, &value_len);
}

MATRIX_TEST(getsockopt, pass, shows_the_option_and_the_room)
{
	struct script *entry = PUPPET(GETSOCKOPT), *exit = PUPPET(GETSOCKOPT_EXIT);
	int fd = udp_socket();

	ASSERT_EQ(get_type(fd, 20), 0);
	ASSERT_EQ(value_len, sizeof(int));
	ASSERT_MEMEQ(value, "\2\0\0\0\xee", 5);
	ASSERT_RAN(entry);
	ASSERT_RAN(exit);
	ASSERT_EQ(SEEN(entry, fd), SHOWN_FD(fd));
	ASSERT_EQ(SEEN(entry, sk), cookie_of(fd));
	ASSERT_EQ(SEEN(entry, level), SOL_SOCKET);
	ASSERT_EQ(SEEN(entry, optname), SO_TYPE);
	ASSERT_EQ(SEEN(entry, optlen), 20);
	ASSERT_EQ(SEEN(exit, ret), 0);
}

MATRIX_TEST(getsockopt, rewrite, supplies_the_value_cut_to_the_room)
{
	struct script *entry = PUPPET(GETSOCKOPT);
	int fd = udp_socket();

	script_reply(entry, "two ", 4);
	script_reply(entry, "parts", 5);
	script_answer(entry, 0);
	ASSERT_EQ(get_type(fd, 20), 0);
	ASSERT_EQ(value_len, 9);
	ASSERT_MEMEQ(value, "two parts\xee", 10);
	ASSERT_EQ(get_type(fd, 6), 0);
	ASSERT_EQ(value_len, 6);
	ASSERT_MEMEQ(value, "two pa\xee", 7);
	ASSERT_EQ(get_type(fd, -1), -EINVAL);
	ASSERT_MEMEQ(value, "\xee", 1);
	value_len = 4;
	ASSERT_EQ(GO(fd, SOL_SOCKET, SO_TYPE, 8, &value_len), -EFAULT);
}

MATRIX_TEST(getsockopt, answer, refuses_or_answers_with_nothing)
{
	script_answer(PUPPET(GETSOCKOPT), -REFUSAL);
	ASSERT_EQ(get_type(udp_socket(), 20), -REFUSAL);
	ASSERT_MEMEQ(value, "\xee", 1);
	script_answer(PUPPET(GETSOCKOPT), 0);
	ASSERT_EQ(get_type(udp_socket(), 20), 0);
	ASSERT_EQ(value_len, 0);
	ASSERT_MEMEQ(value, "\xee", 1);
}

MATRIX_TEST(getsockopt, exit, rewrites_the_result)
{
	SET(PUPPET(GETSOCKOPT_EXIT), ret, -REFUSAL);
	ASSERT_EQ(get_type(udp_socket(), 20), -REFUSAL);
}
