// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* Before version 1.3, libbpf follows the ids and names in BTF without checking them, and crashes. */
#include <bpf/btf.h>

#include "error.h"
#include "image.h"

#define MAX_CHAIN 64

static bool has_name(const struct btf *btf, __u32 offset)
{
	return btf__str_by_offset(btf, offset);
}

static bool has_type(const struct btf *btf, __u32 id)
{
	return id < btf__type_cnt(btf);
}

static bool refers_to_one(const struct btf_type *type)
{
	return btf_is_ptr(type) || btf_is_mod(type) || btf_is_typedef(type) || btf_is_func(type) ||
	       btf_is_func_proto(type) || btf_is_var(type) || btf_is_decl_tag(type);
}

/* Only a struct may lead back to itself. */
static bool chain_ends(const struct btf *btf, const struct btf_type *type)
{
	for (int length = 0; type && length < MAX_CHAIN; length++) {
		if (!refers_to_one(type) && !btf_is_array(type))
			return true;
		type = btf__type_by_id(btf,
				       btf_is_array(type) ? btf_array(type)->type : type->type);
	}
	return false;
}

static bool part_is_sound(const struct btf *btf, const struct btf_type *type, int i)
{
	if (btf_is_composite(type))
		return has_name(btf, btf_members(type)[i].name_off) &&
		       has_type(btf, btf_members(type)[i].type);
	if (btf_is_func_proto(type))
		return has_name(btf, btf_params(type)[i].name_off) &&
		       has_type(btf, btf_params(type)[i].type);
	if (btf_is_enum(type))
		return has_name(btf, btf_enum(type)[i].name_off);
	if (btf_is_enum64(type))
		return has_name(btf, btf_enum64(type)[i].name_off);
	return !btf_is_datasec(type) || has_type(btf, btf_var_secinfos(type)[i].type);
}

static bool type_is_sound(const struct btf *btf, const struct btf_type *type)
{
	bool sound = has_name(btf, type->name_off) && chain_ends(btf, type);

	for (int i = 0; sound && i < btf_vlen(type); i++)
		sound = part_is_sound(btf, type, i);
	return sound;
}

int sbpf_image_check_btf(const void *data, size_t size, const char *label,
			 struct syscallbpf_error *err)
{
	struct btf *btf = btf__new(data, size);
	bool sound = btf;

	if (!btf && errno == ENOMEM)
		return sbpf_no_memory(err);
	for (__u32 id = 1; sound && id < btf__type_cnt(btf); id++)
		sound = type_is_sound(btf, btf__type_by_id(btf, id));
	btf__free(btf);
	if (!sound)
		return sbpf_fail(
			err, -ENOEXEC,
			"%s: its BTF is damaged, or too new for this libbpf: build or copy it again",
			label);
	return 0;
}
