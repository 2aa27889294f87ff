// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* The command that users run. It starts and removes pods, and hands the rest to netisod. */
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "command/commands.h"
#include "command/fail.h"
#include "policy/option.h"

static const struct command commands[] = {
	{ "run", command_run },
	{ "exec", command_exec },
	{ "rm", command_rm },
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

static char **command_line;

int policy_option(const char *path __attribute__((unused)))
{
	hand_over(command_line);
	return -1;
}

/* Only a pod with no policy gets this far. */
int policy_start(struct node *node __attribute__((unused)),
		 const struct netiso_pod *pod __attribute__((unused)),
		 bool for_containers __attribute__((unused)))
{
	return 0;
}

int main(int argc, char **argv)
{
	command_line = argv;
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
