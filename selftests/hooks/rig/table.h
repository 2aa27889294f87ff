/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* The hook table and the contexts' fields, as data that tests can loop over. */
#ifndef SELFTESTS_TABLE_H
#define SELFTESTS_TABLE_H

#include <linux/bpf_cgroup_syscall.h>
#include <stdbool.h>
#include <stddef.h>

enum field_kind {
	FIELD_VAL,
	FIELD_LEN,
	FIELD_ARRAY,
	FIELD_SOCK
};
enum field_access {
	ACCESS_RO,
	ACCESS_RW,
	ACCESS_SET,
	ACCESS_OPT
};

struct field {
	const char *name;
	enum field_kind kind;
	enum field_access access;
	size_t offset, size;
	unsigned int limit;
	bool is_signed;
};

struct hook {
	const char *name; /* as in the section name: "bind_exit" */
	int type;
	bool is_exit;
	unsigned int kfuncs;
	size_t size;
	const struct field *fields; /* ends with a NULL name */
};

extern const struct hook hooks[]; /* ends with a NULL name */

#define for_each_hook(each) for (const struct hook *(each) = hooks; (each)->name; (each)++)
#define for_each_field(each, of) \
	for (const struct field *(each) = (of)->fields; (each)->name; (each)++)

#define HOOK_OF(NAME) hook_of(BPF_CGROUP_SYSCALL_##NAME)
const struct hook *hook_of(int type);
const struct hook *hook_named(const char *name);

/* These return NULL if there is no such field. */
const struct field *field_named(const struct hook *hook, const char *name);
const struct field *field_at(const struct hook *hook, size_t offset);

/* Whether every byte of the range lies in a writable field. */
bool hook_may_write(const struct hook *hook, size_t offset, size_t size);
/* Whether the range lies in the context, and clear of its socket pointers. */
bool hook_may_read_bytes(const struct hook *hook, size_t offset, size_t size);

long long field_get(const struct field *field, const void *context);
void field_put(const struct field *field, void *context, long long value);

#endif /* SELFTESTS_TABLE_H */
