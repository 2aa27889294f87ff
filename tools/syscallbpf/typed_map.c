// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <errno.h>
#include <fts.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include <bpf/bpf.h>

#include "output.h"
#include "typed_map.h"

/* BPF_MAP_TYPE_CGRP_STORAGE, which <linux/bpf.h> has only from Linux 6.2. */
#define MAP_TYPE_CGRP_STORAGE 32

int typed_map_open(struct typed_map *typed, struct syscallbpf_map *map)
{
	struct bpf_map_info *info = &typed->info;
	__u32 len = sizeof(*info);
	int ret;

	*typed = (struct typed_map){ .map = map };
	ret = bpf_obj_get_info_by_fd(syscallbpf_map__fd(map), info, &len);
	if (!ret && info->btf_id) {
		typed->btf = btf__load_from_kernel_by_id(info->btf_id);
		ret = !typed->btf;
	}
	if (ret) {
		complain("map \"%s\": cannot read its types: %s", syscallbpf_map__name(map),
			 strerror(errno));
		return -1;
	}
	typed->key = (struct value_type){ typed->btf, info->btf_key_type_id, info->key_size, true };
	typed->value = (struct value_type){ typed->btf, info->btf_value_type_id, info->value_size,
					    false };
	return 0;
}

void typed_map_close(struct typed_map *typed)
{
	btf__free(typed->btf);
	typed->btf = NULL;
}

static bool is_per_cpu(const struct typed_map *typed)
{
	return typed->info.type == BPF_MAP_TYPE_PERCPU_ARRAY ||
	       typed->info.type == BPF_MAP_TYPE_PERCPU_HASH ||
	       typed->info.type == BPF_MAP_TYPE_LRU_PERCPU_HASH ||
	       typed->info.type == BPF_MAP_TYPE_PERCPU_CGROUP_STORAGE;
}

static size_t cpu_stride(const struct typed_map *typed)
{
	return (typed->value.size + 7) / 8 * 8;
}

static json_t *format_values(const struct typed_map *typed, const char *values)
{
	json_t *cpus;

	if (!is_per_cpu(typed))
		return value_format(&typed->value, values);
	cpus = must(json_array());
	for (size_t at = 0; at < syscallbpf_map__value_size(typed->map); at += cpu_stride(typed))
		json_array_append_new(cpus, value_format(&typed->value, values + at));
	return cpus;
}

/* One entry: under the bytes of a key, or under a cgroup. */
struct entry {
	struct syscallbpf_cgroup *cgroup;
	void *key;
	char *value;
	size_t value_size;
};

static void close_entry(struct entry *entry)
{
	syscallbpf_cgroup__close(entry->cgroup);
	free(entry->key);
	free(entry->value);
}

#define SCOPED_ENTRY __attribute__((cleanup(close_entry)))

static int open_entry(struct entry *entry, const struct typed_map *typed, const char *key)
{
	bool is_id = typed->key.size == sizeof(__u64) &&
		     value_shape(typed->btf, typed->key.id).kind == VALUE_INTEGER;
	struct syscallbpf_error err;

	entry->value_size = syscallbpf_map__value_size(typed->map);
	entry->value = must(calloc(1, entry->value_size + 1));
	if (typed->info.type == MAP_TYPE_CGRP_STORAGE || (is_id && *key == '/')) {
		entry->cgroup = syscallbpf_cgroup__open(key, &err);
		return entry->cgroup ? 0 : report(&err);
	}
	entry->key = must(calloc(1, typed->key.size + 1));
	return value_parse(&typed->key, key, entry->key, "key");
}

static int look_up(const struct typed_map *typed, struct entry *entry, struct syscallbpf_error *err)
{
	if (entry->cgroup)
		return syscallbpf_map__lookup_cgroup(typed->map,
						     syscallbpf_cgroup__fd(entry->cgroup),
						     entry->value, entry->value_size, err);
	return syscallbpf_map__lookup(typed->map, entry->key, typed->key.size, entry->value,
				      entry->value_size, err);
}

int typed_map_get(const struct typed_map *typed, const char *key, json_t **value)
{
	SCOPED_ENTRY struct entry entry = {};
	struct syscallbpf_error err;

	if (open_entry(&entry, typed, key))
		return -1;
	if (look_up(typed, &entry, &err))
		return report(&err);
	*value = format_values(typed, entry.value);
	return 0;
}

int typed_map_set(const struct typed_map *typed, const char *key, const char *value)
{
	SCOPED_ENTRY struct entry entry = {};
	struct syscallbpf_error err;
	int ret;

	if (open_entry(&entry, typed, key) ||
	    value_parse(&typed->value, value, entry.value, "value"))
		return -1;
	for (size_t at = cpu_stride(typed); is_per_cpu(typed) && at < entry.value_size;
	     at += cpu_stride(typed))
		memcpy(entry.value + at, entry.value, typed->value.size);

	if (entry.cgroup)
		ret = syscallbpf_map__update_cgroup(typed->map, syscallbpf_cgroup__fd(entry.cgroup),
						    entry.value, entry.value_size, BPF_ANY, &err);
	else
		ret = syscallbpf_map__update(typed->map, entry.key, typed->key.size, entry.value,
					     entry.value_size, BPF_ANY, &err);
	return ret ? report(&err) : 0;
}

int typed_map_delete(const struct typed_map *typed, const char *key)
{
	SCOPED_ENTRY struct entry entry = {};
	struct syscallbpf_error err;
	int ret;

	if (open_entry(&entry, typed, key))
		return -1;
	if (entry.cgroup)
		ret = syscallbpf_map__delete_cgroup(typed->map, syscallbpf_cgroup__fd(entry.cgroup),
						    &err);
	else
		ret = syscallbpf_map__delete(typed->map, entry.key, typed->key.size, &err);
	return ret ? report(&err) : 0;
}

struct dump {
	const struct typed_map *typed;
	json_t *rows;
};

static void add_row(const struct dump *dump, json_t *key, const void *value)
{
	json_array_append_new(dump->rows, must(json_pack("{so so}", "key", key, "value",
							 format_values(dump->typed, value))));
}

static int add_entry(void *ctx, const void *key, const void *value)
{
	const struct dump *dump = ctx;

	add_row(dump, value_format(&dump->typed->key, key), value);
	return 0;
}

/* The top of the file system that @path is in. */
static int find_top(char top[PATH_MAX], const char *path)
{
	struct stat own, above;

	snprintf(top, PATH_MAX, "%s", path);
	if (stat(top, &own)) {
		complain("%s: %s", path, strerror(errno));
		return -1;
	}
	for (char *slash; (slash = strrchr(top, '/'));) {
		*slash = '\0';
		if (stat(top, &above) || above.st_dev != own.st_dev) {
			*slash = '/';
			break;
		}
	}
	return 0;
}

/* The kernel cannot list cgroup storage, so each cgroup is asked. */
static int dump_cgroups(const struct dump *dump, const char *cgroup)
{
	struct syscallbpf_error err;
	char top[PATH_MAX];
	const FTSENT *found;
	int ret = 0;
	FTS *walk;

	if (find_top(top, cgroup))
		return -1;
	walk = must(fts_open((char *[]){ top, NULL },
			     FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT | FTS_XDEV, NULL));
	while (!ret && (found = fts_read(walk))) {
		SCOPED_ENTRY struct entry entry = {};

		if (found->fts_info != FTS_D)
			continue;
		entry.value_size = dump->typed->value.size;
		entry.value = must(malloc(entry.value_size));
		entry.cgroup = syscallbpf_cgroup__open(found->fts_path, &err);
		if (entry.cgroup && !look_up(dump->typed, &entry, &err))
			add_row(dump, json_text(found->fts_path), entry.value);
		else if (err.code != -ENOENT)
			ret = report(&err);
	}
	fts_close(walk);
	return ret;
}

int typed_map_dump(const struct typed_map *typed, const char *cgroup, json_t *rows)
{
	struct dump dump = { .typed = typed, .rows = rows };
	struct syscallbpf_error err;

	if (typed->info.type == MAP_TYPE_CGRP_STORAGE)
		return dump_cgroups(&dump, cgroup);
	if (syscallbpf_map__for_each(typed->map, typed->key.size,
				     syscallbpf_map__value_size(typed->map), add_entry, &dump,
				     &err))
		return report(&err);
	return 0;
}
