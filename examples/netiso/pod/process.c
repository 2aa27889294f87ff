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

/*
 * What servers need of root. None of these reaches the host's network, kernel or devices. The wall
 * voids CAP_NET_RAW, but without it Linux would not even start a ping whose file asks for it.
 */
#define KEPT_CAPABILITIES                                                                         \
	(1ULL << CAP_CHOWN | 1ULL << CAP_DAC_OVERRIDE | 1ULL << CAP_FOWNER | 1ULL << CAP_FSETID | \
	 1ULL << CAP_KILL | 1ULL << CAP_SETGID | 1ULL << CAP_SETUID | 1ULL << CAP_SETPCAP |       \
	 1ULL << CAP_NET_BIND_SERVICE | 1ULL << CAP_IPC_LOCK | 1ULL << CAP_SYS_CHROOT |           \
	 1ULL << CAP_SYS_NICE | 1ULL << CAP_SYS_RESOURCE | 1ULL << CAP_LEASE |                    \
	 1ULL << CAP_AUDIT_WRITE | 1ULL << CAP_SETFCAP | 1ULL << CAP_NET_RAW)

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
	return err;
}

static pid_t spawn_in(const struct syscallbpf_cgroup *cgroup, struct process *process,
		      const struct syscallbpf_spawn_opts *opts, struct syscallbpf_error *error)
{
	if (process->log_fd >= 0)
		return syscallbpf_cgroup__spawn(cgroup, process->argv, opts, error);
	process->relay = syscallbpf_relay__open(error);
	if (!process->relay)
		return -1;
	return syscallbpf_relay__spawn(process->relay, cgroup, process->argv, opts, error);
}

int process_start(struct process *process, const struct syscallbpf_cgroup *cgroup)
{
	struct syscallbpf_error error;
	struct syscallbpf_spawn_opts spawn = process->spawn;
	bool exec_failed = false;

	spawn.setup = prepare_child;
	spawn.setup_ctx = process;
	spawn.setup_inside = true;
	spawn.exec_failed = &exec_failed;
	process->pid = spawn_in(cgroup, process, &spawn, &error);
	if (process->pid > 0)
		return 0;
	report_failure("%s", error.message);
	if (!exec_failed)
		return EXIT_NETISO;
	return error.code == -ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE;
}

int process_wait(const struct process *process)
{
	struct syscallbpf_error error;
	int status;

	if (syscallbpf_relay__wait(process->relay, &status, &error)) {
		report_failure("%s", error.message);
		return EXIT_NETISO;
	}
	return WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_SIGNALLED + WTERMSIG(status);
}
