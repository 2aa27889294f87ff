// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/*
 * Every pod listens on the same TCP and UDP port, and answers with its number. The last pod is
 * started again and again, and each time calls another of those before it.
 */
#include "growth.h"

#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#include "launch.h"
#include "networks.h"
#include "roll_call.h"
#include "sample.h"

#define PORT 80
#define ROUNDS 101
#define PATIENCE_SECONDS 120

enum step {
	START,
	BIND_TCP,
	BIND_UDP,
	CONNECT,
	LOOKUP,
	STEPS
};

static const char *const step_names[] = { "start", "bind-tcp", "bind-udp", "connect", "lookup" };

static struct {
	long times[STEPS][ROUNDS];
	struct in_addr addresses[MAX_PODS];
} * shared;

static int bound_socket(int type, long *spent)
{
	struct sockaddr_in any = { .sin_family = AF_INET, .sin_port = htons(PORT) };
	int fd = MUST(socket(AF_INET, type, 0));
	long start = now();

	MUST(bind(fd, (struct sockaddr *)&any, sizeof(any)));
	if (type == SOCK_STREAM)
		MUST(listen(fd, 1));
	*spent = now() - start;
	return fd;
}

static _Noreturn void reside(int pod)
{
	long unused;
	struct pollfd ports[] = { { bound_socket(SOCK_STREAM, &unused), POLLIN, 0 },
				  { bound_socket(SOCK_DGRAM, &unused), POLLIN, 0 } };

	roll_call_answer(launch_gateway(pod), pod);
	for (;;) {
		struct sockaddr_in peer;
		socklen_t size = sizeof(peer);

		MUST(poll(ports, 2, -1));
		if (ports[0].revents) {
			int fd = MUST(accept(ports[0].fd, NULL, NULL));

			MUST(send(fd, &pod, sizeof(pod), 0));
			close(fd);
			continue;
		}
		MUST(recvfrom(ports[1].fd, NULL, 0, 0, (struct sockaddr *)&peer, &size));
		MUST(sendto(ports[1].fd, &pod, sizeof(pod), 0, (struct sockaddr *)&peer, size));
	}
}

static void expect_pod(int fd, int wanted)
{
	int pod;

	if (MUST(recv(fd, &pod, sizeof(pod), 0)) != sizeof(pod) || pod != wanted)
		errx(1, "pod %d did not answer at its address", wanted);
}

/* A datagram's receiver is looked up within the call that sends it. */
static _Noreturn void visit(int pod, int round)
{
	int resident = (long)pod * round / ROUNDS, datagrams, stream;
	struct sockaddr_in address = { AF_INET, htons(PORT), shared->addresses[resident], {} };
	long start;

	roll_call_answer(launch_gateway(pod), pod);
	/* The start has been timed by then. */
	usleep(10000);
	alarm(PATIENCE_SECONDS);
	bound_socket(SOCK_STREAM, &shared->times[BIND_TCP][round]);
	datagrams = bound_socket(SOCK_DGRAM, &shared->times[BIND_UDP][round]);

	stream = MUST(socket(AF_INET, SOCK_STREAM, 0));
	start = now();
	MUST(connect(stream, (struct sockaddr *)&address, sizeof(address)));
	shared->times[CONNECT][round] = now() - start;
	expect_pod(stream, resident);

	start = now();
	MUST(sendto(datagrams, "", 0, 0, (struct sockaddr *)&address, sizeof(address)));
	shared->times[LOOKUP][round] = now() - start;
	expect_pod(datagrams, resident);
	_exit(0);
}

static void hear(int listener, int pod)
{
	if (roll_call_hear(listener, true) != pod)
		errx(1, "another pod answered for pod %d", pod);
}

void measure_growth(const char *label, char **sizes)
{
	int listener = roll_call_open(), pod = 0;
	char name[64];

	shared = (void *)unforked_array(sizeof(*shared) / sizeof(long));
	launch_prepare("netiso");
	for (; *sizes; sizes++) {
		for (long size = parse_count(*sizes, MAX_PODS); pod < size - 1; pod++) {
			if (!launch_fork(pod, &shared->addresses[pod]))
				reside(pod);
			hear(listener, pod);
		}
		for (int round = 0; round < ROUNDS; round++) {
			struct in_addr address;
			long start = now();
			pid_t pid = launch_fork(pod, &address);

			if (!pid)
				visit(pod, round);
			hear(listener, pod);
			shared->times[START][round] = now() - start;
			command_wait(pid);
			launch_reap(pod);
			usleep(50000);
		}
		for (enum step step = 0; step < STEPS; step++) {
			snprintf(name, sizeof(name), "%s/%s", *sizes, step_names[step]);
			print_sample(label, name, shared->times[step], ROUNDS);
		}
	}
}
