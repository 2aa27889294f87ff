// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* Loading and removing the edge's programs. */
#include <errno.h>
#include <limits.h>
#include <net/if.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cluster/cluster.h"
#include "command/fail.h"
#include "edge/duties.h"
#include "edge/edge.h"
#include "edge/links.h"
#include "edge/reserved.h"
#include "node/network.h"
#include "pod/address.h"

#include "edge.skel.h"

int share_core_maps(struct bpf_object *object)
{
	struct bpf_map *map;

	bpf_object__for_each_map(map, object) {
		char path[PATH_MAX];
		int fd, err;

		if (bpf_map__is_internal(map))
			continue;
		snprintf(path, sizeof(path), PIN_PATH "/maps/%s", bpf_map__name(map));
		fd = pinned_open(path);
		if (fd < 0 && errno == ENOENT)
			continue;
		err = fd < 0 || bpf_map__reuse_fd(map, fd) ? fail("%s: %m", path) : 0;
		if (fd >= 0)
			close(fd);
		if (err)
			return -1;
	}
	return 0;
}

static struct edge_shortcuts shortcuts_for(const struct state *state, bool is4)
{
	for (__u32 i = 0; i < state->range_count; i++) {
		const struct netiso_range *range = &state->ranges[i];

		if (address_is4(&range->prefix) == is4)
			return (struct edge_shortcuts){ *range, range_gateway(range) };
	}
	return (struct edge_shortcuts){};
}

static int pin(struct syscallbpf_object *object, struct syscallbpf_error *error)
{
	LIBBPF_OPTS(syscallbpf_attach_opts, opts, .pin_path = EDGE_PINS);
	struct syscallbpf_attachment *attachment = syscallbpf_attachment__open(EDGE_PINS, error);
	int err = -1;

	if (attachment) {
		err = syscallbpf_attachment__replace(attachment, object, NULL, error);
	} else if (error->code == -ENOENT && !syscallbpf_object__load(object, error)) {
		attachment = syscallbpf_object__attach(object, CGROUP_ROOT, &opts, error);
		err = attachment ? 0 : -1;
	}
	syscallbpf_attachment__close(attachment);
	return err;
}

static int load(const struct state *state)
{
	struct edge_bpf *skeleton = edge_bpf__open();
	struct syscallbpf_object *object;
	struct syscallbpf_error error;
	int err;

	if (!skeleton)
		return fail("cannot open the edge's programs: %m");
	skeleton->rodata->node.netns_cookie = state->netns_cookie;
	skeleton->rodata->node.link_index = if_nametoindex(NETISO_LINK);
	skeleton->rodata->node.range_count = state->range_count;
	memcpy(skeleton->rodata->node.ranges, state->ranges, sizeof(state->ranges));
	cluster_ranges(skeleton->rodata->cluster_ranges);
	skeleton->rodata->shortcuts[0] = shortcuts_for(state, true);
	skeleton->rodata->shortcuts[1] = shortcuts_for(state, false);
	bpf_program__set_autoattach(skeleton->progs.guard_ports4, false);
	bpf_program__set_autoattach(skeleton->progs.guard_ports6, false);

	object = syscallbpf_object__from_skeleton(skeleton->skeleton, &error);
	err = share_core_maps(skeleton->obj);
	if (!err && (!object || pin(object, &error)))
		err = fail("%s", error.message);
	syscallbpf_object__close(object);
	edge_bpf__destroy(skeleton);
	return err;
}

int edge_install(const struct state *state)
{
	if (mkdir(EDGE_LINKS, 0700) && errno != EEXIST)
		return fail("%s: %m", EDGE_LINKS);
	return load(state) || exempt_apply() || reserved_update() || border_set() ||
			       guards_renew() ?
		       -1 :
		       0;
}

int edge_remove(const struct state *state)
{
	struct syscallbpf_attachment *attachment;
	struct syscallbpf_error error;
	int err;

	if (guards_remove())
		return -1;
	attachment = syscallbpf_attachment__open(EDGE_PINS, &error);
	if (!attachment)
		return error.code == -ENOENT ? 0 : fail("%s", error.message);
	err = state->netns_cookie == network_cookie() ? reserved_release() : 0;
	if (!err && syscallbpf_attachment__detach(attachment, &error))
		err = fail("%s", error.message);
	syscallbpf_attachment__close(attachment);
	return err;
}

int edge_watch(int state_fd)
{
	struct state state;

	if (state_read(state_fd, &state) || resolver_watch(&state))
		return -1;
	return sweep_watch(state_fd);
}
