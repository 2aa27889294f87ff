// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "policy/links.h"

#include <bpf/bpf.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "command/fail.h"
#include "edge/links.h"
#include "policy/load.h"

#define FILEID_KERNFS 0xfe

static const struct hook {
	const char *program;
	__u32 type;
	__u32 needed_by; /* a flag of the policy, or 0 for all */
} hooks[] = {
	{ "policy_socket", BPF_CGROUP_SYSCALL_SOCKET, 0 },
	{ "policy_bind", BPF_CGROUP_SYSCALL_BIND_EXIT, 0 },
	{ "policy_listen", BPF_CGROUP_SYSCALL_LISTEN, 0 },
	{ "policy_accept", BPF_CGROUP_SOCK_OPS, POLICY_HAS_PROGRAMS },
	{ "policy_send", BPF_CGROUP_SYSCALL_SENDMSG, POLICY_HAS_PROGRAMS },
	{ "policy_connect4", BPF_CGROUP_INET4_CONNECT, 0 },
	{ "policy_connect6", BPF_CGROUP_INET6_CONNECT, 0 },
	{ "policy_egress", BPF_CGROUP_INET_EGRESS, 0 },
	{ "policy_ingress", BPF_CGROUP_INET_INGRESS, 0 },
	{},
};

struct link_path {
	char text[sizeof(POLICY_LINKS) + 64];
};

static struct link_path link_path(__u64 id, const char *program)
{
	struct link_path path;

	snprintf(path.text, sizeof(path.text), POLICY_LINKS "/%llu-%.32s", id, program);
	return path;
}

/* Fails with ESTALE if it is gone. */
static int cgroup_open_by_id(__u64 id)
{
	union {
		struct file_handle handle;
		char room[sizeof(struct file_handle) + sizeof(id)];
	} name = { .handle = { .handle_bytes = sizeof(id), .handle_type = FILEID_KERNFS } };
	int root = open(CGROUP_ROOT, O_RDONLY | O_DIRECTORY | O_CLOEXEC), fd, saved;

	if (root < 0)
		return -1;
	memcpy(name.room + sizeof(name.handle), &id, sizeof(id));
	fd = open_by_handle_at(root, &name.handle, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	saved = errno;
	close(root);
	errno = saved;
	return fd;
}

/* If that cannot be told, it is not, and keeps its policy. */
bool cgroup_is_gone(__u64 id)
{
	int fd = cgroup_open_by_id(id);

	if (fd < 0)
		return errno == ESTALE;
	close(fd);
	return false;
}

static int add_links(int cgroup_fd, __u64 id, __u32 flags)
{
	if (mkdir(POLICY_LINKS, 0700) && errno != EEXIST)
		return fail("cannot make %s: %m", POLICY_LINKS);
	for (const struct hook *hook = hooks; hook->program; hook++) {
		struct link_path path = link_path(id, hook->program);
		int fd, err;

		if (hook->needed_by & ~flags)
			continue;
		fd = policy_program(hook->program);
		if (fd < 0)
			return -1;
		err = link_ensure(path.text, fd, cgroup_fd, hook->type, 0) ?
			      fail("cannot attach %s to the pod: %m", hook->program) :
			      0;
		close(fd);
		if (err)
			return -1;
	}
	return 0;
}

int policy_links_add(__u64 id, __u32 flags)
{
	int fd = cgroup_open_by_id(id), err;

	if (fd < 0)
		return errno == ESTALE ? 0 : fail("cannot open the pod's cgroup: %m");
	err = add_links(fd, id, flags);
	close(fd);
	return err;
}

static bool is_attached(const char *path, __u64 id)
{
	struct bpf_link_info info = {};
	__u32 size = sizeof(info);
	int fd = bpf_obj_get(path);
	bool attached;

	if (fd < 0)
		return false;
	attached = !bpf_obj_get_info_by_fd(fd, &info, &size) && info.cgroup.cgroup_id == id;
	close(fd);
	return attached;
}

bool policy_links_are_whole(__u64 id, __u32 flags)
{
	for (const struct hook *hook = hooks; hook->program; hook++) {
		if (!(hook->needed_by & ~flags) &&
		    !is_attached(link_path(id, hook->program).text, id))
			return false;
	}
	return true;
}

/* The kernel detaches a cgroup's links when its last socket has gone too. */
bool policy_links_are_spent(__u64 id)
{
	return cgroup_is_gone(id) && !is_attached(link_path(id, "policy_ingress").text, id);
}

static int for_each_link(int (*visit)(__u64 id, const char *program))
{
	DIR *directory = opendir(POLICY_LINKS);
	struct dirent *entry;
	int err = 0;

	if (!directory)
		return errno == ENOENT ? 0 : fail("%s: %m", POLICY_LINKS);
	while (!err && (entry = readdir(directory))) {
		char *rest;
		__u64 id = strtoull(entry->d_name, &rest, 10);

		if (*rest == '-')
			err = visit(id, rest + 1);
	}
	closedir(directory);
	return err;
}

static int upgrade_link(__u64 id, const char *program)
{
	struct link_path path = link_path(id, program);
	int fd = policy_program(program), err = 0;

	if (fd < 0)
		return -1;
	/* Its cgroup may go at any time, and the agent may then remove it. */
	if (link_switch(path.text, fd) && errno != ENOLINK && errno != ENOENT)
		err = fail("cannot upgrade %s: %m", path.text);
	close(fd);
	return err;
}

int policy_links_upgrade(void)
{
	return for_each_link(upgrade_link);
}

static int remove_link(__u64 id, const char *program)
{
	struct link_path path = link_path(id, program);

	return unlink(path.text) && errno != ENOENT ? fail("cannot remove %s: %m", path.text) : 0;
}

static int remove_if_spent(__u64 id, const char *program)
{
	return policy_links_are_spent(id) ? remove_link(id, program) : 0;
}

int policy_links_remove(bool all)
{
	if (for_each_link(all ? remove_link : remove_if_spent))
		return -1;
	if (all && rmdir(POLICY_LINKS) && errno != ENOENT)
		return fail("cannot remove %s: %m", POLICY_LINKS);
	return 0;
}
