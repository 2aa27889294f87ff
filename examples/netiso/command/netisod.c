// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* The commands that are not on a pod's start-up path, and the agent. */
#include <bpf/libbpf.h>
#include <string.h>

#include "command/commands.h"
#include "command/fail.h"
#include "kubernetes/cni.h"

static const struct command commands[] = {
	{ "up", command_up },
	{ "down", command_down },
	{ "doctor", command_doctor },
	{ "ps", command_ps },
	{ "inspect", command_inspect },
	{ "logs", command_logs },
	{ "events", command_events },
	{ "adopt", command_adopt },
	{ "nodes", command_nodes },
	{ "policy", command_policy },
	{ "metrics", command_metrics },
	{ "run", command_run },
	{ "capture", command_capture },
	{ "kubernetes", command_kubernetes },
	{},
};

int main(int argc, char **argv)
{
	/* libsyscallbpf's errors say what matters of it. */
	libbpf_set_print(NULL);
	if (argc == 1 && !strcmp(basename(argv[0]), CNI_PLUGIN))
		return cni_main();
	dispatch(commands, argc, argv);
	report_failure("netisod is a part of netiso; see \"netiso --help\"");
	return EXIT_NETISO;
}
