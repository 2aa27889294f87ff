// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <signal.h>

#include "rig.h"

static CALL_LIST(batch_calls, CALL_sendmmsg);
static CALL_LIST(header_calls, CALL_sendmsg, CALL_sendmmsg, CALL_sendmsg_zc);
static CALL_LIST(addressed_calls, CALL_sendto, CALL_sendmsg, CALL_sendmmsg, CALL_send_zc,
		 CALL_sendmsg_zc);

static long send_text(int fd, const char *text)
{
	struct message message = text_message(text);

	return road_send(fd, &message);
}

static long send_to(int fd, const char *text, struct address to, int flags)
{
	struct message message = text_message(text);

	message.address = to;
	message.flags = flags;
	return road_send(fd, &message);
}

static int received_ttl(int fd)
{
	struct control control;
	struct msghdr msg = { .msg_control = control.bytes,
			      .msg_controllen = sizeof(control.bytes) };
	int *ttl;

	set_int_option(fd, IPPROTO_IP, IP_RECVTTL, 1);
	wait_readable(fd);
	ASSERT_OK(recvmsg(fd, &msg, 0));
	control.len = msg.msg_controllen;
	ttl = control_find(&control, IPPROTO_IP, IP_TTL);
	ASSERT(ttl);
	return *ttl;
}

MATRIX_TEST(sendmsg, pass, shows_the_message)
{
	struct script *entry = PUPPET(SENDMSG), *exit = PUPPET(SENDMSG_EXIT);
	struct message message = text_message("text");
	struct step *read = script_read(entry);
	int fd, sink;

	udp_pair(&fd, &sink);
	message.address = local_address(sink);
	message.flags = MSG_CONFIRM;
	control_add_int(&message.control, IPPROTO_IP, IP_TTL, 9);
	control_add_int(&message.control, IPPROTO_IP, IP_TOS, 8);
	ASSERT_EQ(road_send(fd, &message), 4);
	ASSERT_RECEIVES(sink, "text");
	ASSERT_EQ(entry->hits, 1);
	ASSERT_EQ(exit->hits, 1);
	ASSERT_EQ(SEEN(entry, sk), cookie_of(fd));
	ASSERT_EQ(SEEN(entry, len), 4);
	ASSERT_EQ(SEEN(entry, flags) & MSG_CONFIRM, road_carries_flags() ? MSG_CONFIRM : 0);
	if (!road_carries_address())
		message.address = (struct address){ .bytes = {} };
	ASSERT_EQ(SEEN(entry, addrlen), message.address.len);
	ASSERT_MEMEQ(SEEN_BYTES(entry, ss_data), message.address.bytes, 128);
	ASSERT_EQ(SEEN(entry, data_len), road_carries_control() ? message.control.len : 0);
	ASSERT_EQ(read->result, SEEN(entry, data_len));
	ASSERT_MEMEQ(entry->out, message.control.bytes, read->result);
	ASSERT_EQ(SEEN(exit, ret), 4);
}

MATRIX_TEST(sendmsg, rewrite, rewrites_or_supplies_the_destination)
{
	struct hosts hosts = three_hosts(SOCK_DGRAM);
	int fd = connected_socket(SOCK_DGRAM, local_address(hosts.asked));

	script_set_address(PUPPET(SENDMSG), local_address(hosts.next));
	ASSERT_EQ(send_to(fd, "rewritten", local_address(hosts.asked), 0), 9);
	ASSERT_RECEIVES(hosts.next, "rewritten");
	ASSERT_EQ(send_text(udp_socket(), "supplied"), 8);
	ASSERT_RECEIVES(hosts.next, "supplied");
	ASSERT(!is_readable(hosts.asked));

	SET(PUPPET(SENDMSG), addrlen, 0);
	ASSERT_EQ(send_to(fd, "removed", local_address(hosts.next), 0), 7);
	ASSERT_RECEIVES(hosts.asked, "removed");
	SET(PUPPET(SENDMSG), addrlen, 129);
	ASSERT_EQ(send_to(fd, "too long", local_address(hosts.asked), 0), -EINVAL);
	ASSERT(!is_readable(hosts.asked) && !is_readable(hosts.next));
}

ROAD_TEST(sendmsg, rewrites_or_supplies_control_data)
{
	struct message message = text_message("text");
	struct control control = {};
	int fd, sink;

	udp_pair(&fd, &sink);
	control_add_int(&message.control, IPPROTO_IP, IP_TTL, 9);
	control_add_int(&control, IPPROTO_IP, IP_TTL, 33);
	script_replace(PUPPET(SENDMSG), 0, road_carries_control() ? control.len : 0, control.bytes,
		       control.len);
	ASSERT_EQ(road_send(fd, &message), 4);
	ASSERT_EQ(received_ttl(sink), 33);
	if (!road_carries_control())
		return;
	script_replace(PUPPET(SENDMSG), 0, control.len, "", 0);
	ASSERT_EQ(road_send(fd, &message), 4);
	ASSERT_EQ(received_ttl(sink), int_option(fd, IPPROTO_IP, IP_TTL));
}

ROAD_TEST(sendmsg, refuses_malformed_control_data)
{
	struct cmsghdr overlong = { .cmsg_len = 4000,
				    .cmsg_level = IPPROTO_IP,
				    .cmsg_type = IP_TTL };
	int fd, sink;

	udp_pair(&fd, &sink);
	script_replace(PUPPET(SENDMSG), 0, 0, &overlong, sizeof(overlong));
	ASSERT_EQ(send_text(fd, "text"), -EINVAL);
	ASSERT(!is_readable(sink));
}

ROAD_TEST(sendmsg, rewrites_the_flags_that_it_may)
{
	int fd, sink;

	udp_pair(&fd, &sink);
	SET_BITS(PUPPET(SENDMSG), flags, MSG_OOB);
	ASSERT_EQ(send_text(fd, "UDP has no urgent data"), -EOPNOTSUPP);
	CLEAR_BITS(PUPPET(SENDMSG), flags, MSG_OOB);
	ASSERT_EQ(send_to(fd, "cleared", local_address(sink), MSG_OOB), 7);
	ASSERT_RECEIVES(sink, "cleared");

	/* MSG_PROXY is the kernel's MSG_PROBE, which would send nothing. */
	SET_BITS(PUPPET(SENDMSG), flags, ~(MSG_OOB | MSG_MORE | MSG_FASTOPEN));
	ASSERT_EQ(send_text(fd, "others ignored"), 14);
	ASSERT_RECEIVES(sink, "others ignored");
}

ROAD_TEST(sendmsg, binds_first)
{
	int sink = bound_socket(SOCK_DGRAM, inet("127.0.0.1", 0)), fd = udp_socket();
	struct address source = inet("127.0.0.33", 3000 + road.call * WAY_COUNT + road.way);
	struct address from = { .len = sizeof(from.bytes) };
	struct script *entry = PUPPET(SENDMSG);

	script_bind_first(entry, source);
	script_set_address(entry, local_address(sink));
	for (int i = 0; i < 2; i++) {
		ASSERT_EQ(send_text(fd, "text"), 4);
		wait_readable(sink);
		ASSERT_OK(recvfrom(sink, NULL, 0, 0, &from.sa, &from.len));
		ASSERT_ADDRESS(from, source);
	}
	ASSERT_EQ(send_text(udp_socket(), "text"), -EADDRINUSE);
}

MATRIX_TEST(sendmsg, answer, answers_without_sending)
{
	static const struct {
		int ret, result;
	} cases[] = { { -REFUSAL, -REFUSAL }, { 4, 4 }, { 5, -EINVAL } };
	int fd, sink;

	udp_pair(&fd, &sink);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct script *exit = PUPPET(SENDMSG_EXIT);

		script_answer(PUPPET(SENDMSG), cases[i].ret);
		ASSERT_EQ(send_text(fd, "text"), cases[i].result);
		ASSERT_EQ(SEEN(exit, answered), 1);
		ASSERT(!is_readable(sink));
	}
}

MATRIX_TEST(sendmsg, exit, rewrites_the_result_within_the_length)
{
	struct script *exit = PUPPET(SENDMSG_EXIT);
	int fd, sink;

	tcp_pair(&fd, &sink);
	SET(exit, ret, -REFUSAL);
	ASSERT_EQ(send_text(fd, "sent"), -REFUSAL);
	ASSERT_RECEIVES(sink, "sent");
	SET(exit, ret, 5);
	ASSERT_EQ(send_text(fd, "sent"), -EINVAL);
	SET(exit, ret, 4);
	ASSERT_EQ(send_text(udp_socket(), "lost"), 4);
	ASSERT_EQ(SEEN(exit, ret), -EDESTADDRREQ);
}

ROAD_TEST_ON(addressed_calls, sendmsg, redirects_fast_open)
{
	struct hosts hosts = three_hosts(SOCK_STREAM);
	struct script *entry = PUPPET(SENDMSG);
	int fd = tcp_socket();
	long result;

	script_next_host(entry);
	result = send_to(fd, "text", local_address(hosts.asked), MSG_FASTOPEN);
	ASSERT(result == 4 || (on_uring() && result == -EINPROGRESS));
	ASSERT(SEEN(entry, flags) & MSG_FASTOPEN);
	ASSERT_ADDRESS(peer_address(accept_one(hosts.next)), local_address(fd));
	ASSERT(!is_readable(hosts.asked) && !is_readable(hosts.overshot));
}

ROAD_TEST_ON(header_calls, sendmsg, passes_descriptors_through_a_rewrite)
{
	struct message message = text_message("text");
	struct control control;
	struct msghdr msg = { .msg_control = control.bytes,
			      .msg_controllen = sizeof(control.bytes) };
	struct script *entry = PUPPET(SENDMSG);
	int pair[2], passed = udp_socket(), *got;

	/* Unix sockets have no zero copy. */
	if (road.call == CALL_sendmsg_zc)
		return;
	ASSERT_OK(socketpair(AF_UNIX, SOCK_DGRAM, 0, pair));
	control_add_int(&message.control, SOL_SOCKET, SCM_RIGHTS, passed);
	script_replace(entry, 0, message.control.len, message.control.bytes, message.control.len);
	ASSERT_EQ(road_send(pair[0], &message), 4);
	ASSERT_OK(recvmsg(pair[1], &msg, 0));
	control.len = msg.msg_controllen;
	got = control_find(&control, SOL_SOCKET, SCM_RIGHTS);
	ASSERT(got);
	ASSERT_EQ(cookie_of(*got), cookie_of(passed));
}

/* The kernel skips its address check for a message that repeats the last one's address. */
ROAD_TEST_ON(batch_calls, sendmsg, runs_once_for_each_message_of_a_batch)
{
	struct hosts hosts = three_hosts(SOCK_DGRAM);
	struct address to = local_address(hosts.asked);
	struct script *entry = PUPPET(SENDMSG);
	long headers[4 * MSG_WORDS] = {}, vector[2];
	int fd = udp_socket();

	put_word(vector, 0, (long)"text");
	put_word(vector, 1, 4);
	for (int at = 0; at < 4 * MSG_WORDS; at += MSG_WORDS) {
		put_word(headers, at + MSG_NAME, (long)&to);
		put_word(headers, at + MSG_NAMELEN, to.len);
		put_word(headers, at + MSG_IOV, (long)vector);
		put_word(headers, at + MSG_IOVLEN, 1);
	}
	script_next_host(entry);
	entry->last_hit = 3;
	ASSERT_EQ(GO(fd, headers, 4, 0), 4);
	for (int i = 0; i < 3; i++)
		ASSERT_RECEIVES(hosts.next, "text");
	ASSERT_RECEIVES(hosts.asked, "text");
	ASSERT(!is_readable(hosts.overshot));

	entry = PUPPET(SENDMSG);
	entry->first_hit = 2;
	script_answer(entry, -REFUSAL);
	ASSERT_EQ(GO(fd, headers, 4, 0), 1);
	ASSERT_RECEIVES(hosts.asked, "text");
	ASSERT(!is_readable(hosts.asked));

	entry = PUPPET(SENDMSG);
	script_answer(entry, 4);
	ASSERT_EQ(GO(fd, headers, 4, 0), 4);
	ASSERT_EQ(entry->hits, 4);
}

ROAD_TEST(sendmsg, does_not_run_for_a_pipe_or_a_file)
{
	struct script *entry = PUPPET(SENDMSG);
	int ends[2];

	if (road_carries_flags())
		return;
	ASSERT_OK(pipe(ends));
	ASSERT_EQ(send_text(ends[1], "text"), 4);
	ASSERT_EQ(send_text(ASSERT_OK(creat("file", 0644)), "text"), 4);
	ASSERT_EQ(entry->runs, 0);
}

static CALL_LIST(resuming_calls, CALL_sendto, CALL_sendmsg, CALL_send_zc, CALL_sendmsg_zc);

/* With MSG_WAITALL, io_uring sends the rest itself, as a caller would after a short count. */
ROAD_TEST_ON(resuming_calls, sendmsg, resumes_after_the_bytes_that_a_program_answered_for)
{
	struct message message = text_message("skipsent");
	struct script *entry = PUPPET(SENDMSG);
	int fd, sink;

	if (!on_uring())
		return;
	tcp_pair(&fd, &sink);
	message.flags = MSG_WAITALL;
	entry->last_hit = 1;
	script_answer(entry, 4);
	ASSERT_EQ(road_send(fd, &message), 8);
	ASSERT_EQ(SEEN(entry, len), 4);
	ASSERT_RECEIVES(sink, "sent");
}

static CALL_LIST(sendfile_calls, CALL_sendfile);

ROAD_TEST_ON(sendfile_calls, sendmsg, runs_for_each_piece_of_a_long_file)
{
	enum {
		SIZE = 1 << 20
	};
	struct script *entry = PUPPET(SENDMSG);
	int fd, sink, file = ASSERT_OK(open("file", O_RDWR | O_CREAT, 0644));

	ASSERT_OK(ftruncate(file, SIZE));
	udp_pair(&fd, &sink);
	script_answer(entry, 4096);
	entry->last_hit = SIZE / 4096;
	ASSERT_EQ(GO(fd, file, NULL, SIZE), SIZE);
	ASSERT_EQ(entry->hits, SIZE / 4096);
	ASSERT_EQ(lseek(file, 0, SEEK_CUR), SIZE);
	ASSERT(!is_readable(sink));
}

TEST(sendmsg_shows_control_data_longer_than_a_rewrite_may_be)
{
	enum {
		COUNT = 300,
		EACH = CMSG_SPACE(sizeof(int))
	};
	static _Alignas(struct cmsghdr) char bytes[COUNT * EACH];
	struct msghdr msg = { .msg_control = bytes, .msg_controllen = sizeof(bytes) };
	struct script *entry = PUPPET(SENDMSG);
	int fd, sink;

	for (int i = 0; i < COUNT; i++) {
		struct control one = {};

		control_add_int(&one, IPPROTO_IP, IP_TTL, i == COUNT - 1 ? 33 : 9);
		memcpy(bytes + i * EACH, one.bytes, EACH);
	}
	udp_pair(&fd, &sink);
	script_read(entry);
	ASSERT_EQ(CALL(sendmsg, fd, &msg, 0), 0);
	ASSERT_EQ(received_ttl(sink), 33);
	ASSERT_EQ(SEEN(entry, data_len), sizeof(bytes));
	ASSERT_MEMEQ(entry->out, bytes, sizeof(bytes));
}

static volatile sig_atomic_t signals;

static void count_signal(int number)
{
	signals++;
}

TEST(sendmsg_rewrites_whether_a_broken_pipe_signals)
{
	int pair[2];

	ASSERT_OK(socketpair(AF_UNIX, SOCK_STREAM, 0, pair));
	close(pair[1]);
	signal(SIGPIPE, count_signal);
	SET_BITS(PUPPET(SENDMSG), flags, MSG_NOSIGNAL);
	ASSERT_EQ(CALL(write, pair[0], "text", 4), -EPIPE);
	ASSERT_EQ(signals, 0);
	CLEAR_BITS(PUPPET(SENDMSG), flags, MSG_NOSIGNAL);
	ASSERT_EQ(CALL(sendto, pair[0], "text", 4, MSG_NOSIGNAL), -EPIPE);
	ASSERT_EQ(signals, 1);
}
