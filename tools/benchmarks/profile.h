/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* The guest's side of tools/profile, with which it talks over stdin and stdout. */
#ifndef BENCHMARKS_PROFILE_H
#define BENCHMARKS_PROFILE_H

#include <err.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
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

/* Under tools/profile, shows where a call of @round spends its instructions. Else does nothing. */
static inline void profile(const char *name, void (*round)(void *data), void *data)
{
	if (!is_profiled())
		return;
	profile_list_programs();
	profile_say("begin", name);
	/* The log is cut at this syscall, which nothing else makes. */
	getsid(0);
	for (int i = 0; i < PROFILED_ROUNDS; i++) {
		round(data);
		getsid(0);
	}
	profile_say("end", name);
}

#endif /* BENCHMARKS_PROFILE_H */
