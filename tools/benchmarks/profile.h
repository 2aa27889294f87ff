/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* The guest's side of tools/profile, with which it talks over stdin and stdout. */
#ifndef BENCHMARKS_PROFILE_H
#define BENCHMARKS_PROFILE_H

#include <err.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#define PROFILED_ROUNDS 3

static inline bool is_profiled(void)
{
	return getenv("SYSCALLBPF_PROFILE");
}

static inline void profile_say(const char *word, const char *text)
{
	char answer;

	printf("@%s %s\n", word, text);
	if (fflush(stdout) || read(STDIN_FILENO, &answer, 1) != 1)
		errx(EXIT_FAILURE, "tools/profile does not answer");
}

static inline void profile_list_programs(void)
{
	FILE *symbols = fopen("/proc/kallsyms", "re");
	char line[256];

	if (!symbols)
		err(EXIT_FAILURE, "/proc/kallsyms");
	while (fgets(line, sizeof(line), symbols)) {
		if (strstr(line, "[bpf]"))
			printf("@symbol %s", line);
	}
	fclose(symbols);
}

static inline void profile_begin(const char *name)
{
	profile_list_programs();
	profile_say("begin", name);
}

/* A round lies between these two syscalls, which nothing else makes. */
static inline void profile_round_begin(void)
{
	getsid(0);
}

static inline void profile_round_end(void)
{
	getpriority(PRIO_PROCESS, 0);
}

static inline void profile_end(const char *name)
{
	profile_say("end", name);
}

/* Under tools/profile, shows where a call of @round spends its instructions. Else does nothing. */
static inline void profile(const char *name, void (*round)(void *data), void *data)
{
	if (!is_profiled())
		return;
	profile_begin(name);
	for (int i = 0; i < PROFILED_ROUNDS; i++) {
		profile_round_begin();
		round(data);
		profile_round_end();
	}
	profile_end(name);
}

#endif /* BENCHMARKS_PROFILE_H */
