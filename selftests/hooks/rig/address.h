/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Socket addresses as values, and sockets on loopback for tests to call and be called by. */
#ifndef SELFTESTS_ADDRESS_H
#define SELFTESTS_ADDRESS_H

#include <netinet/in.h>
#include <stdbool.h>
#include <sys/socket.h>
#include <sys/un.h>

struct address {
	union {
		struct sockaddr sa;
		struct sockaddr_in in;
		struct sockaddr_in6 in6;
		struct sockaddr_un un;
		unsigned char bytes[128];
	};
	socklen_t len;
};

/* From an IPv4 or IPv6 literal. */
struct address inet(const char *host, int port);
struct address abstract(const char *name);
int port_of(struct address address);
struct address local_address(int fd);
struct address peer_address(int fd);

#define ASSERT_ADDRESS(got, want) check_address(__FILE__, __LINE__, #got, got, want)
void check_address(const char *file, int line, const char *text, struct address got,
		   struct address want);

int tcp_socket(void);
int udp_socket(void);
int bound_socket(int type, struct address address);
/* A TCP listener that never blocks. */
int listener_at(struct address address);
int connected_socket(int type, struct address address);
/* Waits for a connection. */
int accept_one(int listener);
void tcp_pair(int *client, int *server);
/* Two bound UDP sockets, connected to each other. */
void udp_pair(int *one, int *other);

/*
 * Three sockets with one port on 127.0.0.10, .11 and .12: where a call asks to go, where one
 * script_next_host() sends it, and where a second would.
 */
struct hosts {
	int asked, next, overshot;
};

struct hosts three_hosts(int type);

int int_option(int fd, int level, int name);
void set_int_option(int fd, int level, int name, int value);
unsigned long long cookie_of(int fd);

void wait_readable(int fd);
/* Whether data or a connection is waiting. Loopback delivers before the send returns. */
bool is_readable(int fd);
#define ASSERT_RECEIVES(fd, text) check_receives(__FILE__, __LINE__, fd, text)
void check_receives(const char *file, int line, int fd, const char *text);

#endif /* SELFTESTS_ADDRESS_H */
