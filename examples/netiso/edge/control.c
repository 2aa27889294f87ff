// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "edge/control.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "command/fail.h"
#include "edge/links.h"

const struct port_guard port_guards[] = {
	{ "guard_ports4", EDGE_LINKS "/guard_ports4", BPF_CGROUP_INET4_POST_BIND },
	{ "guard_ports6", EDGE_LINKS "/guard_ports6", BPF_CGROUP_INET6_POST_BIND },
	{},
};

static int open_pin(const char *directory, const char *name)
{
	char path[PATH_MAX];
	int fd;

	snprintf(path, sizeof(path), "%s/%s", directory, name);
	fd = pinned_open(path);
	return fd < 0 ? fail("%s: %m; run \"netiso up\"", path) : fd;
}

int edge_program(const char *name)
{
	return open_pin(EDGE_PINS "/progs", name);
}

int edge_map(const char *name)
{
	return open_pin(EDGE_PINS "/maps", name);
}

int edge_call(int control_fd, enum edge_operation operation, struct edge_request *request)
{
	union bpf_attr attr;

	request->format = NETISO_FORMAT;
	request->operation = operation;
	memset(&attr, 0, sizeof(attr));
	attr.test.prog_fd = control_fd;
	attr.test.ctx_in = (uintptr_t)request;
	attr.test.ctx_size_in = sizeof(*request);
	if (bpf_call(BPF_PROG_TEST_RUN, &attr))
		return -1;
	errno = -(int)attr.test.retval;
	return errno ? -1 : 0;
}

static int attach_once(const struct port_guard *guard, int cgroup)
{
	int fd, err = 0;

	if (!access(guard->pin, F_OK))
		return 0;
	fd = edge_program(guard->program);
	if (fd < 0)
		return -1;
	if (link_ensure(guard->pin, fd, cgroup, guard->type, 0))
		err = fail("cannot attach %s: %m", guard->program);
	close(fd);
	return err;
}

int edge_guard_ports(void)
{
	int root = open(CGROUP_ROOT, O_RDONLY | O_DIRECTORY | O_CLOEXEC), err = 0;

	if (root < 0)
		return fail("%s: %m", CGROUP_ROOT);
	for (const struct port_guard *guard = port_guards; !err && guard->program; guard++)
		err = attach_once(guard, root);
	close(root);
	return err;
}

static int visit_all(int map, int pods, publication_visitor *visit, void *data)
{
	struct publication_key key, next;
	int result = 0;

	/* The next key is fetched ahead, so that a visitor may delete its own. */
	for (int end = map_call(BPF_MAP_GET_NEXT_KEY, map, NULL, &next); !end && !result;) {
		struct publication value;
		struct netiso_pod pod;
		__u32 tag;

		key = next;
		end = map_call(BPF_MAP_GET_NEXT_KEY, map, &key, &next);
		if (map_call(BPF_MAP_LOOKUP_ELEM, map, &key, &value))
			continue;
		tag = value.space;
		if (!map_call(BPF_MAP_LOOKUP_ELEM, pods, &tag, &pod))
			result = visit(&key, &value, &pod, data);
		else if (errno == ENOENT)
			result = visit(&key, &value, NULL, data);
		else
			result = fail("cannot read a pod's record: %m");
	}
	return result;
}

int publications_for_each(publication_visitor *visit, void *data)
{
	int map = edge_map("publications"), pods, result = -1;

	if (map < 0)
		return -1;
	pods = open_pin(PIN_PATH "/maps", "pods");
	if (pods >= 0) {
		result = visit_all(map, pods, visit, data);
		close(pods);
	}
	close(map);
	return result;
}
