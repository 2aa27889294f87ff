// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/*
 * netiso-round-trip NAMESPACE ADDRESS prints the median nanoseconds of a one-byte exchange, in TCP
 * and in UDP, between this network namespace and that one. One thread plays both ends.
 */
#include <err.h>
#include <fcntl.h>
#include <netdb.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define ROUNDS 1001

static int must(long result, const char *what)
{
	if (result < 0)
		err(EXIT_FAILURE, "%s", what);
	return (int)result;
}

static long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000 + time.tv_nsec;
}

static void pass_byte(int from, int to)
{
	char byte = 0;

	if (write(from, &byte, 1) != 1 || read(to, &byte, 1) != 1)
		err(EXIT_FAILURE, "exchange");
}

static int compare(const void *a, const void *b)
{
	return (*(const long *)a > *(const long *)b) - (*(const long *)a < *(const long *)b);
}

static long measure(int client, int server, struct addrinfo *at)
{
	struct sockaddr_storage peer;
	socklen_t size = sizeof(peer);
	long times[ROUNDS];

	must(bind(server, at->ai_addr, at->ai_addrlen), "bind");
	must(getsockname(server, at->ai_addr, &at->ai_addrlen), "getsockname");
	if (at->ai_socktype == SOCK_STREAM)
		must(listen(server, 1), "listen");
	must(connect(client, at->ai_addr, at->ai_addrlen), "connect");
	if (at->ai_socktype == SOCK_STREAM) {
		server = must(accept(server, NULL, NULL), "accept");
	} else {
		must(write(client, "", 0), "write");
		must(recvfrom(server, NULL, 0, 0, (struct sockaddr *)&peer, &size), "recvfrom");
		must(connect(server, (struct sockaddr *)&peer, size), "connect");
	}
	for (int i = 0; i < ROUNDS; i++) {
		long start = now();

		pass_byte(client, server);
		pass_byte(server, client);
		times[i] = now() - start;
	}
	qsort(times, ROUNDS, sizeof(*times), compare);
	return times[ROUNDS / 2];
}

static int socket_in(const char *namespace, const struct addrinfo *at)
{
	int here = must(open("/proc/self/ns/net", O_RDONLY), "/proc/self/ns/net"), fd;

	must(setns(must(open(namespace, O_RDONLY), namespace), CLONE_NEWNET), "setns");
	fd = must(socket(at->ai_family, at->ai_socktype, 0), "socket");
	must(setns(here, CLONE_NEWNET), "setns");
	return fd;
}

int main(int argc, char **argv)
{
	struct addrinfo hints = { .ai_flags = AI_NUMERICHOST }, *all;

	if (argc != 3 || getaddrinfo(argv[2], "0", &hints, &all))
		errx(EXIT_FAILURE, "usage: netiso-round-trip NAMESPACE ADDRESS");
	for (struct addrinfo *at = all; at && at->ai_socktype != SOCK_RAW; at = at->ai_next) {
		int client = must(socket(at->ai_family, at->ai_socktype, 0), "socket");

		printf(" %s %ld", at->ai_socktype == SOCK_STREAM ? "tcp" : "udp",
		       measure(client, socket_in(argv[1], at), at));
	}
	putchar('\n');
	return EXIT_SUCCESS;
}
