// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* syscallbpf detach */
#include <stdlib.h>

#include "commands.h"
#include "output.h"
#include "pins.h"

static const struct option options[] = { { "help", no_argument, NULL, 'h' }, {} };

static int detach(int argc, char **argv)
{
	int status = EXIT_SUCCESS;

	next_option(argc, argv, ":h", options);
	if (optind == argc)
		exit_with_usage("name the attachment to end");

	for (int i = optind; i < argc; i++) {
		struct syscallbpf_attachment *att = open_attachment(argv[i]);
		struct syscallbpf_error err;

		if (!att || (syscallbpf_attachment__detach(att, &err) && report(&err)))
			status = EXIT_FAILURE;
		syscallbpf_attachment__close(att);
	}
	return status;
}

const struct command detach_command = {
	.name = "detach",
	.summary = "end an attachment",
	.usage = "NAME...",
	.help = "Take the programs of each attachment NAME off their cgroup, and drop its maps.\n",
	.usage_status = EXIT_USAGE,
	.run = detach,
};
