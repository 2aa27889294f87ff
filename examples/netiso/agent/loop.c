// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "agent/loop.h"

#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/signalfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "command/fail.h"

#define MAX_SOURCES 32

/* Waiting after each round makes one wake-up serve many events. */
#define BATCH_MS 50

/* The first source is the signal to stop. */
static struct pollfd descriptors[MAX_SOURCES];
static struct source {
	loop_callback *callback;
	void *data;
	bool is_timer;
} sources[MAX_SOURCES];
static int count;

static int add(int fd, struct source source)
{
	if (count == MAX_SOURCES)
		return fail("the agent has more than %d duties", MAX_SOURCES);
	descriptors[count] = (struct pollfd){ .fd = fd, .events = POLLIN };
	sources[count++] = source;
	return 0;
}

int loop_open(void)
{
	sigset_t stop;
	int fd;

	sigemptyset(&stop);
	sigaddset(&stop, SIGTERM);
	sigaddset(&stop, SIGINT);
	sigprocmask(SIG_SETMASK, &stop, NULL);
	fd = signalfd(-1, &stop, SFD_CLOEXEC);
	return fd < 0 ? fail("signalfd: %m") : add(fd, (struct source){});
}

int loop_watch(int fd, loop_callback *callback, void *data)
{
	return add(fd, (struct source){ callback, data, false });
}

int loop_every(unsigned int seconds, loop_callback *callback, void *data)
{
	struct itimerspec period = { .it_interval.tv_sec = seconds, .it_value.tv_nsec = 1 };
	int fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);

	if (fd < 0 || timerfd_settime(fd, 0, &period, NULL))
		return fail("cannot make a timer: %m");
	return add(fd, (struct source){ callback, data, true });
}

void loop_run(void)
{
	do {
		if (poll(descriptors, count, -1) <= 0)
			continue;
		for (int i = 1; i < count && !descriptors[0].revents; i++) {
			uint64_t ticks;

			if (!descriptors[i].revents)
				continue;
			if (!sources[i].is_timer ||
			    read(descriptors[i].fd, &ticks, sizeof(ticks)) > 0)
				sources[i].callback(sources[i].data);
		}
	} while (poll(descriptors, 1, BATCH_MS) <= 0);
}
