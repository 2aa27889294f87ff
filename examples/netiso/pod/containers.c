// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "pod/containers.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <syscallbpf.h>
#include <time.h>
#include <unistd.h>

#include "command/fail.h"

#define MEMBERS_PIN PIN_PATH "/maps/members"
#define KILL_TIMEOUT_MS 60000

/* The pin's "cgroup" entry reads "ID ONLY PATH". A later cgroup may have taken the path. */
static void find_cgroup(struct container *container)
{
	char link[sizeof(container->pin) + sizeof("/cgroup")], text[PATH_MAX] = "";
	struct stat status;
	const char *path;

	snprintf(link, sizeof(link), "%s/cgroup", container->pin);
	path = readlink(link, text, sizeof(text) - 1) > 0 ? strchr(text, '/') : NULL;
	if (!path || (stat(path, &status) ? errno == ENOENT : status.st_ino != container->id))
		path = "";
	snprintf(container->path, sizeof(container->path), "%s", path);
}

static int visit_pod(const char *name, int (*visit)(const struct container *, void *), void *data)
{
	char path[sizeof(CONTAINER_PINS) + NAME_MAX + 1];
	struct container container;
	struct dirent *entry;
	DIR *directory;
	int result = 0;

	snprintf(path, sizeof(path), CONTAINER_PINS "/%s", name);
	directory = opendir(path);
	if (!directory)
		return errno == ENOENT ? 0 : fail("%s: %m", path);
	while (!result && (entry = readdir(directory))) {
		char *suffix;

		if (!isdigit((unsigned char)entry->d_name[0]))
			continue;
		container.id = strtoull(entry->d_name, &suffix, 10);
		/* A pin with a suffix is being made or replaced, or its maker was killed. */
		if (*suffix)
			continue;
		snprintf(container.pin, sizeof(container.pin), "%s/%s", path, entry->d_name);
		find_cgroup(&container);
		result = visit(&container, data);
	}
	closedir(directory);
	return result;
}

int containers_for_each(const char *name,
			int (*visit)(const struct container *container, void *data), void *data)
{
	struct dirent *entry;
	DIR *directory;
	int result = 0;

	if (name)
		return visit_pod(name, visit, data);
	directory = opendir(CONTAINER_PINS);
	if (!directory)
		return errno == ENOENT ? 0 : fail("%s: %m", CONTAINER_PINS);
	while (!result && (entry = readdir(directory))) {
		if (entry->d_name[0] != '.')
			result = visit_pod(entry->d_name, visit, data);
	}
	closedir(directory);
	return result;
}

bool cgroup_is_populated(const char *path)
{
	char file[PATH_MAX + sizeof("/cgroup.events")], events[128] = "";
	ssize_t size;
	int fd;

	snprintf(file, sizeof(file), "%s/cgroup.events", path);
	fd = open(file, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return errno != ENOENT && errno != ENODEV;
	size = read(fd, events, sizeof(events) - 1);
	close(fd);
	return size < 0 ? errno != ENODEV : !strstr(events, "populated 0");
}

static int is_running(const struct container *container, void *data __attribute__((unused)))
{
	return container->path[0] && cgroup_is_populated(container->path);
}

bool containers_are_running(const char *name)
{
	return containers_for_each(name, is_running, NULL);
}

static long long now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000LL + now.tv_nsec / 1000000;
}

/* The cgroup itself is its runtime's to remove. */
static int end_one(const struct container *container, void *deadline)
{
	long long left = *(long long *)deadline - now_ms();
	struct syscallbpf_cgroup *cgroup;
	struct syscallbpf_error error;
	bool failed;

	if (!is_running(container, NULL))
		return 0;
	cgroup = syscallbpf_cgroup__open(container->path, &error);
	if (!cgroup)
		return error.code == -ENOENT ? 0 : fail("%s", error.message);
	failed = syscallbpf_cgroup__id(cgroup) == container->id &&
		 syscallbpf_cgroup__wait_empty(cgroup, left > 0 ? (int)left : 0, &error) &&
		 (syscallbpf_cgroup__kill(cgroup, &error) ||
		  syscallbpf_cgroup__wait_empty(cgroup, KILL_TIMEOUT_MS, &error));
	syscallbpf_cgroup__close(cgroup);
	return failed ? fail("%s", error.message) : 0;
}

int containers_end(const char *name, int grace_ms)
{
	long long deadline = now_ms() + grace_ms;

	return containers_for_each(name, end_one, &deadline);
}

static int remove_entry(const char *path, const struct stat *status __attribute__((unused)),
			int type __attribute__((unused)), struct FTW *place __attribute__((unused)))
{
	return remove(path) && errno != ENOENT;
}

static int remove_pins(const char *path)
{
	if (nftw(path, remove_entry, 4, FTW_DEPTH | FTW_PHYS) && errno != ENOENT)
		return fail("cannot remove %s: %m", path);
	return 0;
}

/* With bpf(2) itself, since "run" reaps pods too. */
static int drop_member(__u64 cgroup)
{
	union bpf_attr attr;
	int fd, err = 0;

	memset(&attr, 0, sizeof(attr));
	attr.pathname = (uintptr_t)MEMBERS_PIN;
	fd = (int)syscall(SYS_bpf, BPF_OBJ_GET, &attr, sizeof(attr));
	if (fd < 0)
		return fail("%s: %m", MEMBERS_PIN);
	memset(&attr, 0, sizeof(attr));
	attr.map_fd = fd;
	attr.key = (uintptr_t)&cgroup;
	if (syscall(SYS_bpf, BPF_MAP_DELETE_ELEM, &attr, sizeof(attr)) && errno != ENOENT)
		err = fail("cannot change %s: %m", MEMBERS_PIN);
	close(fd);
	return err;
}

static int reap_one(const struct container *container, void *any_left)
{
	if (is_running(container, NULL)) {
		*(bool *)any_left = true;
		return 0;
	}
	return drop_member(container->id) ?: remove_pins(container->pin);
}

int containers_reap(const char *name)
{
	char path[sizeof(CONTAINER_PINS) + NAME_MAX + 1];
	bool any_left = false;

	snprintf(path, sizeof(path), CONTAINER_PINS "/%s", name);
	if (access(path, F_OK))
		return 0;
	if (visit_pod(name, reap_one, &any_left))
		return -1;
	return any_left ? 1 : remove_pins(path);
}

int containers_remove_all(void)
{
	return remove_pins(CONTAINER_PINS);
}
