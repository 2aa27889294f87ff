// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* profile-command NAME CMD...: under tools/profile, profiles a whole run of CMD. */
#include <spawn.h>
#include <sys/wait.h>

#include "profile.h"

static void run(void *data)
{
	char **command = data;
	int status;
	pid_t pid;

	if (posix_spawnp(&pid, command[0], NULL, NULL, command, environ) ||
	    waitpid(pid, &status, 0) < 0 || status)
		errx(EXIT_FAILURE, "%s failed", command[0]);
}

int main(int argc, char **argv)
{
	if (argc < 3 || !is_profiled())
		errx(EXIT_FAILURE, "usage: tools/profile -- profile-command NAME CMD...");
	run(argv + 2);
	profile(argv[1], run, argv + 2);
	return EXIT_SUCCESS;
}
