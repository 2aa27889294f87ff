// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/*
 * bench-start pods LABEL CONTENDER library|command PODS AT-ONCE ROUNDS
 *	starts that many pods and removes them again
 * bench-start command LABEL ROUNDS PATH ARG...
 * bench-start growth LABEL PODS...
 */
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "growth.h"
#include "launch.h"
#include "machine.h"
#include "networks.h"
#include "roll_call.h"
#include "sample.h"

#define MAX_ROUNDS 101

struct fleet {
	bool by_command;
	int count;
	int at_once;
	int listener;
	long *pids;
	long *heard; /* how often from each pod */
};

static void start_pod(struct fleet *fleet, int pod)
{
	struct in_addr address;
	pid_t pid = fleet->by_command ? launch_start_command(pod) : launch_fork(pod, &address);

	if (!pid) {
		roll_call_answer(launch_gateway(pod), pod);
		pause();
		_exit(0);
	}
	fleet->pids[pod] = pid;
	fleet->heard[pod] = 0;
}

/* @times gets the time from each pod's connection to the next. Pod 0 starts alone. */
static void start_range(struct fleet *fleet, int first, int end, long *times)
{
	long last = now();

	for (int started = first, done = first; done < end; done++) {
		int pod;

		while (started < end && started - done < (done ? fleet->at_once : 1))
			start_pod(fleet, started++);
		pod = roll_call_hear(fleet->listener, launch_is_isolated());
		if (pod < 0 || pod >= started || fleet->heard[pod]++)
			errx(1, "pod %d answered out of turn", pod);
		if (fleet->by_command)
			command_wait(fleet->pids[pod]);
		times[done] = now() - last;
		last += times[done];
	}
}

static void start_another(void *data)
{
	struct fleet *fleet = data;

	start_pod(fleet, fleet->count);
	roll_call_hear(fleet->listener, launch_is_isolated());
	if (fleet->by_command)
		command_wait(fleet->pids[fleet->count]);
	fleet->count++;
}

static void remove_all(struct fleet *fleet)
{
	for (int asked = 0, pod = 0; pod < fleet->count; pod++) {
		for (; asked < fleet->count && asked - pod < fleet->at_once; asked++) {
			if (fleet->by_command)
				fleet->pids[asked] = launch_remove_command(asked);
			else
				MUST(kill(fleet->pids[asked], SIGKILL));
		}
		if (fleet->by_command) {
			command_wait(fleet->pids[pod]);
			continue;
		}
		MUST(waitpid(fleet->pids[pod], NULL, 0));
		launch_reap(pod);
	}
}

static void measure_pods(const char *label, struct fleet *fleet, long rounds)
{
	long removals[MAX_ROUNDS], sizes[MAX_ROUNDS], *starts;
	struct fleet first;

	fleet->listener = roll_call_open();
	fleet->pids = unforked_array(2L * MAX_PODS + (rounds + 1) * fleet->count);
	fleet->heard = fleet->pids + MAX_PODS;
	starts = fleet->heard + MAX_PODS;
	/* What is done once on a node, for its first pod ever, is not counted. */
	first = *fleet;
	first.count = 1;
	start_range(&first, 0, 1, starts);
	if (profile_instead(label, "start", start_another, &first)) {
		remove_all(&first);
		return;
	}
	remove_all(&first);
	settle(busy_time());

	for (long round = 0; round < rounds; round++) {
		long *times = starts + round * fleet->count, memory, busy;
		int half = fleet->count / 2;

		/* The first half uses up the allocators' spare room, and the second is weighed. */
		start_range(fleet, 0, half, times);
		settle(busy_time());
		memory = kernel_memory();
		start_range(fleet, half, fleet->count, times);
		settle(busy_time());
		sizes[round] = (kernel_memory() - memory) / (fleet->count - half);
		busy = busy_time();
		remove_all(fleet);
		removals[round] = settle(busy) / fleet->count;
	}
	print_sample(label, "start", starts, rounds * fleet->count);
	print_sample(label, "remove", removals, rounds);
	print_sample(label, "memory", sizes, rounds);
}

static void run_command(void *argv)
{
	command_wait(command_start(argv));
}

/* The machine settles after each run, so none is slowed by what the one before has put off. */
static void measure_command(const char *label, long rounds, char **argv)
{
	static long times[MAX_ROUNDS], work[MAX_ROUNDS];

	run_command(argv);
	if (profile_instead(label, "command", run_command, argv))
		return;
	settle(busy_time());
	for (long round = 0; round < rounds; round++) {
		long busy = busy_time(), start = now();

		run_command(argv);
		times[round] = now() - start;
		work[round] = settle(busy);
	}
	print_sample(label, "time", times, rounds);
	print_sample(label, "work", work, rounds);
}

int main(int argc, char **argv)
{
	/* Or a woken task would preempt its waker in some rounds, and not in others. */
	MUST(sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){}));
	if (argc == 8 && !strcmp(argv[1], "pods")) {
		struct fleet fleet = {
			.by_command = !strcmp(argv[4], "command"),
			.count = parse_count(argv[5], MAX_PODS) ?: 1,
			.at_once = parse_count(argv[6], MAX_PODS) ?: 1,
		};

		launch_prepare(argv[3]);
		measure_pods(argv[2], &fleet, parse_count(argv[7], MAX_ROUNDS));
	} else if (argc > 4 && !strcmp(argv[1], "command")) {
		measure_command(argv[2], parse_count(argv[3], MAX_ROUNDS), argv + 4);
	} else if (argc > 3 && !strcmp(argv[1], "growth")) {
		measure_growth(argv[2], argv + 3);
	} else {
		errx(1, "usage: bench-start pods|command|growth LABEL ...");
	}
	return 0;
}
