// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* Maps, one entry at a time. */
#include <string.h>

#include <bpf/bpf.h>

#include "cgroup.h"
#include "error.h"
#include "map.h"
#include "scope.h"

/* BPF_MAP_TYPE_CGRP_STORAGE, which <linux/bpf.h> has only from Linux 6.2. */
#define MAP_TYPE_CGRP_STORAGE 32

static bool is_per_cpu(__u32 type)
{
	return type == BPF_MAP_TYPE_PERCPU_ARRAY || type == BPF_MAP_TYPE_PERCPU_HASH ||
	       type == BPF_MAP_TYPE_LRU_PERCPU_HASH || type == BPF_MAP_TYPE_PERCPU_CGROUP_STORAGE;
}

static int describe(struct syscallbpf_map *map)
{
	__u32 len = sizeof(map->info);
	int ret = bpf_obj_get_info_by_fd(map->fd, &map->info, &len);

	map->value_size = map->info.value_size;
	if (ret || !is_per_cpu(map->info.type))
		return ret;
	ret = libbpf_num_possible_cpus();
	if (ret < 0)
		return ret;
	map->value_size = (map->value_size + 7) / 8 * 8 * ret;
	return 0;
}

int sbpf_map_new(struct syscallbpf_map **out, const char *name, int fd,
		 struct syscallbpf_error *err)
{
	struct syscallbpf_map *map = calloc(1, sizeof(*map) + strlen(name) + 1);
	int ret;

	if (!map) {
		close(fd);
		return sbpf_no_memory(err);
	}
	map->fd = fd;
	memcpy(map->name, name, strlen(name) + 1);
	ret = describe(map);
	if (ret) {
		sbpf_map_free(map);
		return sbpf_fail(err, ret, "map \"%s\": %m", name);
	}
	*out = map;
	return 0;
}

void sbpf_map_free(struct syscallbpf_map *map)
{
	sbpf_close(&map->fd);
	free(map);
}

void syscallbpf_map__close(struct syscallbpf_map *map)
{
	if (map && map->callers)
		sbpf_map_free(map);
}

const char *syscallbpf_map__name(const struct syscallbpf_map *map)
{
	return map->name;
}

int syscallbpf_map__fd(const struct syscallbpf_map *map)
{
	return map->fd;
}

size_t syscallbpf_map__key_size(const struct syscallbpf_map *map)
{
	return map->info.key_size;
}

size_t syscallbpf_map__value_size(const struct syscallbpf_map *map)
{
	return map->value_size;
}

int sbpf_map_check_sizes(const struct syscallbpf_map *map, size_t key_size, size_t value_size,
			 struct syscallbpf_error *err)
{
	if (key_size != map->info.key_size)
		return sbpf_fail(err, -EINVAL, "map \"%s\": a key has %u bytes, not %zu", map->name,
				 map->info.key_size, key_size);
	if (value_size != map->value_size)
		return sbpf_fail(err, -EINVAL, "map \"%s\": a value has %zu bytes%s, not %zu",
				 map->name, map->value_size,
				 is_per_cpu(map->info.type) ? " with all CPUs counted" : "",
				 value_size);
	return 0;
}

int sbpf_map_result(const struct syscallbpf_map *map, const char *verb, int ret,
		    struct syscallbpf_error *err)
{
	bool is_array = map->info.type == BPF_MAP_TYPE_ARRAY ||
			map->info.type == BPF_MAP_TYPE_PERCPU_ARRAY;

	if (!ret)
		return 0;
	if (ret == -ENOENT)
		return sbpf_fail(err, ret, "map \"%s\": no such entry", map->name);
	if (ret == -EEXIST)
		return sbpf_fail(err, ret, "map \"%s\": that entry exists already", map->name);
	if (ret == -E2BIG || ret == -ENOSPC)
		return sbpf_fail(err, -E2BIG, "map \"%s\": %s its limit of %u entries", map->name,
				 is_array ? "the index is past" : "it is full, at",
				 map->info.max_entries);
	if (ret == -EPERM && sbpf_map_holds_globals(map->name))
		return sbpf_fail(err, ret, "map \"%s\": it is read-only", map->name);
	if (ret == -EINVAL && is_array && !strcmp(verb, "delete"))
		return sbpf_fail(err, ret, "map \"%s\": an array's entries cannot be deleted",
				 map->name);
	return sbpf_fail(err, ret, "map \"%s\": cannot %s an entry: %m", map->name, verb);
}

int syscallbpf_map__lookup(const struct syscallbpf_map *map, const void *key, size_t key_size,
			   void *value, size_t value_size, struct syscallbpf_error *err)
{
	return sbpf_map_check_sizes(map, key_size, value_size, err) ?:
		       sbpf_map_result(map, "read", bpf_map_lookup_elem(map->fd, key, value), err);
}

int syscallbpf_map__update(const struct syscallbpf_map *map, const void *key, size_t key_size,
			   const void *value, size_t value_size, __u64 flags,
			   struct syscallbpf_error *err)
{
	return sbpf_map_check_sizes(map, key_size, value_size, err) ?:
								      sbpf_map_result(map, "store",
										      bpf_map_update_elem(map->fd, key, value, flags), err);
}

int syscallbpf_map__delete(const struct syscallbpf_map *map, const void *key, size_t key_size,
			   struct syscallbpf_error *err)
{
	return sbpf_map_check_sizes(map, key_size, map->value_size, err) ?:
		       sbpf_map_result(map, "delete", bpf_map_delete_elem(map->fd, key), err);
}

union cgroup_key {
	int fd;
	__u64 id;
};

static int cgroup_key(union cgroup_key *key, const struct syscallbpf_map *map, int cgroup_fd,
		      struct syscallbpf_error *err)
{
	switch (map->info.type) {
	case MAP_TYPE_CGRP_STORAGE:
		key->fd = cgroup_fd;
		return 0;
	case BPF_MAP_TYPE_HASH:
	case BPF_MAP_TYPE_LRU_HASH:
	case BPF_MAP_TYPE_PERCPU_HASH:
	case BPF_MAP_TYPE_LRU_PERCPU_HASH:
		if (map->info.key_size == sizeof(key->id))
			return sbpf_cgroup_id(cgroup_fd, "the descriptor", &key->id, err);
		break;
	default:
		break;
	}
	return sbpf_fail(
		err, -EINVAL,
		"map \"%s\": values per cgroup need a BPF_MAP_TYPE_CGRP_STORAGE, or a hash map with a __u64 key",
		map->name);
}

int syscallbpf_map__lookup_cgroup(const struct syscallbpf_map *map, int cgroup_fd, void *value,
				  size_t value_size, struct syscallbpf_error *err)
{
	union cgroup_key key;

	return cgroup_key(&key, map, cgroup_fd, err) ?:
		       syscallbpf_map__lookup(map, &key, map->info.key_size, value, value_size,
					      err);
}

int syscallbpf_map__update_cgroup(const struct syscallbpf_map *map, int cgroup_fd,
				  const void *value, size_t value_size, __u64 flags,
				  struct syscallbpf_error *err)
{
	union cgroup_key key;

	return cgroup_key(&key, map, cgroup_fd, err) ?:
		       syscallbpf_map__update(map, &key, map->info.key_size, value, value_size,
					      flags, err);
}

int syscallbpf_map__delete_cgroup(const struct syscallbpf_map *map, int cgroup_fd,
				  struct syscallbpf_error *err)
{
	union cgroup_key key;

	return cgroup_key(&key, map, cgroup_fd, err) ?:
		       syscallbpf_map__delete(map, &key, map->info.key_size, err);
}
