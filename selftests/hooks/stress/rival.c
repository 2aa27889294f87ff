// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <pthread.h>
#include <stdatomic.h>

#include "harness.h"
#include "rival.h"

static void (*take_step)(unsigned long count);
static atomic_ulong steps;
static atomic_bool stopping;
static pthread_t thread;

static void *run(void *unused)
{
	while (!stopping)
		take_step(steps++);
	return NULL;
}

void rival_start(void (*step)(unsigned long count))
{
	take_step = step;
	steps = 0;
	stopping = false;
	ASSERT_EQ(pthread_create(&thread, NULL, run, NULL), 0);
	WAIT_UNTIL(steps > 1);
}

unsigned long rival_steps(void)
{
	return steps;
}

void rival_stop(void)
{
	stopping = true;
	ASSERT_EQ(pthread_join(thread, NULL), 0);
}
