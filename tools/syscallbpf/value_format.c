// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* From the bytes of a value to JSON, in a form that value_parse() reads back. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <syscallbpf/types.h>

#include "output.h"
#include "value.h"

struct source {
	const struct btf *btf;
	const __u8 *data;
	size_t size;
};

static json_t *format_hex(const __u8 *data, size_t size)
{
	char *text = must(calloc(2, size + 2)), *out = stpcpy(text, "0x");
	json_t *json;

	for (size_t i = 0; i < size; i++)
		snprintf(out + 2 * i, 3, "%02x", data[i]);
	json = json_string(text);
	free(text);
	return json;
}

static json_t *format_string(const __u8 *data, size_t size)
{
	size_t len = strnlen((const char *)data, size);

	return json_stringn((const char *)data, len) ?:
		       json_pack("{so}", "bytes", format_hex(data, size));
}

static json_t *format_scalar(const struct source *source, const struct value_shape *shape,
			     struct value_bits at)
{
	unsigned int bits = value_width(shape, at);
	__u64 all = value_mask(bits), value = 0, named;

	for (unsigned int i = 0; i < bits; i++)
		value |= (__u64)(source->data[(at.offset + i) / 8] >> (at.offset + i) % 8 & 1) << i;
	if (shape->big_endian && !at.size)
		value = value_swap(value, bits);

	if (shape->kind == VALUE_BOOL)
		return json_boolean(value);
	for (int i = 0; shape->kind == VALUE_ENUM && i < btf_vlen(shape->type); i++) {
		const char *name = value_enumerator(source->btf, shape, i, &named);

		if ((named & all) == value)
			return json_text(name);
	}
	if (shape->is_signed && value > all >> 1)
		return json_integer((__s64)(value | ~all));
	/* jansson's integers are signed. */
	return value > INT64_MAX ? json_sprintf("%llu", value) : json_integer(value);
}

static json_t *format_any(const struct source *source, __u32 id, struct value_bits at, int depth);

static json_t *format_array(const struct source *source, const struct btf_array *array,
			    size_t offset, int depth)
{
	size_t step = 8 * value_shape(source->btf, array->type).size;
	json_t *json = json_array();

	for (size_t i = 0; step && i < array->nelems; i++) {
		struct value_bits at = { .offset = offset + i * step };

		json_array_append_new(json, format_any(source, array->type, at, depth + 1));
	}
	return json;
}

static json_t *format_struct(const struct source *source, const struct btf_type *type,
			     size_t offset, int depth)
{
	json_t *json = json_object();

	for (int i = 0; i < btf_vlen(type); i++) {
		const struct btf_member *member = &btf_members(type)[i];
		const char *name = btf__name_by_offset(source->btf, member->name_off);
		struct value_bits at = value_member_bits(type, i);
		json_t *value;

		at.offset += offset;
		value = format_any(source, member->type, at, depth + 1);
		if (name && *name)
			json_object_set_new(json, name, value);
		else
			json_object_update_new(json, value);
	}
	return json;
}

static json_t *format_any(const struct source *source, __u32 id, struct value_bits at, int depth)
{
	struct value_shape shape = value_shape(source->btf, id);
	const __u8 *data;
	char text[256];

	if (depth == VALUE_MAX_DEPTH || !value_fits(&shape, at, source->size))
		return json_null();
	data = source->data + at.offset / 8;
	switch (shape.kind) {
	case VALUE_BYTES:
		return format_hex(data, shape.size);
	case VALUE_STRING:
		return format_string(data, shape.size);
	case VALUE_REAL_PATH:
		return format_string(data + offsetof(struct syscallbpf_real_path, text),
				     sizeof(struct syscallbpf_path));
	case VALUE_ARRAY:
		return format_array(source, btf_array(shape.type), at.offset, depth);
	case VALUE_ADDRESS:
		return (shape.address->format(data, text, sizeof(text)) ? json_string(text) : NULL) ?:
			       format_struct(source, shape.type, at.offset, depth);
	case VALUE_STRUCT:
		return format_struct(source, shape.type, at.offset, depth);
	default:
		return format_scalar(source, &shape, at);
	}
}

json_t *value_format(const struct value_type *type, const void *data)
{
	struct source source = { .btf = type->btf, .data = data, .size = type->size };

	if (value_shape(type->btf, type->id).kind == VALUE_BYTES)
		return must(format_hex(data, type->size));
	return must(format_any(&source, type->id, (struct value_bits){}, 0));
}
