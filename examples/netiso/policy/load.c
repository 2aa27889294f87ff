// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "policy/load.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "command/fail.h"
#include "edge/duties.h"
#include "policy.skel.h"
#include "policy/lsm.h"

/* No pod can have this name. */
#define LOAD_LOCK ".policy"

static const __u32 only_key;

static int read_node(struct policy_node *node)
{
	struct syscallbpf_error error;
	struct syscallbpf_map *map = syscallbpf_map__open_pinned(POLICY_PIN, "policy_node", &error);
	int err;

	*node = (struct policy_node){};
	if (!map)
		return error.code == -ENOENT ? 0 : fail("%s", error.message);
	err = syscallbpf_map__lookup(map, &only_key, sizeof(only_key), node, sizeof(*node), &error);
	syscallbpf_map__close(map);
	if (err)
		return fail("%s", error.message);
	if (node->format && node->format != POLICY_FORMAT)
		return fail("%s has format %u, and this netiso knows only %u; use the newer netiso",
			    POLICY_PIN, node->format, POLICY_FORMAT);
	return 1;
}

int policy_maps_open(struct policy_maps *maps)
{
	struct {
		const char *name;
		struct syscallbpf_map **map;
	} wanted[] = {
		{ "governed", &maps->governed }, { "tables", &maps->tables },
		{ "tries", &maps->tries },	 { "sources", &maps->sources },
		{ "deeds", &maps->deeds },
	};
	struct syscallbpf_error error;
	int found;

	*maps = (struct policy_maps){};
	found = read_node(&maps->node);
	for (size_t i = 0; found > 0 && i < sizeof(wanted) / sizeof(*wanted); i++) {
		*wanted[i].map = syscallbpf_map__open_pinned(POLICY_PIN, wanted[i].name, &error);
		if (!*wanted[i].map)
			return fail("%s", error.message);
	}
	return found;
}

void policy_maps_close(struct policy_maps *maps)
{
	syscallbpf_map__close(maps->governed);
	syscallbpf_map__close(maps->tables);
	syscallbpf_map__close(maps->tries);
	syscallbpf_map__close(maps->sources);
	syscallbpf_map__close(maps->deeds);
}

int policy_program(const char *name)
{
	char path[sizeof(POLICY_PIN) + 64];
	int fd;

	snprintf(path, sizeof(path), POLICY_PIN "/progs/%s", name);
	fd = bpf_obj_get(path);
	return fd < 0 ? fail("%s: %m; run \"netiso up\"", path) : fd;
}

static bool starts_with(const struct bpf_program *program, const char *word)
{
	return !strncmp(bpf_program__name(program), word, strlen(word));
}

static void choose_programs(struct bpf_object *object, __u32 features)
{
	struct bpf_program *program;

	bpf_object__for_each_program(program, object) {
		if (starts_with(program, "policy_") || policy_lsm_links(bpf_program__name(program)))
			bpf_program__set_autoattach(program, false);
		if (starts_with(program, "programs_"))
			bpf_program__set_autoload(program, features & FEATURE_PROGRAMS);
		else if (starts_with(program, "confine_"))
			bpf_program__set_autoload(program, features & FEATURE_CONFINEMENT);
	}
}

static int attach_or_replace(struct syscallbpf_object *object, struct syscallbpf_error *error)
{
	LIBBPF_OPTS(syscallbpf_attach_opts, opts, .pin_path = POLICY_PIN);
	struct syscallbpf_attachment *attachment = syscallbpf_attachment__open(POLICY_PIN, error);
	int err = -1;

	if (attachment) {
		err = syscallbpf_attachment__replace(attachment, object, NULL, error);
	} else if (error->code == -ENOENT && !syscallbpf_object__load(object, error)) {
		attachment = syscallbpf_object__attach(object, CGROUP_PARENT, &opts, error);
		err = attachment ? 0 : -1;
	}
	syscallbpf_attachment__close(attachment);
	return err;
}

/* By a program, since writing the whole record could undo what "govern" has just added to it. */
static int record_features(const struct policy_bpf *skeleton, __u32 features)
{
	LIBBPF_OPTS(bpf_test_run_opts, opts, .ctx_in = &features, .ctx_size_in = sizeof(features));

	if (bpf_prog_test_run_opts(bpf_program__fd(skeleton->progs.record_features), &opts))
		return fail("cannot record the policy's programs: %m");
	return 0;
}

static int install(__u32 features)
{
	struct policy_bpf *skeleton = policy_bpf__open();
	struct syscallbpf_object *object;
	struct syscallbpf_error error;
	int err;

	if (!skeleton)
		return fail("cannot open the policy's programs: %m");
	choose_programs(skeleton->obj, features);
	object = syscallbpf_object__from_skeleton(skeleton->skeleton, &error);
	if (share_core_maps(skeleton->obj))
		err = -1;
	else if (!object || attach_or_replace(object, &error))
		err = fail("%s", error.message);
	else
		err = record_features(skeleton, features);
	syscallbpf_object__close(object);
	policy_bpf__destroy(skeleton);
	return err;
}

int policy_load(int state_fd, __u32 features)
{
	struct policy_node node;
	int err;

	if (lock_name(state_fd, LOAD_LOCK))
		return -1;
	err = read_node(&node) < 0 ? -1 : 0;
	if (!err && (!node.format || features & ~node.features))
		err = install(node.features | features);
	unlock_name(state_fd, LOAD_LOCK);
	return err;
}

int policy_reload(void)
{
	struct policy_node node;
	int found = read_node(&node);

	return found > 0 ? install(node.features) : found;
}

int policy_unload(void)
{
	struct syscallbpf_error error;
	struct syscallbpf_attachment *attachment = syscallbpf_attachment__open(POLICY_PIN, &error);
	int err = attachment ? syscallbpf_attachment__detach(attachment, &error) : error.code;

	syscallbpf_attachment__close(attachment);
	return err && err != -ENOENT ? fail("%s", error.message) : 0;
}
