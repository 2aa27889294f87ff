// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <sched.h>
#include <signal.h>

#include "kernel_btf.h"
#include "rig.h"

static int argument_count, status;
static char **arguments;

static const char *set_up(void)
{
	if (kernel_syscall_prog_type() < 0)
		return "this kernel has no syscall hooks (CONFIG_CGROUP_BPF_SYSCALL)";
	limit_descriptors(MOST_FDS);
	signal(SIGPIPE, SIG_IGN);
	umask(0);
	road_probe();
	puppet_load();
	return NULL;
}

static void run(void)
{
	static const struct test_suite suite = {
		.setup = set_up,
		.unshare = CLONE_NEWNET | CLONE_NEWNS | CLONE_NEWUTS,
	};

	status = test_main(argument_count, arguments, &suite);
}

int main(int argc, char **argv)
{
	argument_count = argc;
	arguments = argv;
	on_low_stack(run);
	return status;
}
