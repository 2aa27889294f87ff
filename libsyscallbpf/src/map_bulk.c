// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* Maps, many entries at a time. */
#include <stdint.h>
#include <string.h>

#include <bpf/bpf.h>

#include "error.h"
#include "map.h"
#include "scope.h"

/* The kernel's own errno for a map type without the operation. */
#define ENOTSUPP 524
#define CHUNK_BYTES (256 << 10)

static bool is_hash(const struct syscallbpf_map *map)
{
	switch (map->info.type) {
	case BPF_MAP_TYPE_HASH:
	case BPF_MAP_TYPE_LRU_HASH:
	case BPF_MAP_TYPE_PERCPU_HASH:
	case BPF_MAP_TYPE_LRU_PERCPU_HASH:
	case BPF_MAP_TYPE_HASH_OF_MAPS:
		return true;
	default:
		return false;
	}
}

/*
 * A hash map is read bucket by bucket. Asking for the key after one that has just been deleted
 * would start the walk again.
 */
static int walk_buckets(const struct syscallbpf_map *map, syscallbpf_entry_fn fn, void *ctx,
			struct syscallbpf_error *err)
{
	size_t key_size = map->info.key_size, value_size = map->value_size;
	__u32 room = CHUNK_BYTES / (key_size + value_size) + 1, bucket = 0;

	for (;;) {
		SCOPED_MEMORY char *keys = malloc(room * key_size);
		SCOPED_MEMORY char *values = malloc(room * value_size);
		__u32 count = room;
		int ret;

		if (!keys || !values)
			return sbpf_no_memory(err);
		ret = bpf_map_lookup_batch(map->fd, &bucket, &bucket, keys, values, &count, NULL);
		if (ret == -ENOSPC) {
			room *= 2;
			continue;
		}
		if (ret && ret != -ENOENT)
			return sbpf_map_result(map, "read", ret, err);
		for (__u32 i = 0; i < count; i++) {
			int stop = fn(ctx, keys + i * key_size, values + i * value_size);

			if (stop)
				return stop;
		}
		if (ret)
			return 0;
	}
}

/* The next key is fetched before @fn sees this one, which it may delete. */
static int walk_keys(const struct syscallbpf_map *map, syscallbpf_entry_fn fn, void *ctx,
		     struct syscallbpf_error *err)
{
	SCOPED_MEMORY char *key = malloc(map->info.key_size ?: 1);
	SCOPED_MEMORY char *next = malloc(map->info.key_size ?: 1);
	SCOPED_MEMORY char *value = malloc(map->value_size ?: 1);
	int more;

	if (!key || !next || !value)
		return sbpf_no_memory(err);
	more = bpf_map_get_next_key(map->fd, NULL, next);
	if (more == -ENOTSUPP || more == -EOPNOTSUPP || more == -EINVAL)
		return sbpf_fail(err, -EOPNOTSUPP, "map \"%s\": the kernel cannot list a %s map",
				 map->name, libbpf_bpf_map_type_str(map->info.type) ?: "such");
	while (!more) {
		int ret;

		memcpy(key, next, map->info.key_size);
		more = bpf_map_get_next_key(map->fd, key, next);
		ret = bpf_map_lookup_elem(map->fd, key, value);
		if (ret == -ENOENT)
			continue;
		ret = ret ? sbpf_map_result(map, "read", ret, err) : fn(ctx, key, value);
		if (ret)
			return ret;
	}
	return more == -ENOENT ? 0 : sbpf_map_result(map, "read", more, err);
}

int syscallbpf_map__for_each(const struct syscallbpf_map *map, size_t key_size, size_t value_size,
			     syscallbpf_entry_fn fn, void *ctx, struct syscallbpf_error *err)
{
	return sbpf_map_check_sizes(map, key_size, value_size, err) ?:
		       (is_hash(map) ? walk_buckets : walk_keys)(map, fn, ctx, err);
}

struct gathering {
	const struct syscallbpf_map *map;
	char *keys;
	char *values;
	size_t room;
	size_t count;
};

static int gather(void *ctx, const void *key, const void *value)
{
	struct gathering *all = ctx;
	size_t key_size = all->map->info.key_size, value_size = all->map->value_size;

	if (all->count == all->room)
		return 1;
	memcpy(all->keys + all->count * key_size, key, key_size);
	memcpy(all->values + all->count * value_size, value, value_size);
	all->count++;
	return 0;
}

int syscallbpf_map__lookup_batch(const struct syscallbpf_map *map, void *keys, size_t key_size,
				 void *values, size_t value_size, size_t *count,
				 struct syscallbpf_error *err)
{
	struct gathering all = { .map = map, .keys = keys, .values = values, .room = *count };
	int ret = syscallbpf_map__for_each(map, key_size, value_size, gather, &all, err);

	*count = all.count;
	if (ret > 0)
		return sbpf_fail(err, -ENOSPC, "map \"%s\": it has more than %zu entries",
				 map->name, all.room);
	return ret;
}

/* Stores the entries, or deletes them if @values is NULL. */
static int change(const struct syscallbpf_map *map, const void *keys, size_t key_size,
		  const void *values, size_t value_size, size_t *count,
		  struct syscallbpf_error *err)
{
	int ret = sbpf_map_check_sizes(map, key_size, value_size, err);
	size_t wanted = *count;
	__u32 done = wanted;

	*count = 0;
	if (ret)
		return ret;
	if (wanted > UINT32_MAX)
		return sbpf_map_result(map, "store", -E2BIG, err);

	ret = values ? bpf_map_update_batch(map->fd, keys, values, &done, NULL) :
		       bpf_map_delete_batch(map->fd, keys, &done, NULL);
	/* A failure before the first entry leaves the count as it was. */
	*count = ret && done == wanted ? 0 : done;
	if (ret == -ENOTSUPP)
		return sbpf_fail(err, -EOPNOTSUPP, "map \"%s\": a %s map has no such batch",
				 map->name, libbpf_bpf_map_type_str(map->info.type) ?: "such");
	return sbpf_map_result(map, values ? "store" : "delete", ret, err);
}

int syscallbpf_map__update_batch(const struct syscallbpf_map *map, const void *keys,
				 size_t key_size, const void *values, size_t value_size,
				 size_t *count, struct syscallbpf_error *err)
{
	if (!values && *count) {
		*count = 0;
		return sbpf_fail(err, -EINVAL, "map \"%s\": there are no values", map->name);
	}
	return change(map, keys, key_size, values, value_size, count, err);
}

int syscallbpf_map__delete_batch(const struct syscallbpf_map *map, const void *keys,
				 size_t key_size, size_t *count, struct syscallbpf_error *err)
{
	return change(map, keys, key_size, NULL, map->value_size, count, err);
}
