// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/*
 * Lists the interfaces, then tells one client on port 7000 its address. Built statically for musl,
 * for i386, and with WITH_IO_URING to make every socket call through a ring.
 */
#include <arpa/inet.h>
#include <err.h>
#include <ifaddrs.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

#ifdef WITH_IO_URING
#include <liburing.h>

static struct io_uring ring;

static int complete(void)
{
	struct io_uring_cqe *cqe;
	int result;

	if (io_uring_submit(&ring) != 1 || io_uring_wait_cqe(&ring, &cqe))
		errx(1, "io_uring");
	result = cqe->res;
	io_uring_cqe_seen(&ring, cqe);
	return result;
}

#define CALL(name, ...) (io_uring_prep_##name(io_uring_get_sqe(&ring), __VA_ARGS__), complete())
#define socket(...) (io_uring_queue_init(1, &ring, 0) ?: CALL(socket, __VA_ARGS__, 0))
#define accept(...) CALL(accept, __VA_ARGS__, 0)
#define send(...) CALL(send, __VA_ARGS__)
#endif

int main(void)
{
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_port = htons(7000) };
	socklen_t size = sizeof(address);
	struct ifaddrs *all;
	int listener, client;
	const char *text;

	if (getifaddrs(&all))
		err(1, "getifaddrs");
	for (const struct ifaddrs *one = all; one; one = one->ifa_next) {
		if (one->ifa_addr && one->ifa_addr->sa_family == AF_INET)
			printf("%s %s\n", one->ifa_name,
			       inet_ntoa(((struct sockaddr_in *)one->ifa_addr)->sin_addr));
	}
	listener = socket(AF_INET, SOCK_STREAM, 0);
	if (bind(listener, (struct sockaddr *)&address, size) || listen(listener, 1))
		err(1, "listen");
	puts("ready");
	fflush(stdout);

	client = accept(listener, (struct sockaddr *)&address, &size);
	text = inet_ntoa(address.sin_addr);
	return send(client, text, strlen(text), 0) < 0;
}
