// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "agent/hosts.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <syscallbpf.h>
#include <unistd.h>

#include "agent/inodes.h"
#include "agent/loop.h"
#include "command/fail.h"
#include "pod/state.h"

#define HOSTS_FILE "/etc/hosts"
#define BOM "\xef\xbb\xbf"
#define REFRESH_SECONDS 30

struct hosts {
	struct netiso_hosts *table;
	int watch_fd; /* readable when a refresh may be due */
};

/* Returns the file's inode number, or 0 if it is missing or too large. */
static __u64 read_copy(struct netiso_hosts_copy *copy)
{
	char path[PATH_MAX];
	struct stat status;
	FILE *file;
	bool whole;

	if (!realpath(HOSTS_FILE, path) || strlen(path) >= sizeof(copy->path))
		return 0;
	memcpy(copy->path, path, strlen(path) + 1);
	file = fopen(path, "re");
	if (!file)
		return 0;
	copy->size = fread(copy->text, 1, sizeof(copy->text), file);
	whole = copy->size < sizeof(copy->text) && !ferror(file) && !fstat(fileno(file), &status);
	fclose(file);
	if (!whole)
		return 0;
	/* After the pod's lines, a byte order mark would be in the middle of the file. */
	if (copy->size >= sizeof(BOM) - 1 && !memcmp(copy->text, BOM, sizeof(BOM) - 1)) {
		copy->size -= sizeof(BOM) - 1;
		memmove(copy->text, copy->text + sizeof(BOM) - 1, copy->size);
	}
	return status.st_ino;
}

static void refresh(void *data)
{
	struct hosts *hosts = data;
	struct netiso_hosts *table = hosts->table;
	__u32 spare = !table->current;
	char events[4096];
	__u64 ino;

	while (read(hosts->watch_fd, events, sizeof(events)) > 0)
		;
	/* The directory tells of a new file, and the file of a write. The timer covers a failure. */
	inotify_add_watch(hosts->watch_fd, "/etc", IN_CREATE | IN_MOVED_TO);
	inotify_add_watch(hosts->watch_fd, HOSTS_FILE, IN_MODIFY | IN_ATTRIB);

	ino = read_copy(&table->copies[spare]);
	if (ino)
		__atomic_store_n(&table->current, spare, __ATOMIC_RELEASE);
	inodes_set(NETISO_COPIED_HOSTS, ino);
}

int hosts_watch(void)
{
	static struct hosts hosts;
	struct syscallbpf_error error;
	struct syscallbpf_map *map = syscallbpf_map__open_pinned(PIN_PATH, "hosts", &error);

	if (!map)
		return fail("%s", error.message);
	hosts.table = mmap(NULL, sizeof(*hosts.table), PROT_READ | PROT_WRITE, MAP_SHARED,
			   syscallbpf_map__fd(map), 0);
	syscallbpf_map__close(map);
	if (hosts.table == MAP_FAILED)
		return fail("cannot map the copy of %s: %m", HOSTS_FILE);
	hosts.watch_fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	if (hosts.watch_fd < 0)
		return fail("cannot watch %s: %m", HOSTS_FILE);
	refresh(&hosts);
	return loop_watch(hosts.watch_fd, refresh, &hosts) ?:
		       loop_every(REFRESH_SECONDS, refresh, &hosts);
}
