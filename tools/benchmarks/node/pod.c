// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/*
 * What "netiso run" and "netiso rm" are to netiso, for the other networks.
 *
 * bench-pod run NETWORK NUMBER CMD...    waits for the command, and removes the pod if it is empty
 * bench-pod start NETWORK NUMBER CMD...  does not wait
 * bench-pod rm [NAME]                    with no name, all pods and their parent cgroup
 * bench-pod call NUMBER ADDRESS          a pod's program: reports to bench-start, and stays
 */
#include <arpa/inet.h>
#include <errno.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "networks.h"
#include "roll_call.h"
#include "sample.h"

#define PATIENCE_MS 600000

static int run(const struct network *network, int pod, char **argv, bool attached)
{
	pid_t pid = fork_pod(open_cgroup(""), network, pod);
	int status;

	if (!pid) {
		execvp(argv[0], argv);
		err(1, "%s", argv[0]);
	}
	if (!attached)
		return 0;
	MUST(waitpid(pid, &status, 0));
	if (!remove_cgroup(pod) && errno != EBUSY)
		err(1, "cannot remove the pod's cgroup");
	return status != 0;
}

static int remove_pods(const char *name)
{
	struct syscallbpf_cgroup *cgroup = open_cgroup(name);
	struct syscallbpf_error error;

	if (syscallbpf_cgroup__kill(cgroup, &error) ||
	    syscallbpf_cgroup__wait_empty(cgroup, PATIENCE_MS, &error) ||
	    syscallbpf_cgroup__remove(cgroup, &error))
		errx(1, "%s", error.message);
	return 0;
}

int main(int argc, char **argv)
{
	const char *verb = argc > 1 ? argv[1] : "";

	if (argc > 4 && (!strcmp(verb, "run") || !strcmp(verb, "start")))
		return run(find_network(argv[2]), parse_count(argv[3], MAX_PODS), argv + 4,
			   !strcmp(verb, "run"));
	if (argc <= 3 && !strcmp(verb, "rm"))
		return remove_pods(argv[2] ?: "");
	if (argc != 4 || strcmp(verb, "call"))
		errx(1, "usage: bench-pod run|start NETWORK NUMBER CMD... | rm [NAME]");
	roll_call_answer((struct in_addr){ inet_addr(argv[3]) }, parse_count(argv[2], MAX_PODS));
	pause();
	return 0;
}
