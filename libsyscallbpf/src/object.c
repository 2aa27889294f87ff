// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* Opening, adopting and closing objects. */
#include <stdio.h>
#include <string.h>

#include "error.h"
#include "object.h"
#include "scope.h"

static struct syscallbpf_object *new_object(const char *label, struct syscallbpf_error *err)
{
	struct syscallbpf_object *obj = calloc(1, sizeof(*obj));

	if (obj)
		obj->label = strdup(label);
	if (!obj || !obj->label) {
		free(obj);
		sbpf_no_memory(err);
		return NULL;
	}
	pthread_mutex_init(&obj->lock, NULL);
	return obj;
}

void syscallbpf_object__close(struct syscallbpf_object *obj)
{
	if (!obj)
		return;
	sbpf_bundle_put(obj->bundle);
	if (obj->image.data)
		bpf_object__close(obj->bpf);
	while (obj->settings) {
		struct sbpf_setting *setting = obj->settings;

		obj->settings = setting->next;
		free(setting);
	}
	for (size_t i = 0; i < obj->program_count; i++)
		free(obj->programs[i].names);
	pthread_mutex_destroy(&obj->lock);
	free(obj->inherited);
	free(obj->programs);
	free(obj->verifier_log);
	free(obj->image.data);
	free(obj->label);
	free(obj);
}

static int find_programs(struct syscallbpf_object *obj, struct syscallbpf_error *err)
{
	struct bpf_program *bpf;
	size_t count = 0;

	bpf_object__for_each_program(bpf, obj->bpf)
		count++;
	obj->programs = calloc(count + 1, sizeof(*obj->programs));
	if (!obj->programs)
		return sbpf_no_memory(err);

	bpf_object__for_each_program(bpf, obj->bpf) {
		int ret;

		if (bpf_program__fd(bpf) >= 0)
			return sbpf_fail(
				err, -EBUSY,
				"%s: already loaded; adopt it straight after opening, and load it with syscallbpf_object__load()",
				obj->label);
		ret = sbpf_read_section(&obj->programs[obj->program_count], obj, bpf, err);
		if (ret < 0)
			return ret;
		obj->program_count += ret;
	}
	return 0;
}

/* Finishes any way of opening, whose result so far is @ret. */
static struct syscallbpf_object *finish(struct syscallbpf_object *obj, int ret,
					struct syscallbpf_error *err)
{
	ret = ret ?: find_programs(obj, err);
	if (!ret)
		return obj;
	syscallbpf_object__close(obj);
	sbpf_return(ret);
	return NULL;
}

/* @name is the object's, unless @opts has one. */
static int open_image(struct syscallbpf_object *obj, const char *name,
		      const struct bpf_object_open_opts *opts, struct syscallbpf_error *err)
{
	SCOPED_MEMORY struct bpf_object_open_opts *named = NULL;
	size_t size = opts ? opts->sz : 0;
	int ret = sbpf_image_check(&obj->image, obj->label, err);

	if (ret)
		return ret;

	/* The caller's libbpf may have a longer struct than the one that we were built with. */
	if (size < sizeof(*named))
		size = sizeof(*named);
	named = calloc(1, size);
	if (!named)
		return sbpf_no_memory(err);
	if (opts)
		memcpy(named, opts, opts->sz);
	named->sz = size;
	named->object_name = named->object_name ?: name;
	obj->caller_logs = named->kernel_log_buf;

	obj->bpf = bpf_object__open_mem(obj->image.data, obj->image.size, named);
	if (obj->bpf)
		return 0;
	if (errno == ENOMEM)
		return sbpf_no_memory(err);
	if (!obj->image.has_btf)
		return sbpf_fail(
			err, -ENOEXEC,
			"%s: it has no BTF, which maps and kernel functions need: compile it with -g",
			obj->label);
	return sbpf_fail(err, -ENOEXEC, "%s: libbpf cannot read it (its warnings say why)",
			 obj->label);
}

struct syscallbpf_object *syscallbpf_object__open_file(const char *path,
						       const struct bpf_object_open_opts *opts,
						       struct syscallbpf_error *err)
{
	struct syscallbpf_object *obj = new_object(path, err);
	const char *base = basename(path);
	char name[256];
	int ret;

	if (!obj)
		return NULL;
	base += strspn(base, ".");
	snprintf(name, sizeof(name), "%.*s", (int)strcspn(base, "."), base);
	ret = sbpf_image_read(&obj->image, path, err) ?: open_image(obj, name, opts, err);
	return finish(obj, ret, err);
}

struct syscallbpf_object *syscallbpf_object__open_mem(const void *data, size_t size,
						      const struct bpf_object_open_opts *opts,
						      struct syscallbpf_error *err)
{
	bool named = opts && opts->sz > offsetof(typeof(*opts), object_name) && opts->object_name;
	struct syscallbpf_object *obj = new_object(named ? opts->object_name : "object", err);

	if (!obj)
		return NULL;
	obj->image.data = malloc(size ?: 1);
	if (!obj->image.data)
		return finish(obj, sbpf_no_memory(err), err);
	if (size)
		memcpy(obj->image.data, data, size);
	obj->image.size = size;
	return finish(obj, open_image(obj, obj->label, opts, err), err);
}

struct syscallbpf_object *syscallbpf_object__from_bpf_object(struct bpf_object *bpf,
							     struct syscallbpf_error *err)
{
	struct syscallbpf_object *obj;

	if (!bpf) {
		sbpf_report(err, -EINVAL, "there is no object to adopt: opening it failed");
		return NULL;
	}
	obj = new_object(bpf_object__name(bpf), err);
	if (!obj)
		return NULL;
	obj->bpf = bpf;
	return finish(obj, 0, err);
}

struct syscallbpf_object *syscallbpf_object__from_skeleton(struct bpf_object_skeleton *skeleton,
							   struct syscallbpf_error *err)
{
	struct syscallbpf_object *obj;

	obj = syscallbpf_object__from_bpf_object(skeleton ? *skeleton->obj : NULL, err);
	if (obj)
		obj->skeleton = skeleton;
	return obj;
}

struct bpf_object *syscallbpf_object__bpf_object(const struct syscallbpf_object *obj)
{
	return obj->bpf;
}

int sbpf_object_require(const struct syscallbpf_object *obj, enum sbpf_object_state state,
			struct syscallbpf_error *err)
{
	if (obj->state == state)
		return 0;
	switch (obj->state) {
	case SBPF_OPEN:
		return sbpf_fail(err, -EINVAL,
				 "%s: not loaded yet; call syscallbpf_object__load() first",
				 obj->label);
	case SBPF_LOADED:
		return sbpf_fail(err, -EBUSY, "%s: already loaded", obj->label);
	default:
		return sbpf_fail(err, -EINVAL, "%s: it failed to load; open it again", obj->label);
	}
}

const char *sbpf_map_name(const struct bpf_map *map)
{
	const char *name = bpf_map__name(map);

	if (!bpf_map__is_internal(map) || name[0] == '.')
		return name;
	return strrchr(name, '.') ?: name;
}

struct syscallbpf_map *syscallbpf_object__find_map(struct syscallbpf_object *obj, const char *name,
						   struct syscallbpf_error *err)
{
	SCOPED_LOCK(&obj->lock);

	if (sbpf_object_require(obj, SBPF_LOADED, err))
		return NULL;
	return sbpf_bundle_find_map(obj->bundle, name, err);
}
