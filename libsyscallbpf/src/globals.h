/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
#ifndef SBPF_GLOBALS_H
#define SBPF_GLOBALS_H

#include <bpf/btf.h>

#include "bundle.h"

struct sbpf_var {
	const char *name;
	__u32 offset;
	__u32 size;
	__u32 type;
	bool is_static;
};

/* The section of @btf that the map @name holds, or NULL. */
const struct btf_type *sbpf_data_section(const struct btf *btf, const char *name);
struct sbpf_var sbpf_var_at(const struct btf *btf, const struct btf_type *section, int index);

/* The BTF that the kernel has for @map, which the caller frees; NULL if there is none. */
int sbpf_map_btf(const struct syscallbpf_map *map, struct btf **btf, struct syscallbpf_error *err);

/* Writes @in to a variable of running programs, or reads it into @out if @in is NULL. */
int sbpf_live_global(const struct sbpf_bundle *bundle, const char *name, const void *in, void *out,
		     size_t size, struct syscallbpf_error *err);

#endif
