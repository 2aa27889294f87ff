// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* Carrying maps over to an object that replaces another. */
#include <string.h>

#include "error.h"
#include "globals.h"
#include "object.h"

/* Constants and tail-call tables belong to the code, and go with it. */
static bool holds_state(const struct syscallbpf_map *map)
{
	if (sbpf_map_holds_globals(map->name))
		return !(map->info.map_flags & BPF_F_RDONLY_PROG);
	return map->info.type != BPF_MAP_TYPE_PROG_ARRAY;
}

/* The map of @old that @map succeeds, unless the caller has chosen one for it. */
static const struct syscallbpf_map *predecessor(const struct bpf_map *map,
						const struct sbpf_bundle *old)
{
	const struct syscallbpf_map *found = sbpf_bundle_find_map(old, sbpf_map_name(map), NULL);

	if (!found || !holds_state(found) || !bpf_map__autocreate(map) || bpf_map__fd(map) >= 0)
		return NULL;
	return found;
}

static int check_definition(const struct syscallbpf_object *obj, const struct bpf_map *map,
			    const struct syscallbpf_map *old, struct syscallbpf_error *err)
{
	const struct {
		const char *name;
		__u32 was, is;
	} parts[] = {
		{ "type", old->info.type, bpf_map__type(map) },
		{ "key size", old->info.key_size, bpf_map__key_size(map) },
		{ "value size", old->info.value_size, bpf_map__value_size(map) },
		{ "map_flags", old->info.map_flags, bpf_map__map_flags(map) },
		/* libbpf sizes a perf event array that has no size. */
		{ "max_entries", old->info.max_entries,
		  bpf_map__max_entries(map) ?: old->info.max_entries },
	};

	for (size_t i = 0; i < sizeof(parts) / sizeof(parts[0]); i++) {
		if (parts[i].was != parts[i].is)
			return sbpf_fail(
				err, -EINVAL,
				"%s: cannot keep the map \"%s\", whose %s changed from %u to %u: give the new map another name, or ask for fresh maps",
				obj->label, old->name, parts[i].name, parts[i].was, parts[i].is);
	}
	return 0;
}

static int reuse(struct bpf_map *map, const struct syscallbpf_map *old,
		 struct syscallbpf_error *err)
{
	int ret = bpf_map__reuse_fd(map, old->fd);

	return ret ? sbpf_fail(err, ret, "cannot keep the map \"%s\": %m", old->name) : 0;
}

static bool same_layout(const struct btf *btf, const struct btf *old_btf, const char *name)
{
	const struct btf_type *section = sbpf_data_section(btf, name);
	const struct btf_type *old_section = sbpf_data_section(old_btf, name);

	if (!section || !old_section || btf_vlen(section) != btf_vlen(old_section))
		return false;
	for (int i = 0; i < btf_vlen(section); i++) {
		struct sbpf_var var = sbpf_var_at(btf, section, i);
		struct sbpf_var old = sbpf_var_at(old_btf, old_section, i);

		if (var.offset != old.offset || var.size != old.size || strcmp(var.name, old.name))
			return false;
	}
	return true;
}

/* An unchanged section is shared, so that no update is lost. inherit.c copies from any other. */
static int keep_globals(const struct syscallbpf_object *obj, struct bpf_map *map,
			const struct syscallbpf_map *old, struct syscallbpf_error *err)
{
	struct btf *old_btf;
	int ret = sbpf_map_btf(old, &old_btf, err);
	bool same;

	if (ret)
		return ret;
	same = same_layout(bpf_object__btf(obj->bpf), old_btf, old->name);
	btf__free(old_btf);
	return same && !check_definition(obj, map, old, NULL) ? reuse(map, old, err) : 0;
}

int sbpf_load_keeping(struct syscallbpf_object *obj, const struct sbpf_bundle *old,
		      struct syscallbpf_error *err)
{
	const struct syscallbpf_map *kept;
	struct bpf_map *map;
	int ret = sbpf_object_require(obj, SBPF_OPEN, err);

	bpf_object__for_each_map(map, obj->bpf) {
		kept = ret ? NULL : predecessor(map, old);
		if (kept && !bpf_map__is_internal(map))
			ret = check_definition(obj, map, kept, err);
	}
	if (ret)
		return ret;

	bpf_object__for_each_map(map, obj->bpf) {
		kept = ret ? NULL : predecessor(map, old);
		if (kept)
			ret = bpf_map__is_internal(map) ? keep_globals(obj, map, kept, err) :
							  reuse(map, kept, err);
	}
	ret = ret ?: sbpf_object_load(obj, err);
	/* It is tied to these maps now, so it must not be loaded for anything else. */
	if (ret)
		obj->state = SBPF_REFUSED;
	return ret;
}

int sbpf_check_kept(const struct syscallbpf_object *obj, const struct sbpf_bundle *old,
		    struct syscallbpf_error *err)
{
	for (const struct syscallbpf_map *map = obj->bundle->maps; map; map = map->next) {
		const struct syscallbpf_map *was = sbpf_bundle_find_map(old, map->name, NULL);

		if (was && holds_state(was) && !sbpf_map_holds_globals(map->name) &&
		    was->info.id != map->info.id)
			return sbpf_fail(
				err, -EINVAL,
				"%s: it was loaded with its own map \"%s\", so the running one would be lost: use syscallbpf_object__load_for(), or ask for fresh maps",
				obj->label, map->name);
	}
	return 0;
}
