// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/*
 * Runs a command whose chosen syscalls fail:
 *
 *   fault-inject -s 2 -n 1 fsync,fdatasync EIO CMD
 */
#include <ctype.h>
#include <err.h>
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include <syscallbpf.h>

#include "fault-inject.skel.h"

#define USAGE "usage: fault-inject [-s SKIP] [-n COUNT] SYSCALL[,SYSCALL...] ERRNO COMMAND..."
/* As env(1) and timeout(1) report their own failures. */
#define FAILED 125

static __u64 parse_count(const char *text)
{
	char *end;
	__u64 count;

	errno = 0;
	count = strtoull(text, &end, 10);
	if (!isdigit((unsigned char)*text) || *end || errno)
		errx(FAILED, "\"%s\" is not a number of calls", text);
	return count;
}

static int parse_errno(const char *name)
{
	for (int error = 1; error < 512; error++) {
		const char *known = strerrorname_np(error);

		if (known && !strcasecmp(known, name))
			return error;
	}
	errx(FAILED, "\"%s\" is not the name of an errno, such as EIO", name);
}

static int restore_signals(void *mask)
{
	return sigprocmask(SIG_SETMASK, mask, NULL) ? -errno : 0;
}

/* Passes signals on until the command ends, so that the caller gets to clean up. */
static int spawn_and_wait(struct syscallbpf_cgroup *cgroup, char **command,
			  struct syscallbpf_error *error)
{
	sigset_t all, before;
	LIBBPF_OPTS(syscallbpf_spawn_opts, opts, .setup = restore_signals, .setup_ctx = &before);
	siginfo_t info;
	pid_t child;
	int status;

	sigfillset(&all);
	sigdelset(&all, SIGTSTP);
	sigprocmask(SIG_BLOCK, &all, &before);
	child = syscallbpf_cgroup__spawn(cgroup, command, &opts, error);
	if (child < 0)
		return -1;
	while (!waitpid(child, &status, WNOHANG)) {
		/* What the terminal sends has reached the child already. */
		if (sigwaitinfo(&all, &info) > 0 && info.si_code == SI_USER)
			kill(child, info.si_signo);
	}
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

/* Returns the command's exit status, or -1. */
static int run(struct syscallbpf_object *obj, char **command, struct syscallbpf_error *error)
{
	struct syscallbpf_cgroup *cgroup = syscallbpf_cgroup__create(NULL, NULL, error);
	struct syscallbpf_attachment *attachment;
	int status;

	if (!cgroup)
		return -1;
	attachment = syscallbpf_object__attach_fd(obj, syscallbpf_cgroup__fd(cgroup), NULL, error);
	status = attachment ? spawn_and_wait(cgroup, command, error) : -1;

	syscallbpf_cgroup__kill(cgroup, NULL);
	syscallbpf_cgroup__wait_empty(cgroup, -1, NULL);
	syscallbpf_attachment__close(attachment);
	syscallbpf_cgroup__remove(cgroup, NULL);
	syscallbpf_cgroup__close(cgroup);
	return status;
}

int main(int argc, char **argv)
{
	struct fault_inject_bpf *skel = fault_inject_bpf__open();
	struct syscallbpf_object *obj;
	struct syscallbpf_error error;
	int option, status;

	if (!skel)
		err(FAILED, "cannot open the BPF object");
	while ((option = getopt(argc, argv, "+s:n:")) != -1) {
		if (option == 's')
			skel->rodata->skip = parse_count(optarg);
		else if (option == 'n')
			skel->rodata->count = parse_count(optarg);
		else
			errx(FAILED, USAGE);
	}
	if (argc - optind < 3)
		errx(FAILED, USAGE);
	argv += optind;
	skel->rodata->error = parse_errno(argv[1]);

	/* A parent may have left SIGCHLD ignored, which would discard the exit status. */
	signal(SIGCHLD, SIG_DFL);
	obj = syscallbpf_object__from_skeleton(skel->skeleton, &error);
	if (!obj ||
	    syscallbpf_program__set_syscalls(syscallbpf_object__next_program(obj, NULL), argv[0],
					     &error) ||
	    syscallbpf_object__load(obj, &error))
		errx(FAILED, "%s", error.message);
	status = run(obj, argv + 2, &error);
	if (status < 0)
		errx(FAILED, "%s", error.message);

	warnx("failed %llu of %llu calls", skel->bss->faults, skel->bss->calls);
	syscallbpf_object__close(obj);
	fault_inject_bpf__destroy(skel);
	return status;
}
