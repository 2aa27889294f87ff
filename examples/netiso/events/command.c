// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* netiso events */
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "command/commands.h"
#include "command/fail.h"
#include "events/describe.h"
#include "events/sources.h"
#include "pod/state.h"

/* Writers wake nobody, which is what keeps them cheap. */
#define POLL_MS 100

/* What one round has read, to be printed in the order of time. */
struct batch {
	struct line {
		__u64 time;
		size_t order;
		json_t *description;
	} * lines;
	size_t count;
};

static void add_line(struct batch *batch, __u64 time, json_t *description)
{
	if (!description)
		return;
	batch->lines[batch->count] = (struct line){ time, batch->count, description };
	batch->count++;
}

static int by_time(const void *a, const void *b)
{
	const struct line *one = a, *other = b;

	if (one->time != other->time)
		return one->time < other->time ? -1 : 1;
	return one->order < other->order ? -1 : 1;
}

static __u64 tai_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_TAI, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

/* Copies all before it describes any, to stay ahead of a flood. */
static int read_source(const struct event_source *source, struct ring *ring, struct batch *batch)
{
	__u64 end = ring_count(ring), lost = 0, first;
	size_t count = 0;
	struct line *lines;
	char *events;

	if (ring->next == end)
		return 0;
	lines = reallocarray(batch->lines, batch->count + ring->slot_count + 1, sizeof(*lines));
	batch->lines = lines ?: batch->lines;
	events = lines ? reallocarray(NULL, ring->slot_count, ring->slot_size) : NULL;
	if (!events)
		return fail("out of memory");
	while (ring_read(ring, end, (struct event *)(events + count * ring->slot_size), &lost))
		count++;

	first = count ? ((struct event *)events)->time : tai_now();
	if (lost)
		add_line(batch, first, event_describe_loss(source->name, lost, first));
	for (size_t i = 0; i < count; i++) {
		const struct event *event = (struct event *)(events + i * ring->slot_size);

		add_line(batch, event->time, event_describe(event));
	}
	free(events);
	return 0;
}

/* Prints what is new. Returns 1 if an event is still being written, 0 if none is, or -1. */
static int print_round(struct ring *rings, bool json)
{
	struct batch batch = {};
	bool stalled = false;
	int err = 0;

	for (size_t i = 0; !err && i < EVENT_SOURCES; i++) {
		const struct event_source *source = &event_sources[i];

		if (!rings[i].slots && ring_open(&rings[i], source->pin, source->map) < 0)
			err = -1;
		else if (rings[i].slots)
			err = read_source(source, &rings[i], &batch);
		stalled |= rings[i].stalled;
	}
	if (batch.count)
		qsort(batch.lines, batch.count, sizeof(*batch.lines), by_time);
	for (size_t i = 0; i < batch.count; i++) {
		if (json) {
			json_dumpf(batch.lines[i].description, stdout, JSON_COMPACT);
			putchar('\n');
		} else {
			event_print(batch.lines[i].description);
		}
		json_decref(batch.lines[i].description);
	}
	free(batch.lines);
	return err || fflush(stdout) ? -1 : stalled;
}

static bool is_down(int state_fd)
{
	struct stat status;

	return fstat(state_fd, &status) || !status.st_nlink;
}

int command_events(int argc, char **argv)
{
	static const struct option options[] = {
		{ "json", no_argument, NULL, 'j' },
		{ "follow", no_argument, NULL, 'f' },
		{},
	};
	/* With no event asked for, this hears only that the output's reader has gone. */
	struct pollfd output = { .fd = STDOUT_FILENO };
	struct ring rings[EVENT_SOURCES] = {};
	bool json = false, follow = false;
	int option, fd, result;
	struct state state;

	while ((option = next_option(argc, argv, options, false)) != -1) {
		json |= option == 'j';
		follow |= option == 'f';
	}
	if (no_operands(argc, argv))
		return -1;
	fd = state_open();
	if (fd < 0 || state_read_ready(fd, &state))
		return -1;

	do {
		follow &= !is_down(fd);
		result = print_round(rings, json);
		if (result < 0 || (!result && !follow))
			return result;
	} while (poll(&output, 1, POLL_MS) <= 0);
	return 0;
}
