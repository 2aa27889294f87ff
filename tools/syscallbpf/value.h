/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Values as people type and read them, by their BTF type. docs/command.md has the forms. */
#ifndef VALUE_H
#define VALUE_H

#include <stdbool.h>

#include <bpf/btf.h>
#include <jansson.h>

/* Types nest no deeper than this in the kernel either. */
#define VALUE_MAX_DEPTH 32

struct value_type {
	const struct btf *btf;
	__u32 id; /* 0 for bytes with no type */
	size_t size;
	bool is_key;
};

/* Fills type->size bytes at @data. On failure it prints why, after @label, and returns -1. */
int value_parse(const struct value_type *type, const char *text, void *data, const char *label);

json_t *value_format(const struct value_type *type, const void *data);

/* Finds the type of the global variable @name. */
bool value_global_type(const struct btf *btf, const char *name, struct value_type *type);

/* What parsing and formatting share. */

enum value_kind {
	VALUE_BYTES,
	VALUE_INTEGER,
	VALUE_BOOL,
	VALUE_ENUM,
	VALUE_STRING,
	VALUE_REAL_PATH,
	VALUE_ADDRESS,
	VALUE_ARRAY,
	VALUE_STRUCT,
};

/* A struct that has a text form of its own. */
struct address_form {
	const char *type_name;
	size_t size;
	const char *example;
	bool (*parse)(const char *text, void *data);
	bool (*format)(const void *data, char *text, size_t size);
	void (*make_key)(void *data); /* if several forms are one address */
};

const struct address_form *address_form(const char *type_name, size_t size);

struct value_shape {
	enum value_kind kind;
	const struct btf_type *type; /* with typedefs and qualifiers taken off */
	size_t size;
	bool is_signed;
	bool big_endian;
	const struct address_form *address;
};

struct value_shape value_shape(const struct btf *btf, __u32 id);

/* Where a value lies in its container. A size of 0 is the whole type. */
struct value_bits {
	size_t offset;
	unsigned int size;
};

struct value_bits value_member_bits(const struct btf_type *type, int index);
/* The bits of a scalar: 1 to 64. */
unsigned int value_width(const struct value_shape *shape, struct value_bits at);
__u64 value_mask(unsigned int bits);
/* Reverses the bytes of a @value that is @bits wide. */
__u64 value_swap(__u64 value, unsigned int bits);
bool value_fits(const struct value_shape *shape, struct value_bits at, size_t container_size);
const char *value_enumerator(const struct btf *btf, const struct value_shape *shape, int index,
			     __u64 *number);

#endif
