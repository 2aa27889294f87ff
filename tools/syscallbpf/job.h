/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* A command in a cgroup of its own. Every function that fails has printed why. */
#ifndef JOB_H
#define JOB_H

#include <syscallbpf.h>

#define JOB_MAX_LAYERS 3

struct job {
	/* Nested cgroups, the outermost first, each with one object or none. */
	struct syscallbpf_cgroup *cgroups[JOB_MAX_LAYERS];
	struct syscallbpf_attachment *attachments[JOB_MAX_LAYERS];
	size_t depth;

	struct syscallbpf_relay *relay;
	pid_t keeper;
	int keeper_pipe;

	bool exec_failed;
	bool ended;
	int status; /* as waitpid() gives it */
	bool interrupted; /* a signal came when there was no command left to pass it to */
};

/*
 * Makes a cgroup for each of the @count loaded @objects, the outermost first, and runs @argv in the
 * innermost, as @user if that is set. job_finish() must follow in any case.
 */
int job_start(struct job *job, struct syscallbpf_object *const objects[], size_t count,
	      char *const argv[], struct syscallbpf_spawn_opts *user);

/* Waits up to @timeout_ms for a signal, or for @fd unless it is -1. Returns false on time-out. */
bool job_wait(struct job *job, int fd, int timeout_ms);

bool job_is_empty(const struct job *job);

/* Cleans up, or leaves that to the keeper if the command left processes behind. */
void job_finish(struct job *job);

/* Comes last. Returns the command's exit status, or dies of the same signal. */
int job_exit_status(struct job *job);

/* keeper.c */
int job_start_keeper(struct job *job);

#endif
