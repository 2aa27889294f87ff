// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "pod/process.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "command/fail.h"

#define EXIT_CANNOT_EXECUTE 126
#define EXIT_NOT_FOUND 127
#define EXIT_SIGNALLED 128

/* What servers need of root. None of these reaches the host's network, kernel or devices. */
#define KEPT_CAPABILITIES                                                                         \
	(1ULL << CAP_CHOWN | 1ULL << CAP_DAC_OVERRIDE | 1ULL << CAP_FOWNER | 1ULL << CAP_FSETID | \
	 1ULL << CAP_KILL | 1ULL << CAP_SETGID | 1ULL << CAP_SETUID | 1ULL << CAP_SETPCAP |       \
	 1ULL << CAP_NET_BIND_SERVICE | 1ULL << CAP_IPC_LOCK | 1ULL << CAP_SYS_CHROOT |           \
	 1ULL << CAP_SYS_NICE | 1ULL << CAP_SYS_RESOURCE | 1ULL << CAP_LEASE |                    \
	 1ULL << CAP_AUDIT_WRITE | 1ULL << CAP_SETFCAP)

/*
 * The capabilities go with the execve(). Until then the child keeps them, so that nothing in the
 * pod may trace it while it holds netiso's descriptors.
 */
static int limit_capabilities(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];

	for (int capability = 0; capability < 64; capability++) {
		if (KEPT_CAPABILITIES >> capability & 1 || !prctl(PR_CAPBSET_DROP, capability))
			continue;
		if (errno != EINVAL)
			return -errno;
		break;
	}
	if (syscall(SYS_capget, &header, sets))
		return -errno;
	if (!sets[0].inheritable && !sets[1].inheritable)
		return 0;
	/* That empties the ambient set too. */
	sets[0].inheritable = sets[1].inheritable = 0;
	return syscall(SYS_capset, &header, sets) ? -errno : 0;
}

static int detach(int log_fd)
{
	int null = open("/dev/null", O_RDONLY | O_CLOEXEC);

	if (null < 0 || setsid() < 0 || dup2(null, STDIN_FILENO) < 0 ||
	    dup2(log_fd, STDOUT_FILENO) < 0 || dup2(log_fd, STDERR_FILENO) < 0)
		return -errno;
	return 0;
}

static int prepare_child(void *data)
{
	const struct process *process = data;
	int err = limit_capabilities();

	/* Or any set-uid program would lead back to root. */
	if (!err && process->spawn.set_user && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
		err = -errno;
	if (!err && process->log_fd >= 0)
		err = detach(process->log_fd);
	sigaction(SIGCHLD, &process->callers_sigchld, NULL);
	sigprocmask(SIG_SETMASK, &process->callers_mask, NULL);
	return err;
}

/* All but job control, which the terminal applies to this command and its child alike. */
static void relayed_signals(sigset_t *set)
{
	sigfillset(set);
	sigdelset(set, SIGTSTP);
	sigdelset(set, SIGTTIN);
	sigdelset(set, SIGTTOU);
}

int process_start(struct process *process, const struct syscallbpf_cgroup *cgroup)
{
	struct sigaction notice = { .sa_handler = SIG_DFL };
	struct syscallbpf_error error;
	struct syscallbpf_spawn_opts spawn = process->spawn;
	bool exec_failed = false;
	sigset_t relayed;

	/* If the caller ignored SIGCHLD, the child's status would be thrown away. */
	sigaction(SIGCHLD, &notice, &process->callers_sigchld);
	relayed_signals(&relayed);
	sigprocmask(SIG_BLOCK, &relayed, &process->callers_mask);

	spawn.setup = prepare_child;
	spawn.setup_ctx = process;
	spawn.setup_inside = true;
	spawn.exec_failed = &exec_failed;
	process->pid = syscallbpf_cgroup__spawn(cgroup, process->argv, &spawn, &error);
	if (process->pid > 0)
		return 0;
	report_failure("%s", error.message);
	if (!exec_failed)
		return EXIT_NETISO;
	return error.code == -ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE;
}

/* The terminal signals a whole process group, so the child has had these already. */
static bool came_from_terminal(const siginfo_t *info, pid_t child)
{
	return info->si_code == SI_KERNEL && getpgid(child) == getpgrp() &&
	       (info->si_signo == SIGINT || info->si_signo == SIGQUIT ||
		info->si_signo == SIGWINCH);
}

int process_wait(const struct process *process)
{
	sigset_t relayed;
	siginfo_t info;
	int status;

	relayed_signals(&relayed);
	for (;;) {
		if (sigwaitinfo(&relayed, &info) < 0)
			continue;
		if (info.si_signo != SIGCHLD) {
			if (!came_from_terminal(&info, process->pid))
				kill(process->pid, info.si_signo);
		} else if (waitpid(process->pid, &status, WNOHANG) == process->pid) {
			return WIFEXITED(status) ? WEXITSTATUS(status) :
						   EXIT_SIGNALLED + WTERMSIG(status);
		}
	}
}
