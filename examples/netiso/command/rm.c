// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* netiso rm */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "command/commands.h"
#include "command/fail.h"
#include "pod/members.h"
#include "pod/pod.h"

#define DEFAULT_GRACE_SECONDS 10
#define MAX_GRACE_SECONDS 86400
#define KILL_TIMEOUT_MS 60000

static void ask_to_end(pid_t pid, void *data __attribute__((unused)))
{
	kill(pid, SIGTERM);
	kill(pid, SIGCONT);
}

static int end_processes(const char *name, int grace_ms)
{
	struct syscallbpf_cgroup *cgroup;
	struct syscallbpf_error error;
	bool failed;

	cgroup = syscallbpf_cgroup__open(pod_cgroup_path(name).text, &error);
	if (!cgroup)
		return fail("%s", error.message);
	pod_for_each_process(name, ask_to_end, NULL);
	failed = syscallbpf_cgroup__wait_empty(cgroup, grace_ms, &error) &&
		 (syscallbpf_cgroup__kill(cgroup, &error) ||
		  syscallbpf_cgroup__wait_empty(cgroup, KILL_TIMEOUT_MS, &error));
	syscallbpf_cgroup__close(cgroup);
	return failed ? fail("%s", error.message) : 0;
}

static int remove_pod(struct node *node, const char *name, int grace_ms)
{
	bool exists = !access(pod_cgroup_path(name).text, F_OK);

	if (exists && (end_processes(name, grace_ms) || pod_reap(node, name) < 0))
		return -1;
	if (unlink(pod_log_path(name).text) && !exists)
		return fail("there is no pod named %s", name);
	return 0;
}

int command_rm(int argc, char **argv)
{
	static const struct option options[] = { { "timeout", required_argument, NULL, 't' }, {} };
	long grace = DEFAULT_GRACE_SECONDS;
	struct node node;
	int err = 0;

	while (next_option(argc, argv, options, false) != -1) {
		grace = strtol(optarg, NULL, 10);
		if (!*optarg || optarg[strspn(optarg, "0123456789")] || grace > MAX_GRACE_SECONDS)
			return fail("--timeout takes whole seconds, from 0 to %d",
				    MAX_GRACE_SECONDS);
	}
	if (optind == argc)
		return fail("rm needs a pod's name");
	for (int i = optind; i < argc; i++) {
		if (pod_check_name(argv[i]))
			return -1;
	}
	if (node_open(&node, NULL))
		return -1;

	for (int i = optind; i < argc; i++) {
		if (lock_name(node.state_fd, argv[i]) ||
		    state_read_ready(node.state_fd, &node.state))
			return -1;
		err |= remove_pod(&node, argv[i], (int)grace * 1000);
		unlock_name(node.state_fd, argv[i]);
	}
	return err;
}
