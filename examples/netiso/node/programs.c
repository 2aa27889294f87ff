// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "node/programs.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <syscallbpf.h>
#include <unistd.h>

#include "cluster/cluster.h"
#include "command/fail.h"
#include "netiso.skel.h"
#include "node/network.h"
#include "node/view.h"
#include "pod/address.h"
#include "ranges.skel.h"
#include "runtime/adopt.h"

/*
 * Each cgroup takes a dozen ids or more, for its files, and a pod takes one tag. So tags
 * that start from the parent's id, divided by this, lie above all those of an earlier "up".
 */
#define CGROUP_IDS_PER_TAG 4

static int describe_node(const struct state *state, struct netiso_node *node)
{
	struct stat parent, directory, file, logs, uts;

	if (stat(CGROUP_PARENT, &parent) || stat(STATE_DIRECTORY, &directory) ||
	    stat(STATE_FILE, &file) || stat(LOGS_DIRECTORY, &logs) ||
	    stat("/proc/self/ns/uts", &uts))
		return fail("cannot examine the node's files: %m");
	*node = (struct netiso_node){
		.netns_cookie = state->netns_cookie,
		.first_tag = parent.st_ino / CGROUP_IDS_PER_TAG + 1,
		.state_directory_ino = directory.st_ino,
		.state_file_ino = file.st_ino,
		.state_dev = file.st_dev,
		.logs_dev = logs.st_dev,
		.uts_ino = uts.st_ino,
		.has_ipv6 = network_has_loopback(AF_INET6),
		.mtu = cluster_pod_mtu(),
		.range_count = state->range_count,
		.in_cluster = cluster_is_joined(),
	};
	memcpy(node->ranges, state->ranges, sizeof(node->ranges));
	memcpy(node->backing, state->backing, sizeof(node->backing));
	return view_describe(node);
}

static int attach(struct syscallbpf_object *object, struct syscallbpf_error *error)
{
	LIBBPF_OPTS(syscallbpf_attach_opts, opts, .pin_path = PIN_PATH);
	struct syscallbpf_attachment *attachment = NULL;

	if (!syscallbpf_object__load(object, error))
		attachment = syscallbpf_object__attach(object, CGROUP_PARENT, &opts, error);
	syscallbpf_attachment__close(attachment);
	return attachment ? 0 : -1;
}

static int replace(struct syscallbpf_object *object, struct syscallbpf_error *error)
{
	struct syscallbpf_attachment *attachment = syscallbpf_attachment__open(PIN_PATH, error);
	int err = attachment ? syscallbpf_attachment__replace(attachment, object, NULL, error) : -1;

	syscallbpf_attachment__close(attachment);
	return err;
}

/* Tells the LSM programs which tasks to confine. */
static int set_parent(const struct netiso_bpf *skeleton)
{
	int fd = open(CGROUP_PARENT, O_RDONLY | O_DIRECTORY | O_CLOEXEC), zero = 0;

	if (fd < 0 || bpf_map_update_elem(bpf_map__fd(skeleton->maps.parent), &zero, &fd, BPF_ANY))
		return fail("cannot confine %s: %m", CGROUP_PARENT);
	close(fd);
	return 0;
}

int programs_install(const struct state *state)
{
	struct netiso_bpf *skeleton = netiso_bpf__open();
	struct syscallbpf_object *object;
	struct syscallbpf_error error;
	int err;

	if (!skeleton)
		return fail("cannot open the BPF programs: %m");
	bpf_program__set_autoattach(skeleton->progs.open_low_ports4, false);
	bpf_program__set_autoattach(skeleton->progs.open_low_ports6, false);
	object = syscallbpf_object__from_skeleton(skeleton->skeleton, &error);
	if (describe_node(state, &skeleton->rodata->node))
		err = -1;
	else if (!object || (state->ready ? replace(object, &error) : attach(object, &error)))
		err = fail("%s", error.message);
	else
		err = set_parent(skeleton) ?: adopted_upgrade(object);
	syscallbpf_object__close(object);
	netiso_bpf__destroy(skeleton);
	return err;
}

int programs_remove(void)
{
	struct syscallbpf_error error;
	struct syscallbpf_attachment *attachment = syscallbpf_attachment__open(PIN_PATH, &error);
	int err = attachment ? syscallbpf_attachment__detach(attachment, &error) : error.code;

	syscallbpf_attachment__close(attachment);
	return err && err != -ENOENT ? fail("%s", error.message) : 0;
}

/* Returns 0 or a negative errno. The object stays loaded for the next range. */
static int change_range(const struct netiso_range *range, const char *program_name)
{
	static struct ranges_bpf *skeleton;
	struct netiso_range request = *range;
	LIBBPF_OPTS(bpf_test_run_opts, opts, .ctx_in = &request, .ctx_size_in = sizeof(request));
	const struct bpf_program *program;

	if (!skeleton)
		skeleton = ranges_bpf__open_and_load();
	if (!skeleton)
		return -EOPNOTSUPP;
	program = bpf_object__find_program_by_name(skeleton->obj, program_name);
	return bpf_prog_test_run_opts(bpf_program__fd(program), &opts) ?: (int)opts.retval;
}

static int reserve(const struct netiso_range *range, const char *program_name)
{
	int err = change_range(range, program_name);

	if (err == -EEXIST || err == -EADDRINUSE)
		return fail(
			"%s overlaps a range that something else has reserved; see /proc/net/port_spaces",
			range_format(range).text);
	return err ? fail("cannot reserve %s: %s", range_format(range).text, strerror(-err)) : 0;
}

int programs_reserve(const struct netiso_range *range)
{
	return reserve(range, "reserve");
}

int programs_reserve_backing(const struct netiso_range *range)
{
	return reserve(range, "reserve_backing");
}

int programs_release(const struct netiso_range *range)
{
	int err = change_range(range, "release");

	if (err && err != -ENOENT)
		return fail("cannot release %s: %s", range_format(range).text, strerror(-err));
	return 0;
}
