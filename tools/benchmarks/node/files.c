// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* Calls that have nothing to do with the network, on ordinary files. */
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "sample.h"
#include "work.h"

#define FILES 16
#define FILE_SIZE 512

static char path[PATH_MAX];
static _Alignas(struct dirent64) char buffer[4096];
static int file, folder;

static void make_files(const char *where)
{
	for (int i = 0; i < FILES; i++) {
		snprintf(path, sizeof(path), "%s/file-%02d", where, i);
		file = MUST(open(path, O_WRONLY | O_CREAT, 0644));
		MUST(write(file, buffer, FILE_SIZE));
		close(file);
	}
	file = MUST(open(path, O_RDONLY));
	folder = MUST(open(where, O_RDONLY | O_DIRECTORY));
}

static void close_files(void)
{
	close(file);
	close(folder);
}

#define TIMED(call, result)              \
	({                               \
		long start_ = now();     \
		(result) = (long)(call); \
		now() - start_;          \
	})

static long time_read(void)
{
	long size, spent;

	MUST(lseek(file, 0, SEEK_SET));
	spent = TIMED(read(file, buffer, sizeof(buffer)), size);
	if (size != FILE_SIZE)
		errx(1, "read %ld bytes of %s", size, path);
	return spent;
}

static long time_open(void)
{
	long fd, spent = TIMED(open(path, O_RDONLY), fd);

	close(MUST(fd));
	return spent;
}

static long time_stat(void)
{
	struct stat status;
	long failed, spent = TIMED(stat(path, &status), failed);

	if (failed || status.st_size != FILE_SIZE)
		errx(1, "stat is wrong about %s", path);
	return spent;
}

static long time_getdents(void)
{
	long size, spent, entries = 0;

	MUST(lseek(folder, 0, SEEK_SET));
	spent = TIMED(getdents64(folder, buffer, sizeof(buffer)), size);
	for (long at = 0; at < size; at += ((struct dirent64 *)(buffer + at))->d_reclen)
		entries++;
	if (entries != FILES + 2)
		errx(1, "getdents gave %ld entries", entries);
	return spent;
}

static long time_getppid(void)
{
	long pid, spent = TIMED(syscall(SYS_getppid), pid);

	MUST(pid);
	return spent;
}

static long time_socket(void)
{
	long fd, spent = TIMED(socket(AF_INET, SOCK_STREAM, 0), fd);

	close(MUST(fd));
	return spent;
}

const struct work file_works[] = {
	{ "read", make_files, time_read, close_files, 1 },
	{ "open", make_files, time_open, close_files, 1 },
	{ "stat", make_files, time_stat, close_files, 1 },
	{ "getdents", make_files, time_getdents, close_files, 1 },
	{ "getppid", make_files, time_getppid, close_files, 1 },
	{ "socket", make_files, time_socket, close_files, 1 },
	{},
};
