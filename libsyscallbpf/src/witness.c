// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "error.h"
#include "scope.h"
#include "witness.h"

#define FORGET 0
#define PATIENCE_MS 500

/*
 * The witness has the thread-local storage of the thread that started it. So it makes only bare
 * syscalls, and one that can fail and set errno only while that thread waits for the answer.
 */
__attribute__((no_sanitize("address"))) static int serve(void *data)
{
	const struct sbpf_witness *self = data;
	const struct timespec no_wait = {};
	int socket = self->far_end, number;

	syscall(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0);
	syscall(SYS_prctl, PR_SET_NAME, "sbpf-witness", 0, 0, 0);
	if (socket)
		syscall(SYS_close_range, 0, socket - 1, 0);
	syscall(SYS_close_range, socket + 1, ~0U, 0);

	while (syscall(SYS_read, socket, &number, sizeof(number)) > 0) {
		__u64 set = number == FORGET ? ~0ULL : 1ULL << (number - 1);
		siginfo_t info;

		info.si_signo = 0;
		while (syscall(SYS_rt_sigtimedwait, &set, &info, &no_wait, sizeof(set)) > 0 &&
		       number == FORGET)
			;
		syscall(SYS_write, socket, &info, sizeof(info));
	}
	return 0;
}

int sbpf_witness_start(struct sbpf_witness *witness, bool apart, struct syscallbpf_error *err)
{
	SCOPED_FD int far = -1;
	sigset_t all, before;
	int ends[2];
	pid_t pid;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return sbpf_fail_errno(err, "cannot make a socket: %m%s", sbpf_cure(-errno));
	witness->socket = ends[0];
	far = ends[1];
	witness->far_end = far;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &before);
	/* With no exit signal, it is hidden from the caller's wait(). */
	pid = clone(serve, witness->stack + sizeof(witness->stack), CLONE_VM | CLONE_FS, witness);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (pid < 0) {
		sbpf_close(&witness->socket);
		return sbpf_fail_errno(err, "cannot start a process: %m%s", sbpf_cure(-errno));
	}
	if (apart)
		setpgid(pid, pid);
	witness->pid = pid;
	return 0;
}

void sbpf_witness_stop(struct sbpf_witness *witness)
{
	int saved = errno;

	if (!witness->pid)
		return;
	kill(witness->pid, SIGKILL);
	TEMP_FAILURE_RETRY(waitpid(witness->pid, NULL, __WCLONE));
	close(witness->socket);
	witness->pid = 0;
	errno = saved;
}

static bool ask(const struct sbpf_witness *witness, int number, siginfo_t *answer)
{
	struct pollfd ready = { .fd = witness->socket, .events = POLLIN };

	if (!witness->pid || send(witness->socket, &number, sizeof(number), MSG_NOSIGNAL) < 0)
		return false;
	/* It may have been stopped with the group, and we alone continued. */
	while (!poll(&ready, 1, PATIENCE_MS))
		kill(witness->pid, SIGCONT);
	return read(witness->socket, answer, sizeof(*answer)) == sizeof(*answer);
}

/* Linux signals a group from its newest member on, so by now a child of ours has it too. */
bool sbpf_witness_saw(const struct sbpf_witness *witness, const struct signalfd_siginfo *info)
{
	siginfo_t seen;

	return ask(witness, (int)info->ssi_signo, &seen) && seen.si_signo &&
	       seen.si_code == info->ssi_code && (__u32)seen.si_pid == info->ssi_pid;
}

void sbpf_witness_forget(const struct sbpf_witness *witness)
{
	siginfo_t unused;

	ask(witness, FORGET, &unused);
}
