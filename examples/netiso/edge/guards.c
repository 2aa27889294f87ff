// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* Upkeep of the links that keep the host's sockets off published ports. */
#include <bpf/bpf.h>
#include <errno.h>
#include <unistd.h>

#include "command/fail.h"
#include "edge/duties.h"
#include "edge/links.h"

static bool is_detached(const struct port_guard *guard)
{
	struct bpf_link_info info = {};
	int fd = pinned_open(guard->pin);
	__u32 size = sizeof(info);

	if (fd < 0)
		return false;
	bpf_obj_get_info_by_fd(fd, &info, &size);
	close(fd);
	return !info.cgroup.cgroup_id;
}

static int drop(const struct port_guard *guard)
{
	return link_remove(guard->pin) ? fail("cannot remove %s: %m", guard->pin) : 0;
}

static int renew(const struct port_guard *guard)
{
	int fd, err = 0;

	if (is_detached(guard))
		return drop(guard);
	fd = edge_program(guard->program);
	if (fd < 0)
		return -1;
	if (link_switch(guard->pin, fd) && errno != ENOENT)
		err = fail("cannot update %s: %m", guard->pin);
	close(fd);
	return err;
}

static int is_live(const struct publication_key *key __attribute__((unused)),
		   const struct publication *value __attribute__((unused)),
		   const struct netiso_pod *pod, void *data __attribute__((unused)))
{
	return pod != NULL;
}

int guards_renew(void)
{
	for (const struct port_guard *guard = port_guards; guard->program; guard++) {
		if (renew(guard))
			return -1;
	}
	/* Running pods asked for these when they started, but someone may have taken them away. */
	return publications_for_each(is_live, NULL) ? edge_guard_ports() : 0;
}

int guards_remove(void)
{
	for (const struct port_guard *guard = port_guards; guard->program; guard++) {
		if (drop(guard))
			return -1;
	}
	return rmdir(EDGE_LINKS) && errno != ENOENT ? fail("%s: %m", EDGE_LINKS) : 0;
}

int guards_check(void)
{
	for (const struct port_guard *guard = port_guards; guard->program; guard++) {
		if (is_detached(guard))
			return fail("the program %s is detached; run \"netiso up\"",
				    guard->program);
	}
	return 0;
}
