// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* Emptying and removing cgroups. */
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "cgroup.h"
#include "error.h"
#include "scope.h"

#define DIRECTORY (O_RDONLY | O_DIRECTORY | O_CLOEXEC)

/* A removed cgroup has no files, and those that were open have no device. */
static bool is_gone(void)
{
	return errno == ENOENT || errno == ENODEV;
}

/* So has the root, which is never empty. */
static bool is_root(const struct syscallbpf_cgroup *cgroup)
{
	return !faccessat(cgroup->fd, "cgroup.procs", F_OK, 0);
}

int syscallbpf_cgroup__kill(const struct syscallbpf_cgroup *cgroup, struct syscallbpf_error *err)
{
	SCOPED_FD int fd = openat(cgroup->fd, "cgroup.kill", O_WRONLY | O_CLOEXEC);

	if (fd >= 0 && write(fd, "1", 1) == 1)
		return 0;
	if (!is_gone())
		return sbpf_fail_errno(err, "cannot kill the cgroup %s: %m", cgroup->path);
	if (is_root(cgroup))
		return sbpf_fail(err, -EINVAL, "%s: the root cgroup cannot be killed",
				 cgroup->path);
	return 0;
}

static long long now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000LL + now.tv_nsec / 1000000;
}

int syscallbpf_cgroup__wait_empty(const struct syscallbpf_cgroup *cgroup, int timeout_ms,
				  struct syscallbpf_error *err)
{
	long long deadline = now_ms() + timeout_ms;
	SCOPED_FD int fd = openat(cgroup->fd, "cgroup.events", O_RDONLY | O_CLOEXEC);

	while (fd >= 0) {
		struct pollfd change = { .fd = fd, .events = POLLPRI };
		char events[256] = {};
		long long left;

		if (pread(fd, events, sizeof(events) - 1, 0) < 0)
			break;
		if (strstr(events, "populated 0"))
			return 0;
		left = deadline - now_ms();
		if (timeout_ms >= 0 && left <= 0)
			return sbpf_fail(err, -ETIMEDOUT, "%s: processes are still running in it",
					 cgroup->path);
		/* The kernel delays a notice that follows another, and drops it on removal. */
		if (poll(&change, 1, timeout_ms >= 0 && left < 1000 ? left : 1000) < 0)
			break;
	}
	if (!is_gone())
		return sbpf_fail_errno(err, "cannot wait for the cgroup %s: %m", cgroup->path);
	if (is_root(cgroup))
		return sbpf_fail(err, -EINVAL, "%s: the root cgroup is never empty", cgroup->path);
	return 0;
}

/*
 * Removes the children of @fd that are leaves. Returns 0 if none is left, or 1 with the name of
 * one that is not a leaf.
 */
static int prune(int fd, char name[NAME_MAX + 1])
{
	int own = openat(fd, ".", DIRECTORY), ret = 0;
	DIR *dir = own < 0 ? NULL : fdopendir(own);
	struct dirent *entry;

	if (!dir) {
		sbpf_close(&own);
		return sbpf_errno();
	}
	while (!ret && (entry = readdir(dir))) {
		struct stat st;

		if (entry->d_type != DT_DIR || !strcmp(entry->d_name, ".") ||
		    !strcmp(entry->d_name, ".."))
			continue;
		if (!unlinkat(fd, entry->d_name, AT_REMOVEDIR) || errno == ENOENT)
			continue;
		ret = sbpf_errno();
		if (ret == -EBUSY && !fstatat(fd, entry->d_name, &st, 0) && st.st_nlink > 2) {
			snprintf(name, NAME_MAX + 1, "%s", entry->d_name);
			ret = 1;
		}
	}
	closedir(dir);
	return ret;
}

/* Walks with one descriptor, since the processes of a cgroup choose how deep it goes. */
static int remove_descendants(int top)
{
	SCOPED_FD int fd = openat(top, ".", DIRECTORY);
	size_t depth = 0;

	while (fd >= 0) {
		char name[NAME_MAX + 1];
		int deeper = prune(fd, name), next;

		if (deeper < 0 || (!deeper && !depth))
			return deeper;
		depth += deeper ? 1 : -1;
		next = openat(fd, deeper ? name : "..", DIRECTORY);
		sbpf_close(&fd);
		fd = next;
	}
	return sbpf_errno();
}

static int remove_itself(const struct syscallbpf_cgroup *cgroup)
{
	SCOPED_FD int parent = openat(cgroup->fd, "..", DIRECTORY);
	const char *name = basename(cgroup->path);
	struct stat st;

	if (parent < 0 || fstatat(parent, name, &st, 0))
		return sbpf_errno();
	/* Another cgroup may have taken the name of one that is gone. */
	if (st.st_ino != cgroup->id)
		return -ENOENT;
	return unlinkat(parent, name, AT_REMOVEDIR) ? sbpf_errno() : 0;
}

int syscallbpf_cgroup__remove(const struct syscallbpf_cgroup *cgroup, struct syscallbpf_error *err)
{
	int ret = remove_itself(cgroup);

	if (ret == -EBUSY && !syscallbpf_cgroup__wait_empty(cgroup, 0, NULL))
		ret = remove_descendants(cgroup->fd) ?: remove_itself(cgroup);
	if (!ret || ret == -ENOENT)
		return 0;
	return sbpf_fail(err, ret, "cannot remove the cgroup %s: %m%s", cgroup->path,
			 ret == -EBUSY ? " (processes are still running in it)" : sbpf_cure(ret));
}
