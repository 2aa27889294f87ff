// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <arpa/inet.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "address.h"
#include "harness.h"

#define PATIENCE_MS 20000

struct address inet(const char *host, int port)
{
	struct address address = { .bytes = {} };

	address.in.sin_port = htons(port);
	if (inet_pton(AF_INET, host, &address.in.sin_addr) == 1) {
		address.in.sin_family = AF_INET;
		address.len = sizeof(address.in);
		return address;
	}
	ASSERT_EQ(inet_pton(AF_INET6, host, &address.in6.sin6_addr), 1);
	address.in6.sin6_family = AF_INET6;
	address.len = sizeof(address.in6);
	return address;
}

struct address abstract(const char *name)
{
	struct address address = { .bytes = {} };

	address.un.sun_family = AF_UNIX;
	ASSERT_LT(strlen(name), sizeof(address.un.sun_path));
	memcpy(address.un.sun_path + 1, name, strlen(name));
	address.len = offsetof(struct sockaddr_un, sun_path) + 1 + strlen(name);
	return address;
}

int port_of(struct address address)
{
	return ntohs(address.in.sin_port);
}

struct address local_address(int fd)
{
	struct address address = { .bytes = {}, .len = sizeof(address.bytes) };

	ASSERT_OK(getsockname(fd, &address.sa, &address.len));
	return address;
}

struct address peer_address(int fd)
{
	struct address address = { .bytes = {}, .len = sizeof(address.bytes) };

	ASSERT_OK(getpeername(fd, &address.sa, &address.len));
	return address;
}

static const char *hex(const struct address *address, char text[static 257])
{
	text[0] = '\0';
	for (size_t i = 0; i < address->len && i < sizeof(address->bytes); i++)
		snprintf(text + 2 * i, 3, "%02x", address->bytes[i]);
	return text;
}

void check_address(const char *file, int line, const char *text, struct address got,
		   struct address want)
{
	char a[257], b[257];

	if (got.len != want.len || memcmp(got.bytes, want.bytes, want.len) != 0)
		test_fail_at(file, line, "%s is %s (%u bytes), expected %s (%u bytes)", text,
			     hex(&got, a), got.len, hex(&want, b), want.len);
}

int tcp_socket(void)
{
	return ASSERT_OK(socket(AF_INET, SOCK_STREAM, 0));
}

int udp_socket(void)
{
	return ASSERT_OK(socket(AF_INET, SOCK_DGRAM, 0));
}

int bound_socket(int type, struct address address)
{
	int fd = ASSERT_OK(socket(address.sa.sa_family, type, 0));

	ASSERT_OK(bind(fd, &address.sa, address.len));
	return fd;
}

int listener_at(struct address address)
{
	int fd = bound_socket(SOCK_STREAM | SOCK_NONBLOCK, address);

	ASSERT_OK(listen(fd, 128));
	return fd;
}

int connected_socket(int type, struct address address)
{
	int fd = ASSERT_OK(socket(address.sa.sa_family, type, 0));

	ASSERT_OK(connect(fd, &address.sa, address.len));
	return fd;
}

int accept_one(int listener)
{
	wait_readable(listener);
	return ASSERT_OK(accept(listener, NULL, NULL));
}

void tcp_pair(int *client, int *server)
{
	int listener = listener_at(inet("127.0.0.2", 0));

	*client = connected_socket(SOCK_STREAM, local_address(listener));
	*server = accept_one(listener);
	close(listener);
}

void udp_pair(int *one, int *other)
{
	struct address address;

	*other = bound_socket(SOCK_DGRAM, inet("127.0.0.2", 0));
	*one = connected_socket(SOCK_DGRAM, local_address(*other));
	address = local_address(*one);
	ASSERT_OK(connect(*other, &address.sa, address.len));
}

static int host(int type, const char *ip, int port)
{
	return type == SOCK_STREAM ? listener_at(inet(ip, port)) :
				     bound_socket(type, inet(ip, port));
}

struct hosts three_hosts(int type)
{
	/* Below the ephemeral range, and never reused while a closed connection lingers. */
	static int port = 2000;

	port++;
	return (struct hosts){ host(type, "127.0.0.10", port), host(type, "127.0.0.11", port),
			       host(type, "127.0.0.12", port) };
}

int int_option(int fd, int level, int name)
{
	socklen_t len = sizeof(int);
	int value;

	ASSERT_OK(getsockopt(fd, level, name, &value, &len));
	return value;
}

void set_int_option(int fd, int level, int name, int value)
{
	ASSERT_OK(setsockopt(fd, level, name, &value, sizeof(value)));
}

unsigned long long cookie_of(int fd)
{
	unsigned long long cookie;
	socklen_t len = sizeof(cookie);

	ASSERT_OK(getsockopt(fd, SOL_SOCKET, SO_COOKIE, &cookie, &len));
	return cookie;
}

static bool poll_in(int fd, int timeout)
{
	struct pollfd request = { .fd = fd, .events = POLLIN };

	ASSERT_OK(TEMP_FAILURE_RETRY(poll(&request, 1, timeout)));
	return request.revents & POLLIN;
}

void wait_readable(int fd)
{
	ASSERT(poll_in(fd, PATIENCE_MS));
}

bool is_readable(int fd)
{
	return poll_in(fd, 0);
}

void check_receives(const char *file, int line, int fd, const char *text)
{
	char got[256] = "";

	if (!poll_in(fd, PATIENCE_MS))
		test_fail_at(file, line, "\"%s\" never arrived", text);
	ASSERT_OK(read(fd, got, sizeof(got) - 1));
	test_check_string(file, line, "what arrived", got, text);
}
