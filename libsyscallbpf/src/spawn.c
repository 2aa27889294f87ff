// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* Starting a process inside a cgroup. */
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/sched.h>
#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "cgroup.h"
#include "error.h"
#include "opts.h"
#include "scope.h"

/* On 32-bit machines, the plain names take 16-bit ids. */
#ifdef SYS_setresuid32
#define ID_CALL(name) SYS_##name##32
#else
#define ID_CALL(name) SYS_##name
#endif

/* Shared memory, not a pipe: the child's write() would be at the mercy of the hooks. */
struct outcome {
	const char *step;
	int code;
};

/* Bare syscalls, since glibc would wait for the threads of the parent to change too. */
static int become(const struct syscallbpf_spawn_opts *opts)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {};

	if (syscall(ID_CALL(setgroups), opts->group_count, opts->groups) ||
	    syscall(ID_CALL(setresgid), opts->gid, opts->gid, opts->gid) ||
	    syscall(ID_CALL(setresuid), opts->uid, opts->uid, opts->uid))
		return sbpf_errno();
	/* The kernel drops capabilities only on leaving uid 0, and ours may be ambient. */
	return opts->uid && syscall(SYS_capset, &header, none) ? sbpf_errno() : 0;
}

/* The way into the cgroup, for a child that is born outside. The kernel judges its opener. */
struct door {
	int fd;
	struct stat st;
};

static int enter(const struct door *door)
{
	struct stat st;

	/* The caller's setup may have put something else on that descriptor. */
	if (fstat(door->fd, &st) || st.st_dev != door->st.st_dev || st.st_ino != door->st.st_ino)
		return -EBADF;
	return write(door->fd, "0", 1) == 1 ? 0 : sbpf_errno();
}

static int open_door(struct door *door, const struct syscallbpf_cgroup *cgroup,
		     struct syscallbpf_error *err)
{
	SCOPED_FD int fd = openat(cgroup->fd, "cgroup.procs", O_WRONLY | O_CLOEXEC);

	/* Clear of the low descriptors, which a setup is likely to assign. */
	door->fd = fd < 0 ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, 10);
	if (door->fd < 0 || fstat(door->fd, &door->st))
		return sbpf_fail_errno(err, "cannot start a process in %s: %m%s", cgroup->path,
				       sbpf_cure(-errno));
	return 0;
}

static struct outcome run_child(char *const argv[], const struct syscallbpf_spawn_opts *opts,
				const struct door *door)
{
	int code = opts->setup ? opts->setup(opts->setup_ctx) : 0;

	if (code)
		return (struct outcome){ "cannot set it up: ", code < 0 ? code : -EINVAL };
	code = opts->set_user ? become(opts) : 0;
	if (code)
		return (struct outcome){ "cannot change its user: ", code };
	/* After the change of user, which clears it. */
	if (opts->death_signal && prctl(PR_SET_PDEATHSIG, opts->death_signal))
		return (struct outcome){ "cannot set its death signal: ", sbpf_errno() };
	code = door->fd < 0 ? 0 : enter(door);
	if (code)
		return (struct outcome){ "cannot move it into its cgroup: ", code };
	execvpe(argv[0], argv, opts->envp ?: environ);
	return (struct outcome){ "", sbpf_errno() };
}

static pid_t spawn(const struct syscallbpf_cgroup *cgroup, char *const argv[],
		   const struct syscallbpf_spawn_opts *opts, const struct door *door,
		   struct outcome *outcome, struct syscallbpf_error *err)
{
	int pidfd = -1;
	/* CLONE_VFORK without CLONE_VM: a plain fork, whose parent waits for the exec. */
	struct clone_args args = {
		.flags = (door->fd < 0 ? CLONE_INTO_CGROUP : 0) | CLONE_VFORK |
			 CLONE_CLEAR_SIGHAND | (opts->pidfd ? CLONE_PIDFD : 0),
		.pidfd = (uintptr_t)&pidfd,
		.exit_signal = SIGCHLD,
		.cgroup = cgroup->fd,
	};
	pid_t pid = syscall(SYS_clone3, &args, sizeof(args));

	if (pid < 0)
		return sbpf_fail_errno(
			err, "cannot start a process in %s: %m%s", cgroup->path,
			errno == EBUSY ?
				" (use a cgroup with no controllers enabled for its children)" :
				sbpf_cure(-errno));
	if (!pid) {
		*outcome = run_child(argv, opts, door);
		_exit(127);
	}
	if (outcome->code) {
		TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
		sbpf_close(&pidfd);
		return sbpf_fail(err, outcome->code, "%s: %s%m", argv[0], outcome->step);
	}
	if (opts->pidfd)
		*opts->pidfd = pidfd;
	return pid;
}

pid_t syscallbpf_cgroup__spawn(const struct syscallbpf_cgroup *cgroup, char *const argv[],
			       const struct syscallbpf_spawn_opts *caller_opts,
			       struct syscallbpf_error *err)
{
	struct syscallbpf_spawn_opts opts = {};
	struct door door = { .fd = -1 };
	struct outcome *outcome;
	int ret = SBPF_COPY_OPTS(&opts, setup_inside, caller_opts, err);

	if (ret)
		return ret;
	if (opts.exec_failed)
		*opts.exec_failed = false;
	if (!argv || !argv[0])
		return sbpf_fail(err, -EINVAL, "there is no command to run");
	/* To the kernel, -1 means "stay as you are". */
	if (opts.set_user && (opts.uid == (uid_t)-1 || opts.gid == (gid_t)-1))
		return sbpf_fail(err, -EINVAL, "%s: -1 is not a user or a group", argv[0]);

	outcome = mmap(NULL, sizeof(*outcome), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
		       -1, 0);
	if (outcome == MAP_FAILED)
		return sbpf_no_memory(err);
	/* A hook that answered setresuid() would otherwise leave the child with our privilege. */
	if ((opts.setup || opts.set_user || opts.death_signal) && !opts.setup_inside)
		ret = open_door(&door, cgroup, err);
	ret = ret ?: spawn(cgroup, argv, &opts, &door, outcome, err);
	sbpf_close(&door.fd);
	if (opts.exec_failed)
		*opts.exec_failed = outcome->code && !*outcome->step;
	munmap(outcome, sizeof(*outcome));
	return sbpf_return(ret);
}
