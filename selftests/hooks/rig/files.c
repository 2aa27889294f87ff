// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "files.h"
#include "message.h"

CALL_LIST(open_calls, CALL_open, CALL_openat, CALL_openat2, CALL_open_by_handle_at);
CALL_LIST(stat_calls, CALL_stat, CALL_lstat, CALL_fstat, CALL_newfstatat, CALL_statx, CALL_oldstat,
	  CALL_oldlstat, CALL_oldfstat, CALL_stat64, CALL_lstat64, CALL_fstat64, CALL_fstatat64);
CALL_LIST(getdents_calls, CALL_getdents, CALL_getdents64, CALL_readdir);

void write_file(const char *path, const char *text)
{
	int fd = ASSERT_OK(open(path, O_WRONLY | O_CREAT | O_TRUNC, 0644));

	ASSERT_EQ(write(fd, text, strlen(text)), strlen(text));
	close(fd);
}

const char *read_rest(int fd)
{
	static char text[8192];

	text[ASSERT_OK(read(fd, text, sizeof(text) - 1))] = '\0';
	return text;
}

const char *read_file(const char *path)
{
	int fd = ASSERT_OK(open(path, O_RDONLY));
	const char *text = read_rest(fd);

	close(fd);
	return text;
}

bool is_asleep(pid_t task)
{
	char path[64], stat[512] = "";
	int fd;

	snprintf(path, sizeof(path), "/proc/%d/stat", task);
	fd = ASSERT_OK(open(path, O_RDONLY));
	ASSERT_OK(read(fd, stat, sizeof(stat) - 1));
	close(fd);
	return strrchr(stat, ')')[2] == 'S';
}

const char *absolute(const char *path)
{
	static char resolved[PATH_MAX];

	ASSERT(realpath(path, resolved));
	return resolved;
}

bool exists(const char *path)
{
	return !faccessat(AT_FDCWD, path, F_OK, AT_SYMLINK_NOFOLLOW);
}

struct stat stat_of(const char *path)
{
	struct stat st;

	ASSERT_OK(stat(path, &st));
	return st;
}

long road_open(const char *path, int flags, int mode)
{
	struct open_how how = { .flags = flags, .mode = mode };
	union {
		struct file_handle handle;
		char room[sizeof(struct file_handle) + MAX_HANDLE_SZ];
	} file = { .handle.handle_bytes = MAX_HANDLE_SZ };
	int mount;

	switch (road.call) {
	case CALL_open:
		return GO(path, flags, mode);
	case CALL_openat:
		return GO(AT_FDCWD, path, flags, mode);
	case CALL_openat2:
		return GO(AT_FDCWD, path, &how, sizeof(how));
	default:
		ASSERT_OK(name_to_handle_at(AT_FDCWD, path, &file.handle, &mount, 0));
		return GO(AT_FDCWD, &file, flags);
	}
}

struct stat_layout {
	struct place {
		unsigned char offset, size;
	} ino, mode, nlink, uid, gid, size, mtime;
};

/* clang-format off */
static const struct stat_layout
	native_layout =	{ { 8, 8 },  { 24, 4 }, { 16, 8 }, { 28, 4 }, { 32, 4 }, { 48, 8 }, { 88, 8 } },
	statx_layout =	{ { 32, 8 }, { 28, 2 }, { 16, 4 }, { 20, 4 }, { 24, 4 }, { 40, 8 }, { 112, 8 } },
	old_layout =	{ { 2, 2 },  { 4, 2 },  { 6, 2 },  { 8, 2 },  { 10, 2 }, { 16, 4 }, { 24, 4 } },
	i386_layout =	{ { 4, 4 },  { 8, 2 },  { 10, 2 }, { 12, 2 }, { 14, 2 }, { 20, 4 }, { 40, 4 } },
	stat64_layout =	{ { 88, 8 }, { 16, 4 }, { 20, 4 }, { 24, 4 }, { 28, 4 }, { 44, 8 }, { 72, 4 } };
/* clang-format on */

static const struct stat_layout *stat_layout(void)
{
	if (road.call == CALL_statx)
		return &statx_layout;
	if (road.call >= CALL_oldstat && road.call <= CALL_oldfstat)
		return &old_layout;
	if (road.call >= CALL_stat64)
		return &stat64_layout;
	return on_i386() ? &i386_layout : &native_layout;
}

static long pick(const char *buffer, struct place place)
{
	long value = 0;

	memcpy(&value, buffer + place.offset, place.size);
	return value;
}

long road_stat(const char *path, struct stat *st)
{
	const struct stat_layout *layout = stat_layout();
	char buffer[256] = {};
	long result;

	switch (road.call) {
	case CALL_fstat:
	case CALL_oldfstat:
	case CALL_fstat64:
		result = GO(ASSERT_OK(open(path, O_RDONLY)), buffer);
		break;
	case CALL_newfstatat:
	case CALL_fstatat64:
		result = GO(AT_FDCWD, path, buffer, 0);
		break;
	case CALL_statx:
		result = GO(AT_FDCWD, path, 0, STATX_BASIC_STATS, buffer);
		break;
	default:
		result = GO(path, buffer);
	}
	*st = (struct stat){ .st_ino = pick(buffer, layout->ino),
			     .st_mode = pick(buffer, layout->mode),
			     .st_nlink = pick(buffer, layout->nlink),
			     .st_uid = pick(buffer, layout->uid),
			     .st_gid = pick(buffer, layout->gid),
			     .st_size = pick(buffer, layout->size),
			     .st_mtime = pick(buffer, layout->mtime) };
	return result;
}

/* Returns the length of the record. */
static size_t parse_entry(const char *record, struct listed *entry)
{
	size_t word = road.call == CALL_getdents64 || !on_i386() ? 8 : 4;
	size_t len = pick(record, (struct place){ 2 * word, 2 });
	const char *name = record + 2 * word + 2;

	entry->ino = pick(record, (struct place){ 0, word });
	entry->next = pick(record, (struct place){ word, word });
	if (road.call == CALL_getdents64)
		entry->type = (unsigned char)*name++;
	else
		entry->type = road.call == CALL_getdents ? record[len - 1] : DT_UNKNOWN;
	ASSERT_LT(strlen(name), sizeof(entry->name));
	memcpy(entry->name, name, strlen(name) + 1);
	return len;
}

long road_list_once(int fd, size_t room, struct directory *directory)
{
	char buffer[4096] = {};
	long result;

	ASSERT_LE(room, sizeof(buffer));
	result = GO(fd, buffer, room);
	/* readdir() returns 1 for its one entry, which ends this loop as well. */
	for (long at = 0; at < result; directory->count++) {
		ASSERT_LT(directory->count, ARRAY_SIZE(directory->entries));
		at += parse_entry(buffer + at, &directory->entries[directory->count]);
	}
	return result;
}

long road_list(int fd, size_t room, struct directory *directory)
{
	long result;

	directory->count = 0;
	do
		result = road_list_once(fd, room, directory);
	while (result > 0);
	return result;
}

static int by_name(const void *a, const void *b)
{
	return strcmp(((const struct listed *)a)->name, ((const struct listed *)b)->name);
}

const char *names_of(const struct directory *directory)
{
	static struct directory sorted;
	static char text[sizeof(sorted)];
	char *end = text;

	sorted = *directory;
	qsort(sorted.entries, sorted.count, sizeof(sorted.entries[0]), by_name);
	*end = '\0';
	for (int i = 0; i < sorted.count; i++) {
		const char *name = sorted.entries[i].name;

		if (strcmp(name, ".") != 0 && strcmp(name, "..") != 0)
			end += sprintf(end, "%s%s", end == text ? "" : " ", name);
	}
	return text;
}

const struct listed *entry_named(const struct directory *directory, const char *name)
{
	for (int i = 0; i < directory->count; i++)
		if (!strcmp(directory->entries[i].name, name))
			return &directory->entries[i];
	FAIL("%s is not among \"%s\"", name, names_of(directory));
}
