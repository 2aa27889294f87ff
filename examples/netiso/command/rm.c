// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* netiso rm */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/pidfd.h>
#include <unistd.h>

#include "command/commands.h"
#include "command/fail.h"
#include "pod/containers.h"
#include "pod/members.h"
#include "pod/pod.h"

#define DEFAULT_GRACE_SECONDS 10
#define MAX_GRACE_SECONDS 86400
#define KILL_TIMEOUT_MS 60000

/* The descriptor comes before the check, so that a pid which was used again gets no signal. */
static void ask_to_end(pid_t pid, void *name)
{
	int fd = pidfd_open(pid, 0);

	if (fd < 0)
		return;
	if (pod_has_process(name, pid)) {
		pidfd_send_signal(fd, SIGTERM, NULL, 0);
		pidfd_send_signal(fd, SIGCONT, NULL, 0);
	}
	close(fd);
}

static int end_processes(const struct syscallbpf_cgroup *cgroup, char *name, int grace_ms)
{
	struct syscallbpf_error error;

	pod_for_each_process(name, ask_to_end, name);
	if (pod_cgroup_id(name) == syscallbpf_cgroup__id(cgroup) && containers_end(name, grace_ms))
		return -1;
	if (syscallbpf_cgroup__wait_empty(cgroup, grace_ms, &error) &&
	    (syscallbpf_cgroup__kill(cgroup, &error) ||
	     syscallbpf_cgroup__wait_empty(cgroup, KILL_TIMEOUT_MS, &error)))
		return pod_cgroup_id(name) == syscallbpf_cgroup__id(cgroup) ?
			       fail("%s", error.message) :
			       0;
	return 0;
}

/* Returns 1 if the pod was just starting, and has to be ended again. */
static int clear_away(struct node *node, const char *name, __u64 cgroup)
{
	__u64 present = pod_cgroup_id(name);
	int freed;

	/* Another pod has taken the name, and the log. */
	if (present && present != cgroup)
		return 0;
	freed = pod_reap(node, name);
	if (freed <= 0)
		return freed ?: 1;
	if (unlink(pod_log_path(name).text) && !cgroup)
		return fail("there is no pod named %s", name);
	return 0;
}

/* Waits without the name's lock, which a command that is stuck in the pod may be holding. */
static int remove_pod(struct node *node, char *name, int grace_ms)
{
	struct syscallbpf_cgroup *cgroup = syscallbpf_cgroup__open(pod_cgroup_path(name).text,
								   NULL);
	int result;

	do {
		result = (cgroup ? end_processes(cgroup, name, grace_ms) : 0)	?:
				 lock_name(node->state_fd, name)		?:
				 state_read_ready(node->state_fd, &node->state) ?:
				 clear_away(node, name, cgroup ? syscallbpf_cgroup__id(cgroup) : 0);
		unlock_name(node->state_fd, name);
	} while (result > 0);
	syscallbpf_cgroup__close(cgroup);
	return result;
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

	for (int i = optind; i < argc; i++)
		err |= remove_pod(&node, argv[i], (int)grace * 1000);
	return err;
}
