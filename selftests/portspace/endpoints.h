/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Sockets and addresses of the world, for any family and transport. */
#ifndef PORTSPACE_ENDPOINTS_H
#define PORTSPACE_ENDPOINTS_H

#include <netinet/in.h>
#include <string.h>
#include <unistd.h>

#include "harness.h"
#include "world.h"

struct kind {
	const char *name;
	int family, type, protocol;
	bool mapped; /* an IPv6 socket that uses IPv4 addresses */
};

/* Masks of kinds[]. */
enum {
	TCP4 = 1 << 0,
	TCP6 = 1 << 1,
	TCP_MAPPED = 1 << 2,
	UDP4 = 1 << 3,
	UDP6 = 1 << 4,
	UDP_MAPPED = 1 << 5,
	UDPLITE4 = 1 << 6,
	UDPLITE6 = 1 << 7,
	MPTCP4 = 1 << 8,
	MPTCP6 = 1 << 9,
	PING4 = 1 << 10,
	PING6 = 1 << 11,
	UNIX_STREAM = 1 << 12,
	UNIX_DGRAM = 1 << 13,
	KINDS = 14,

	TCP = TCP4 | TCP6,
	UDP = UDP4 | UDP6,
	MAPPED = TCP_MAPPED | UDP_MAPPED,
	UDPLITE = UDPLITE4 | UDPLITE6,
	MPTCP = MPTCP4 | MPTCP6,
	PING = PING4 | PING6,
	UNIX = UNIX_STREAM | UNIX_DGRAM,
	TRANSPORTS = TCP | UDP | MAPPED | UDPLITE | MPTCP,
};

extern const struct kind kinds[KINDS];

union address {
	struct sockaddr any;
	struct sockaddr_in in;
	struct sockaddr_in6 in6;
};

/* Texts are returned by value, so that one call can format several. */
struct text {
	char s[192];
};

union address address_parse(const char *text, int port);
union address address_at(const struct kind *kind, enum place place, int port);
/* Ephemeral ports read as "*". */
struct text address_text(const union address *address);
union address local_address(int fd);

void option_set(int fd, int level, int name, int value);
/* Has a datagram socket queue its ICMP errors, as those of endpoint() do. */
void queue_errors(int fd, const struct kind *kind);
int endpoint(enum node node, const struct kind *kind);
int bind_at(int fd, const struct kind *kind, enum place place, int port);
int connect_to(int fd, const struct kind *kind, enum place place, int port);
/* Binds, and listens if the kind does. */
int serve(int fd, const struct kind *kind, enum place place, int port);
int server(enum node node, const struct kind *kind, enum place place, int port);
void servers_everywhere(int fds[NODES], const struct kind *kind, int port);
void close_all(const int *fds, int count);

/* Waits for input or an error on any of the sockets, and returns the index of the only one. */
int await_one(const int *fds, int count);
bool is_quiet(int fd);
void send_text(int fd, const char *text);
void expect_text(int fd, const char *text);

/*
 * Contacts an address from client, and describes what happened: "NODE from PEER" if one of the
 * nodes' servers heard, and otherwise the error. Entries of servers may be -1.
 */
struct text reach(int client, const struct kind *kind, union address to, const int servers[NODES]);
/* The same from a new socket. */
struct text reach_from(enum node node, const struct kind *kind, enum place place, int port,
		       const int servers[NODES]);
/* Describes the oldest error in a datagram socket's queue. */
struct text queued_error(int fd);

#define ASSERT_BEGINS(result, prefix)                                   \
	do {                                                            \
		struct text got_ = (result);                            \
                                                                        \
		if (strncmp(got_.s, prefix, strlen(prefix)))            \
			FAIL("expected %s..., got %s", prefix, got_.s); \
	} while (0)

#endif /* PORTSPACE_ENDPOINTS_H */
