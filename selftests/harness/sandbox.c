// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* The cgroup, working directory and namespaces that one test runs in. */
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <mntent.h>
#include <net/if.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "internal.h"

static char cgroup_path[PATH_MAX];
static char directory[64];
static int cgroup = -1;

const char *sandbox_init(void)
{
	struct mntent *mount;
	FILE *mounts;

	if (geteuid())
		return "needs root";
	mounts = setmntent("/proc/self/mounts", "r");
	ASSERT(mounts);
	while (!cgroup_path[0] && (mount = getmntent(mounts)))
		if (!strcmp(mount->mnt_type, "cgroup2"))
			snprintf(cgroup_path, sizeof(cgroup_path), "%s/selftest-%d", mount->mnt_dir,
				 getpid());
	endmntent(mounts);
	return cgroup_path[0] ? NULL : "needs cgroup2 to be mounted";
}

int test_cgroup(void)
{
	return cgroup;
}

const char *test_cgroup_path(void)
{
	return cgroup_path;
}

int test_cgroup_create(int parent, const char *name)
{
	ASSERT_OK(mkdirat(parent, name, 0755));
	return (int)ASSERT_OK(openat(parent, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
}

static void write_control(int dir, const char *name, const char *value)
{
	int fd = (int)ASSERT_OK(openat(dir, name, O_WRONLY | O_CLOEXEC));

	ASSERT_OK(write(fd, value, strlen(value)));
	close(fd);
}

void test_cgroup_enter(int target)
{
	write_control(target, "cgroup.procs", "0");
}

void sandbox_create(void)
{
	cgroup = test_cgroup_create(AT_FDCWD, cgroup_path);
	snprintf(directory, sizeof(directory), "/dev/shm/selftest-XXXXXX");
	ASSERT(mkdtemp(directory));
	ASSERT_OK(chmod(directory, 0755));
}

static void bring_loopback_up(void)
{
	struct ifreq request = { .ifr_name = "lo", .ifr_flags = IFF_UP };
	int fd = (int)ASSERT_OK(socket(AF_INET, SOCK_DGRAM, 0));

	ASSERT_OK(ioctl(fd, SIOCSIFFLAGS, &request));
	close(fd);
}

void sandbox_enter(int unshare_flags)
{
	test_cgroup_enter(cgroup);
	ASSERT_OK(unshare(unshare_flags));
	if (unshare_flags & CLONE_NEWNS) {
		ASSERT_OK(mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL));
		ASSERT_OK(mount("selftest", directory, "tmpfs", 0, "mode=755"));
	}
	ASSERT_OK(chdir(directory));
	if (unshare_flags & CLONE_NEWNET)
		bring_loopback_up();
}

static bool cgroup_is_empty(void)
{
	int fd = (int)ASSERT_OK(openat(cgroup, "cgroup.events", O_RDONLY));
	char events[128] = "";

	ASSERT_OK(read(fd, events, sizeof(events) - 1));
	close(fd);
	return strstr(events, "populated 0");
}

static int remove_cgroup(const char *path, const struct stat *st, int type, struct FTW *place)
{
	return type == FTW_DP ? rmdir(path) : 0;
}

static int remove_file(const char *path, const struct stat *st, int type, struct FTW *place)
{
	return remove(path);
}

void sandbox_destroy(void)
{
	write_control(cgroup, "cgroup.kill", "1");
	WAIT_UNTIL(cgroup_is_empty());
	close(cgroup);
	/* Walking a cgroup's many files is slow, and most tests make no children. */
	if (rmdir(cgroup_path))
		ASSERT_OK(nftw(cgroup_path, remove_cgroup, 16, FTW_DEPTH | FTW_PHYS));
	ASSERT_OK(nftw(directory, remove_file, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT));
}
