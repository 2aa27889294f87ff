/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
#ifndef COMMANDS_H
#define COMMANDS_H

#include <getopt.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

enum {
	EXIT_USAGE = 2,
	/* run and trace keep clear of their command's statuses, as env and timeout do. */
	EXIT_OURS = 125,
	EXIT_CANNOT_EXECUTE = 126,
	EXIT_NOT_FOUND = 127,
};

struct command {
	const char *name;
	const char *summary;
	const char *usage; /* what follows "syscallbpf NAME " */
	const char *help;
	int usage_status;
	/* argv[0] is the name. Returns the exit status. */
	int (*run)(int argc, char **argv);
};

extern const struct command run_command, attach_command, detach_command, list_command, map_command,
	probe_command, trace_command;

/*
 * getopt_long() for the running command, with ":h" in @shorts. It answers --help and a bad option
 * itself, and exits.
 */
int next_option(int argc, char **argv, const char *shorts, const struct option *longs);

__attribute__((noreturn)) void exit_with_help(void);
__attribute__((noreturn, format(printf, 1, 2))) void exit_with_usage(const char *format, ...);

#endif
