// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* The command that users run. It starts and removes pods, and hands the rest to netisod. */
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "command/commands.h"
#include "command/fail.h"
#include "pod/process.h"
#include "policy/option.h"

static const struct command commands[] = {
	{ "run", command_run },
	{ "exec", command_exec },
	{ "rm", command_rm },
	{},
};

static char **command_line;

/* @program lies beside this one. */
static int hand_over(const char *program)
{
	char path[PATH_MAX + NAME_MAX] = "";

	if (readlink("/proc/self/exe", path, PATH_MAX - 1) < 0)
		return fail("/proc/self/exe: %m");
	memcpy(strrchr(path, '/') + 1, program, strlen(program) + 1);
	execv(path, command_line);
	return fail("%s: %m", path);
}

#ifdef NETISO_STATIC
int process_set_user(struct process *process __attribute__((unused)),
		     const char *user __attribute__((unused)))
{
	return hand_over("netiso-user");
}
#endif

int policy_option(const char *path __attribute__((unused)))
{
	return hand_over("netisod");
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
		hand_over("netisod");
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
