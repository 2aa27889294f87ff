// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* What an object's programs changed in a context. The fields come from the kernel's table. */
#include <stddef.h>
#include <string.h>

#include <syscallbpf.h>

#include "decode.h"

struct field {
	const char *name;
	size_t offset;
	size_t size;
	bool is_array;
	bool is_signed;
};

#define FIELD(kind, type, name, n, entry, exit, text) FIELD_##kind(type, name, n)
#define FIELD_VAL(type, name, n) \
	{ #name, offsetof(context, name), sizeof(type), false, (type)-1 < (type)1 },
#define FIELD_LEN(type, name, n) FIELD_VAL(type, name, n)
#define FIELD_ARRAY(type, name, n) \
	{ #name, offsetof(context, name), sizeof(type) * (n), true, false },
#define FIELD_SOCK(type, name, n)

#define ROW(name, NAME, id, ...)                                                             \
	case id: {                                                                           \
		typedef struct bpf_cgroup_syscall_##name context;                            \
		static const struct field fields[] = { BPF_SYSCALL_FIELDS_##name(FIELD){} }; \
                                                                                             \
		return fields;                                                               \
	}

static const struct field *fields_of(int hook)
{
	switch ((hook - BPF_CGROUP_SYSCALL_BASE) / 2) {
		BPF_CGROUP_SYSCALL_HOOKS(ROW, ROW)
	}
	return NULL;
}

static const struct field *find_field(int hook, const char *name)
{
	const struct field *field = fields_of(hook);

	while (field->name && strcmp(field->name, name))
		field++;
	return field->name ? field : NULL;
}

static __s64 number_of(const struct trace_event *event, const struct field *field)
{
	const void *at = event->data + field->offset;

	if (field->size == sizeof(__s64))
		return *(const __s64 *)at;
	return field->is_signed ? (__s64)(*(const __s32 *)at) : (__s64)(*(const __u32 *)at);
}

/* The kind of constant that a field holds, as signatures.h has them, or 0. */
static char constant_kind(int hook, const char *name)
{
	const char *hook_name = syscallbpf_hook_name(hook);

	if (!strcmp(name, "family"))
		return 'f';
	if (!strcmp(name, "level"))
		return 'n';
	if (!strcmp(name, "type") && !strncmp(hook_name, "socket", 6))
		return 'y';
	if (strstr(name, "flags"))
		return strncmp(hook_name, "open", 4) ? 'g' : 'o';
	return 0;
}

static void print_field(FILE *out, const struct trace_event *event, const struct field *field)
{
	const char *at = (const char *)event->data + field->offset;

	if (!strcmp(field->name, "ss_data")) {
		fputs("addr=", out);
		print_sockaddr(out, at, number_of(event, find_field(event->hook, "addrlen")));
		return;
	}
	fprintf(out, "%s=", field->name);
	if (field->is_array)
		print_string(out, at, strnlen(at, field->size), false);
	else if (!strcmp(field->name, "mode"))
		print_file_mode(out, number_of(event, field));
	else if (!print_constant(out, constant_kind(event->hook, field->name),
				 number_of(event, field)))
		fprintf(out, field->is_signed ? "%lld" : "%llu", number_of(event, field));
}

static bool differs(const struct trace_event *a, const struct trace_event *b,
		    const struct field *field)
{
	return memcmp(a->data + field->offset, b->data + field->offset, field->size);
}

/* The outcome, and the lengths that go with other fields, are shown in their own way. */
static bool is_rewritten(const struct trace_event *a, const struct trace_event *b,
			 const struct field *field)
{
	if (!strcmp(field->name, "ss_data"))
		return differs(a, b, field) || differs(a, b, find_field(a->hook, "addrlen"));
	return strcmp(field->name, "answered") && strcmp(field->name, "ret") &&
	       strcmp(field->name, "addrlen") && strcmp(field->name, "data_len") &&
	       differs(a, b, field);
}

static bool data_differs(const struct trace_event *a, const struct trace_event *b)
{
	const struct trace_blob *x = next_blob(a, NULL, TRACE_ARGS);
	const struct trace_blob *y = next_blob(b, NULL, TRACE_ARGS);

	return x && y && (x->len != y->len || memcmp(x->bytes, y->bytes, x->len));
}

static bool is_exit(int hook)
{
	return (hook - BPF_CGROUP_SYSCALL_BASE) % 2;
}

static bool outcome_differs(const struct trace_event *a, const struct trace_event *b)
{
	const struct field *answered = find_field(a->hook, "answered");

	/* On entry, ret counts only once the call has been answered. */
	if (!is_exit(a->hook) && !number_of(b, answered))
		return false;
	return differs(a, b, find_field(a->hook, "ret")) ||
	       (!is_exit(a->hook) && differs(a, b, answered));
}

static void print_typed(FILE *out, const struct trace_event *event, const struct trace_event *other,
			bool answered)
{
	const struct trace_blob *data = next_blob(event, NULL, TRACE_ARGS);
	const char *comma = "";

	fprintf(out, "%s(", syscallbpf_hook_name(event->hook));
	for (const struct field *field = fields_of(event->hook); field->name; field++) {
		bool is_address = !strcmp(field->name, "ss_data") &&
				  number_of(event, find_field(event->hook, "addrlen"));

		if (is_rewritten(event, other, field) || (answered && is_address)) {
			fputs(comma, out);
			print_field(out, event, field);
			comma = ", ";
		}
	}
	/* The data says which path or directory entry was refused. */
	if (data && (data_differs(event, other) || (answered && data->len))) {
		fprintf(out, "%s%s=", comma,
			event->hook == BPF_CGROUP_SYSCALL_PATH	 ? "path" :
			event->hook == BPF_CGROUP_SYSCALL_LOOKUP ? "name" :
								   "data");
		print_string(out, data->bytes, data->len, data->cut);
	}
	fputc(')', out);
}

static void print_side(FILE *out, const struct trace_event *event, const struct trace_event *other,
		       bool new_outcome)
{
	bool is_raw = event->hook == BPF_CGROUP_SYSCALL_RAW ||
		      event->hook == BPF_CGROUP_SYSCALL_RAW_EXIT;

	if (is_raw)
		print_call(out, event, NULL);
	else
		print_typed(out, event, other, new_outcome);
	if (new_outcome &&
	    (is_exit(event->hook) || number_of(event, find_field(event->hook, "answered")))) {
		fputs(" = ", out);
		print_result(out, number_of(event, find_field(event->hook, "ret")), false);
		if (!is_exit(event->hook))
			fputs(" (answered)", out);
	}
	fputc('\n', out);
}

void print_rewrite(FILE *out, const char *prefix, const struct trace_event *before,
		   const struct trace_event *after)
{
	bool new_outcome = outcome_differs(before, after);
	bool changed = new_outcome || data_differs(before, after);

	for (const struct field *field = fields_of(before->hook); field->name; field++)
		changed |= is_rewritten(before, after, field);
	if (!changed)
		return;
	fprintf(out, "%s  before: ", prefix);
	print_side(out, before, after, new_outcome);
	fprintf(out, "%s  after:  ", prefix);
	print_side(out, after, before, new_outcome);
}
