/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
#ifndef SBPF_MAP_H
#define SBPF_MAP_H

#include <syscallbpf.h>

struct syscallbpf_map {
	int fd;
	struct bpf_map_info info;
	size_t value_size; /* as user space sees it */
	bool callers; /* the caller owns it, not an object or an attachment */
	struct syscallbpf_map *next; /* in its owner's list */
	char name[];
};

/* Takes @fd, after a failure too. */
int sbpf_map_new(struct syscallbpf_map **map, const char *name, int fd,
		 struct syscallbpf_error *err);

void sbpf_map_free(struct syscallbpf_map *map);

int sbpf_map_check_sizes(const struct syscallbpf_map *map, size_t key_size, size_t value_size,
			 struct syscallbpf_error *err);

/* Explains the result @ret of an attempt to @verb an entry. */
int sbpf_map_result(const struct syscallbpf_map *map, const char *verb, int ret,
		    struct syscallbpf_error *err);

static inline bool sbpf_map_holds_globals(const char *name)
{
	return name[0] == '.';
}

#endif
