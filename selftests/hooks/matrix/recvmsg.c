// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "rig.h"

static CALL_LIST(header_calls, CALL_recvmsg, CALL_recvmmsg, CALL_recvmmsg_time64,
		 CALL_recvmsg_multishot);
static CALL_LIST(batch_calls, CALL_recvmmsg, CALL_recvmmsg_time64);
static CALL_LIST(multishot_calls, CALL_recv_multishot, CALL_read_multishot);

static int fd, sender;
static struct message message;

/* UDP has a source and control data, but cannot be spliced from. */
static void connect_a_pair(void)
{
	if (road.call == CALL_splice)
		tcp_pair(&fd, &sender);
	else
		udp_pair(&fd, &sender);
	set_int_option(fd, IPPROTO_IP, IP_RECVTTL, 1);
	set_int_option(sender, IPPROTO_IP, IP_TTL, 9);
}

static void make_text_wait(void)
{
	connect_a_pair();
	ASSERT_OK(write(sender, "text", 4));
	wait_readable(fd);
}

static long receive(int flags)
{
	message = empty_message();
	memset(message.data, 0xee, sizeof(message.data));
	message.flags = flags;
	return road_receive(fd, &message);
}

static struct script *after_text(void)
{
	struct script *exit = PUPPET(RECVMSG_EXIT);

	WHEN(exit, ret, 4);
	return exit;
}

static int received_int(int level, int type)
{
	int *value = control_find(&message.control, level, type);

	ASSERT(value);
	return *value;
}

MATRIX_TEST(recvmsg, pass, shows_the_request_and_then_the_message)
{
	struct script *entry = PUPPET(RECVMSG), *exit = after_text();
	struct control control = {};

	make_text_wait();
	script_read(exit);
	ASSERT_EQ(receive(MSG_TRUNC), 4);
	ASSERT_MEMEQ(message.data, "text\xee", 5);
	ASSERT_RAN(entry);
	ASSERT_EQ(exit->hits, 1);
	ASSERT_EQ(SEEN(entry, sk), cookie_of(fd));
	ASSERT_EQ(SEEN(entry, len), message.len);
	ASSERT_EQ(SEEN(entry, flags) & MSG_TRUNC, road_carries_flags() ? MSG_TRUNC : 0);
	ASSERT_EQ(SEEN(entry, addrlen), 0);
	if (road.call != CALL_splice)
		ASSERT_ADDRESS(script_seen_address(exit), local_address(sender));
	if (road_carries_address())
		ASSERT_ADDRESS(message.address, local_address(sender));
	if (!road_carries_control())
		return;
	ASSERT_EQ(received_int(IPPROTO_IP, IP_TTL), 9);
	control_add_int(&control, IPPROTO_IP, IP_TTL, 9);
	ASSERT_EQ(SEEN(exit, data_len), control.len);
	ASSERT_MEMEQ(exit->out, control.bytes, control.len);
}

MATRIX_TEST(recvmsg, rewrite, rewrites_the_flags_that_it_may)
{
	/* A splice takes no MSG_* flags. */
	if (road.call == CALL_splice)
		return;
	make_text_wait();
	SET_BITS(PUPPET(RECVMSG), flags, MSG_PEEK);
	ASSERT_EQ(receive(0), 4);
	ASSERT(is_readable(fd));
	SET_BITS(PUPPET(RECVMSG), flags, ~(MSG_PEEK | MSG_OOB | MSG_WAITALL));
	ASSERT_EQ(receive(0), 4);
	ASSERT_MEMEQ(message.data, "text", 4);
	ASSERT(!is_readable(fd));
	if (!on_uring())
		ASSERT_EQ(receive(0), -EAGAIN);
}

MATRIX_TEST(recvmsg, answer, answers_and_leaves_the_message_waiting)
{
	make_text_wait();
	script_answer(PUPPET(RECVMSG), -REFUSAL);
	ASSERT_EQ(receive(0), -REFUSAL);
	script_answer(PUPPET(RECVMSG), 0);
	ASSERT_EQ(receive(0), 0);
	script_answer(PUPPET(RECVMSG), 101);
	ASSERT_EQ(receive(0), -EINVAL);
	script_answer(PUPPET(RECVMSG), 3);
	if (road.call == CALL_splice) {
		ASSERT_EQ(receive(0), -EINVAL);
	} else {
		ASSERT_EQ(receive(0), 3);
		ASSERT_MEMEQ(message.data, "\0\0\0\xee", 4);
		ASSERT(!road_carries_address() || !message.address.len);
		ASSERT(!road_carries_control() || !message.control.len);
	}
	ASSERT_RECEIVES(fd, "text");
}

MATRIX_TEST(recvmsg, exit, rewrites_the_count_within_the_buffer)
{
	if (road.call == CALL_splice)
		return;
	make_text_wait();
	SET(after_text(), ret, -REFUSAL);
	ASSERT_EQ(receive(0), -REFUSAL);
	ASSERT(!is_readable(fd));
	make_text_wait();
	SET(after_text(), ret, 2);
	ASSERT_EQ(receive(0), 2);
	make_text_wait();
	SET(after_text(), ret, 6);
	ASSERT_EQ(receive(0), 6);
	ASSERT_MEMEQ(message.data, "text\0\0\xee", 7);
	make_text_wait();
	SET(after_text(), ret, 101);
	ASSERT_EQ(receive(0), -EINVAL);
}

static CALL_LIST(splice_calls, CALL_splice);

ROAD_TEST_ON(splice_calls, recvmsg, can_only_fail_a_splice_on_exit)
{
	static const int rets[] = { -REFUSAL, 0, 2, 6 };
	int ends[2];

	ASSERT_OK(pipe(ends));
	for (size_t i = 0; i < ARRAY_SIZE(rets); i++) {
		make_text_wait();
		SET(after_text(), ret, rets[i]);
		ASSERT_EQ(GO(fd, NULL, ends[1], NULL, 100, 0), rets[i] > 0 ? -EINVAL : rets[i]);
	}
}

ROAD_TEST(recvmsg, rewrites_the_source)
{
	struct address invented = inet("fd00::1", 99);

	if (!road_carries_address())
		return;
	make_text_wait();
	script_set_address(after_text(), invented);
	ASSERT_EQ(receive(0), 4);
	ASSERT_ADDRESS(message.address, invented);

	make_text_wait();
	message = (struct message){ .len = 4, .address = { .bytes = {}, .len = 8 } };
	ASSERT_EQ(road_receive(fd, &message), 4);
	ASSERT_EQ(message.address.len, invented.len);
	ASSERT_MEMEQ(message.address.bytes, invented.bytes, 8);
	ASSERT_EQ(message.address.bytes[8], 0);

	make_text_wait();
	SET(after_text(), addrlen, 129);
	ASSERT_EQ(receive(0), -EINVAL);
}

ROAD_TEST(recvmsg, leaves_a_truncated_length_alone)
{
	struct script *exit = after_text();

	if (road.call != CALL_recvfrom && road.call != CALL_recvmsg)
		return;
	make_text_wait();
	message = (struct message){ .len = 2, .flags = MSG_TRUNC };
	ASSERT_EQ(road_receive(fd, &message), 4);
	ASSERT_STREQ(message.data, "te");
	ASSERT_EQ(SEEN(exit, msg_flags), MSG_TRUNC | MSG_CTRUNC);
}

ROAD_TEST_ON(header_calls, recvmsg, rewrites_control_data_and_returned_flags)
{
	struct script *exit = after_text();
	struct control control = {};

	make_text_wait();
	control_add_int(&control, IPPROTO_IP, IP_TTL, 33);
	control_add_int(&control, IPPROTO_IP, 77, 44);
	script_replace(exit, 0, CMSG_SPACE(sizeof(int)), control.bytes, control.len);
	SET_BITS(exit, msg_flags, MSG_EOR);
	ASSERT_EQ(receive(0), 4);
	ASSERT_EQ(received_int(IPPROTO_IP, IP_TTL), 33);
	ASSERT_EQ(received_int(IPPROTO_IP, 77), 44);
	ASSERT_EQ(message.returned_flags, MSG_EOR);

	make_text_wait();
	message = (struct message){ .len = 4, .control.len = on_compat() ? 16 : 24 };
	ASSERT_EQ(road_receive(fd, &message), 4);
	ASSERT_EQ(received_int(IPPROTO_IP, IP_TTL), 33);
	ASSERT_EQ(message.returned_flags, MSG_EOR | MSG_CTRUNC);

	make_text_wait();
	script_replace(after_text(), 0, CMSG_SPACE(sizeof(int)), "", 0);
	ASSERT_EQ(receive(0), 4);
	ASSERT_EQ(message.control.len, 0);
}

/* The one control message whose payload differs between the ABIs. */
ROAD_TEST_ON(header_calls, recvmsg, shows_a_native_time_stamp_and_delivers_the_callers_kind)
{
	struct script *exit = after_text();
	struct timeval invented = { 1234, 5678 };
	const void *stamp;

	connect_a_pair();
	set_int_option(fd, IPPROTO_IP, IP_RECVTTL, 0);
	set_int_option(fd, SOL_SOCKET, SO_TIMESTAMP, 1);
	ASSERT_OK(write(sender, "text", 4));
	script_replace(exit, CMSG_LEN(0), sizeof(invented), &invented, sizeof(invented));
	ASSERT_EQ(receive(0), 4);
	ASSERT_EQ(SEEN(exit, data_len), CMSG_SPACE(sizeof(invented)));
	stamp = control_find(&message.control, SOL_SOCKET, SCM_TIMESTAMP);
	ASSERT(stamp);
	if (on_i386())
		ASSERT_MEMEQ(stamp, ((int[]){ 1234, 5678 }), 2 * sizeof(int));
	else
		ASSERT_MEMEQ(stamp, &invented, sizeof(invented));
}

ROAD_TEST_ON(header_calls, recvmsg, refuses_invented_descriptors_and_malformed_control_data)
{
	enum {
		SCM_PIDFD_TYPE = 4
	};
	struct control bad[5] = {};

	control_add_int(&bad[0], SOL_SOCKET, SCM_RIGHTS, 0);
	control_add_int(&bad[1], SOL_SOCKET, SCM_PIDFD_TYPE, 0);
	for (int i = 2; i < 5; i++)
		control_add_int(&bad[i], IPPROTO_IP, IP_TTL, 1);
	((struct cmsghdr *)bad[2].bytes)->cmsg_len = 25;
	((struct cmsghdr *)bad[3].bytes)->cmsg_len = 0;
	((struct cmsghdr *)bad[4].bytes)->cmsg_len = -8;
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		make_text_wait();
		script_replace(after_text(), CMSG_SPACE(sizeof(int)), 0, bad[i].bytes, bad[i].len);
		ASSERT_EQ(receive(0), -EINVAL);
	}
}

ROAD_TEST_ON(header_calls, recvmsg, delivers_descriptors_beside_rewritten_credentials)
{
	struct script *exit = after_text();
	struct control rights = {};
	struct iovec text = { "text", 4 };
	struct msghdr msg = { .msg_iov = &text, .msg_iovlen = 1, .msg_control = rights.bytes };
	int pair[2], passed = udp_socket();
	pid_t invented = 4242;

	ASSERT_OK(socketpair(AF_UNIX, SOCK_DGRAM, 0, pair));
	fd = pair[0];
	set_int_option(fd, SOL_SOCKET, SO_PASSCRED, 1);
	control_add_int(&rights, SOL_SOCKET, SCM_RIGHTS, passed);
	msg.msg_controllen = rights.len;
	ASSERT_OK(sendmsg(pair[1], &msg, 0));
	script_replace(exit, CMSG_LEN(0), sizeof(invented), &invented, sizeof(invented));
	ASSERT_EQ(receive(0), 4);
	ASSERT_EQ(SEEN(exit, data_len), CMSG_SPACE(sizeof(struct ucred)));
	ASSERT_EQ(received_int(SOL_SOCKET, SCM_CREDENTIALS), invented);
	ASSERT_EQ(cookie_of(received_int(SOL_SOCKET, SCM_RIGHTS)), cookie_of(passed));
}

ROAD_TEST_ON(batch_calls, recvmsg, runs_once_for_each_message_of_a_batch)
{
	struct script *entry = PUPPET(RECVMSG), *exit = after_text();
	long headers[3 * MSG_WORDS] = {}, vector[2];
	struct address sources[3], want;

	connect_a_pair();
	put_word(vector, 0, (long)message.data);
	put_word(vector, 1, 4);
	for (int i = 0; i < 3; i++) {
		ASSERT_OK(write(sender, "text", 4));
		put_word(headers, i * MSG_WORDS + MSG_NAME, (long)&sources[i]);
		put_word(headers, i * MSG_WORDS + MSG_NAMELEN, sizeof(sources[i].bytes));
		put_word(headers, i * MSG_WORDS + MSG_IOV, (long)vector);
		put_word(headers, i * MSG_WORDS + MSG_IOVLEN, 1);
	}
	script_next_host(exit);
	ASSERT_EQ(GO(fd, headers, 3, 0, NULL), 3);
	ASSERT_EQ(entry->hits, 3);
	want = local_address(sender);
	want.bytes[7]++;
	for (int i = 0; i < 3; i++) {
		sources[i].len = get_word(headers, i * MSG_WORDS + MSG_NAMELEN);
		ASSERT_ADDRESS(sources[i], want);
	}
}

ROAD_TEST_ON(multishot_calls, recvmsg, runs_for_each_message_of_a_multishot)
{
	struct script *exit = after_text();

	connect_a_pair();
	ADD(exit, ret, -1);
	uring_start(road.call, ARGS(fd, message.data, 100));
	/* A second buffer keeps the operation from ending while the first is in use. */
	uring_return_buffer();
	for (int i = 1; i <= 3; i++) {
		ASSERT_OK(write(sender, "text", 4));
		ASSERT_EQ(uring_next(), 3);
		ASSERT_EQ(exit->hits, i);
		uring_return_buffer();
	}
	uring_finish();
}

TEST(recvmsg_writes_nothing_for_bytes_that_tcp_discards)
{
	road.call = CALL_recvfrom;
	tcp_pair(&fd, &sender);
	ASSERT_OK(write(sender, "text", 4));
	wait_readable(fd);
	SET(after_text(), ret, 2);
	ASSERT_EQ(receive(MSG_TRUNC), 2);
	ASSERT_MEMEQ(message.data, "\xee\xee\xee\xee", 4);
}

ROAD_TEST(recvmsg, does_not_run_for_a_file)
{
	struct script *entry = PUPPET(RECVMSG);

	/* A multishot read needs a file that can be polled. */
	if (road_carries_flags() || road.call == CALL_read_multishot)
		return;
	write_file("file", "text");
	fd = ASSERT_OK(open("file", O_RDONLY));
	ASSERT_EQ(receive(0), 4);
	ASSERT_EQ(entry->runs, 0);
}

static CALL_LIST(resuming_calls, CALL_recv, CALL_recvmsg);

/* With MSG_WAITALL, io_uring receives the rest itself, straight after the bytes that it counted. */
ROAD_TEST_ON(resuming_calls, recvmsg, resumes_at_the_count_that_a_program_gave)
{
	static const char *const wanted[] = { "terest of", "text\0\0res" };

	for (int grows = 0; on_uring() && grows <= 1; grows++) {
		struct script *exit = after_text();
		long header[MSG_WORDS] = {}, vector[2];
		char text[10] = "";

		tcp_pair(&fd, &sender);
		ASSERT_OK(write(sender, "text", 4));
		wait_readable(fd);
		SET(exit, ret, grows ? 6 : 2);
		exit->last_hit = 1;
		put_word(vector, 0, (long)text);
		put_word(vector, 1, 9);
		put_word(header, MSG_IOV, (long)vector);
		put_word(header, MSG_IOVLEN, 1);
		uring_start(road.call, road.call == CALL_recv ? ARGS(fd, text, 9, MSG_WAITALL) :
								ARGS(fd, header, MSG_WAITALL));
		WAIT_UNTIL(__atomic_load_n(&exit->hits, __ATOMIC_SEQ_CST));
		ASSERT_OK(write(sender, "rest of it", 10));
		ASSERT_EQ(uring_next(), 9);
		uring_finish();
		ASSERT_MEMEQ(text, wanted[grows], sizeof(text));
	}
}

static CALL_LIST(recvmsg_only_calls, CALL_recvmsg);

ROAD_TEST_ON(recvmsg_only_calls, recvmsg, leaves_no_trace_of_what_a_program_withheld)
{
	char name[128] = "", control[128] = "", zeros[128] = "";
	long header[MSG_WORDS] = {}, vector[2];

	put_word(vector, 0, (long)message.data);
	put_word(vector, 1, 4);
	put_word(header, MSG_IOV, (long)vector);
	put_word(header, MSG_IOVLEN, 1);
	for (int fails = 0; fails <= 1; fails++) {
		struct script *exit = after_text();

		put_word(header, MSG_NAME, (long)name);
		put_word(header, MSG_NAMELEN, sizeof(name));
		put_word(header, MSG_CONTROL, (long)control);
		put_word(header, MSG_CONTROLLEN, sizeof(control));
		make_text_wait();
		if (fails) {
			SET(exit, ret, -REFUSAL);
		} else {
			SET(exit, addrlen, 0);
			script_replace(exit, 0, CMSG_SPACE(sizeof(int)), "", 0);
		}
		ASSERT_EQ(GO(fd, header, 0), fails ? -REFUSAL : 4);
		ASSERT_MEMEQ(name, zeros, sizeof(name));
		ASSERT_MEMEQ(control, zeros, sizeof(control));
	}
}
