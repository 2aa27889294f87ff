/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Random calls to every hooked operation, on every road, with good and bad arguments. */
#ifndef SELFTESTS_WORKLOAD_H
#define SELFTESTS_WORKLOAD_H

#include "road.h"

#define ARENA_SIZE 4096
/* Ports are not reused within a round. */
#define WORKLOAD_ROUND 2000

struct outcome {
	struct road road;
	long args[6];
	long result;
	int descriptors_made;
	/* What then arrived at the far end of the call's descriptor, and at its destination. */
	char at_peer[32], at_sink[32];
	/* All the memory that the arguments point at, after the call. */
	unsigned char arena[ARENA_SIZE];
};

/* Shuts the test into its directory, and makes the files that the calls use. */
void workload_prepare(void);
/* Starts a round in a new network namespace. */
void workload_start_round(void);
/* Makes the call that the seed and the number determine. */
void workload_run(unsigned long number, struct outcome *outcome);

#endif /* SELFTESTS_WORKLOAD_H */
