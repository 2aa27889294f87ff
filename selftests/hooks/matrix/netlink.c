// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <linux/netlink.h>
#include <linux/rtnetlink.h>

#include "rig.h"

/* Netlink has no zero copy. */
static CALL_LIST(netlink_calls, CALL_send, CALL_sendto, CALL_sendmsg, CALL_sendmmsg,
		 CALL_send_bundle, CALL_write, CALL_write_fixed, CALL_writev, CALL_pwritev2,
		 CALL_io_submit, CALL_splice, CALL_sendfile, CALL_sendfile64);

static const struct {
	struct nlmsghdr header;
	struct ifinfomsg link;
} request = {
	.header = { sizeof(request), RTM_GETLINK, NLM_F_REQUEST, .nlmsg_seq = 77 },
	.link.ifi_index = 1,
};

static int netlink_socket(int protocol)
{
	return ASSERT_OK(socket(AF_NETLINK, SOCK_RAW | SOCK_NONBLOCK, protocol));
}

static unsigned int port_id(int fd)
{
	struct address address = local_address(fd);

	return ((struct sockaddr_nl *)address.bytes)->nl_pid;
}

static long ask(int fd)
{
	struct message message = { .len = sizeof(request) };

	memcpy(message.data, &request, sizeof(request));
	return road_send(fd, &message);
}

/* Every reply must be queued by the time that the send returns. */
static size_t take_reply(int fd, void *reply, size_t room)
{
	struct sockaddr_nl from = { .nl_pid = 1 };
	socklen_t len = sizeof(from);
	size_t size =
		ASSERT_OK(recvfrom(fd, reply, room, MSG_TRUNC, (struct sockaddr *)&from, &len));

	ASSERT_EQ(from.nl_pid, 0);
	ASSERT_EQ(from.nl_groups, 0);
	return size;
}

static void expect_the_kernels_reply(int fd)
{
	struct nlmsghdr reply;

	take_reply(fd, &reply, sizeof(reply));
	ASSERT_EQ(reply.nlmsg_type, RTM_NEWLINK);
	ASSERT_EQ(reply.nlmsg_seq, 77);
	ASSERT(!is_readable(fd));
}

MATRIX_TEST(netlink, pass, shows_the_request_after_sendmsg_has)
{
	struct script *entry = PUPPET(NETLINK), *exit = PUPPET(NETLINK_EXIT);
	struct script *send = PUPPET(SENDMSG), *sent = PUPPET(SENDMSG_EXIT);
	int fd = netlink_socket(NETLINK_ROUTE);

	script_read(entry);
	ASSERT_EQ(ask(fd), sizeof(request));
	expect_the_kernels_reply(fd);
	ASSERT_EQ(entry->hits, 1);
	ASSERT_EQ(SEEN(entry, sk), cookie_of(fd));
	ASSERT_EQ(SEEN(entry, protocol), NETLINK_ROUTE);
	ASSERT_EQ(SEEN(entry, portid), port_id(fd));
	ASSERT_EQ(SEEN(entry, dst_portid) | SEEN(entry, dst_group), 0);
	ASSERT_EQ(SEEN(entry, data_len), sizeof(request));
	ASSERT_MEMEQ(entry->out, &request, sizeof(request));
	ASSERT_EQ(SEEN(exit, ret), 0);
	ASSERT(send->stamp < entry->stamp && entry->stamp < exit->stamp &&
	       exit->stamp < sent->stamp);
}

MATRIX_TEST(netlink, rewrite, replies_in_place_of_the_kernel)
{
	struct script *entry = PUPPET(NETLINK);
	int fd = netlink_socket(NETLINK_ROUTE);
	char reply[16] = "";

	script_reply(entry, "first", 5);
	script_reply(entry, "the second", 10);
	script_answer(entry, 0);
	ASSERT_EQ(ask(fd), sizeof(request));
	ASSERT_EQ(take_reply(fd, reply, sizeof(reply)), 5);
	ASSERT_STREQ(reply, "first");
	ASSERT_EQ(take_reply(fd, reply, sizeof(reply)), 10);
	ASSERT_STREQ(reply, "the second");
	ASSERT(!is_readable(fd));
}

MATRIX_TEST(netlink, answer, refuses_or_swallows_the_request)
{
	struct script *entry = PUPPET(NETLINK);
	int fd = netlink_socket(NETLINK_ROUTE);

	script_answer(entry, 0);
	ASSERT_EQ(ask(fd), sizeof(request));
	script_reply(entry, "unsent", 6);
	script_answer(entry, -REFUSAL);
	ASSERT_EQ(ask(fd), -REFUSAL);
	script_answer(entry, sizeof(request));
	ASSERT_EQ(ask(fd), -EINVAL);
	ASSERT(!is_readable(fd));
}

MATRIX_TEST(netlink, exit, rewrites_the_result_and_undoes_nothing)
{
	int fd = netlink_socket(NETLINK_ROUTE);

	SET(PUPPET(NETLINK_EXIT), ret, -REFUSAL);
	ASSERT_EQ(ask(fd), -REFUSAL);
	expect_the_kernels_reply(fd);
}

TEST(netlink_drops_the_replies_of_a_program_that_passes)
{
	int fd = netlink_socket(NETLINK_ROUTE);

	road.call = CALL_write;
	script_reply(PUPPET(NETLINK), "unsent", 6);
	ASSERT_EQ(ask(fd), sizeof(request));
	expect_the_kernels_reply(fd);
}

TEST(netlink_shows_and_refuses_messages_to_other_sockets)
{
	struct sockaddr_nl to = { .nl_family = AF_NETLINK, .nl_pid = 4242, .nl_groups = 1 << 2 };
	int fd = netlink_socket(NETLINK_USERSOCK), sink = netlink_socket(NETLINK_USERSOCK);
	struct script *entry = PUPPET(NETLINK);

	ASSERT_OK(bind(sink, (struct sockaddr *)&to, sizeof(to)));
	script_answer(entry, -REFUSAL);
	ASSERT_EQ(CALL(sendto, fd, "text", 4, 0, &to, sizeof(to)), -REFUSAL);
	ASSERT_EQ(SEEN(entry, protocol), NETLINK_USERSOCK);
	ASSERT_EQ(SEEN(entry, dst_portid), 4242);
	ASSERT_EQ(SEEN(entry, dst_group), 3);
	ASSERT(!is_readable(sink));
}

/* A dump of a busy node is far larger than a socket's receive buffer. */
TEST(netlink_delivers_a_reply_larger_than_the_receive_buffer)
{
	static char record[BPF_SYSCALL_MAX_RECORD] = "record", got[sizeof(record)];
	struct script *entry = PUPPET(NETLINK);
	int fd = netlink_socket(NETLINK_ROUTE);

	road.call = CALL_write;
	script_reply(entry, record, sizeof(record));
	entry->repeat_last = 127;
	script_answer(entry, 0);
	ASSERT_EQ(ask(fd), sizeof(request));
	for (int i = 0; i < 128; i++) {
		ASSERT_EQ(take_reply(fd, got, sizeof(got)), sizeof(record));
		ASSERT_MEMEQ(got, record, sizeof(record));
	}
	ASSERT(!is_readable(fd));
}

TEST(netlink_replies_do_not_pile_up_on_a_socket_that_never_reads)
{
	static char record[BPF_SYSCALL_MAX_RECORD];
	struct script *entry = PUPPET(NETLINK);
	int fd = netlink_socket(NETLINK_ROUTE);
	size_t queued = 0;
	long size;

	road.call = CALL_write;
	script_reply(entry, record, sizeof(record));
	entry->repeat_last = 63;
	script_answer(entry, 0);
	for (int i = 0; i < 16; i++)
		ask(fd);
	while ((size = recv(fd, NULL, 0, MSG_TRUNC)) >= 0 || errno == ENOBUFS)
		queued += size > 0 ? size : 0;
	ASSERT_GT(queued, 0);
	ASSERT_LE(queued, BPF_SYSCALL_MAX_REPLY + int_option(fd, SOL_SOCKET, SO_RCVBUF));
}

TEST(netlink_shows_the_end_of_a_long_request)
{
	static char batch[100000];
	struct script *entry = PUPPET(NETLINK);
	struct step read = { .kind = STEP_READ, .offset = sizeof(batch) - 4, .size = 16 };

	memcpy(batch + read.offset, "end", 4);
	script_step(entry, read, NULL);
	script_answer(entry, 0);
	ASSERT_EQ(CALL(write, netlink_socket(NETLINK_ROUTE), batch, sizeof(batch)), sizeof(batch));
	ASSERT_EQ(SEEN(entry, data_len), sizeof(batch));
	ASSERT_STREQ(entry->out, "end");
}
