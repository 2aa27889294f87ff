/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Small files for tests to work on, and the calls that open, stat and list them. */
#ifndef SELFTESTS_FILES_H
#define SELFTESTS_FILES_H

#include <sys/stat.h>

#include "road.h"

void write_file(const char *path, const char *text);
/* These return text that lasts until the next call. */
const char *read_rest(int fd);
const char *read_file(const char *path);
const char *absolute(const char *path);

bool is_asleep(pid_t task);
bool exists(const char *path);
struct stat stat_of(const char *path);

extern const enum call open_calls[], stat_calls[], getdents_calls[];

/* Not for creat(), which has no flags. By handle, the file must exist. */
long road_open(const char *path, int flags, int mode);
/* Fills the fields that every layout has: ino, mode, nlink, uid, gid, size and mtime. */
long road_stat(const char *path, struct stat *st);

struct listed {
	char name[256];
	unsigned long ino;
	long next; /* the position after this entry; not from readdir() */
	int type; /* DT_UNKNOWN from readdir() */
};

struct directory {
	struct listed entries[64];
	int count;
};

/* Makes one call with this much room, and appends its entries. Returns as the call does. */
long road_list_once(int fd, size_t room, struct directory *directory);
/* Lists to the end. Returns 0 or a negative errno. */
long road_list(int fd, size_t room, struct directory *directory);
/* The names other than "." and "..", sorted and with a space between. */
const char *names_of(const struct directory *directory);
const struct listed *entry_named(const struct directory *directory, const char *name);

#endif /* SELFTESTS_FILES_H */
