// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "policy/roots.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* Returns the first descriptor that @try gives for a process's folder in /proc. */
static int search_processes(const char *cgroup_path, int (*try)(int process_fd, const char *folder),
			    const char *folder)
{
	char path[PATH_MAX + sizeof("/cgroup.procs")], pid[16];
	int fd = -1, cause = ESRCH;
	FILE *list;

	snprintf(path, sizeof(path), "%s/cgroup.procs", cgroup_path);
	list = fopen(path, "re");
	if (!list)
		return -1;
	while (fd < 0 && fscanf(list, " %15[0-9]", pid) == 1) {
		int process_fd;

		snprintf(path, sizeof(path), "/proc/%s", pid);
		process_fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
		if (process_fd < 0)
			continue;
		fd = try(process_fd, folder);
		cause = errno;
		close(process_fd);
	}
	fclose(list);
	errno = cause;
	return fd;
}

static int open_below_root(int process_fd, const char *folder)
{
	char path[PATH_MAX + sizeof("root")];

	snprintf(path, sizeof(path), "root%s", folder);
	return openat(process_fd, path, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

int root_before_start(const char *cgroup_path, const char *folder)
{
	char absolute[PATH_MAX];

	if (!realpath(folder, absolute))
		return -1;
	return search_processes(cgroup_path, open_below_root, absolute);
}

/* Without a user namespace of its own, a process cannot have changed its mounts. */
static bool has_runtimes_view(int process_fd, int root_fd)
{
	char link[sizeof("/proc/self/fd/2147483647")], path[2];
	struct stat ours, theirs;

	snprintf(link, sizeof(link), "/proc/self/fd/%d", root_fd);
	return readlink(link, path, sizeof(path)) == 1 && !stat("/proc/self/ns/user", &ours) &&
	       !fstatat(process_fd, "ns/user", &theirs, 0) && ours.st_ino == theirs.st_ino;
}

static int open_true_root(int process_fd, const char *folder)
{
	int fd = open_below_root(process_fd, folder);

	if (fd < 0 || has_runtimes_view(process_fd, fd))
		return fd;
	close(fd);
	return -1;
}

int root_while_running(const char *cgroup_path)
{
	return search_processes(cgroup_path, open_true_root, "");
}
