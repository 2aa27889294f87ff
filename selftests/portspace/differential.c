// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "differential.h"

#define PORTS_PER_TEST 10

struct scenario {
	scenario_fn *run;
	const struct kind *kind;
	enum scenario_mode mode;
	int port;
};

int port;
static FILE *transcript;

void observe(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vfprintf(transcript, format, args);
	va_end(args);
	fputc('\n', transcript);
}

const char *outcome(long result)
{
	return result < 0 ? strerrorname_np(errno) : "ok";
}

static char *record(const struct scenario *scenario, enum world world)
{
	size_t size;
	char *text;

	transcript = open_memstream(&text, &size);
	ASSERT(transcript);
	test_context("%s", world == NAMESPACES ? "namespaces" : "one namespace");
	world_enter(world);
	scenario->run(scenario->kind);
	ASSERT_OK(fclose(transcript));
	return text;
}

static int count_differences(char *want, char *got, bool show)
{
	int count = 0;

	while (want || got) {
		const char *want_line = strsep(&want, "\n") ?: "(nothing)";
		const char *got_line = strsep(&got, "\n") ?: "(nothing)";

		if (strcmp(want_line, got_line) && count++ < 10 && show) {
			test_note("namespaces:  %s", want_line);
			test_note("port spaces: %s", got_line);
		}
	}
	return count;
}

static void run_scenario(const void *arg)
{
	const struct scenario *scenario = arg;
	char *want;

	port = scenario->port;
	switch (scenario->mode) {
	case SAME_AS_NAMESPACES:
		want = record(scenario, NAMESPACES);
		ASSERT_EQ(count_differences(want, record(scenario, PORT_SPACES), true), 0);
		return;
	case DIFFERS_IF_UNISOLATED:
		want = record(scenario, NAMESPACES);
		ASSERT_GT(count_differences(want, record(scenario, UNISOLATED), false), 0);
		return;
	case SHARED_PORT_SPACES:
		world_enter(PORT_SPACES);
		break;
	case PRIVATE_PORT_SPACES:
		world_enter_private();
		break;
	}
	scenario->run(scenario->kind);
}

void scenario_add(const char *name, scenario_fn *run, unsigned int mask, enum scenario_mode mode)
{
	static int next_port = 2000;

	for (int i = 0; i < KINDS; i++) {
		struct scenario *scenario;

		if (!(mask & (1U << i)))
			continue;
		scenario = malloc(sizeof(*scenario));
		if (!scenario)
			abort();
		*scenario = (struct scenario){ run, &kinds[i], mode, next_port };
		next_port += PORTS_PER_TEST;
		test_add(run_scenario, scenario, (struct test_opts){ .timeout = 120 }, "%s/%s",
			 name, kinds[i].name);
	}
}
