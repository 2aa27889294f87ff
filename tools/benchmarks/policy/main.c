// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/*
 * "bench-policy lend PATH" runs in the server's pod, and hands its sockets to whoever connects to
 * PATH. "bench-policy measure PATH" then plays both ends, so no switch of tasks blurs the counts.
 * A socket stays under the policy of the pod that made it. "bench-policy local" needs no server.
 */
#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/un.h>
#include <unistd.h>

#include "sample.h"

#define SERVER "10.244.0.10"
#define PORT 7000
#define DNS_PORT 53
#define ROUNDS 501
#define BLOCK (128 << 10) /* as iperf3 writes */

#define must(call) checked(call, #call)

static long checked(long result, const char *call)
{
	if (result < 0)
		err(EXIT_FAILURE, "%s", call);
	return result;
}

static struct {
	int listener, inbox, resolver;
} lent;

static int client, server;

static int at_server(int fd, int port, int (*act)(int, __CONST_SOCKADDR_ARG, socklen_t))
{
	struct sockaddr_in address = { AF_INET, htons(port), { inet_addr(SERVER) }, {} };

	must(act(fd, (struct sockaddr *)&address, sizeof(address)));
	return fd;
}

static int meet(const char *path, int (*act)(int, __CONST_SOCKADDR_ARG, socklen_t))
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int fd = must(socket(AF_UNIX, SOCK_STREAM, 0));

	snprintf(address.sun_path, sizeof(address.sun_path), "%s", path);
	must(act(fd, (struct sockaddr *)&address, sizeof(address)));
	return fd;
}

static void pass_sockets(int fd, int sending)
{
	struct {
		struct cmsghdr header;
		int fds[4];
	} control = { { CMSG_LEN(sizeof(lent)), SOL_SOCKET, SCM_RIGHTS }, {} };
	struct iovec byte = { (char[1]){}, 1 };
	struct msghdr message = { NULL, 0, &byte, 1, &control, sizeof(control), 0 };

	memcpy(control.fds, &lent, sizeof(lent));
	must(sending ? sendmsg(fd, &message, 0) : recvmsg(fd, &message, 0));
	memcpy(&lent, control.fds, sizeof(lent));
}

/* Returns once it is ready, and leaves a child to keep the pod alive until "netiso rm". */
static void lend(const char *path)
{
	int door = meet(path, bind), borrower;

	lent.listener = at_server(must(socket(AF_INET, SOCK_STREAM, 0)), PORT, bind);
	lent.inbox = at_server(must(socket(AF_INET, SOCK_DGRAM, 0)), PORT, bind);
	lent.resolver = at_server(must(socket(AF_INET, SOCK_DGRAM, 0)), DNS_PORT, bind);
	must(listen(lent.listener, 1));
	must(listen(door, 1));
	if (must(fork()))
		return;
	borrower = must(accept(door, NULL, NULL));
	must(unlink(path));
	pass_sockets(borrower, 1);
	pause();
}

static void echo_datagram(int fd, const void *answer, size_t size)
{
	struct sockaddr_in source;
	socklen_t length = sizeof(source);

	must(recvfrom(fd, (char[1]){}, 1, 0, (struct sockaddr *)&source, &length));
	must(sendto(fd, answer, size, 0, (struct sockaddr *)&source, length));
}

/* Teaches the policy that "server.test" is the server. One with no such rule refuses the query. */
static void look_up(void)
{
#define QUESTION "\6server\4test\0\0\1\0\1"
	static const char query[] = "\0\7\1\0\0\1\0\0\0\0\0\0" QUESTION;
	static const char answer[] = "\0\7\201\200\0\1\0\1\0\0\0\0" QUESTION
				     "\300\14\0\1\0\1\0\1\0\0\0\4\12\364\0\12";
	int fd = at_server(must(socket(AF_INET, SOCK_DGRAM, 0)), DNS_PORT, connect);

	if (send(fd, query, sizeof(query) - 1, 0) > 0) {
		echo_datagram(lent.resolver, answer, sizeof(answer) - 1);
		must(recv(fd, (char[1]){}, 1, 0));
	}
	close(fd);
}

/* Each of these does its work once, and returns how long the part that counts took. */

static long time_connect(void)
{
	struct linger reset = { .l_onoff = 1 };
	int fd = must(socket(AF_INET, SOCK_STREAM, 0));
	long start = now(), spent;

	at_server(fd, PORT, connect);
	spent = now() - start;
	server = must(accept(lent.listener, NULL, NULL));
	must(setsockopt(fd, SOL_SOCKET, SO_LINGER, &reset, sizeof(reset)));
	close(fd);
	close(server);
	return spent;
}

static long time_stream(void)
{
	static char block[BLOCK];
	long start = now();

	for (size_t sent = 0, received = 0; received < BLOCK;) {
		if (sent < BLOCK)
			sent += must(send(client, block + sent, BLOCK - sent, MSG_DONTWAIT));
		while (received < sent)
			received += must(recv(server, block, BLOCK, 0)) ?: must(-1L);
	}
	return now() - start;
}

static long time_exchange(void)
{
	long start = now();
	char byte = 0;

	must(send(client, &byte, 1, 0));
	must(recv(server, &byte, 1, 0));
	must(send(server, &byte, 1, 0));
	must(recv(client, &byte, 1, 0));
	return now() - start;
}

static long time_datagrams(void)
{
	long start = now();

	must(send(client, "", 1, 0));
	echo_datagram(lent.inbox, "", 1);
	must(recv(client, (char[1]){}, 1, 0));
	return now() - start;
}

static long time_open(void)
{
	long start = now();

	close(must(open("/dev/shm/bench-policy", O_RDONLY)));
	return now() - start;
}

static long time_map(void)
{
	long start = now();

	must(munmap(mmap(NULL, 1, PROT_READ, MAP_PRIVATE, client, 0), 1));
	return now() - start;
}

static int by_size(const void *a, const void *b)
{
	return (*(const long *)a > *(const long *)b) - (*(const long *)a < *(const long *)b);
}

static void run_round(void *work)
{
	(*(long (**)(void))work)();
}

static void report(const char *name, long (*work)(void))
{
	static long times[ROUNDS];

	for (int i = 0; i < ROUNDS; i++)
		times[i] = work();
	qsort(times, ROUNDS, sizeof(*times), by_size);
	printf("time %s %ld %ld %ld\n", name, times[ROUNDS / 4], times[ROUNDS / 2],
	       times[3 * ROUNDS / 4]);
	profile_instead(getenv("CASE") ?: "", name, run_round, &work);
}

/* No policy allows this port, and nobody listens there. */
static void report_policy(void)
{
	struct sockaddr_in closed = { AF_INET, htons(1), { inet_addr(SERVER) }, {} };
	int fd = must(socket(AF_INET, SOCK_STREAM, 0));

	if (connect(fd, (struct sockaddr *)&closed, sizeof(closed)) && errno == EPERM)
		puts("refused");
	close(fd);
}

static void measure_network(const char *path)
{
	pass_sockets(meet(path, connect), 0);
	report_policy();
	look_up();
	report("connect", time_connect);

	client = at_server(must(socket(AF_INET, SOCK_STREAM, 0)), PORT, connect);
	server = must(accept(lent.listener, NULL, NULL));
	must(setsockopt(client, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int)));
	report("exchange", time_exchange);
	report("stream", time_stream);
	must(setsockopt(client, SOL_SOCKET, SO_LINGER, &(struct linger){ 1, 0 },
			sizeof(struct linger)));
	close(client);
	close(server);

	client = at_server(must(socket(AF_INET, SOCK_DGRAM, 0)), PORT, connect);
	report("datagrams", time_datagrams);
}

int main(int argc, char **argv)
{
	if (argc == 3 && !strcmp(argv[1], "lend")) {
		lend(argv[2]);
		return EXIT_SUCCESS;
	}
	if (argc == 3 && !strcmp(argv[1], "measure"))
		measure_network(argv[2]);
	else if (argc != 2 || strcmp(argv[1], "local"))
		errx(EXIT_FAILURE, "usage: bench-policy lend PATH | measure PATH | local");
	client = must(open("/dev/shm/bench-policy", O_RDONLY));
	report("open", time_open);
	report("mmap", time_map);
	return EXIT_SUCCESS;
}
