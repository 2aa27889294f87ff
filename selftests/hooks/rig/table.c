// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <string.h>

#include "harness.h"
#include "table.h"

#define FIELD(kind, type, name, n, access) \
	{ #name,                           \
	  FIELD_##kind,                    \
	  ACCESS_##access,                 \
	  offsetof(context, name),         \
	  sizeof(((context *)0)->name),    \
	  n,                               \
	  __builtin_types_compatible_p(type, __s32) },
#define ENTRY_FIELD(kind, type, name, n, entry, exit, text) FIELD(kind, type, name, n, entry)
#define EXIT_FIELD(kind, type, name, n, entry, exit, text) FIELD(kind, type, name, n, exit)

/* The field lists do not name their struct, so each is expanded where "context" means it. */
#define FIELDS(hook, name, F)                                                            \
	static struct field fields_##hook[32];                                           \
	static void __attribute__((constructor(101))) fill_##hook(void)                  \
	{                                                                                \
		typedef struct bpf_cgroup_syscall_##hook context;                        \
		static const struct field list[] = { BPF_SYSCALL_FIELDS_##name(F) };     \
                                                                                         \
		_Static_assert(sizeof(list) < sizeof(fields_##hook), "too many fields"); \
		memcpy(fields_##hook, list, sizeof(list));                               \
	}
#define STEP_FIELDS(name, ...) FIELDS(name, name, ENTRY_FIELD)
#define HOOK_FIELDS(name, ...) FIELDS(name, name, ENTRY_FIELD) FIELDS(name##_exit, name, EXIT_FIELD)

BPF_CGROUP_SYSCALL_HOOKS(HOOK_FIELDS, STEP_FIELDS)

#define ROW(name, NAME, is_exit, kfuncs)            \
	{ #name,                                    \
	  BPF_CGROUP_SYSCALL_##NAME,                \
	  is_exit,                                  \
	  kfuncs,                                   \
	  sizeof(struct bpf_cgroup_syscall_##name), \
	  fields_##name },
#define STEP_ROW(name, NAME, id, kfuncs, operation) ROW(name, NAME, false, kfuncs)
#define HOOK_ROWS(name, NAME, id, entry, exit) \
	ROW(name, NAME, false, entry) ROW(name##_exit, NAME##_EXIT, true, exit)

const struct hook hooks[] = { BPF_CGROUP_SYSCALL_HOOKS(HOOK_ROWS, STEP_ROW){} };

const struct hook *hook_of(int type)
{
	for_each_hook(hook)
		if (hook->type == type)
			return hook;
	return NULL;
}

const struct hook *hook_named(const char *name)
{
	for_each_hook(hook)
		if (!strcmp(hook->name, name))
			return hook;
	FAIL("no hook is named %s", name);
}

const struct field *field_named(const struct hook *hook, const char *name)
{
	for_each_field(field, hook)
		if (!strcmp(field->name, name))
			return field;
	return NULL;
}

const struct field *field_at(const struct hook *hook, size_t offset)
{
	for_each_field(field, hook)
		if (offset >= field->offset && offset < field->offset + field->size)
			return field;
	return NULL;
}

bool hook_may_write(const struct hook *hook, size_t offset, size_t size)
{
	for (size_t at = offset; at < offset + size; at++) {
		const struct field *field = field_at(hook, at);

		if (!field || field->access != ACCESS_RW)
			return false;
	}
	return true;
}

bool hook_may_read_bytes(const struct hook *hook, size_t offset, size_t size)
{
	for_each_field(field, hook)
		if (field->kind == FIELD_SOCK && offset < field->offset + field->size &&
		    field->offset < offset + size)
			return false;
	return offset + size <= hook->size;
}

long long field_get(const struct field *field, const void *context)
{
	long long value = 0;

	ASSERT_LE(field->size, sizeof(value));
	memcpy(&value, (const char *)context + field->offset, field->size);
	return field->is_signed ? (int)value : value;
}

void field_put(const struct field *field, void *context, long long value)
{
	ASSERT_LE(field->size, sizeof(value));
	memcpy((char *)context + field->offset, &value, field->size);
}
