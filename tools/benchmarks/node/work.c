// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/*
 * bench-work serve ADDRESS               returns once the server is ready
 * bench-work LABEL WHERE ROUNDS WORK...  times each work
 */
#include "work.h"

#include <sched.h>
#include <string.h>
#include <unistd.h>

#include "sample.h"

#define MAX_ROUNDS 10000000
#define PATIENCE_SECONDS 120
#define WARMING_ROUNDS 16

static const struct work *find_work(const char *name)
{
	const struct work *lists[] = { traffic_works, file_works };

	for (size_t i = 0; i < sizeof(lists) / sizeof(*lists); i++) {
		for (const struct work *work = lists[i]; work->name; work++) {
			if (!strcmp(work->name, name))
				return work;
		}
	}
	errx(1, "there is no work named \"%s\"", name);
}

static void run_round(void *work)
{
	((const struct work *)work)->round();
}

static void time_rounds(const char *label, long rounds, const struct work *work)
{
	long count = rounds / work->weight | 1, *times = unforked_array(count);

	/* A lost packet must end the run, not hang it. A time-out on each call would add work. */
	alarm(PATIENCE_SECONDS);
	for (long i = 0; i < count; i++)
		times[i] = work->round();
	print_sample(label, work->name, times, count);
}

static void measure(const char *label, const char *where, long rounds, const struct work *work)
{
	work->begin(where);
	for (int i = 0; i < WARMING_ROUNDS; i++)
		work->round();
	if (!profile_instead(label, work->name, run_round, (void *)work))
		time_rounds(label, rounds, work);
	work->end();
}

int main(int argc, char **argv)
{
	/* What the fair scheduler spends on a switch varies by more than the contenders do. */
	MUST(sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ .sched_priority = 1 }));
	if (argc == 3 && !strcmp(argv[1], "serve")) {
		serve_traffic(argv[2]);
		return 0;
	}
	if (argc < 5)
		errx(1, "usage: bench-work serve ADDRESS | LABEL WHERE ROUNDS WORK...");
	for (int i = 4; i < argc; i++)
		measure(argv[1], argv[2], parse_count(argv[3], MAX_ROUNDS), find_work(argv[i]));
	return 0;
}
