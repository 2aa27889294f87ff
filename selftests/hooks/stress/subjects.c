// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <netinet/tcp.h>
#include <netpacket/packet.h>

#include "rig.h"
#include "subjects.h"

/* Newer than Debian 12's headers. */
#define PASS_PIDFD 76

const struct nlmsghdr netlink_request = { sizeof(netlink_request), NLMSG_NOOP,
					  NLM_F_REQUEST | NLM_F_ACK, 1, 0 };
int subject_peer, subject_sink;
static enum subject current;
static int port;

void subjects_reset(unsigned long case_number)
{
	subject_peer = subject_sink = -1;
	port = 10000 + case_number % 5000 * 4;
}

static int fresh(int family, int type)
{
	return ASSERT_OK(socket(family, type | SOCK_NONBLOCK, 0));
}

static void connect_both_ways(int fd, int peer)
{
	struct address one = local_address(fd), other = local_address(peer);

	ASSERT_OK(connect(fd, &other.sa, other.len));
	ASSERT_OK(connect(peer, &one.sa, one.len));
}

static int listener_with_a_client(void)
{
	struct address address = inet("127.0.0.1", port);
	int listener = listener_at(address);

	subject_peer = bound_socket(SOCK_STREAM, inet("127.0.0.1", port + 1));
	ASSERT_OK(connect(subject_peer, &address.sa, address.len));
	wait_readable(listener);
	return listener;
}

static int unix_pair(int type)
{
	struct control rights = {};
	struct iovec text = { "waiting", 7 };
	struct msghdr msg = { .msg_iov = &text, .msg_iovlen = 1, .msg_control = rights.bytes };
	int pair[2];

	ASSERT_OK(socketpair(AF_UNIX, type | SOCK_NONBLOCK, 0, pair));
	set_int_option(pair[0], SOL_SOCKET, SO_PASSCRED, one_in(2));
	set_int_option(pair[0], SOL_SOCKET, PASS_PIDFD, one_in(4));
	control_add_int(&rights, SOL_SOCKET, SCM_RIGHTS, udp_socket());
	msg.msg_controllen = one_in(2) ? rights.len : 0;
	subject_peer = pair[1];
	ASSERT_OK(sendmsg(subject_peer, &msg, 0));
	return pair[0];
}

static int with_data_waiting(int fd)
{
	set_int_option(fd, IPPROTO_IP, IP_RECVTTL, 1);
	if (current == TCP_STREAM)
		set_int_option(fd, IPPROTO_TCP, TCP_INQ, 1);
	set_int_option(fd, IPPROTO_IP, IP_PKTINFO, one_in(2));
	ASSERT_OK(write(subject_peer, "waiting", 7));
	wait_readable(fd);
	return fd;
}

static int packet_socket(void)
{
	struct sockaddr_ll lo = { AF_PACKET, htons(port), .sll_ifindex = 1, .sll_halen = 6 };
	int fd = socket(AF_PACKET, SOCK_DGRAM | SOCK_NONBLOCK, 0);

	if (fd < 0)
		return -1;
	ASSERT_OK(bind(fd, (struct sockaddr *)&lo, sizeof(lo)));
	set_int_option(fd, SOL_PACKET, PACKET_AUXDATA, 1);
	ASSERT_OK(sendto(fd, "waiting", 7, 0, (struct sockaddr *)&lo, sizeof(lo)));
	wait_readable(fd);
	return fd;
}

static int socket_with_an_error(void)
{
	int fd = bound_socket(SOCK_DGRAM | SOCK_NONBLOCK, inet("::1", port));
	struct address closed = inet("::1", port + 3);

	set_int_option(fd, IPPROTO_IPV6, IPV6_RECVERR, 1);
	set_int_option(fd, IPPROTO_IPV6, IPV6_RECVPKTINFO, 1);
	ASSERT_OK(sendto(fd, "bounced", 7, 0, &closed.sa, closed.len));
	return fd;
}

int make_subject(enum subject subject)
{
	struct address netlink = { .sa.sa_family = AF_NETLINK, .len = sizeof(struct sockaddr_nl) };
	int fd, ends[2];

	current = subject;
	switch (subject) {
	case FRESH_TCP:
		return fresh(AF_INET, SOCK_STREAM);
	case FRESH_UDP:
		return fresh(AF_INET, SOCK_DGRAM);
	case FRESH_UDP6:
		return fresh(AF_INET6, SOCK_DGRAM);
	case FRESH_UNIX:
		return fresh(AF_UNIX, SOCK_DGRAM);
	case TCP_LISTENER:
		return listener_with_a_client();
	case TCP_STREAM:
		return with_data_waiting(
			ASSERT_OK(accept4(listener_with_a_client(), NULL, NULL, SOCK_NONBLOCK)));
	case UDP_PAIR:
		fd = bound_socket(SOCK_DGRAM | SOCK_NONBLOCK, inet("127.0.0.1", port));
		subject_peer = bound_socket(SOCK_DGRAM, inet("127.0.0.1", port + 1));
		connect_both_ways(fd, subject_peer);
		return with_data_waiting(fd);
	case UNIX_DATAGRAMS:
	case UNIX_STREAM:
		return unix_pair(subject == UNIX_STREAM ? SOCK_STREAM : SOCK_DGRAM);
	case PACKET:
		return packet_socket();
	case WITH_AN_ERROR:
		return socket_with_an_error();
	case NETLINK:
		((struct sockaddr_nl *)netlink.bytes)->nl_pid = port;
		/* Its replies come back to itself. */
		subject_peer = bound_socket(SOCK_RAW | SOCK_NONBLOCK, netlink);
		set_int_option(subject_peer, SOL_NETLINK, NETLINK_PKTINFO, one_in(2));
		ASSERT_OK(write(subject_peer, &netlink_request, sizeof(netlink_request)));
		return subject_peer;
	case A_PIPE:
		ASSERT_OK(pipe2(ends, O_NONBLOCK));
		return ends[roll(2)];
	case A_FILE:
	case A_PATH:
		return ASSERT_OK(open("still", subject == A_FILE ? O_RDONLY : O_PATH));
	case A_DIRECTORY:
		return ASSERT_OK(open("listed", O_RDONLY));
	default:
		return ONE_OF(-1, KEPT_FDS - 1);
	}
}

struct address make_address(bool listening)
{
	enum subject suited = one_in(8) ? roll(SUBJECT_COUNT) : current;
	bool stream = suited == FRESH_TCP || suited == TCP_LISTENER || suited == TCP_STREAM;
	struct address address = inet(suited == FRESH_UDP6 ? "::1" : "127.0.0.1", port + 2);
	char name[16];

	snprintf(name, sizeof(name), "%d", port);
	if (suited == FRESH_UNIX || suited == UNIX_DATAGRAMS)
		address = abstract(name);
	if (listening != one_in(8))
		subject_sink = stream ? listener_at(address) : bound_socket(SOCK_DGRAM, address);
	if (one_in(16))
		address.sa.sa_family = ONE_OF(AF_UNSPEC, AF_NETLINK, 1000);
	if (one_in(8))
		address.len = ONE_OF(0, 1, address.len - 1, address.len + 1, 128, 129, -1);
	return address;
}
