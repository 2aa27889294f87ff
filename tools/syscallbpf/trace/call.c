// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* One syscall, with its arguments and its result. */
#include <fcntl.h>
#include <linux/audit.h>
#include <string.h>

#include "decode.h"
#include "signatures.h"

const struct trace_blob *next_blob(const struct trace_event *event, const struct trace_blob *prev,
				   unsigned int arg)
{
	size_t at = prev ? (size_t)((const __u8 *)prev - event->data) : event->context_size;

	while (at < event->size) {
		const struct trace_blob *blob = (const void *)&event->data[at];

		if (blob->arg == arg && blob != prev)
			return blob;
		at += sizeof(*blob) + (blob->len + 7) / 8 * 8;
	}
	return NULL;
}

/* Prints the blobs from @blob on. The last only says whether the array went on. */
static void print_array(FILE *out, const struct trace_event *event, const struct trace_blob *blob)
{
	const struct trace_blob *next;
	const char *comma = "";

	fputc('[', out);
	for (; blob && (next = next_blob(event, blob, blob->arg)); blob = next, comma = ", ") {
		fputs(comma, out);
		print_string(out, blob->bytes, blob->len, blob->cut);
	}
	if (!blob || blob->cut || blob->len)
		fprintf(out, "%s...", comma);
	fputc(']', out);
}

static void print_message(FILE *out, const struct trace_event *event, const struct trace_blob *name)
{
	fputs("{msg_name=", out);
	if (name->len)
		print_sockaddr(out, name->bytes, name->len);
	else
		fputs("NULL", out);
	fputs(", msg_iov=", out);
	print_array(out, event, next_blob(event, name, name->arg));
	fputs(", ...}", out);
}

static void print_number(FILE *out, char letter, __u64 value, bool native)
{
	if (!native)
		value = letter == 'l' ? (__u64)(__s32)value : (__u32)value;
	if (print_constant(out, letter, value))
		return;
	if (letter == 'i')
		fprintf(out, "%d", (int)value);
	else if (letter == 'u')
		fprintf(out, "%u", (unsigned int)value);
	else if (letter == 'm' || letter == 'M')
		print_file_mode(out, (__u16)value);
	else if (letter == 'l' || letter == 'z')
		fprintf(out, letter == 'l' ? "%lld" : "%llu", value);
	else
		fprintf(out, value || letter == 'x' ? "%#llx" : "NULL", value);
}

static bool creates(__u64 flags)
{
	return (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE;
}

void print_call(FILE *out, const struct trace_event *entry, const struct trace_event *exit)
{
	const struct bpf_cgroup_syscall_raw *call = raw_context(entry);
	struct signature signature = signature_of(call->arch, call->nr);

	/* After an exec, the pointers lead into another program's memory. */
	if (exit && !strncmp(signature.name, "execve", 6) && !raw_context(exit)->ret)
		exit = NULL;

	fprintf(out, "%s(", signature.name);
	for (unsigned int i = 0; signature.args[i]; i++) {
		const struct trace_event *source = entry;
		char letter = signature.args[i];

		if (letter == 'M' && !creates(call->args[i - 1]))
			break;
		if (i)
			fputs(", ", out);
		if (!next_blob(entry, NULL, i) && exit &&
		    raw_context(exit)->args[i] == call->args[i])
			source = exit;

		if (!next_blob(source, NULL, i))
			print_number(out, letter, call->args[i], call->arch & __AUDIT_ARCH_64BIT);
		else if (strchr("v<>", letter))
			print_array(out, source, next_blob(source, NULL, i));
		else if (strchr("()", letter))
			print_message(out, source, next_blob(source, NULL, i));
		else
			print_memory(out, letter, next_blob(source, NULL, i));
	}
	fputc(')', out);
}

void print_call_result(FILE *out, const struct trace_event *exit)
{
	const struct bpf_cgroup_syscall_raw *call = raw_context(exit);
	struct signature signature = signature_of(call->arch, call->nr);
	const char *name = signature.name;
	bool as_address = !strncmp(name, "mmap", 4) || !strcmp(name, "mremap") ||
			  !strcmp(name, "brk") || !strcmp(name, "shmat");
	__s64 result = call->ret;

	if (!(call->arch & __AUDIT_ARCH_64BIT) && as_address && (__u32)result < -4095U)
		result = (__u32)result;
	print_result(out, result, as_address);
}
