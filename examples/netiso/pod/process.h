/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Starting a command in a pod, and standing in for it until it ends. */
#ifndef NETISO_POD_PROCESS_H
#define NETISO_POD_PROCESS_H

#include <syscallbpf.h>

struct process {
	char **argv;
	const struct stand_in *stand_in; /* if set, there is no process */
	struct syscallbpf_spawn_opts spawn;
	int log_fd; /* its output if it is detached, or else -1 */
	pid_t pid;
	struct syscallbpf_relay
		*relay; /* kept until we exit, so that no signal cuts reaping short */
};

#define PROCESS_INIT                                                           \
	{                                                                      \
		.spawn.sz = sizeof(struct syscallbpf_spawn_opts), .log_fd = -1 \
	}

/* Has @process run as @user, which is NAME or UID, with an optional :GROUP or :GID. */
int process_set_user(struct process *process, const char *user);

/* Returns 0, or the status to exit with, as a shell would choose it. */
int process_start(struct process *process, const struct syscallbpf_cgroup *cgroup);

/* Passes signals on until @process ends. Returns its status, or 128 plus its signal. */
int process_wait(const struct process *process);

#endif /* NETISO_POD_PROCESS_H */
