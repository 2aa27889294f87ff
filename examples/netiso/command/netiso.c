// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* The command that users run. It starts pods itself, and hands everything else to netisod. */
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "command/commands.h"
#include "command/fail.h"

static const struct command commands[] = {
	{ "run", command_run },
	{ "exec", command_exec },
	{},
};

/* netisod lies beside this program. */
static void hand_over(char **argv)
{
	char path[PATH_MAX + sizeof("netisod")] = "";

	if (readlink("/proc/self/exe", path, PATH_MAX - 1) < 0) {
		report_failure("/proc/self/exe: %m");
		return;
	}
	memcpy(strrchr(path, '/') + 1, "netisod", sizeof("netisod"));
	execv(path, argv);
	report_failure("%s: %m", path);
}

int main(int argc, char **argv)
{
	dispatch(commands, argc, argv);
	if (argc < 2) {
		report_failure("no command was given; see \"netiso --help\"");
	} else if (is_command(argv[1])) {
		hand_over(argv);
	} else if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") ||
		   !strcmp(argv[1], "help")) {
		print_usage();
		return 0;
	} else if (!strcmp(argv[1], "--version")) {
		puts("netiso " NETISO_VERSION);
		return 0;
	} else {
		report_failure("there is no command \"%s\"; see \"netiso --help\"", argv[1]);
	}
	return EXIT_NETISO;
}
