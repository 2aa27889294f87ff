// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* Keeps the edge's programs on the host's devices. A link is pinned as PROGRAM or PROGRAM-INDEX. */
#include <bpf/bpf.h>
#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <libmnl/libmnl.h>
#include <linux/rtnetlink.h>

#include "agent/loop.h"
#include "command/fail.h"
#include "edge/duties.h"
#include "edge/links.h"

#define LOOPBACK_INDEX 1
#define OWN_DEVICES "netiso"
#define NOTICE_SIZE 32768

/* Answers must be understood before the first call goes out. */
static const struct direction {
	const char *program;
	__u32 type;
} directions[] = {
	{ "edge_arriving", ATTACH_TCX_INGRESS },
	{ "edge_leaving", ATTACH_TCX_EGRESS },
	{},
};

struct link_path {
	char text[sizeof(EDGE_LINKS) + NAME_MAX + 1];
};

static struct link_path link_path(const struct direction *direction, unsigned int index)
{
	struct link_path path;

	snprintf(path.text, sizeof(path.text), EDGE_LINKS "/%s-%u", direction->program, index);
	return path;
}

static int attach(const struct direction *direction, unsigned int index, const char *name)
{
	struct link_path path = link_path(direction, index);
	int fd, err = 0;

	if (!access(path.text, F_OK))
		return 0;
	fd = edge_program(direction->program);
	if (fd < 0)
		return -1;
	if (link_ensure(path.text, fd, (int)index, direction->type, 0) && errno != ENODEV)
		err = fail("cannot attach %s to %s: %m", direction->program, name);
	close(fd);
	return err;
}

static int cover(unsigned int index, const char *name)
{
	for (const struct direction *direction = directions; direction->program; direction++) {
		if (attach(direction, index, name))
			return -1;
	}
	return 0;
}

static int cover_groups(void)
{
	static const struct direction groups = { "edge_groups", ATTACH_TCX_EGRESS };

	return attach(&groups, if_nametoindex(NETISO_LINK), NETISO_LINK);
}

static bool is_at_edge(unsigned int index, const char *name)
{
	return index != LOOPBACK_INDEX && strncmp(name, OWN_DEVICES, strlen(OWN_DEVICES)) != 0;
}

static int for_each_device(int (*visit)(unsigned int index, const char *name))
{
	struct if_nameindex *all = if_nameindex();
	int err = 0;

	if (!all)
		return fail("cannot list the host's devices: %m");
	for (const struct if_nameindex *device = all; device->if_index; device++) {
		if (is_at_edge(device->if_index, device->if_name))
			err |= visit(device->if_index, device->if_name);
	}
	if_freenameindex(all);
	return err;
}

static int for_each_link(int (*visit)(const char *path, const char *program, unsigned int index))
{
	DIR *directory = opendir(EDGE_LINKS);
	struct dirent *entry;
	int err = 0;

	if (!directory)
		return errno == ENOENT ? 0 : fail("%s: %m", EDGE_LINKS);
	while ((entry = readdir(directory))) {
		char *index = strchr(entry->d_name, '-');
		struct link_path path;

		if (entry->d_name[0] == '.')
			continue;
		snprintf(path.text, sizeof(path.text), EDGE_LINKS "/%s", entry->d_name);
		if (index)
			*index++ = '\0';
		err |= visit(path.text, entry->d_name, index ? strtoul(index, NULL, 10) : 0);
	}
	closedir(directory);
	return err;
}

static int drop(const char *path, const char *program __attribute__((unused)),
		unsigned int index __attribute__((unused)))
{
	return link_remove(path) ? fail("cannot remove %s: %m", path) : 0;
}

static int renew(const char *path, const char *program, unsigned int index)
{
	char name[IF_NAMESIZE];
	int fd, err = 0;

	if (index && !if_indextoname(index, name) && errno == ENXIO)
		return drop(path, program, index);
	fd = edge_program(program);
	if (fd < 0)
		return -1;
	/* A device that has the index of one that is gone needs a link of its own. */
	if (link_switch(path, fd))
		err = errno == ENOLINK ? drop(path, program, index) :
					 fail("cannot update %s: %m", path);
	close(fd);
	return err;
}

static int is_live(const struct publication_key *key __attribute__((unused)),
		   const struct publication *value __attribute__((unused)),
		   const struct netiso_pod *pod, void *data __attribute__((unused)))
{
	return pod != NULL;
}

static bool has_tenants(void)
{
	int map = pinned_open(PIN_PATH "/maps/tenants");
	struct netiso_tenant_id first;
	bool found = map >= 0 && !map_call(BPF_MAP_GET_NEXT_KEY, map, NULL, &first);

	if (map >= 0)
		close(map);
	return found;
}

/* Running pods asked for these when they started, but someone may have taken them away. */
static int cover_needs(void)
{
	if (publications_for_each(is_live, NULL))
		return edge_guard_ports() ?: edge_cover_loopback();
	return has_tenants() ? edge_cover_loopback() : 0;
}

int devices_cover(void)
{
	int err = for_each_link(renew);

	return for_each_device(cover) | cover_groups() | cover_needs() | err;
}

int devices_uncover(void)
{
	if (for_each_link(drop))
		return -1;
	return rmdir(EDGE_LINKS) && errno != ENOENT ? fail("%s: %m", EDGE_LINKS) : 0;
}

static int check(unsigned int index, const char *name)
{
	for (const struct direction *direction = directions; direction->program; direction++) {
		if (access(link_path(direction, index).text, F_OK))
			return fail("pods cannot reach outside through %s; run \"netiso up\"",
				    name);
	}
	return 0;
}

static int check_attached(const char *path, const char *program, unsigned int index)
{
	struct bpf_link_info info = {};
	int fd = pinned_open(path);
	__u32 size = sizeof(info);
	char name[IF_NAMESIZE];

	if (fd < 0)
		return 0;
	bpf_obj_get_info_by_fd(fd, &info, &size);
	close(fd);
	/* A tcx link starts as an XDP one does, with its device. */
	if (info.type == BPF_LINK_TYPE_CGROUP ? info.cgroup.cgroup_id : info.xdp.ifindex)
		return 0;
	if (index && !if_indextoname(index, name))
		return 0;
	return fail("the program %s is detached; run \"netiso up\"", program);
}

int devices_check(void)
{
	return for_each_device(check) | for_each_link(check_attached);
}

static int note_change(const struct nlmsghdr *message, void *data __attribute__((unused)))
{
	const struct ifinfomsg *device = mnl_nlmsg_get_payload(message);
	char name[IF_NAMESIZE];

	/* A bridge tells of its ports in the same way, in a family of its own. */
	if (device->ifi_family != AF_UNSPEC)
		return MNL_CB_OK;
	if (message->nlmsg_type == RTM_DELLINK) {
		for (const struct direction *each = directions; each->program; each++)
			link_remove(link_path(each, device->ifi_index).text);
	} else if (if_indextoname(device->ifi_index, name) && is_at_edge(device->ifi_index, name)) {
		cover(device->ifi_index, name);
	}
	return MNL_CB_OK;
}

static void catch_up(void *socket)
{
	_Alignas(struct nlmsghdr) char buffer[NOTICE_SIZE];
	bool lost = false;
	ssize_t size;

	while ((size = mnl_socket_recvfrom(socket, buffer, sizeof(buffer))) >= 0 ||
	       errno == ENOBUFS || errno == ENOSPC) {
		if (size < 0)
			lost = true;
		else
			mnl_cb_run(buffer, size, 0, 0, note_change, NULL);
	}
	if (lost)
		devices_cover();
}

int devices_watch(void)
{
	struct mnl_socket *socket = mnl_socket_open2(NETLINK_ROUTE, SOCK_CLOEXEC | SOCK_NONBLOCK);

	if (!socket || mnl_socket_bind(socket, RTMGRP_LINK, MNL_SOCKET_AUTOPID))
		return fail("cannot watch the host's devices: %m");
	return devices_cover() ?: loop_watch(mnl_socket_get_fd(socket), catch_up, socket);
}
