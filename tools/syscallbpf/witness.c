// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "output.h"
#include "witness.h"

#define FORGET 0
#define PATIENCE_MS 500

pid_t witness_fork(struct witness *witness)
{
	int ends[2];

	witness->pid = socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) ?: fork();
	if (witness->pid < 0) {
		complain("cannot start a process: %s", strerror(errno));
		return -1;
	}
	close(ends[!witness->pid]);
	witness->socket = ends[!!witness->pid];
	return witness->pid;
}

void witness_serve(const struct witness *witness)
{
	const struct timespec no_wait = {};
	sigset_t all, asked;
	int number;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	while (TEMP_FAILURE_RETRY(read(witness->socket, &number, sizeof(number))) > 0) {
		siginfo_t info = {};

		sigemptyset(&asked);
		if (number == FORGET) {
			while (sigtimedwait(&all, NULL, &no_wait) > 0)
				;
		} else if (!sigaddset(&asked, number)) {
			sigtimedwait(&asked, &info, &no_wait);
		}
		send(witness->socket, &info, sizeof(info), MSG_NOSIGNAL);
	}
}

static bool ask(const struct witness *witness, int number, siginfo_t *answer)
{
	struct pollfd ready = { .fd = witness->socket, .events = POLLIN };

	if (send(witness->socket, &number, sizeof(number), MSG_NOSIGNAL) < 0)
		return false;
	/* It may have been stopped with the group, and we alone continued. */
	while (!poll(&ready, 1, PATIENCE_MS))
		kill(witness->pid, SIGCONT);
	return read(witness->socket, answer, sizeof(*answer)) == sizeof(*answer);
}

/* Linux signals a group from its newest member on, so by now a child of ours has it too. */
bool witness_saw(const struct witness *witness, const struct signalfd_siginfo *info)
{
	siginfo_t seen;

	return ask(witness, info->ssi_signo, &seen) && seen.si_signo &&
	       seen.si_code == info->ssi_code && (uint32_t)seen.si_pid == info->ssi_pid;
}

void witness_forget(const struct witness *witness)
{
	siginfo_t unused;

	ask(witness, FORGET, &unused);
}

void witness_kill(const struct witness *witness)
{
	if (witness->pid > 0 && !kill(witness->pid, SIGKILL))
		waitpid(witness->pid, NULL, 0);
}
