// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* Global variables, before and after loading. */
#include <string.h>
#include <sys/mman.h>

#include <bpf/bpf.h>

#include "error.h"
#include "globals.h"
#include "object.h"
#include "scope.h"

const struct btf_type *sbpf_data_section(const struct btf *btf, const char *name)
{
	int id = btf ? btf__find_by_name_kind(btf, name, BTF_KIND_DATASEC) : -ENOENT;

	return id < 0 ? NULL : btf__type_by_id(btf, id);
}

struct sbpf_var sbpf_var_at(const struct btf *btf, const struct btf_type *section, int index)
{
	const struct btf_var_secinfo *place = &btf_var_secinfos(section)[index];
	const struct btf_type *var = btf__type_by_id(btf, place->type);

	if (!var || !btf_is_var(var))
		return (struct sbpf_var){ .name = "", .is_static = true };
	return (struct sbpf_var){
		.name = btf__name_by_offset(btf, var->name_off) ?: "",
		.offset = place->offset,
		.size = place->size,
		.type = var->type,
		.is_static = btf_var(var)->linkage == BTF_VAR_STATIC,
	};
}

int sbpf_map_btf(const struct syscallbpf_map *map, struct btf **btf, struct syscallbpf_error *err)
{
	*btf = NULL;
	if (!map->info.btf_id)
		return 0;
	*btf = btf__load_from_kernel_by_id(map->info.btf_id);
	if (!*btf)
		return sbpf_fail_errno(err, "map \"%s\": cannot read its types: %m%s", map->name,
				       sbpf_cure(-errno));
	return 0;
}

/* A search through the sections. */
struct search {
	struct sbpf_guess guess;
	struct sbpf_var var;
	bool saw_static;
};

/* Static variables are passed over: the compiler may have folded their value into the code. */
static bool find_in(struct search *search, const struct btf *btf, const char *map, size_t map_size)
{
	const struct btf_type *section = sbpf_data_section(btf, map);

	for (int i = 0; section && i < btf_vlen(section); i++) {
		struct sbpf_var var = sbpf_var_at(btf, section, i);
		bool named = !strcmp(var.name, search->guess.typed);

		if (var.is_static || (__u64)var.offset + var.size > map_size) {
			search->saw_static |= named;
		} else if (named) {
			search->var = var;
			return true;
		} else {
			sbpf_guess_offer(&search->guess, var.name);
		}
	}
	return false;
}

static int not_found(const struct search *search, const char *label, struct syscallbpf_error *err)
{
	return sbpf_fail(err, -ENOENT, "%s: no global variable \"%s\"%s", label,
			 search->guess.typed,
			 search->saw_static ? " (remove its \"static\")" : search->guess.hint);
}

static int check_size(const struct search *search, size_t size, const char *label,
		      struct syscallbpf_error *err)
{
	if (size == search->var.size)
		return 0;
	return sbpf_fail(err, -EINVAL, "%s: \"%s\" has %u bytes, not %zu", label,
			 search->guess.typed, search->var.size, size);
}

/* Goes through a mapping, since a map update would also overwrite the other variables. */
static int copy_live(const struct syscallbpf_map *map, const struct sbpf_var *var, const void *in,
		     void *out, struct syscallbpf_error *err)
{
	size_t size = (size_t)var->offset + var->size;
	char *data = mmap(NULL, size, in ? PROT_WRITE : PROT_READ, MAP_SHARED, map->fd, 0);

	if (data == MAP_FAILED)
		return sbpf_fail_errno(err, "map \"%s\": cannot map it: %m", map->name);
	if (in)
		memcpy(data + var->offset, in, var->size);
	else
		memcpy(out, data + var->offset, var->size);
	munmap(data, size);
	return 0;
}

int sbpf_live_global(const struct sbpf_bundle *bundle, const char *name, const void *in, void *out,
		     size_t size, struct syscallbpf_error *err)
{
	struct search search = { .guess.typed = name };

	for (const struct syscallbpf_map *map = bundle->maps; map; map = map->next) {
		struct btf *btf;
		bool found;
		int ret;

		if (!sbpf_map_holds_globals(map->name))
			continue;
		ret = sbpf_map_btf(map, &btf, err);
		if (ret)
			return ret;
		found = find_in(&search, btf, map->name, map->value_size);
		btf__free(btf);
		if (!found)
			continue;
		if (in && map->info.map_flags & BPF_F_RDONLY_PROG)
			return sbpf_fail(
				err, -EROFS,
				"%s: \"%s\" is const, so it can be set only before loading",
				bundle->name, name);
		return check_size(&search, size, bundle->name, err) ?:
			       copy_live(map, &search.var, in, out, err);
	}
	return not_found(&search, bundle->name, err);
}

static int remember_setting(struct syscallbpf_object *obj, const char *name, const void *value,
			    size_t size, struct syscallbpf_error *err)
{
	struct sbpf_setting *setting;

	for (setting = obj->settings; setting; setting = setting->next) {
		if (!strcmp(setting->name, name)) {
			memcpy(setting->value, value, size);
			return 0;
		}
	}
	setting = calloc(1, sizeof(*setting) + size + strlen(name) + 1);
	if (!setting)
		return sbpf_no_memory(err);
	setting->name = memcpy(mempcpy(setting->value, value, size), name, strlen(name) + 1);
	setting->size = size;
	setting->next = obj->settings;
	obj->settings = setting;
	return 0;
}

static int object_global(struct syscallbpf_object *obj, const char *name, const void *in, void *out,
			 size_t size, struct syscallbpf_error *err)
{
	SCOPED_LOCK(&obj->lock);
	const struct btf *btf = bpf_object__btf(obj->bpf);
	struct search search = { .guess.typed = name };
	struct bpf_map *map;
	int ret;

	if (obj->state == SBPF_LOADED) {
		ret = sbpf_live_global(obj->bundle, name, in, out, size, err);
		return ret || !in || obj->in_use ? ret : remember_setting(obj, name, in, size, err);
	}
	ret = sbpf_object_require(obj, SBPF_OPEN, err);
	if (ret)
		return ret;
	if (!btf)
		return sbpf_fail(err, -ENOENT,
				 "%s: it has no BTF to find \"%s\" in: compile it with -g",
				 obj->label, name);

	bpf_object__for_each_map(map, obj->bpf) {
		size_t map_size = 0;
		char *data = (char *)bpf_map__initial_value(map, &map_size);

		if (!data || !find_in(&search, btf, sbpf_map_name(map), map_size))
			continue;
		ret = check_size(&search, size, obj->label, err);
		if (!ret && in)
			ret = remember_setting(obj, name, in, size, err);
		if (!ret && in)
			memcpy(data + search.var.offset, in, size);
		else if (!ret)
			memcpy(out, data + search.var.offset, size);
		return ret;
	}
	return not_found(&search, obj->label, err);
}

int syscallbpf_object__set_global(struct syscallbpf_object *obj, const char *name,
				  const void *value, size_t size, struct syscallbpf_error *err)
{
	return object_global(obj, name, value, NULL, size, err);
}

int syscallbpf_object__get_global(struct syscallbpf_object *obj, const char *name, void *value,
				  size_t size, struct syscallbpf_error *err)
{
	return object_global(obj, name, NULL, value, size, err);
}
