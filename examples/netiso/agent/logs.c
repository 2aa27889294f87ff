// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "agent/logs.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "agent/loop.h"
#include "command/fail.h"
#include "pod/state.h"

#define KEPT_BYTES ((off_t)LOG_KEPT_MIB << 20)

/* A hole frees the memory and moves nothing, so the pod can go on appending meanwhile. */
static void trim(int directory, const char *name)
{
	struct stat status;
	int fd = openat(directory, name, O_WRONLY | O_NOFOLLOW | O_CLOEXEC);

	if (fd < 0)
		return;
	if (!fstat(fd, &status) && status.st_size >= KEPT_BYTES + status.st_blksize)
		fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0,
			  (status.st_size - KEPT_BYTES) / status.st_blksize * status.st_blksize);
	close(fd);
}

static off_t bytes_used(DIR *directory)
{
	struct statfs room;

	if (fstatfs(dirfd(directory), &room))
		return 0;
	return (off_t)(room.f_blocks - room.f_bfree) * room.f_bsize;
}

static void trim_all(void *directory)
{
	static off_t least_used;
	off_t used = bytes_used(directory);
	const struct dirent *entry;

	/* Thousands of quiet logs cost one call. */
	least_used = MIN(least_used, used);
	if (used < least_used + KEPT_BYTES / 4)
		return;
	rewinddir(directory);
	while ((entry = readdir(directory))) {
		if (entry->d_type == DT_REG)
			trim(dirfd(directory), entry->d_name);
	}
	least_used = bytes_used(directory);
}

int logs_watch(void)
{
	DIR *directory = opendir(LOGS_DIRECTORY);

	return directory ? loop_every(1, trim_all, directory) : fail("%s: %m", LOGS_DIRECTORY);
}
