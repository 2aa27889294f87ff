// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* What sock_diag, and so ss(8), shows to whom. */
#include <sys/stat.h>

#include "differential.h"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>

#define ALL_STATES (~0U)

struct request {
	struct nlmsghdr header;
	union {
		struct inet_diag_req_v2 inet;
		struct unix_diag_req un;
	};
};

static int diag_socket(enum node node)
{
	return node_socket(node, AF_NETLINK, SOCK_RAW, NETLINK_SOCK_DIAG);
}

static unsigned int inode_of(int fd)
{
	struct stat st;

	ASSERT_OK(fstat(fd, &st));
	return st.st_ino;
}

/* A request for every socket of a kind. */
static struct request dump_request(const struct kind *kind)
{
	struct request request = { .header = { .nlmsg_type = SOCK_DIAG_BY_FAMILY,
					       .nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP } };

	if (kind->family == AF_UNIX) {
		request.header.nlmsg_len = NLMSG_LENGTH(sizeof(request.un));
		request.un = (struct unix_diag_req){ AF_UNIX, .udiag_states = ALL_STATES };
	} else {
		request.header.nlmsg_len = NLMSG_LENGTH(sizeof(request.inet));
		request.inet = (struct inet_diag_req_v2){ kind->family, kind->protocol,
							  .idiag_states = ALL_STATES };
	}
	return request;
}

/* A request for the inet socket that a packet from there to there would reach. */
static struct request exact_request(const struct kind *kind, enum place place, int remote_port)
{
	struct request request = dump_request(kind);
	union address address = address_at(kind, place, 0);
	struct inet_diag_sockid *id = &request.inet.id;
	/* UDP's handler reads the ends the other way round. */
	bool swap = kind->type == SOCK_DGRAM;

	request.header.nlmsg_flags = NLM_F_REQUEST;
	if (kind->family == AF_INET)
		id->idiag_src[0] = address.in.sin_addr.s_addr;
	else
		memcpy(id->idiag_src, &address.in6.sin6_addr, sizeof(id->idiag_src));
	memcpy(id->idiag_dst, id->idiag_src, sizeof(id->idiag_dst));
	id->idiag_sport = htons(swap ? remote_port : port);
	id->idiag_dport = htons(swap ? port : remote_port);
	id->idiag_cookie[0] = id->idiag_cookie[1] = INET_DIAG_NOCOOKIE;
	return request;
}

struct answer {
	int error;
	unsigned int on_port; /* how many have the test's port, whatever their state */
	unsigned int seen; /* a mask of the sockets that were asked about */
};

static void note_socket(struct answer *answer, const struct nlmsghdr *message, const int fds[3])
{
	const struct inet_diag_msg *inet = NLMSG_DATA(message);
	const struct unix_diag_msg *un = NLMSG_DATA(message);
	bool is_unix = un->udiag_family == AF_UNIX;

	for (int i = 0; i < 3; i++)
		if (inode_of(fds[i]) == (is_unix ? un->udiag_ino : inet->idiag_inode))
			answer->seen |= 1U << i;
	if (!is_unix &&
	    (inet->id.idiag_sport == htons(port) || inet->id.idiag_dport == htons(port)))
		answer->on_port++;
}

static struct answer ask(enum node node, struct request request, const int fds[3])
{
	static char buffer[32768] __attribute__((aligned(4)));
	struct answer answer = {};
	int fd = diag_socket(node);

	ASSERT_OK(send(fd, &request, request.header.nlmsg_len, 0));
	for (;;) {
		unsigned int size = ASSERT_OK(recv(fd, buffer, sizeof(buffer), 0));

		for (struct nlmsghdr *m = (void *)buffer; NLMSG_OK(m, size);
		     m = NLMSG_NEXT(m, size)) {
			if (m->nlmsg_type != SOCK_DIAG_BY_FAMILY) {
				answer.error = -*(int *)NLMSG_DATA(m);
				return answer;
			}
			note_socket(&answer, m, fds);
			if (!(m->nlmsg_flags & NLM_F_MULTI))
				return answer;
		}
	}
}

static void open_sockets(int fds[NODES], const struct kind *kind)
{
	for (int node = HOST; node < NODES; node++)
		fds[node] = kind->family == AF_UNIX ? endpoint(node, kind) :
						      server(node, kind, ANY, port);
}

DIFFERENTIAL(a_dump_shows_a_guest_its_own_sockets, TCP | UDP | UDPLITE4 | UNIX_STREAM)
{
	int fds[NODES];

	open_sockets(fds, kind);
	/* Leave a time-wait socket in A alone. */
	if (kind->protocol == IPPROTO_TCP)
		ASSERT_BEGINS(reach_from(A, kind, LOOPBACK, port, fds), "A");
	for (int node = A; node <= B; node++) {
		unsigned int count = kind->family != AF_UNIX;

		count += node == A && kind->protocol == IPPROTO_TCP;
		ASSERT_EQ(ask(node, dump_request(kind), fds).seen, 1U << node);
		WAIT_UNTIL(ask(node, dump_request(kind), fds).on_port == count);
	}
}

SCENARIO(a_dump_shows_the_host_every_space, TCP4 | UDP6 | UNIX_DGRAM, SHARED_PORT_SPACES)
{
	int fds[NODES];

	open_sockets(fds, kind);
	ASSERT_EQ(ask(HOST, dump_request(kind), fds).seen, 7);
}

DIFFERENTIAL(an_exact_request_finds_the_askers_own_socket, TCP | UDP)
{
	int fds[NODES];

	open_sockets(fds, kind);
	for (int node = HOST; node <= B; node++) {
		ASSERT_EQ(ask(node, exact_request(kind, LOOPBACK, port + 1), fds).seen, 1U << node);
		ASSERT_EQ(ask(node, exact_request(kind, ANY, 0), fds).seen, 1U << node);
	}
}

SCENARIO(an_exact_request_hides_another_spaces_socket, TCP | UDP | UNIX_STREAM, SHARED_PORT_SPACES)
{
	struct request request = dump_request(kind);
	int fds[NODES];

	open_sockets(fds, kind);
	if (kind->family == AF_UNIX) {
		request.header.nlmsg_flags = NLM_F_REQUEST;
		request.un.udiag_ino = inode_of(fds[B]);
		request.un.udiag_cookie[0] = request.un.udiag_cookie[1] = INET_DIAG_NOCOOKIE;
	} else {
		request = exact_request(kind, AT_B, port + 1);
	}
	ASSERT_EQ(ask(B, request, fds).seen, 1U << B);
	ASSERT_EQ(ask(A, request, fds).error, ENOENT);

	/* A wrong cookie must not show that the socket exists. */
	if (kind->family == AF_UNIX)
		request.un.udiag_cookie[0] = 0;
	else
		request.inet.id.idiag_cookie[0] = 0;
	ASSERT_EQ(ask(A, request, fds).error, ENOENT);
}

SCENARIO(a_tagged_requester_destroys_nothing_and_lists_no_other_family, TCP4, SHARED_PORT_SPACES)
{
	struct request request = exact_request(kind, AT_B, port + 1);
	int fds[NODES];

	open_sockets(fds, kind);
	request.header.nlmsg_type = SOCK_DESTROY;
	ASSERT_EQ(ask(A, request, fds).error, EPERM);

	request = dump_request(kind);
	request.inet.sdiag_family = AF_NETLINK;
	request.inet.sdiag_protocol = NETLINK_SOCK_DIAG;
	ASSERT_EQ(ask(HOST, request, fds).error, 0);
	ASSERT_EQ(ask(A, request, fds).error, ENOENT);
}

DIFFERENTIAL(a_guest_hears_only_its_own_sockets_close, UDP4)
{
	struct sockaddr_nl groups = { AF_NETLINK,
				      .nl_groups = 1U << (SKNLGRP_INET_UDP_DESTROY - 1) };
	struct {
		struct nlmsghdr header;
		struct inet_diag_msg socket;
	} event;
	int monitors[3];

	for (int node = A; node <= B; node++) {
		monitors[node] = diag_socket(node);
		ASSERT_OK(bind(monitors[node], (struct sockaddr *)&groups, sizeof(groups)));
	}
	for (int node = A; node <= B; node++) {
		close(server(node, kind, ANY, port + node));
		/* Sockets of earlier tests may still be closing. */
		do {
			await_one(&monitors[node], 1);
			ASSERT_OK(recv(monitors[node], &event, sizeof(event), 0));
			ASSERT_NE(ntohs(event.socket.id.idiag_sport), port + (A + B - node));
		} while (ntohs(event.socket.id.idiag_sport) != port + node);
	}
}
