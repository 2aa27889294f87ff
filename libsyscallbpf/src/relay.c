// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* Standing in for a command: it gets each of our signals once, and we stop when it does. */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>

#include "cgroup.h"
#include "error.h"
#include "opts.h"
#include "scope.h"
#include "witness.h"

struct syscallbpf_relay {
	sigset_t caller_mask;
	struct sigaction caller_sigchld;
	int signals; /* a signalfd */

	pid_t pid;
	char *cgroup_path;
	bool ended;
	int status;
	bool asked_to_stop; /* we have had a SIGTSTP, and the command has not stopped yet */

	struct sbpf_witness insider; /* in our process group */
	struct sbpf_witness outsider;
};

static int restore_signals(const struct syscallbpf_relay *relay)
{
	if (sigaction(SIGCHLD, &relay->caller_sigchld, NULL))
		return sbpf_errno();
	return -pthread_sigmask(SIG_SETMASK, &relay->caller_mask, NULL);
}

struct syscallbpf_relay *syscallbpf_relay__open(struct syscallbpf_error *err)
{
	/* Not calloc(), which would touch the witnesses' stacks. */
	struct syscallbpf_relay *relay = malloc(sizeof(*relay));
	sigset_t all;

	if (!relay) {
		sbpf_no_memory(err);
		return NULL;
	}
	memset(relay, 0, offsetof(struct syscallbpf_relay, insider));
	relay->insider.pid = 0;
	relay->outsider.pid = 0;

	sigfillset(&all);
	/* These stop the whole background job, and blocking them changes what the terminal does. */
	sigdelset(&all, SIGTTIN);
	sigdelset(&all, SIGTTOU);
	relay->signals = signalfd(-1, &all, SFD_CLOEXEC | SFD_NONBLOCK);
	if (relay->signals < 0) {
		sbpf_fail_errno(err, "cannot receive signals: %m%s", sbpf_cure(-errno));
		sbpf_free(&relay);
		return NULL;
	}
	pthread_sigmask(SIG_BLOCK, &all, &relay->caller_mask);
	/* If the caller ignored SIGCHLD, there would be no status to wait for. */
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL }, &relay->caller_sigchld);
	return relay;
}

static void stop_witnesses(struct syscallbpf_relay *relay)
{
	sbpf_witness_stop(&relay->insider);
	sbpf_witness_stop(&relay->outsider);
}

void syscallbpf_relay__close(struct syscallbpf_relay *relay)
{
	struct signalfd_siginfo info;

	if (!relay)
		return;
	stop_witnesses(relay);
	/* They were meant for the command. */
	while (read(relay->signals, &info, sizeof(info)) > 0)
		;
	restore_signals(relay);
	close(relay->signals);
	free(relay->cgroup_path);
	free(relay);
}

int syscallbpf_relay__fd(const struct syscallbpf_relay *relay)
{
	return relay->signals;
}

struct birth {
	const struct syscallbpf_relay *relay;
	int (*setup)(void *ctx);
	void *setup_ctx;
};

static int set_up_child(void *data)
{
	const struct birth *birth = data;
	int ret;

	/* What the group was sent before there was a command has to be passed on. */
	sbpf_witness_forget(&birth->relay->insider);
	ret = restore_signals(birth->relay);
	return ret || !birth->setup ? ret : birth->setup(birth->setup_ctx);
}

pid_t syscallbpf_relay__spawn(struct syscallbpf_relay *relay,
			      const struct syscallbpf_cgroup *cgroup, char *const argv[],
			      const struct syscallbpf_spawn_opts *caller_opts,
			      struct syscallbpf_error *err)
{
	struct syscallbpf_spawn_opts opts = {};
	int ret = SBPF_COPY_OPTS(&opts, setup_inside, caller_opts, err);
	struct birth birth = { relay, opts.setup, opts.setup_ctx };

	if (ret)
		return ret;
	if (opts.exec_failed)
		*opts.exec_failed = false;
	if (relay->pid)
		return sbpf_fail(err, -EBUSY, "this relay has had its command");
	free(relay->cgroup_path);
	relay->cgroup_path = strdup(cgroup->path);
	if (!relay->cgroup_path)
		return sbpf_no_memory(err);

	opts.sz = offsetof(typeof(opts), reserved);
	opts.setup = set_up_child;
	opts.setup_ctx = &birth;
	ret = sbpf_witness_start(&relay->outsider, true, err);
	ret = ret ?: sbpf_witness_start(&relay->insider, false, err);
	ret = ret ?: syscallbpf_cgroup__spawn(cgroup, argv, &opts, err);
	if (ret < 0)
		stop_witnesses(relay);
	else
		relay->pid = ret;
	return sbpf_return(ret);
}

/* Has @number take its usual effect on us, blocked though it is. */
static void suffer(int number)
{
	sigset_t only;

	sigemptyset(&only);
	sigaddset(&only, number);
	raise(number);
	pthread_sigmask(SIG_UNBLOCK, &only, NULL);
	pthread_sigmask(SIG_BLOCK, &only, NULL);
}

static bool is_in_cgroup(const struct syscallbpf_relay *relay, pid_t pid)
{
	struct syscallbpf_cgroup *cgroup = sbpf_cgroup_of(pid, NULL);
	size_t len = strlen(relay->cgroup_path);
	bool inside = cgroup && !strncmp(cgroup->path, relay->cgroup_path, len) &&
		      (!cgroup->path[len] || cgroup->path[len] == '/');

	syscallbpf_cgroup__close(cgroup);
	return inside;
}

static bool is_for_the_command(const struct syscallbpf_relay *relay,
			       const struct signalfd_siginfo *info)
{
	/* Whoever signals us by name, as with pidof, hits both witnesses, and not the command. */
	bool by_name = sbpf_witness_saw(&relay->outsider, info);
	bool to_group = sbpf_witness_saw(&relay->insider, info) && !by_name;
	pid_t sender = (pid_t)info->ssi_pid;

	if (to_group && getpgid(relay->pid) == getpgrp())
		return false;
	if (info->ssi_code == SI_KERNEL || !sender)
		return true;
	/* What the command's own processes send us is meant for its parent. */
	return sender != getpid() && (!is_in_cgroup(relay, sender) || is_in_cgroup(relay, 0));
}

static bool has_the_terminal(void)
{
	SCOPED_FD int terminal = open("/dev/tty", O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	return terminal >= 0 && tcgetpgrp(terminal) == getpgrp();
}

/*
 * A shell waits for us to stop as the command has. With none waiting we go on, since whoever
 * stopped only the command will continue only the command.
 */
static int check_command(struct syscallbpf_relay *relay, struct syscallbpf_error *err)
{
	int status;
	pid_t changed = waitpid(relay->pid, &status, WNOHANG | WUNTRACED);

	if (changed <= 0)
		return changed ? sbpf_fail_errno(err, "cannot wait for the command: %m") : 0;
	if (!WIFSTOPPED(status)) {
		relay->status = status;
		relay->ended = true;
		stop_witnesses(relay);
	} else if (relay->asked_to_stop || has_the_terminal()) {
		relay->asked_to_stop = false;
		suffer(WSTOPSIG(status) == SIGTSTP ? SIGTSTP : SIGSTOP);
	}
	return 0;
}

/* Returns whether the signal asks to end a command that has ended already. */
static bool handle(struct syscallbpf_relay *relay, const struct signalfd_siginfo *info)
{
	int number = (int)info->ssi_signo;

	if (number == SIGCHLD)
		return false;
	if (!relay->ended) {
		relay->asked_to_stop |= number == SIGTSTP;
		if (is_for_the_command(relay, info))
			kill(relay->pid, number);
		return false;
	}
	if (number == SIGTSTP)
		suffer(number);
	return number != SIGTSTP && number != SIGCONT && number != SIGWINCH;
}

int syscallbpf_relay__poll(struct syscallbpf_relay *relay, int *status,
			   struct syscallbpf_error *err)
{
	struct signalfd_siginfo info;
	bool interrupted = false;
	int ret;

	if (!relay->pid)
		return sbpf_fail(err, -ECHILD, "this relay has no command");
	while (read(relay->signals, &info, sizeof(info)) == sizeof(info))
		interrupted |= handle(relay, &info);
	ret = relay->ended ? 0 : check_command(relay, err);
	if (ret)
		return ret;
	if (interrupted)
		return sbpf_fail(err, -EINTR, "a signal came after the command had ended");
	if (relay->ended && status)
		*status = relay->status;
	return relay->ended;
}

int syscallbpf_relay__wait(struct syscallbpf_relay *relay, int *status,
			   struct syscallbpf_error *err)
{
	struct pollfd ready = { .fd = relay->signals, .events = POLLIN };
	int ret;

	while (!(ret = syscallbpf_relay__poll(relay, status, err)))
		poll(&ready, 1, -1);
	return ret < 0 ? ret : 0;
}
