// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* From text to the bytes of a value. */
#include <arpa/inet.h>
#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <syscallbpf/types.h>

#include "commands.h"
#include "output.h"
#include "value.h"

#define MAX_ERRNO 200

struct parser {
	const struct btf *btf;
	__u8 *data;
	size_t size;
	bool is_key;
	int depth;
	char where[512]; /* "label.member[3]" */
};

struct number {
	bool negative;
	__u64 magnitude;
};

__attribute__((format(printf, 2, 3))) static int refuse(const struct parser *parser,
							const char *format, ...)
{
	char message[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	complain("%s: %s", parser->where, message);
	return -1;
}

static void trim(char *copy, size_t size, const char *text)
{
	size_t len;

	while (isspace((unsigned char)*text))
		text++;
	len = strlen(text);
	while (len && isspace((unsigned char)text[len - 1]))
		len--;
	/* Too long for any number, name or address; what is cut short must not pass for one. */
	snprintf(copy, size, "%.*s%s", (int)(len < size ? len : 32), text, len < size ? "" : "...");
}

static bool parse_word(const struct parser *parser, const struct value_shape *shape,
		       const char *word, struct number *number)
{
	static const char *const truths[] = { "false", "true", "no", "yes", "off", "on" };
	struct in_addr address;

	for (size_t i = 0; shape->kind == VALUE_BOOL && i < ARRAY_SIZE(truths); i++) {
		*number = (struct number){ .magnitude = i % 2 };
		if (!strcasecmp(word, truths[i]))
			return true;
	}
	for (int i = 0; shape->kind == VALUE_ENUM && i < btf_vlen(shape->type); i++) {
		__u64 value;

		if (strcmp(word, value_enumerator(parser->btf, shape, i, &value)))
			continue;
		number->negative = shape->is_signed && (__s64)value < 0;
		number->magnitude = number->negative ? -value : value;
		return true;
	}
	for (int i = 1; shape->kind == VALUE_INTEGER && i < MAX_ERRNO; i++) {
		*number = (struct number){ *word == '-', i };
		if (strerrorname_np(i) && !strcasecmp(word + number->negative, strerrorname_np(i)))
			return true;
	}
	if (!shape->big_endian || shape->size != 4 || inet_pton(AF_INET, word, &address) != 1)
		return false;
	*number = (struct number){ .magnitude = ntohl(address.s_addr) };
	return true;
}

static int parse_number(const struct parser *parser, const struct value_shape *shape,
			const char *text, struct number *number)
{
	const char *digits, *allowed = "0123456789";
	char word[256];
	int base = 10;

	trim(word, sizeof(word), text);
	if (parse_word(parser, shape, word, number))
		return 0;

	number->negative = *word == '-';
	digits = word + (*word == '-' || *word == '+');
	if (!strncasecmp(digits, "0x", 2) || !strncasecmp(digits, "0o", 2)) {
		base = tolower(digits[1]) == 'x' ? 16 : 8;
		allowed = base == 16 ? "0123456789abcdefABCDEF" : "01234567";
		digits += 2;
	}
	if (!*digits || digits[strspn(digits, allowed)])
		return refuse(parser, "\"%s\" is not %s", word,
			      shape->kind == VALUE_BOOL ? "true or false" :
			      shape->kind == VALUE_ENUM ? "one of the enum's names, or a number" :
							  "a whole number");
	if (base == 10 && digits[0] == '0' && digits[strspn(digits, "0")])
		return refuse(parser, "\"%s\" could be octal or decimal: write 0o%s or %s", word,
			      digits + strspn(digits, "0"), digits + strspn(digits, "0"));
	errno = 0;
	number->magnitude = strtoull(digits, NULL, base);
	return errno ? refuse(parser, "%s does not fit in 64 bits", word) : 0;
}

static int store_number(struct parser *parser, const struct value_shape *shape,
			struct value_bits at, struct number number)
{
	unsigned int bits = value_width(shape, at);
	__u64 all = value_mask(bits), value;
	__u64 max = shape->is_signed && shape->kind != VALUE_ENUM ? all >> 1 : all;
	__u64 min = shape->is_signed ? (all >> 1) + 1 : 0;

	if (shape->kind == VALUE_BOOL)
		max = 1;
	if (number.magnitude > (number.negative ? min : max))
		return refuse(parser, "%s%llu is outside %s%llu to %llu",
			      number.negative ? "-" : "", number.magnitude, min ? "-" : "", min,
			      max);
	value = number.negative ? -number.magnitude : number.magnitude;
	if (shape->big_endian && !at.size)
		value = value_swap(value, bits);
	for (unsigned int i = 0; i < bits; i++) {
		__u8 *byte = &parser->data[(at.offset + i) / 8], bit = 1 << (at.offset + i) % 8;

		*byte = value >> i & 1 ? *byte | bit : *byte & ~bit;
	}
	return 0;
}

static int parse_scalar(struct parser *parser, const struct value_shape *shape,
			struct value_bits at, const json_t *json)
{
	struct number number = {};

	if (json_is_string(json)) {
		if (parse_number(parser, shape, json_string_value(json), &number))
			return -1;
	} else if (json_is_integer(json)) {
		number.magnitude = json_integer_value(json);
		number.negative = json_integer_value(json) < 0;
		if (number.negative)
			number.magnitude = -number.magnitude;
	} else if (json_is_boolean(json)) {
		number.magnitude = json_is_true(json);
	} else {
		return refuse(parser, "expected a whole number");
	}
	return store_number(parser, shape, at, number);
}

static int parse_hex(const struct parser *parser, const json_t *json, __u8 *data, size_t size)
{
	const char *text = json_string_value(json);

	if (!text || strncasecmp(text, "0x", 2) || strlen(text) != 2 + 2 * size ||
	    strspn(text + 2, "0123456789abcdefABCDEF") != 2 * size)
		return refuse(parser, "expected its %zu bytes in order: 0x and %zu hex digits",
			      size, 2 * size);
	for (size_t i = 0; i < size; i++)
		data[i] = strtoul((char[]){ text[2 + 2 * i], text[3 + 2 * i], 0 }, NULL, 16);
	return 0;
}

static int parse_string(const struct parser *parser, const json_t *json, __u8 *data, size_t size)
{
	size_t len = json_string_length(json);

	if (json_object_get(json, "bytes") && json_object_size(json) == 1)
		return parse_hex(parser, json_object_get(json, "bytes"), data, size);
	if (!json_is_string(json))
		return refuse(parser, "expected a string");
	if (len >= size)
		return refuse(parser, "the text has %zu bytes, and there is room for %zu", len,
			      size ? size - 1 : 0);
	memcpy(data, json_string_value(json), len);
	return 0;
}

static int parse_real_path(const struct parser *parser, const json_t *json, __u8 *data)
{
	struct syscallbpf_real_path path = {};
	char real[sizeof(path.text)];

	if (!json_is_string(json))
		return refuse(parser, "expected a path");
	if (!realpath(json_string_value(json), real))
		return refuse(parser, "%s: %s", json_string_value(json), strerror(errno));
	path.len = strlen(real);
	path.name = strrchr(real, '/') + 1 - real;
	memcpy(path.text, real, path.len);
	memcpy(data, &path, sizeof(path));
	return 0;
}

static int parse_address(const struct parser *parser, const struct address_form *form,
			 const char *text, __u8 *data)
{
	char word[256];

	trim(word, sizeof(word), text);
	/* Spaces can be part of a socket's name. */
	if (!form->parse(strcmp(form->type_name, "syscallbpf_unix") ? word : text, data))
		return refuse(parser, "\"%s\" is not an address such as %s", word, form->example);
	if (parser->is_key && form->make_key)
		form->make_key(data);
	return 0;
}

static int parse_any(struct parser *parser, __u32 id, struct value_bits at, const json_t *json);

static int parse_array(struct parser *parser, const struct btf_array *array, size_t offset,
		       const json_t *json)
{
	size_t step = 8 * value_shape(parser->btf, array->type).size, len = strlen(parser->where);

	if (!json_is_array(json))
		return refuse(parser, "expected a JSON array, such as [1, 2]");
	if (json_array_size(json) > array->nelems)
		return refuse(parser, "it has room for %u elements, not %zu", array->nelems,
			      json_array_size(json));
	for (size_t i = 0; i < json_array_size(json); i++) {
		struct value_bits at = { .offset = offset + i * step };

		snprintf(parser->where + len, sizeof(parser->where) - len, "[%zu]", i);
		if (parse_any(parser, array->type, at, json_array_get(json, i)))
			return -1;
	}
	return 0;
}

/* Looks into unnamed structs and unions too, as C does. Returns the member's type, or 0. */
static __u32 find_member(const struct btf *btf, const struct btf_type *type, const char *name,
			 struct value_bits *at, int depth)
{
	for (int i = 0; depth < VALUE_MAX_DEPTH && i < btf_vlen(type); i++) {
		const struct btf_member *member = &btf_members(type)[i];
		struct value_shape shape = value_shape(btf, member->type);
		const char *own = btf__name_by_offset(btf, member->name_off) ?: "";
		struct value_bits bits = value_member_bits(type, i);
		__u32 id = *own && !strcmp(own, name) ? member->type : 0;

		bits.offset += at->offset;
		if (!*own && shape.kind == VALUE_STRUCT)
			id = find_member(btf, shape.type, name, &bits, depth + 1);
		if (id) {
			*at = bits;
			return id;
		}
	}
	return 0;
}

static int parse_struct(struct parser *parser, const struct btf_type *type, size_t offset,
			const json_t *json)
{
	size_t len = strlen(parser->where);
	const char *name;
	json_t *value;

	if (!json_is_object(json))
		return refuse(parser, "expected a JSON object, such as {\"member\": 1}");
	json_object_foreach((json_t *)json, name, value) {
		struct value_bits at = { .offset = offset };
		__u32 id = find_member(parser->btf, type, name, &at, 0);

		parser->where[len] = '\0';
		if (!id)
			return refuse(parser, "it has no member \"%s\"", name);
		snprintf(parser->where + len, sizeof(parser->where) - len, ".%s", name);
		if (parse_any(parser, id, at, value))
			return -1;
	}
	return 0;
}

static int parse_shape(struct parser *parser, const struct value_shape *shape, struct value_bits at,
		       const json_t *json)
{
	__u8 *data = parser->data + at.offset / 8;

	switch (shape->kind) {
	case VALUE_BYTES:
		return parse_hex(parser, json, data, shape->size);
	case VALUE_STRING:
		return parse_string(parser, json, data, shape->size);
	case VALUE_REAL_PATH:
		return parse_real_path(parser, json, data);
	case VALUE_ARRAY:
		return parse_array(parser, btf_array(shape->type), at.offset, json);
	case VALUE_ADDRESS:
		if (json_is_string(json))
			return parse_address(parser, shape->address, json_string_value(json), data);
		return parse_struct(parser, shape->type, at.offset, json);
	case VALUE_STRUCT:
		return parse_struct(parser, shape->type, at.offset, json);
	default:
		return parse_scalar(parser, shape, at, json);
	}
}

static int parse_any(struct parser *parser, __u32 id, struct value_bits at, const json_t *json)
{
	struct value_shape shape = value_shape(parser->btf, id);
	int ret;

	if (parser->depth == VALUE_MAX_DEPTH || !value_fits(&shape, at, parser->size))
		return refuse(parser, "its type is damaged, or nests more than %d deep",
			      VALUE_MAX_DEPTH);
	parser->depth++;
	ret = parse_shape(parser, &shape, at, json);
	parser->depth--;
	return ret;
}

int value_parse(const struct value_type *type, const char *text, void *data, const char *label)
{
	struct parser parser = { .btf = type->btf,
				 .data = data,
				 .size = type->size,
				 .is_key = type->is_key };
	enum value_kind kind = value_shape(type->btf, type->id).kind;
	json_auto_t *json = NULL;
	json_error_t why;

	snprintf(parser.where, sizeof(parser.where), "%s", label);
	memset(data, 0, type->size);
	if (kind == VALUE_ARRAY || kind == VALUE_STRUCT ||
	    (kind == VALUE_ADDRESS && *text == '{')) {
		json = json_loads(text, JSON_REJECT_DUPLICATES | JSON_DECODE_ANY, &why);
		if (!json)
			return refuse(&parser, "expected a JSON %s: %s%s",
				      kind == VALUE_ARRAY ? "array" : "object", why.text,
				      json_error_code(&why) == json_error_numeric_overflow ?
					      " (put it in quotes)" :
					      "");
	} else {
		json = must(json_string_nocheck(text));
	}
	if (kind == VALUE_BYTES)
		return parse_hex(&parser, json, data, type->size);
	return parse_any(&parser, type->id, (struct value_bits){}, json);
}
