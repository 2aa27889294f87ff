// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* syscallbpf run */
#include <stdlib.h>
#include <string.h>

#include "commands.h"
#include "job.h"
#include "object.h"
#include "output.h"
#include "user.h"

static const struct option options[] = {
	{ "set", required_argument, NULL, 's' },
	{ "user", required_argument, NULL, 'u' },
	{ "help", no_argument, NULL, 'h' },
	{},
};

static int run_under(const char *path, struct settings *settings, const char *user, char **command)
{
	struct syscallbpf_object *obj = open_object(path, settings);
	LIBBPF_OPTS(syscallbpf_spawn_opts, opts);
	bool ready = obj && !(user && resolve_user(user, &opts)) && !load_object(obj, NULL);
	bool started = false;
	struct job job;

	if (ready)
		started = !job_start(&job, &obj, 1, command, &opts);
	syscallbpf_object__close(obj);
	free((void *)opts.groups);
	if (!ready)
		return EXIT_OURS;

	while (started && !job.ended)
		job_wait(&job, -1, -1);
	job_finish(&job);
	return job_exit_status(&job);
}

static int run(int argc, char **argv)
{
	const char *path = NULL, *user = NULL;
	struct settings settings = {};
	int option;

	/* Options may stand before or after the object. The command starts at "--" or the next word. */
	while ((option = next_option(argc, argv, "-:hs:u:", options)) != -1) {
		if (option == 's') {
			settings_add(&settings, optarg);
		} else if (option == 'u') {
			user = optarg;
		} else if (!path) {
			path = optarg;
		} else {
			optind--;
			break;
		}
	}
	if (!path)
		exit_with_usage("name the BPF object to run the command under");
	if (optind == argc)
		exit_with_usage("name the command to run, after \"--\"");
	return run_under(path, &settings, user, argv + optind);
}

const struct command run_command = {
	.name = "run",
	.summary = "run a command under an object's programs",
	.usage = "[OPTION]... OBJECT -- COMMAND [ARGUMENT]...",
	.help = "Run COMMAND in a new cgroup with the programs of the BPF file OBJECT attached.\n"
		"Stdio, signals and the exit status pass through. The programs stay, and the\n"
		"cgroup with them, until the last process in it has ended.\n\n" SET_HELP USER_HELP
		"\nThe exit status is COMMAND's; or 127 if it was not found, 126 if it could not be\n"
		"executed, and 125 if anything else failed.\n",
	.usage_status = EXIT_OURS,
	.run = run,
};
