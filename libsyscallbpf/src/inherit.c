// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/*
 * Carrying global variables over to an object that replaces another. It happens after loading and
 * just before the switch, so that the values are as fresh as they can be.
 */
#include <string.h>

#include "error.h"
#include "globals.h"
#include "object.h"
#include "scope.h"

/* A section's only entry. */
static const __u32 key;

/* The values of one section, with the types that describe them. */
struct snapshot {
	const struct btf *btf;
	const struct btf_type *section;
	char *values;
	size_t size;
};

static bool is_writable_section(const struct syscallbpf_map *map)
{
	return sbpf_map_holds_globals(map->name) && !(map->info.map_flags & BPF_F_RDONLY_PROG);
}

static bool has_map(const struct sbpf_bundle *bundle, const struct syscallbpf_map *map)
{
	const struct syscallbpf_map *own = sbpf_bundle_find_map(bundle, map->name, NULL);

	return own && own->info.id == map->info.id;
}

static bool was_set(const struct syscallbpf_object *obj, const char *name)
{
	for (const struct sbpf_setting *setting = obj->settings; setting; setting = setting->next) {
		if (!strcmp(setting->name, name))
			return true;
	}
	return false;
}

static bool has_inherited(const struct syscallbpf_object *obj, const struct syscallbpf_map *map)
{
	for (size_t i = 0; i < obj->inherited_count; i++) {
		if (obj->inherited[i] == map->info.id)
			return true;
	}
	return false;
}

/* The caller frees shot->values, after a failure too. */
static int take(struct snapshot *shot, const struct syscallbpf_map *map, const struct btf *btf,
		struct syscallbpf_error *err)
{
	*shot = (struct snapshot){ btf, sbpf_data_section(btf, map->name), malloc(map->value_size),
				   map->value_size };
	if (!shot->values)
		return sbpf_no_memory(err);
	return syscallbpf_map__lookup(map, &key, sizeof(key), shot->values, shot->size, err);
}

/* Returns the name of a variable that it copied, or NULL if there was none. */
static const char *copy_vars(const struct syscallbpf_object *obj, const struct snapshot *to,
			     const struct snapshot *from)
{
	const char *copied = NULL;

	for (int i = 0; to->section && from->section && i < btf_vlen(to->section); i++) {
		struct sbpf_var var = sbpf_var_at(to->btf, to->section, i);

		if (was_set(obj, var.name) || (__u64)var.offset + var.size > to->size)
			continue;
		for (int j = 0; j < btf_vlen(from->section); j++) {
			struct sbpf_var old = sbpf_var_at(from->btf, from->section, j);

			if (old.size != var.size || strcmp(old.name, var.name))
				continue;
			memcpy(to->values + var.offset, from->values + old.offset, var.size);
			copied = var.name;
			break;
		}
	}
	return copied;
}

static int copy_into(const struct syscallbpf_object *obj, const struct syscallbpf_map *map,
		     const struct snapshot *from, struct syscallbpf_error *err)
{
	struct snapshot to;
	int ret = take(&to, map, bpf_object__btf(obj->bpf), err);
	const char *copied = ret ? NULL : copy_vars(obj, &to, from);

	if (copied && obj->in_use)
		ret = sbpf_fail(
			err, -EINVAL,
			"%s: it has been attached with its own \"%s\", so the running one would be lost: open it again, or ask for fresh maps",
			obj->label, copied);
	else if (copied)
		ret = syscallbpf_map__update(map, &key, sizeof(key), to.values, to.size, BPF_ANY,
					     err);
	free(to.values);
	return ret;
}

/* A variable moves between .bss and .data when its initial value changes, so all are searched. */
static int copy_from(struct syscallbpf_object *obj, const struct syscallbpf_map *source,
		     const struct sbpf_bundle *old, struct syscallbpf_error *err)
{
	__u32 *ids = realloc(obj->inherited, (obj->inherited_count + 1) * sizeof(*ids));
	struct snapshot from = {};
	struct btf *btf;
	int ret;

	if (!ids)
		return sbpf_no_memory(err);
	obj->inherited = ids;
	ret = sbpf_map_btf(source, &btf, err) ?: take(&from, source, btf, err);
	for (const struct syscallbpf_map *map = obj->bundle->maps; !ret && map; map = map->next) {
		if (is_writable_section(map) && !has_map(old, map))
			ret = copy_into(obj, map, &from, err);
	}
	if (!ret)
		ids[obj->inherited_count++] = source->info.id;
	free(from.values);
	btf__free(btf);
	return ret;
}

/* Puts @setting in force and keeps the value that was there, so that doing it again undoes it. */
static int exchange(const struct syscallbpf_object *obj, struct sbpf_setting *setting,
		    struct syscallbpf_error *err)
{
	SCOPED_MEMORY char *was = malloc(setting->size ?: 1);
	int ret;

	if (!was)
		return sbpf_no_memory(err);
	ret = sbpf_live_global(obj->bundle, setting->name, NULL, was, setting->size, err);
	if (ret || !memcmp(was, setting->value, setting->size))
		return ret;
	ret = sbpf_live_global(obj->bundle, setting->name, setting->value, NULL, setting->size,
			       err);
	if (ret)
		return ret;
	memcpy(setting->value, was, setting->size);
	setting->exchanged = !setting->exchanged;
	return 0;
}

int sbpf_inherit_globals(struct syscallbpf_object *obj, const struct sbpf_bundle *old,
			 struct syscallbpf_error *err)
{
	int ret = 0;

	for (const struct syscallbpf_map *map = old->maps; !ret && map; map = map->next) {
		if (is_writable_section(map) && !has_map(obj->bundle, map) &&
		    !has_inherited(obj, map))
			ret = copy_from(obj, map, old, err);
	}
	/* Only a setting in a shared section is not in force yet. */
	for (struct sbpf_setting *setting = obj->settings; setting; setting = setting->next) {
		if (!ret && !obj->in_use)
			ret = exchange(obj, setting, err);
	}
	return ret;
}

void sbpf_inherit_end(struct syscallbpf_object *obj, bool replaced)
{
	obj->in_use |= replaced;
	if (obj->in_use)
		return;
	obj->inherited_count = 0;
	for (struct sbpf_setting *setting = obj->settings; setting; setting = setting->next) {
		if (setting->exchanged)
			exchange(obj, setting, NULL);
	}
}
