// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* netperf's four tests. A client connects, and its first byte tells the server what follows. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <stdbool.h>
#include <unistd.h>

#include "sample.h"
#include "work.h"

#define PORT 7000
#define BLOCK (128L << 10) /* as iperf3 writes */
#define BURST (1L << 20)

enum request {
	ONCE = 'o',
	ECHO = 'e',
	SINK = 's',
	DATAGRAMS = 'd',
	CONNECTED_DATAGRAMS = 'c',
};

/* The bytes of a round count up, and skip this one, which ends an exchange of datagrams. */
#define LAST 0

struct address {
	union {
		struct sockaddr any;
		struct sockaddr_in v4;
		struct sockaddr_in6 v6;
	};
	socklen_t size;
};

static char block[BLOCK];
static struct address server;
static int stream, datagrams;

static void set_server(const char *text)
{
	server = (struct address){ .v4 = { AF_INET, htons(PORT) }, .size = sizeof(server.v4) };
	if (inet_pton(AF_INET, text, &server.v4.sin_addr) == 1)
		return;
	server = (struct address){ .v6 = { AF_INET6, htons(PORT) }, .size = sizeof(server.v6) };
	if (inet_pton(AF_INET6, text, &server.v6.sin6_addr) != 1)
		errx(1, "\"%s\" is not an IP address", text);
}

static int new_socket(int type)
{
	return MUST(socket(server.any.sa_family, type, 0));
}

static void turn_on(int fd, int level, int option)
{
	MUST(setsockopt(fd, level, option, &(int){ 1 }, sizeof(int)));
}

static void put(int fd, char byte)
{
	MUST(send(fd, &byte, 1, 0));
}

static void expect(int fd, char wanted)
{
	char byte = 0;

	if (MUST(recv(fd, &byte, 1, 0)) != 1 || byte != wanted)
		errx(1, "the server did not answer with the byte %d", wanted);
}

static void serve_echo(int fd)
{
	char byte;

	while (MUST(recv(fd, &byte, 1, 0)))
		put(fd, byte);
}

static void serve_sink(int fd)
{
	long size, received = 0;

	while ((size = MUST(recv(fd, block, BLOCK, 0)))) {
		received += size;
		if (received % BURST == 0)
			put(fd, (char)(received / BURST));
	}
}

static void serve_datagrams(int control, bool connected)
{
	int fd = new_socket(SOCK_DGRAM);
	struct address peer;
	char byte;

	MUST(bind(fd, &server.any, server.size));
	put(control, DATAGRAMS);
	do {
		peer.size = sizeof(peer.v6);
		MUST(recvfrom(fd, &byte, 1, 0, &peer.any, &peer.size));
		MUST(sendto(fd, &byte, 1, 0, &peer.any, peer.size));
	} while (byte != LAST && !connected);
	if (connected)
		MUST(connect(fd, &peer.any, peer.size));
	while (byte != LAST) {
		MUST(recv(fd, &byte, 1, 0));
		put(fd, byte);
	}
	close(fd);
}

void serve_traffic(const char *address)
{
	int listener, null = MUST(open("/dev/null", O_WRONLY));

	set_server(address);
	listener = new_socket(SOCK_STREAM);
	turn_on(listener, SOL_SOCKET, SO_REUSEADDR);
	turn_on(listener, IPPROTO_TCP, TCP_NODELAY);
	MUST(bind(listener, &server.any, server.size));
	MUST(listen(listener, SOMAXCONN));
	if (MUST(fork()))
		return;
	MUST(dup2(null, STDOUT_FILENO));
	for (;;) {
		int fd = MUST(accept(listener, NULL, NULL));
		char request = 0;

		MUST(recv(fd, &request, 1, 0));
		if (request == ONCE)
			put(fd, request);
		else if (request == ECHO)
			serve_echo(fd);
		else if (request == SINK)
			serve_sink(fd);
		else if (request == DATAGRAMS || request == CONNECTED_DATAGRAMS)
			serve_datagrams(fd, request == CONNECTED_DATAGRAMS);
		close(fd);
	}
}

static void ask(enum request request)
{
	stream = new_socket(SOCK_STREAM);
	if (request != ONCE)
		turn_on(stream, IPPROTO_TCP, TCP_NODELAY);
	MUST(connect(stream, &server.any, server.size));
	put(stream, request);
}

static void hang_up(void)
{
	close(stream);
}

static char next_byte(void)
{
	static unsigned int count;

	return (char)(count++ % 100 + 1);
}

static long exchange(int fd)
{
	char byte = next_byte();
	long start = now();

	put(fd, byte);
	expect(fd, byte);
	return now() - start;
}

static void begin_tcp(const char *address)
{
	set_server(address);
	ask(ECHO);
}

static long time_tcp(void)
{
	return exchange(stream);
}

static long bursts;

static void begin_stream(const char *address)
{
	set_server(address);
	ask(SINK);
	bursts = 0;
}

static long time_stream(void)
{
	long start = now();

	for (long sent = 0; sent < BURST; sent += BLOCK) {
		if (MUST(send(stream, block, BLOCK, 0)) != BLOCK)
			errx(1, "a block was cut short");
	}
	expect(stream, (char)++bursts);
	return now() - start;
}

/* The server closes first, as a web server would, so the client never runs out of ports. */
static long time_connect(void)
{
	long start = now();
	char byte;

	ask(ONCE);
	expect(stream, ONCE);
	if (MUST(recv(stream, &byte, 1, 0)))
		errx(1, "the server sent too much");
	hang_up();
	return now() - start;
}

static void end_nothing(void)
{
}

static void begin_datagrams(const char *address, enum request request)
{
	set_server(address);
	ask(request);
	expect(stream, DATAGRAMS);
	datagrams = new_socket(SOCK_DGRAM);
}

static void begin_udp(const char *address)
{
	begin_datagrams(address, DATAGRAMS);
}

static void begin_connected_udp(const char *address)
{
	begin_datagrams(address, CONNECTED_DATAGRAMS);
	MUST(connect(datagrams, &server.any, server.size));
}

static long time_udp(void)
{
	struct address peer = { .size = sizeof(peer.v6) };
	char byte = next_byte(), answer = 0;
	long start = now(), spent;

	MUST(sendto(datagrams, &byte, 1, 0, &server.any, server.size));
	MUST(recvfrom(datagrams, &answer, 1, 0, &peer.any, &peer.size));
	spent = now() - start;
	if (answer != byte || peer.v4.sin_port != htons(PORT))
		errx(1, "the server did not answer with the byte %d", byte);
	return spent;
}

static long time_connected_udp(void)
{
	return exchange(datagrams);
}

static void end_udp(void)
{
	MUST(sendto(datagrams, &(char){ LAST }, 1, 0, &server.any, server.size));
	expect(datagrams, LAST);
	close(datagrams);
	hang_up();
}

const struct work traffic_works[] = {
	{ "stream", begin_stream, time_stream, hang_up, 10 },
	{ "tcp", begin_tcp, time_tcp, hang_up, 1 },
	{ "udp", begin_udp, time_udp, end_udp, 1 },
	{ "udp-connected", begin_connected_udp, time_connected_udp, end_udp, 1 },
	{ "connect", set_server, time_connect, end_nothing, 1 },
	{},
};
