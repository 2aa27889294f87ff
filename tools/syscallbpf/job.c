// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "commands.h"
#include "job.h"
#include "output.h"

static int add_layer(struct job *job, struct syscallbpf_object *obj)
{
	const struct syscallbpf_cgroup *parent = job->depth ? job->cgroups[job->depth - 1] : NULL;
	struct syscallbpf_cgroup *cgroup;
	struct syscallbpf_error err;

	cgroup = syscallbpf_cgroup__create(parent, parent ? "inner" : NULL, &err);
	if (!cgroup)
		return report(&err);
	job->cgroups[job->depth] = cgroup;
	job->attachments[job->depth] =
		syscallbpf_object__attach_fd(obj, syscallbpf_cgroup__fd(cgroup), NULL, &err);
	return job->attachments[job->depth++] ? 0 : report(&err);
}

/* Whoever has pressed Ctrl-C by now does not want the command to start. */
static bool was_cancelled(struct job *job, const sigset_t *caller_mask)
{
	static const int numbers[] = { SIGINT, SIGQUIT, SIGHUP };
	struct sigaction action;
	sigset_t pending;

	sigpending(&pending);
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++) {
		if (sigismember(&pending, numbers[i]) && !sigismember(caller_mask, numbers[i]) &&
		    !sigaction(numbers[i], NULL, &action) && action.sa_handler != SIG_IGN) {
			job->status = W_EXITCODE(0, numbers[i]);
			return true;
		}
	}
	return false;
}

int job_start(struct job *job, struct syscallbpf_object *const objects[], size_t count,
	      char *const argv[], struct syscallbpf_spawn_opts *opts)
{
	struct syscallbpf_error err;
	sigset_t caller_mask;

	*job = (struct job){ .keeper_pipe = -1, .status = W_EXITCODE(EXIT_OURS, 0) };
	sigprocmask(SIG_BLOCK, NULL, &caller_mask);
	job->relay = syscallbpf_relay__open(&err);
	if (!job->relay)
		return report(&err);
	for (size_t i = 0; i < count; i++) {
		if (add_layer(job, objects[i]))
			return -1;
	}
	if (job_start_keeper(job) || was_cancelled(job, &caller_mask))
		return -1;

	opts->exec_failed = &job->exec_failed;
	/* The one signal that cannot be passed on. */
	opts->death_signal = SIGKILL;
	if (syscallbpf_relay__spawn(job->relay, job->cgroups[job->depth - 1], argv, opts, &err) > 0)
		return 0;
	if (job->exec_failed)
		job->status = W_EXITCODE(err.code == -ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE,
					 0);
	return report(&err);
}

bool job_wait(struct job *job, int fd, int timeout_ms)
{
	struct pollfd fds[] = { { syscallbpf_relay__fd(job->relay), POLLIN, 0 },
				{ fd, POLLIN, 0 } };
	int ready = poll(fds, ARRAY_SIZE(fds), timeout_ms);
	int state = syscallbpf_relay__poll(job->relay, &job->status, NULL);

	job->ended |= state != 0;
	job->interrupted |= state < 0;
	return ready;
}

bool job_is_empty(const struct job *job)
{
	return !job->depth || !syscallbpf_cgroup__wait_empty(job->cgroups[0], 0, NULL);
}

void job_finish(struct job *job)
{
	struct syscallbpf_error err;

	if (job_is_empty(job)) {
		if (job->keeper > 0 && !kill(job->keeper, SIGKILL))
			waitpid(job->keeper, NULL, 0);
		if (job->depth && syscallbpf_cgroup__remove(job->cgroups[0], &err))
			report(&err);
	}
	while (job->depth) {
		job->depth--;
		syscallbpf_attachment__close(job->attachments[job->depth]);
		syscallbpf_cgroup__close(job->cgroups[job->depth]);
	}
	if (job->keeper_pipe >= 0)
		close(job->keeper_pipe);
}

int job_exit_status(struct job *job)
{
	sigset_t fatal;

	syscallbpf_relay__close(job->relay);
	if (!WIFSIGNALED(job->status))
		return WEXITSTATUS(job->status);
	/* A shell tells "died of SIGINT" from "exited with 130". Any core dump is the command's. */
	prctl(PR_SET_DUMPABLE, 0);
	signal(WTERMSIG(job->status), SIG_DFL);
	sigemptyset(&fatal);
	sigaddset(&fatal, WTERMSIG(job->status));
	sigprocmask(SIG_UNBLOCK, &fatal, NULL);
	raise(WTERMSIG(job->status));
	return 128 + WTERMSIG(job->status);
}
