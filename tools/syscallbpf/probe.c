// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* syscallbpf probe */
#include <errno.h>
#include <stdlib.h>

#include "commands.h"
#include "output.h"

static const struct option options[] = {
	{ "json", no_argument, NULL, 'j' },
	{ "help", no_argument, NULL, 'h' },
	{},
};

/* Returns whether @hook is there, or -1. @kernel is NULL if it has no hook at all. */
static int add_hook(json_t *rows, const struct syscallbpf_kernel *kernel, int hook)
{
	const char *name = syscallbpf_hook_name(hook);
	struct syscallbpf_error err;
	int present = kernel ? syscallbpf_kernel__has_hook(kernel, hook, &err) : 0;

	if (present < 0)
		return report(&err);
	json_array_append_new(rows, must(json_pack("{ss ss+ sb}", "hook", name, "section",
						   "cgroup/syscall_", name, "available", present)));
	return present;
}

/* Returns whether all of the @count hooks in @names are there, or -1. */
static int add_hooks(json_t *rows, const struct syscallbpf_kernel *kernel, char **names, int count)
{
	int hook, all = !!kernel;

	for (int i = 0; i < count; i++) {
		int present = add_hook(rows, kernel, syscallbpf_hook_by_name(names[i], NULL));

		if (present < 0)
			return -1;
		all &= present;
	}
	syscallbpf_for_each_hook(hook) {
		if (!count && add_hook(rows, kernel, hook) < 0)
			return -1;
	}
	return all;
}

static int probe(int argc, char **argv)
{
	static const char *const columns[] = { "hook", "section", "available", NULL };
	struct syscallbpf_kernel *kernel;
	struct syscallbpf_error err;
	json_auto_t *rows = NULL;
	bool as_json = false;
	int all;

	while (next_option(argc, argv, ":hj", options) != -1)
		as_json = true;
	for (int i = optind; i < argc; i++) {
		if (syscallbpf_hook_by_name(argv[i], &err) < 0)
			exit_with_usage("%s", err.message);
	}

	kernel = syscallbpf_kernel__open(&err);
	if (!kernel) {
		report(&err);
		if (err.code != -EOPNOTSUPP || !as_json)
			return EXIT_FAILURE;
	}
	rows = must(json_array());
	all = add_hooks(rows, kernel, argv + optind, argc - optind);
	syscallbpf_kernel__close(kernel);
	if (all >= 0)
		print_rows(rows, columns, as_json);
	return all > 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

const struct command probe_command = {
	.name = "probe",
	.summary = "show which hooks the running kernel has",
	.usage = "[--json] [HOOK]...",
	.help = "Ask the kernel for each HOOK, or for all that this version knows. The exit status\n"
		"is 1 if the kernel has no syscall hooks, or lacks one that was named.\n\n"
		"  -j, --json               print JSON\n",
	.usage_status = EXIT_USAGE,
	.run = probe,
};
