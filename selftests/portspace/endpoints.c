// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <arpa/inet.h>
#include <poll.h>
#include <stdio.h>
#include <time.h>

#include <linux/errqueue.h>

#include "endpoints.h"

#define FIRST_EPHEMERAL_PORT 32768
#define DEADLINE_MS 30000

const struct kind kinds[KINDS] = {
	{ "tcp4", AF_INET, SOCK_STREAM, IPPROTO_TCP, false },
	{ "tcp6", AF_INET6, SOCK_STREAM, IPPROTO_TCP, false },
	{ "tcp-mapped", AF_INET6, SOCK_STREAM, IPPROTO_TCP, true },
	{ "udp4", AF_INET, SOCK_DGRAM, IPPROTO_UDP, false },
	{ "udp6", AF_INET6, SOCK_DGRAM, IPPROTO_UDP, false },
	{ "udp-mapped", AF_INET6, SOCK_DGRAM, IPPROTO_UDP, true },
	{ "udplite4", AF_INET, SOCK_DGRAM, IPPROTO_UDPLITE, false },
	{ "udplite6", AF_INET6, SOCK_DGRAM, IPPROTO_UDPLITE, false },
	{ "mptcp4", AF_INET, SOCK_STREAM, IPPROTO_MPTCP, false },
	{ "mptcp6", AF_INET6, SOCK_STREAM, IPPROTO_MPTCP, false },
	{ "ping4", AF_INET, SOCK_DGRAM, IPPROTO_ICMP, false },
	{ "ping6", AF_INET6, SOCK_DGRAM, IPPROTO_ICMPV6, false },
	{ "unix-stream", AF_UNIX, SOCK_STREAM, 0, false },
	{ "unix-dgram", AF_UNIX, SOCK_DGRAM, 0, false },
};

union address address_parse(const char *text, int port)
{
	union address address = { .in6 = { .sin6_family = AF_INET6, .sin6_port = htons(port) } };

	if (inet_pton(AF_INET, text, &address.in.sin_addr) == 1)
		address.in.sin_family = AF_INET;
	else
		ASSERT_EQ(inet_pton(AF_INET6, text, &address.in6.sin6_addr), 1);
	return address;
}

union address address_at(const struct kind *kind, enum place place, int port)
{
	char text[INET6_ADDRSTRLEN];

	snprintf(text, sizeof(text), "%s%s", kind->mapped ? "::ffff:" : "",
		 place_address(place, kind->mapped ? AF_INET : kind->family));
	return address_parse(text, port);
}

struct text address_text(const union address *address)
{
	const void *bytes = &address->in6.sin6_addr;
	int number = ntohs(address->in.sin_port);
	char host[INET6_ADDRSTRLEN];
	struct text text;

	if (address->any.sa_family == AF_INET)
		bytes = &address->in.sin_addr;
	ASSERT(inet_ntop(address->any.sa_family, bytes, host, sizeof(host)));
	if (number >= FIRST_EPHEMERAL_PORT)
		snprintf(text.s, sizeof(text.s), "%s *", host);
	else
		snprintf(text.s, sizeof(text.s), "%s %d", host, number);
	return text;
}

union address local_address(int fd)
{
	union address address = {};
	socklen_t size = sizeof(address);

	ASSERT_OK(getsockname(fd, &address.any, &size));
	return address;
}

void option_set(int fd, int level, int name, int value)
{
	ASSERT_OK(setsockopt(fd, level, name, &value, sizeof(value)));
}

void queue_errors(int fd, const struct kind *kind)
{
	if (kind->type != SOCK_DGRAM || kind->family == AF_UNIX)
		return;
	if (kind->family == AF_INET6)
		option_set(fd, SOL_IPV6, IPV6_RECVERR, 1);
	if (kind->family == AF_INET || kind->mapped)
		option_set(fd, SOL_IP, IP_RECVERR, 1);
}

int endpoint(enum node node, const struct kind *kind)
{
	int fd = node_socket(node, kind->family, kind->type, kind->protocol);

	queue_errors(fd, kind);
	return fd;
}

int bind_at(int fd, const struct kind *kind, enum place place, int port)
{
	union address address = address_at(kind, place, port);

	return bind(fd, &address.any, sizeof(address));
}

int connect_to(int fd, const struct kind *kind, enum place place, int port)
{
	union address address = address_at(kind, place, port);

	return connect(fd, &address.any, sizeof(address));
}

int serve(int fd, const struct kind *kind, enum place place, int port)
{
	ASSERT_OK(bind_at(fd, kind, place, port));
	if (kind->type == SOCK_STREAM)
		ASSERT_OK(listen(fd, 64));
	return fd;
}

int server(enum node node, const struct kind *kind, enum place place, int port)
{
	return serve(endpoint(node, kind), kind, place, port);
}

void servers_everywhere(int fds[NODES], const struct kind *kind, int port)
{
	for (int node = HOST; node < NODES; node++)
		fds[node] = server(node, kind, ANY, port);
}

void close_all(const int *fds, int count)
{
	for (int i = 0; i < count; i++)
		if (fds[i] >= 0)
			close(fds[i]);
}

int await_one(const int *fds, int count)
{
	struct pollfd polled[16];
	int i;

	ASSERT_LE(count, ARRAY_SIZE(polled));
	for (i = 0; i < count; i++)
		polled[i] = (struct pollfd){ .fd = fds[i], .events = POLLIN };
	ASSERT_EQ(poll(polled, count, DEADLINE_MS), 1);
	for (i = 0; i < count - 1 && !polled[i].revents; i++)
		;
	return i;
}

bool is_quiet(int fd)
{
	struct pollfd polled = { .fd = fd, .events = POLLIN };

	return !ASSERT_OK(poll(&polled, 1, 0));
}

void send_text(int fd, const char *text)
{
	ASSERT_EQ(ASSERT_OK(send(fd, text, strlen(text), 0)), strlen(text));
}

void expect_text(int fd, const char *text)
{
	char got[64] = "";

	await_one(&fd, 1);
	ASSERT_OK(recv(fd, got, sizeof(got) - 1, 0));
	ASSERT_STREQ(got, text);
}

struct text queued_error(int fd)
{
	char control[256] __attribute__((aligned(8)));
	struct msghdr message = { .msg_control = control, .msg_controllen = sizeof(control) };
	struct sock_extended_err *error;
	struct cmsghdr *header;
	struct text text;

	ASSERT_OK(recvmsg(fd, &message, MSG_ERRQUEUE));
	header = CMSG_FIRSTHDR(&message);
	ASSERT(header);
	error = (struct sock_extended_err *)CMSG_DATA(header);
	/* Who reports an absent host is not part of the comparison: it has no address here. */
	snprintf(text.s, sizeof(text.s), "%s from %.64s", strerrorname_np((int)error->ee_errno),
		 error->ee_errno == EHOSTUNREACH ?
			 "the network" :
			 address_text((union address *)SO_EE_OFFENDER(error)).s);
	return text;
}

/* Takes the connection or datagram, and shows that data flows back over a connection. */
static union address take_contact(int fd, int client, const struct kind *kind)
{
	union address peer = {};
	socklen_t size = sizeof(peer);
	char byte;
	int child;

	if (kind->type == SOCK_DGRAM) {
		ASSERT_OK(recvfrom(fd, &byte, 1, 0, &peer.any, &size));
		return peer;
	}
	child = (int)ASSERT_OK(accept(fd, &peer.any, &size));
	send_text(child, "welcome");
	expect_text(client, "welcome");
	send_text(client, "thanks");
	expect_text(child, "thanks");
	/* The client's port waits, and the server's is free at once. */
	ASSERT_OK(shutdown(client, SHUT_WR));
	expect_text(child, "");
	close(child);
	return peer;
}

struct text reach(int client, const struct kind *kind, union address to, const int servers[NODES])
{
	struct text text = {};
	union address peer;
	int fds[NODES + 1];
	long result;
	int node;

	if (kind->type == SOCK_STREAM)
		result = connect(client, &to.any, sizeof(to));
	else
		result = sendto(client, "x", 1, 0, &to.any, sizeof(to));
	if (result < 0) {
		snprintf(text.s, sizeof(text.s), "%s", strerrorname_np(errno));
		return text;
	}

	memcpy(fds, servers, NODES * sizeof(*fds));
	fds[NODES] = client;
	node = await_one(fds, NODES + 1);
	if (node == NODES)
		return queued_error(client);

	peer = take_contact(servers[node], client, kind);
	snprintf(text.s, sizeof(text.s), "%s from %.64s", node_names[node], address_text(&peer).s);
	return text;
}

struct text reach_from(enum node node, const struct kind *kind, enum place place, int port,
		       const int servers[NODES])
{
	int client = endpoint(node, kind);
	struct text text = reach(client, kind, address_at(kind, place, port), servers);

	close(client);
	return text;
}
