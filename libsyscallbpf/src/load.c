// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* Loading an object, and listing what was loaded. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include <bpf/bpf.h>

#include "error.h"
#include "hooks.h"
#include "object.h"
#include "scope.h"

static bool needs_hooks(struct syscallbpf_object *obj, bool even_optional)
{
	struct syscallbpf_program *prog;

	syscallbpf_object__for_each_program(prog, obj) {
		if (bpf_program__autoload(prog->bpf) && (even_optional || !prog->optional))
			return true;
	}
	return false;
}

/* @kernel is NULL if it has no hook at all. */
static int set_type(struct syscallbpf_program *prog, const struct syscallbpf_kernel *kernel,
		    struct syscallbpf_error *err)
{
	int present = kernel ? syscallbpf_kernel__has_hook(kernel, prog->hook, err) : 0;

	if (present < 0)
		return present;
	if (present) {
		bpf_program__set_type(prog->bpf, syscallbpf_kernel__prog_type(kernel));
		bpf_program__set_expected_attach_type(prog->bpf, prog->hook);
		return 0;
	}
	if (!prog->optional)
		return sbpf_fail(
			err, -EOPNOTSUPP,
			"%s: this kernel lacks the hook \"%s\", which %s() needs: update the kernel, or end the section with \"?\" to make the program optional",
			prog->obj->label, sbpf_hook(prog->hook)->name,
			bpf_program__name(prog->bpf));
	prog->skipped = true;
	return bpf_program__set_autoload(prog->bpf, false);
}

static int set_types(struct syscallbpf_object *obj, struct syscallbpf_error *err)
{
	struct syscallbpf_kernel *kernel;
	struct syscallbpf_program *prog;
	struct syscallbpf_error why;
	int ret = 0;

	if (!needs_hooks(obj, true))
		return 0;
	kernel = syscallbpf_kernel__open(&why);
	if (!kernel && (why.code != -EOPNOTSUPP || needs_hooks(obj, false)))
		return sbpf_fail(err, why.code, "%s", why.message);

	syscallbpf_object__for_each_program(prog, obj) {
		if (!ret && bpf_program__autoload(prog->bpf))
			ret = set_type(prog, kernel, err);
	}
	syscallbpf_kernel__close(kernel);
	return ret;
}

static int check_types(const struct syscallbpf_object *obj, struct syscallbpf_error *err)
{
	struct bpf_program *bpf;

	bpf_object__for_each_program(bpf, obj->bpf) {
		if (bpf_program__autoload(bpf) && bpf_program__type(bpf) == BPF_PROG_TYPE_UNSPEC)
			return sbpf_fail(
				err, -EINVAL,
				"%s: %s() is in the unknown section \"%s\"; a syscall program's is \"" SBPF_SECTION_PREFIX
				"<hook>\"",
				obj->label, bpf_program__name(bpf), bpf_program__section_name(bpf));
	}
	return 0;
}

static enum sbpf_place stock_place(const struct bpf_program *bpf)
{
	switch (bpf_program__type(bpf)) {
	case BPF_PROG_TYPE_CGROUP_DEVICE:
	case BPF_PROG_TYPE_CGROUP_SKB:
	case BPF_PROG_TYPE_CGROUP_SOCK:
	case BPF_PROG_TYPE_CGROUP_SOCK_ADDR:
	case BPF_PROG_TYPE_CGROUP_SOCKOPT:
	case BPF_PROG_TYPE_CGROUP_SYSCTL:
	case BPF_PROG_TYPE_SOCK_OPS:
		return SBPF_CGROUP;
	case BPF_PROG_TYPE_SK_LOOKUP:
		return SBPF_NETNS;
	case BPF_PROG_TYPE_LSM:
		return bpf_program__expected_attach_type(bpf) == BPF_LSM_CGROUP ? SBPF_CGROUP :
										  SBPF_SYSTEM;
	case BPF_PROG_TYPE_EXT:
	case BPF_PROG_TYPE_TRACING:
		return SBPF_SYSTEM;
	case BPF_PROG_TYPE_KPROBE:
	case BPF_PROG_TYPE_RAW_TRACEPOINT:
	case BPF_PROG_TYPE_RAW_TRACEPOINT_WRITABLE:
	case BPF_PROG_TYPE_TRACEPOINT:
		/* Only the section can name their target. */
		return strchr(bpf_program__section_name(bpf), '/') ? SBPF_SYSTEM : SBPF_NOWHERE;
	default:
		return SBPF_NOWHERE;
	}
}

static int add_program(struct sbpf_bundle *bundle, struct syscallbpf_object *obj,
		       struct bpf_program *bpf, struct syscallbpf_error *err)
{
	const char *name = bpf_program__name(bpf);
	struct syscallbpf_program *ours = syscallbpf_object__find_program(obj, name, NULL);
	struct sbpf_prog prog = { .attach_type = bpf_program__expected_attach_type(bpf) };
	char section[SBPF_MAX_SECTION];

	if (ours) {
		prog.set = ours->set;
		snprintf(section, sizeof(section), "%s%s%s", sbpf_hook(ours->hook)->section,
			 ours->names ? "/" : "", ours->names ?: "");
	} else {
		snprintf(section, sizeof(section), "%s", bpf_program__section_name(bpf));
	}
	if (bpf_program__autoattach(bpf))
		prog.place = ours ? SBPF_CGROUP : stock_place(bpf);
	prog.fd = sbpf_dup(bpf_program__fd(bpf), err);
	return prog.fd < 0 ? prog.fd : sbpf_bundle_add_prog(bundle, &prog, name, section, err);
}

static int fill_bundle(struct sbpf_bundle *bundle, struct syscallbpf_object *obj,
		       struct syscallbpf_error *err)
{
	struct bpf_program *bpf;
	struct bpf_map *map;
	int ret;

	bpf_object__for_each_program(bpf, obj->bpf) {
		ret = bpf_program__fd(bpf) < 0 ? 0 : add_program(bundle, obj, bpf, err);
		if (ret)
			return ret;
	}
	bpf_object__for_each_map(map, obj->bpf) {
		int fd;

		if (!bpf_map__autocreate(map))
			continue;
		fd = sbpf_dup(bpf_map__fd(map), err);
		ret = fd < 0 ? fd : sbpf_bundle_add_map(bundle, sbpf_map_name(map), fd, err);
		if (ret)
			return ret;
	}
	return 0;
}

static int is_program(void *id, const void *key __attribute__((unused)), const void *value)
{
	return *(const __u32 *)value == *(const __u32 *)id;
}

/* 1 if a tail-call table of @bundle holds @prog, 0 if none does, or an error. */
static int is_in_table(const struct sbpf_bundle *bundle, const struct sbpf_prog *prog,
		       struct syscallbpf_error *err)
{
	struct bpf_prog_info info = {};
	__u32 len = sizeof(info);
	int ret = 0;

	for (const struct syscallbpf_map *map = bundle->maps; !ret && map; map = map->next) {
		if (map->info.type != BPF_MAP_TYPE_PROG_ARRAY)
			continue;
		if (!info.id && bpf_obj_get_info_by_fd(prog->fd, &info, &len))
			return sbpf_fail_errno(err, "%s: cannot describe %s(): %m", bundle->name,
					       prog->name);
		ret = syscallbpf_map__for_each(map, sizeof(__u32), sizeof(__u32), is_program,
					       &info.id, err);
	}
	return ret;
}

static bool has_another(const struct sbpf_bundle *bundle, const struct sbpf_prog *prog)
{
	for (size_t i = 0; i < bundle->prog_count; i++) {
		const struct sbpf_prog *other = &bundle->progs[i];

		if (other != prog && other->place == prog->place &&
		    other->attach_type == prog->attach_type)
			return true;
	}
	return false;
}

/*
 * The target of a tail call needs its caller's section, but must not run on its own. If every
 * program of a hook is a target, the first is also the entry.
 */
static int leave_out_targets(struct sbpf_bundle *bundle, struct syscallbpf_error *err)
{
	for (size_t i = bundle->prog_count; i--;) {
		struct sbpf_prog *prog = &bundle->progs[i];
		int ret = has_another(bundle, prog) ? is_in_table(bundle, prog, err) : 0;

		if (ret < 0)
			return ret;
		if (ret)
			prog->place = SBPF_NOWHERE;
	}
	return 0;
}

int sbpf_object_load(struct syscallbpf_object *obj, struct syscallbpf_error *err)
{
	struct sbpf_bundle *bundle;
	int ret;

	ret = sbpf_object_require(obj, SBPF_OPEN, err) ?:
		      set_types(obj, err)	       ?:
							 check_types(obj, err);
	if (ret)
		return ret;

	obj->state = SBPF_REFUSED;
	ret = sbpf_load_explained(obj, err);
	if (ret)
		return ret;
	bundle = sbpf_bundle_new(bpf_object__name(obj->bpf));
	ret = bundle ? fill_bundle(bundle, obj, err) : sbpf_no_memory(err);
	ret = ret ?: leave_out_targets(bundle, err);
	if (ret) {
		sbpf_bundle_put(bundle);
		return ret;
	}
	obj->bundle = bundle;
	obj->state = SBPF_LOADED;
	return 0;
}

int syscallbpf_object__load(struct syscallbpf_object *obj, struct syscallbpf_error *err)
{
	SCOPED_LOCK(&obj->lock);

	return sbpf_return(sbpf_object_load(obj, err));
}

int syscallbpf_object__link_count(struct syscallbpf_object *obj, struct syscallbpf_error *err)
{
	SCOPED_LOCK(&obj->lock);
	int count = sbpf_object_require(obj, SBPF_LOADED, err);

	for (size_t i = 0; count >= 0 && i < obj->bundle->prog_count; i++)
		count += obj->bundle->progs[i].place != SBPF_NOWHERE;
	return count;
}

const char *syscallbpf_object__verifier_log(struct syscallbpf_object *obj)
{
	SCOPED_LOCK(&obj->lock);

	return obj->verifier_log ?: "";
}
