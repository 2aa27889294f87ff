// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "commands.h"
#include "job.h"
#include "output.h"

/* From here on no signal but SIGKILL can end us before we have cleaned up. */
static int take_signals(struct job *job)
{
	sigset_t all;

	sigfillset(&all);
	/* These stop the whole background job, and blocking them changes what the terminal does. */
	sigdelset(&all, SIGTTIN);
	sigdelset(&all, SIGTTOU);
	sigprocmask(SIG_BLOCK, &all, &job->caller_mask);
	/* If the caller ignored SIGCHLD, there would be no status to wait for. */
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL }, &job->caller_sigchld);
	job->signals = signalfd(-1, &all, SFD_CLOEXEC | SFD_NONBLOCK);
	if (job->signals < 0)
		complain("cannot receive signals: %s", strerror(errno));
	return job->signals < 0 ? -1 : 0;
}

static int restore_signals(void *ctx)
{
	const struct job *job = ctx;

	/* What the group was sent before there was a command has to be passed on. */
	witness_forget(&job->insider);
	witness_forget(&job->keeper);
	if (sigaction(SIGCHLD, &job->caller_sigchld, NULL) ||
	    sigprocmask(SIG_SETMASK, &job->caller_mask, NULL))
		return -errno;
	return 0;
}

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

static int start_insider(struct job *job)
{
	if (witness_fork(&job->insider))
		return job->insider.pid < 0 ? -1 : 0;
	prctl(PR_SET_NAME, "sbpf-witness");
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (job->insider.socket)
		close_range(0, job->insider.socket - 1, 0);
	close_range(job->insider.socket + 1, ~0U, 0);
	witness_serve(&job->insider);
	_exit(EXIT_SUCCESS);
}

/* The terminal's signals are not passed on, and one that has come by now had nobody else to hit. */
static bool was_cancelled(struct job *job)
{
	static const int numbers[] = { SIGINT, SIGQUIT, SIGHUP };
	struct sigaction action;
	sigset_t pending;

	sigpending(&pending);
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++) {
		if (sigismember(&pending, numbers[i]) &&
		    !sigismember(&job->caller_mask, numbers[i]) &&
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

	*job = (struct job){ .keeper.socket = -1,
			     .insider.socket = -1,
			     .status = W_EXITCODE(EXIT_OURS, 0) };
	if (take_signals(job))
		return -1;
	for (size_t i = 0; i < count; i++) {
		if (add_layer(job, objects[i]))
			return -1;
	}
	if (job_start_keeper(job) || start_insider(job) || was_cancelled(job))
		return -1;

	opts->setup = restore_signals;
	opts->setup_ctx = job;
	opts->exec_failed = &job->exec_failed;
	/* The one signal that cannot be passed on. */
	opts->death_signal = SIGKILL;
	job->pid = syscallbpf_cgroup__spawn(job->cgroups[job->depth - 1], argv, opts, &err);
	if (job->pid > 0)
		return 0;
	if (job->exec_failed)
		job->status = W_EXITCODE(err.code == -ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE,
					 0);
	return report(&err);
}

/* Has @number take its usual effect on us, blocked though it is. */
static void suffer(int number)
{
	sigset_t only;

	sigemptyset(&only);
	sigaddset(&only, number);
	raise(number);
	sigprocmask(SIG_UNBLOCK, &only, NULL);
	sigprocmask(SIG_BLOCK, &only, NULL);
}

static bool is_in_job(const struct job *job, pid_t pid)
{
	const char *name = basename(syscallbpf_cgroup__path(job->cgroups[0]));
	char path[64], *line = NULL;
	bool found = false;
	size_t room = 0;
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%d/cgroup", pid);
	file = fopen(path, "re");
	while (file && !found && getline(&line, &room, file) > 0)
		found = strstr(line, name);
	if (file)
		fclose(file);
	free(line);
	return found;
}

static bool is_for_the_command(const struct job *job, const struct signalfd_siginfo *info)
{
	int number = info->ssi_signo;
	/* Whoever signals us by name, as with pidof, hits the keeper too, and not the command. */
	bool by_name = witness_saw(&job->keeper, info);
	bool to_group = witness_saw(&job->insider, info) && !by_name;

	if (to_group && getpgid(job->pid) == getpgrp())
		return false;
	/* What the job itself sends us is meant for its parent, or has gone to the whole group. */
	if (info->ssi_code != SI_KERNEL)
		return info->ssi_pid != (__u32)getpid() && !is_in_job(job, info->ssi_pid);
	if (getpgid(job->pid) != getpgrp())
		return true;
	/* A terminal signals the whole group, but tells only the session's leader of a hang-up. */
	if (number == SIGHUP || number == SIGCONT)
		return getsid(0) == getpid();
	return number != SIGINT && number != SIGQUIT && number != SIGTSTP && number != SIGWINCH;
}

static bool has_the_terminal(void)
{
	int terminal = open("/dev/tty", O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	bool ours = terminal >= 0 && tcgetpgrp(terminal) == getpgrp();

	if (terminal >= 0)
		close(terminal);
	return ours;
}

/*
 * A shell waits for us to stop as the command has. With none waiting we go on, since whoever
 * stopped only the command will continue only the command.
 */
static void check_command(struct job *job)
{
	int status;

	if (job->ended || waitpid(job->pid, &status, WNOHANG | WUNTRACED) <= 0)
		return;
	if (!WIFSTOPPED(status)) {
		job->status = status;
		job->ended = true;
	} else if (job->asked_to_stop || has_the_terminal()) {
		job->asked_to_stop = false;
		suffer(WSTOPSIG(status) == SIGTSTP ? SIGTSTP : SIGSTOP);
	}
}

static void handle(struct job *job, const struct signalfd_siginfo *info)
{
	int number = info->ssi_signo;

	job->asked_to_stop |= number == SIGTSTP;
	if (number == SIGCHLD)
		return;
	if (!job->ended && is_for_the_command(job, info))
		kill(job->pid, number);
	else if (job->ended && number == SIGTSTP)
		suffer(number);
	else if (job->ended)
		job->interrupted |= number != SIGCONT && number != SIGWINCH;
}

bool job_wait(struct job *job, int fd, int timeout_ms)
{
	struct pollfd fds[] = { { job->signals, POLLIN, 0 }, { fd, POLLIN, 0 } };
	struct signalfd_siginfo info;
	int ready = poll(fds, ARRAY_SIZE(fds), timeout_ms);

	while (read(job->signals, &info, sizeof(info)) == sizeof(info))
		handle(job, &info);
	check_command(job);
	return ready;
}

bool job_is_empty(const struct job *job)
{
	return !job->depth || !syscallbpf_cgroup__wait_empty(job->cgroups[0], 0, NULL);
}

void job_finish(struct job *job)
{
	struct syscallbpf_error err;

	witness_kill(&job->insider);
	if (job_is_empty(job)) {
		witness_kill(&job->keeper);
		if (job->depth && syscallbpf_cgroup__remove(job->cgroups[0], &err))
			report(&err);
	}
	while (job->depth) {
		job->depth--;
		syscallbpf_attachment__close(job->attachments[job->depth]);
		syscallbpf_cgroup__close(job->cgroups[job->depth]);
	}
	if (job->keeper.socket >= 0)
		close(job->keeper.socket);
	if (job->insider.socket >= 0)
		close(job->insider.socket);
	if (job->signals >= 0)
		close(job->signals);
}

int job_exit_status(const struct job *job)
{
	if (!WIFSIGNALED(job->status))
		return WEXITSTATUS(job->status);
	/* A shell tells "died of SIGINT" from "exited with 130". Any core dump is the command's. */
	prctl(PR_SET_DUMPABLE, 0);
	signal(WTERMSIG(job->status), SIG_DFL);
	suffer(WTERMSIG(job->status));
	return 128 + WTERMSIG(job->status);
}
