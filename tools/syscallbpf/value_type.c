// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* What a BTF type means for a value's text. */
#include <byteswap.h>
#include <string.h>

#include <syscallbpf/types.h>

#include "value.h"

static const char *name_of(const struct btf *btf, const struct btf_type *type)
{
	return btf__name_by_offset(btf, type->name_off) ?: "";
}

static const struct btf_type *strip(const struct btf *btf, __u32 id, bool *big_endian)
{
	const struct btf_type *type = btf__type_by_id(btf, id);

	for (int depth = 0; type && (btf_is_mod(type) || btf_is_typedef(type)); depth++) {
		if (depth == VALUE_MAX_DEPTH)
			return NULL;
		*big_endian |= !strncmp(name_of(btf, type), "__be", 4);
		type = btf__type_by_id(btf, type->type);
	}
	return type;
}

static bool is_text(const struct btf *btf, const struct btf_type *array)
{
	bool unused = false;
	const struct btf_type *element = strip(btf, btf_array(array)->type, &unused);

	return element && btf_is_int(element) && !strcmp(name_of(btf, element), "char");
}

static enum value_kind kind_of(const struct btf *btf, struct value_shape *shape)
{
	const struct btf_type *type = shape->type;
	bool fits = shape->size && shape->size <= sizeof(__u64);

	if (btf_is_int(type) && fits) {
		shape->is_signed = btf_int_encoding(type) & BTF_INT_SIGNED;
		return btf_int_encoding(type) & BTF_INT_BOOL ? VALUE_BOOL : VALUE_INTEGER;
	}
	if (btf_is_ptr(type) && fits)
		return VALUE_INTEGER;
	if (btf_is_any_enum(type) && fits) {
		/* Before clang 15, BTF did not say. */
		shape->is_signed = btf_kflag(type) || btf_is_enum(type);
		return VALUE_ENUM;
	}
	if (btf_is_array(type))
		return is_text(btf, type) ? VALUE_STRING : VALUE_ARRAY;
	if (!btf_is_composite(type))
		return VALUE_BYTES;
	if (!strcmp(name_of(btf, type), "syscallbpf_path"))
		return VALUE_STRING;
	if (!strcmp(name_of(btf, type), "syscallbpf_real_path") &&
	    shape->size == sizeof(struct syscallbpf_real_path))
		return VALUE_REAL_PATH;
	shape->address = address_form(name_of(btf, type), shape->size);
	return shape->address ? VALUE_ADDRESS : VALUE_STRUCT;
}

struct value_shape value_shape(const struct btf *btf, __u32 id)
{
	struct value_shape shape = { .kind = VALUE_BYTES };
	__s64 size = btf && id ? btf__resolve_size(btf, id) : -1;

	if (size < 0)
		return shape;
	shape.size = size;
	shape.type = strip(btf, id, &shape.big_endian);
	if (shape.type)
		shape.kind = kind_of(btf, &shape);
	return shape;
}

struct value_bits value_member_bits(const struct btf_type *type, int index)
{
	return (struct value_bits){
		.offset = btf_member_bit_offset(type, index),
		.size = btf_member_bitfield_size(type, index),
	};
}

unsigned int value_width(const struct value_shape *shape, struct value_bits at)
{
	return at.size ?: 8 * shape->size;
}

__u64 value_mask(unsigned int bits)
{
	return ~0ULL >> (64 - bits);
}

__u64 value_swap(__u64 value, unsigned int bits)
{
	return bswap_64(value) >> (64 - bits);
}

bool value_fits(const struct value_shape *shape, struct value_bits at, size_t container_size)
{
	bool is_scalar = shape->kind == VALUE_INTEGER || shape->kind == VALUE_BOOL ||
			 shape->kind == VALUE_ENUM;

	if (at.size && (!is_scalar || at.size > 64))
		return false;
	return at.offset + (at.size ?: 8 * shape->size) <= 8 * container_size;
}

const char *value_enumerator(const struct btf *btf, const struct value_shape *shape, int index,
			     __u64 *number)
{
	const struct btf_type *type = shape->type;

	if (btf_is_enum64(type)) {
		*number = btf_enum64_value(&btf_enum64(type)[index]);
		return btf__name_by_offset(btf, btf_enum64(type)[index].name_off) ?: "";
	}
	*number = (__s64)btf_enum(type)[index].val;
	return btf__name_by_offset(btf, btf_enum(type)[index].name_off) ?: "";
}

bool value_global_type(const struct btf *btf, const char *name, struct value_type *type)
{
	int id = btf ? btf__find_by_name_kind(btf, name, BTF_KIND_VAR) : -1;
	__s64 size = id < 0 ? -1 : btf__resolve_size(btf, id);

	if (size < 0 || btf_var(btf__type_by_id(btf, id))->linkage == BTF_VAR_STATIC)
		return false;
	*type = (struct value_type){ btf, btf__type_by_id(btf, id)->type, size, false };
	return true;
}
