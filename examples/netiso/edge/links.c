// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "edge/links.h"

#include <errno.h>
#include <stdint.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* How long another command may take between making a link and pinning it. */
#define PATIENCE_MS 10000

int bpf_call(enum bpf_cmd command, union bpf_attr *attr)
{
	return (int)syscall(SYS_bpf, command, attr, sizeof(*attr));
}

static int pin_call(enum bpf_cmd command, const char *path, int fd)
{
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	attr.pathname = (uintptr_t)path;
	attr.bpf_fd = fd;
	return bpf_call(command, &attr);
}

int pinned_open(const char *path)
{
	return pin_call(BPF_OBJ_GET, path, 0);
}

int map_call(enum bpf_cmd command, int map_fd, const void *key, void *value)
{
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	attr.map_fd = map_fd;
	attr.key = (uintptr_t)key;
	attr.value = (uintptr_t)value;
	return bpf_call(command, &attr);
}

int link_create(int program_fd, int target, __u32 type, __u32 flags)
{
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	attr.link_create.prog_fd = program_fd;
	attr.link_create.target_fd = target;
	attr.link_create.attach_type = type;
	attr.link_create.flags = flags;
	return bpf_call(BPF_LINK_CREATE, &attr);
}

static int close_after(int fd, int result)
{
	int saved = errno;

	close(fd);
	errno = saved;
	return result;
}

int link_ensure(const char *path, int program_fd, int target, __u32 type, __u32 flags)
{
	for (int waited = 0; access(path, F_OK); waited++) {
		int fd = link_create(program_fd, target, type, flags);

		if (fd >= 0 && !close_after(fd, pin_call(BPF_OBJ_PIN, path, fd)))
			break;
		/* A device takes a program once. Whoever was first will pin it, or die. */
		if (errno != EEXIST || waited == PATIENCE_MS)
			return -1;
		usleep(1000);
	}
	return 0;
}

int link_switch(const char *path, int program_fd)
{
	int fd = pinned_open(path);
	union bpf_attr attr;

	if (fd < 0)
		return -1;
	memset(&attr, 0, sizeof(attr));
	attr.link_update.link_fd = fd;
	attr.link_update.new_prog_fd = program_fd;
	return close_after(fd, bpf_call(BPF_LINK_UPDATE, &attr));
}

int link_remove(const char *path)
{
	int fd = pinned_open(path);
	union bpf_attr attr;

	if (fd < 0)
		return errno == ENOENT ? 0 : -1;
	memset(&attr, 0, sizeof(attr));
	attr.link_detach.link_fd = fd;
	/* Unpinned first: a pin whose link is detached would pass for a working one. */
	return close_after(fd, unlink(path) ?: bpf_call(BPF_LINK_DETACH, &attr));
}
