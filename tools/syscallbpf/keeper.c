// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/*
 * The keeper is a second process that holds a job's links. A daemon outlives the command that
 * started it, and we can be killed; either way, no process in the cgroup may run on unhooked.
 */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "job.h"
#include "output.h"

/* Ours are all close-on-exec. The caller may be waiting for one of its own to be closed. */
static void close_inherited(void)
{
	DIR *dir = opendir("/proc/self/fd");
	const struct dirent *entry;

	while (dir && (entry = readdir(dir))) {
		int fd = atoi(entry->d_name);

		if (entry->d_name[0] != '.' && !fcntl(fd, F_GETFD))
			close(fd);
	}
	if (dir)
		closedir(dir);
}

static void shun_the_oom_killer(void)
{
	FILE *score = fopen("/proc/self/oom_score_adj", "we");

	if (score) {
		fputs("-1000", score);
		fclose(score);
	}
}

__attribute__((noreturn)) static void keep(const struct syscallbpf_cgroup *cgroup, int parent)
{
	char nothing;

	setsid();
	prctl(PR_SET_NAME, "sbpf-keeper");
	close_inherited();
	shun_the_oom_killer();
	if (chdir("/"))
		_exit(EXIT_FAILURE);

	while (read(parent, &nothing, 1) < 0 && errno == EINTR)
		;
	/* Only a cgroup that is gone is proof that nothing needs the links. */
	while (syscallbpf_cgroup__wait_empty(cgroup, -1, NULL) ||
	       syscallbpf_cgroup__remove(cgroup, NULL))
		sleep(1);
	_exit(EXIT_SUCCESS);
}

int job_start_keeper(struct job *job)
{
	int ends[2];

	job->keeper = pipe2(ends, O_CLOEXEC) ?: fork();
	if (job->keeper < 0) {
		complain("cannot start a process: %s", strerror(errno));
		return -1;
	}
	close(ends[!job->keeper]);
	if (!job->keeper)
		keep(job->cgroups[0], ends[0]);
	job->keeper_pipe = ends[1];
	return 0;
}
