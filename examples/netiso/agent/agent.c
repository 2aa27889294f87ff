// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "agent/agent.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/pidfd.h>
#include <unistd.h>

#include "agent/hosts.h"
#include "agent/logs.h"
#include "agent/loop.h"
#include "agent/reaper.h"
#include "cluster/cluster.h"
#include "command/fail.h"
#include "edge/edge.h"
#include "policy/policy.h"

#define STOP_TIMEOUT_MS 10000

static int prepare(int state_fd)
{
	/* Loading the programs leaves megabytes behind. */
	malloc_trim(0);
	if (loop_open() || lock_agent(state_fd))
		return -1;
	if (reaper_watch(state_fd))
		return -1;
	if (cluster_watch())
		return -1;
	if (policy_watch())
		return -1;
	if (edge_watch(state_fd))
		return -1;
	if (hosts_watch())
		return -1;
	return logs_watch();
}

int agent_run(int state_fd)
{
	if (prepare(state_fd))
		return -1;
	unlock_node(state_fd);
	loop_run();
	return 0;
}

static int be_daemon(int ready_fd)
{
	int state_fd, null;

	/* Whoever waits for a descriptor of "up" to close would otherwise wait for ever. */
	close_range(STDERR_FILENO + 1, ready_fd - 1, 0);
	close_range(ready_fd + 1, ~0U, 0);
	null = open("/dev/null", O_RDWR);
	if (null < 0 || setsid() < 0 || chdir("/"))
		return fail("cannot detach the agent: %m");
	state_fd = state_open();
	if (state_fd < 0 || prepare(state_fd))
		return -1;

	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		dup2(null, fd);
	close(null);
	if (write(ready_fd, "", 1) != 1)
		return -1;
	close(ready_fd);
	loop_run();
	return 0;
}

int agent_start(void)
{
	int ready[2];
	ssize_t size;
	pid_t pid;
	char byte;

	if (pipe2(ready, O_CLOEXEC))
		return fail("cannot start the agent: %m");
	pid = fork();
	if (!pid)
		_exit(be_daemon(ready[1]) ? EXIT_NETISO : EXIT_SUCCESS);
	if (pid < 0)
		return fail("cannot start the agent: %m");
	close(ready[1]);
	size = TEMP_FAILURE_RETRY(read(ready[0], &byte, 1));
	close(ready[0]);
	return size == 1 ? 0 : fail("the agent did not start");
}

static bool ends_after(struct pollfd *process, int signal)
{
	pidfd_send_signal(process->fd, signal, NULL, 0);
	return poll(process, 1, STOP_TIMEOUT_MS) > 0;
}

int agent_stop(int state_fd)
{
	struct pollfd process = { .events = POLLIN };
	pid_t pid = agent_pid(state_fd);
	bool ended;

	if (pid < 0)
		return fail("the agent runs in another PID namespace; stop it there");
	if (!pid)
		return 0;
	process.fd = pidfd_open(pid, 0);
	if (process.fd < 0)
		return errno == ESRCH ? 0 : fail("cannot reach the agent, process %d: %m", pid);
	/* Asking again proves that the descriptor is the agent's, and not a later process's. */
	ended = agent_pid(state_fd) != pid || ends_after(&process, SIGTERM) ||
		ends_after(&process, SIGKILL);
	close(process.fd);
	return ended ? 0 : fail("the agent, process %d, does not stop", pid);
}
