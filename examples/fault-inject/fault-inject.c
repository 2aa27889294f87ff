// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/*
 * Runs a command whose chosen syscalls fail:
 *
 *   fault-inject -s 2 -n 1 fsync,fdatasync EIO CMD
 */
#include <ctype.h>
#include <err.h>
#include <errno.h>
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

/* Returns the command's exit status, or -1. */
static int run(struct syscallbpf_object *obj, char **command, struct syscallbpf_relay *relay,
	       struct syscallbpf_error *error)
{
	struct syscallbpf_cgroup *cgroup = syscallbpf_cgroup__create(NULL, NULL, error);
	struct syscallbpf_attachment *attachment;
	int status, result = -1;

	if (!cgroup)
		return -1;
	attachment = syscallbpf_object__attach_fd(obj, syscallbpf_cgroup__fd(cgroup), NULL, error);
	if (attachment && syscallbpf_relay__spawn(relay, cgroup, command, NULL, error) > 0 &&
	    !syscallbpf_relay__wait(relay, &status, error))
		result = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);

	syscallbpf_cgroup__kill(cgroup, NULL);
	syscallbpf_cgroup__wait_empty(cgroup, -1, NULL);
	syscallbpf_attachment__close(attachment);
	syscallbpf_cgroup__remove(cgroup, NULL);
	syscallbpf_cgroup__close(cgroup);
	return result;
}

int main(int argc, char **argv)
{
	struct fault_inject_bpf *skel = fault_inject_bpf__open();
	struct syscallbpf_object *obj;
	struct syscallbpf_relay *relay;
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

	obj = syscallbpf_object__from_skeleton(skel->skeleton, &error);
	if (!obj ||
	    syscallbpf_program__set_syscalls(syscallbpf_object__next_program(obj, NULL), argv[0],
					     &error) ||
	    syscallbpf_object__load(obj, &error))
		errx(FAILED, "%s", error.message);
	/* Signals go to the command, so that we get to clean up. */
	relay = syscallbpf_relay__open(&error);
	status = relay ? run(obj, argv + 2, relay, &error) : -1;
	syscallbpf_relay__close(relay);
	if (status < 0)
		errx(FAILED, "%s", error.message);

	warnx("failed %llu of %llu calls", skel->bss->faults, skel->bss->calls);
	syscallbpf_object__close(obj);
	fault_inject_bpf__destroy(skel);
	return status;
}
