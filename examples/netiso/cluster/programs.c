// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "cluster/programs.h"

#include <bpf/bpf.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <net/if.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cluster/border.h"
#include "cluster/devices.h"
#include "cluster/maps.h"
#include "command/fail.h"
#include "edge/control.h"
#include "edge/links.h"
#include "node/network.h"
#include "pod/address.h"
#include "pod/state.h"

#include "cluster.skel.h"

enum target {
	ROOT_CGROUP,
	TUNNEL
};

static const struct hook {
	const char *program, *pin;
	enum target target;
	__u32 type;
} hooks[] = {
#define HOOK(program, target, type)                                  \
	{                                                            \
		program, CLUSTER_PINS "/link-" program, target, type \
	}
	HOOK("bound4", ROOT_CGROUP, BPF_CGROUP_INET4_POST_BIND),
	HOOK("bound6", ROOT_CGROUP, BPF_CGROUP_INET6_POST_BIND),
	HOOK("tunnel_out", TUNNEL, ATTACH_TCX_EGRESS),
	HOOK("tunnel_in", TUNNEL, ATTACH_TCX_INGRESS),
	{},
};

static void index_ranges(struct netiso_range *indexed, const struct netiso_range *ranges,
			 unsigned int count)
{
	/* With no mask, a prefix that is not zero holds nothing. */
	indexed[0].prefix = indexed[1].prefix = in6addr_loopback;
	for (unsigned int i = 0; i < count; i++)
		indexed[address_is4(&ranges[i].prefix)] = ranges[i];
}

static void describe(const struct settings *settings, int tunnel, struct cluster_node *node)
{
	const struct member *self = &settings->self;

	*node = (struct cluster_node){
		.ip = self->ip,
		.netns_cookie = network_cookie(),
		.underlay = settings->underlay,
		.tunnel = tunnel,
		.first_port = self->first_port,
		.direct = self->transport == TRANSPORT_DIRECT,
		.forwards = json_is_true(json_object_get(settings->store, "forwards")),
	};
	if (self->transport != TRANSPORT_VXLAN)
		node->port_count = self->last_port - self->first_port + 1;
	memcpy(node->key, self->key, sizeof(node->key));
	index_ranges(node->whole, settings->whole, settings->whole_count);
	index_ranges(node->own, self->ranges, self->range_count);
}

static const char *folder_of(const struct cluster_bpf *skeleton, const struct bpf_map *map)
{
	if (map == skeleton->maps.realms || map == skeleton->maps.tenants ||
	    map == skeleton->maps.self_backed)
		return PIN_PATH "/maps";
	return map == skeleton->maps.exempt ? EDGE_PINS "/maps" : CLUSTER_PINS;
}

static int load(struct cluster_bpf *skeleton)
{
	struct bpf_map *map;

	bpf_object__for_each_map(map, skeleton->obj) {
		char path[PATH_MAX];

		/* What CPUs remember holds only for the programs that learnt it. */
		if (bpf_map__is_internal(map) || bpf_map__type(map) == BPF_MAP_TYPE_PERCPU_ARRAY)
			continue;
		snprintf(path, sizeof(path), "%s/%s", folder_of(skeleton, map), bpf_map__name(map));
		if (bpf_map__set_pin_path(map, path))
			return -1;
	}
	return cluster_bpf__load(skeleton);
}

/* The device of a pinned tcx link. That is 0 once the device is gone, and -1 with no pin. */
static int device_of(const struct hook *hook)
{
	struct bpf_link_info info = {};
	int fd = pinned_open(hook->pin), err;
	__u32 size = sizeof(info);

	if (fd < 0)
		return -1;
	err = bpf_obj_get_info_by_fd(fd, &info, &size);
	close(fd);
	/* tcx's part of the union begins as XDP's does. */
	return err ? -1 : (int)info.xdp.ifindex;
}

static int attach(const struct hook *hook, int program, int target)
{
	bool on_device = hook->target != ROOT_CGROUP;

	if (on_device && device_of(hook) != target && link_remove(hook->pin))
		return -1;
	if (!access(hook->pin, F_OK))
		return link_switch(hook->pin, program);
	return link_ensure(hook->pin, program, target, hook->type, on_device ? ATTACH_FIRST : 0);
}

static int attach_all(const struct cluster_bpf *skeleton)
{
	int cgroup = open(CGROUP_ROOT, O_RDONLY | O_DIRECTORY | O_CLOEXEC), err = 0;
	const struct cluster_node *node = &skeleton->rodata->self;
	int targets[] = { cgroup, (int)node->tunnel };

	for (const struct hook *hook = hooks; hook->program && !err; hook++) {
		const struct bpf_program *program = bpf_object__find_program_by_name(skeleton->obj,
										     hook->program);

		if (attach(hook, bpf_program__fd(program), targets[hook->target]))
			err = fail("cannot attach the cluster's program %s: %m", hook->program);
	}
	close(cgroup);
	return err;
}

/* The tunnel comes last, since the underlay's programs guard its port. */
static int install(const struct cluster_bpf *skeleton, const struct settings *settings)
{
	struct border_programs border = {
		.control = bpf_program__fd(skeleton->progs.change_border),
		.sending = bpf_program__fd(skeleton->progs.underlay_out),
		.receiving = bpf_program__fd(skeleton->progs.underlay_in),
	};

	if (settings_save(settings) || underlay_attach(&border, &settings->self))
		return -1;
	return attach_all(skeleton);
}

int cluster_programs_install(const struct settings *settings, int tunnel)
{
	/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it cannot see libbpf free a skeleton */
	struct cluster_bpf *skeleton = cluster_bpf__open();
	int err;

	if (!skeleton)
		return fail("cannot open the cluster's programs: %m");
	describe(settings, tunnel, &skeleton->rodata->self);
	if (load(skeleton))
		err = fail("cannot load the cluster's programs: %m");
	else
		err = install(skeleton, settings);
	cluster_bpf__destroy(skeleton);
	maps_forget();
	return err;
}

int cluster_programs_check(const struct settings *settings)
{
	int devices[] = { 0, (int)if_nametoindex(TUNNEL_NAME) ?: -2 };

	for (const struct hook *hook = hooks; hook->program; hook++) {
		if (hook->target == ROOT_CGROUP ? access(hook->pin, F_OK) :
						  device_of(hook) != devices[hook->target])
			return fail("the cluster's program %s is detached; run \"netiso up\"",
				    hook->program);
	}
	return underlay_check(settings);
}

int cluster_programs_remove(void)
{
	const struct dirent *entry;
	DIR *pins;

	maps_forget();
	for (const struct hook *hook = hooks; hook->program; hook++) {
		if (link_remove(hook->pin))
			return fail("cannot remove %s: %m", hook->pin);
	}
	if (underlay_detach())
		return -1;
	pins = opendir(CLUSTER_PINS);
	if (!pins)
		return errno == ENOENT ? 0 : fail(CLUSTER_PINS ": %m");
	while ((entry = readdir(pins)))
		unlinkat(dirfd(pins), entry->d_name, 0);
	closedir(pins);
	return rmdir(CLUSTER_PINS) ? fail("cannot remove " CLUSTER_PINS ": %m") : 0;
}
