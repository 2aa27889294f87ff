/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* A map together with its types. Every function that fails has printed why, and returns -1. */
#ifndef TYPED_MAP_H
#define TYPED_MAP_H

#include <syscallbpf.h>

#include "value.h"

struct typed_map {
	struct syscallbpf_map *map;
	struct bpf_map_info info;
	struct btf *btf;
	struct value_type key;
	struct value_type value; /* of one CPU, if the map is per-CPU */
};

int typed_map_open(struct typed_map *typed, struct syscallbpf_map *map);
void typed_map_close(struct typed_map *typed);

int typed_map_get(const struct typed_map *typed, const char *key, json_t **value);
int typed_map_set(const struct typed_map *typed, const char *key, const char *value);
int typed_map_delete(const struct typed_map *typed, const char *key);

/* Appends {"key", "value"} objects. Values per cgroup are sought in the hierarchy of @cgroup. */
int typed_map_dump(const struct typed_map *typed, const char *cgroup, json_t *rows);

#endif
