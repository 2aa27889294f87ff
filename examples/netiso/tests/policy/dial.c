// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/*
 * netiso-dial ADDRESS PORT ROAD... sends a byte to an IPv4 address by each road, and prints
 * "ROAD=ok" or the name of the error. netiso-dial PATH... does so for unix sockets, and
 * netiso-dial give PATH sends one a new TCP socket. The road "every-port" takes PORT for its own.
 */
#include <arpa/inet.h>
#include <errno.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/un.h>
#include <unistd.h>
#ifdef WITH_IO_URING
#include <liburing.h>
#endif

static struct sockaddr_in plain = { .sin_family = AF_INET };
static struct sockaddr_in6 mapped = { .sin6_family = AF_INET6 };

#define TO(address) (struct sockaddr *)&(address), sizeof(address)

static int connect_and_send(int fd, const struct sockaddr *address, socklen_t size)
{
	return connect(fd, address, size) ?: (int)send(fd, "x", 1, 0);
}

#ifdef WITH_IO_URING
static int through_ring(int type, unsigned int ring_flags, unsigned int flags)
{
	struct iovec byte = { "x", 1 };
	struct msghdr message = { &plain, sizeof(plain), &byte, 1, NULL, 0, 0 };
	int fd = socket(AF_INET, type, 0), result;
	struct io_uring_sqe *request;
	struct io_uring_cqe *answer;
	struct io_uring ring;

	if (io_uring_queue_init(2, &ring, ring_flags))
		abort();
	request = io_uring_get_sqe(&ring);
	if (type == SOCK_STREAM)
		io_uring_prep_connect(request, fd, TO(plain));
	else
		io_uring_prep_sendmsg(request, fd, &message, 0);
	io_uring_sqe_set_flags(request, flags);
	if (io_uring_submit(&ring) < 0 || io_uring_wait_cqe(&ring, &answer))
		abort();
	result = answer->res;
	io_uring_queue_exit(&ring);
	errno = -result;
	return result;
}
#endif

static int send_to_every_port(void)
{
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_port = plain.sin_port };
	int fd = socket(AF_INET, SOCK_DGRAM, 0), result = bind(fd, TO(address));

	address = plain;
	for (int port = 1; result >= 0 && port <= UINT16_MAX; port++) {
		address.sin_port = htons(port);
		result = (int)sendto(fd, "x", 1, 0, TO(address));
	}
	close(fd);
	return result;
}

static int take(const char *road)
{
	int on = 1, fd;

	if (!strcmp(road, "tcp"))
		return connect_and_send(socket(AF_INET, SOCK_STREAM, 0), TO(plain));
	if (!strcmp(road, "mapped"))
		return connect_and_send(socket(AF_INET6, SOCK_STREAM, 0), TO(mapped));
	if (!strcmp(road, "mptcp"))
		return connect_and_send(socket(AF_INET, SOCK_STREAM, IPPROTO_MPTCP), TO(plain));
	if (!strcmp(road, "fastopen"))
		return (int)sendto(socket(AF_INET, SOCK_STREAM, 0), "x", 1, MSG_FASTOPEN,
				   TO(plain));
	if (!strcmp(road, "mapped-fastopen"))
		return (int)sendto(socket(AF_INET6, SOCK_STREAM, 0), "x", 1, MSG_FASTOPEN,
				   TO(mapped));
	if (!strcmp(road, "fastopen-connect")) {
		fd = socket(AF_INET, SOCK_STREAM, 0);
		if (setsockopt(fd, IPPROTO_TCP, TCP_FASTOPEN_CONNECT, &on, sizeof(on)))
			abort();
		return connect_and_send(fd, TO(plain));
	}
	if (!strcmp(road, "udp"))
		return (int)sendto(socket(AF_INET, SOCK_DGRAM, 0), "x", 1, 0, TO(plain));
	if (!strcmp(road, "connected-udp"))
		return connect_and_send(socket(AF_INET, SOCK_DGRAM, 0), TO(plain));
	if (!strcmp(road, "mapped-udp"))
		return (int)sendto(socket(AF_INET6, SOCK_DGRAM, 0), "x", 1, 0, TO(mapped));
	if (!strcmp(road, "udplite"))
		return (int)sendto(socket(AF_INET, SOCK_DGRAM, IPPROTO_UDPLITE), "x", 1, 0,
				   TO(plain));
	if (!strcmp(road, "every-port"))
		return send_to_every_port();
#ifdef WITH_IO_URING
	if (!strcmp(road, "uring"))
		return through_ring(SOCK_STREAM, 0, 0);
	if (!strcmp(road, "uring-worker"))
		return through_ring(SOCK_STREAM, 0, IOSQE_ASYNC);
	if (!strcmp(road, "uring-polled"))
		return through_ring(SOCK_STREAM, IORING_SETUP_SQPOLL, 0);
	if (!strcmp(road, "uring-udp"))
		return through_ring(SOCK_DGRAM, 0, IOSQE_ASYNC);
#endif
	abort();
}

static void print_result(const char *what, int result)
{
	printf("%s=%s\n", what, result < 0 ? strerrorname_np(errno) : "ok");
}

static int call_path(const char *path)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	snprintf(address.sun_path, sizeof(address.sun_path), "%s", path);
	return connect_and_send(socket(AF_UNIX, SOCK_STREAM, 0), TO(address));
}

static int give_socket(const char *path)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	struct {
		struct cmsghdr header;
		int fd;
	} control = { { CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS },
		      socket(AF_INET, SOCK_STREAM, 0) };
	struct msghdr message = {
		&address, sizeof(address), NULL, 0, &control, sizeof(control), 0
	};

	snprintf(address.sun_path, sizeof(address.sun_path), "%s", path);
	return (int)sendmsg(socket(AF_UNIX, SOCK_DGRAM, 0), &message, 0);
}

int main(int argc, char **argv)
{
	if (argc == 3 && !strcmp(argv[1], "give"))
		return give_socket(argv[2]) < 0;
	if (argc > 1 && *argv[1] == '/') {
		for (int i = 1; i < argc; i++)
			print_result(argv[i], call_path(argv[i]));
		return EXIT_SUCCESS;
	}
	if (argc < 4 || inet_pton(AF_INET, argv[1], &plain.sin_addr) != 1)
		return EXIT_FAILURE;
	mapped.sin6_port = plain.sin_port = htons(strtoul(argv[2], NULL, 10));
	mapped.sin6_addr.s6_addr32[2] = htonl(0xffff);
	mapped.sin6_addr.s6_addr32[3] = plain.sin_addr.s_addr;
	for (int i = 3; i < argc; i++)
		print_result(argv[i], take(argv[i]));
	return EXIT_SUCCESS;
}
