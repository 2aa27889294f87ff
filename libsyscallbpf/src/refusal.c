// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* Finding out why the kernel refused an object. */
#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include <bpf/btf.h>

#include "error.h"
#include "object.h"
#include "scope.h"

/* Address space, not memory: only a refused program writes. The kernel keeps a long log's end. */
#define LOG_SIZE (4U << 20)

struct refusal {
	char source[300]; /* "file:line: text" */
	char reason[400];
};

/* What the verifier says, and what that usually means in a syscall program. */
static const char *const cures[][2] = {
	{ "invalid bpf_context access",
	  "the field is read-only on this hook, or the access is not aligned to its size" },
	{ "modified ctx ptr",
	  "index a context's array through syscallbpf_array(), and reach a field with syscallbpf_get() or syscallbpf_set()" },
	{ "variable ctx access", "index a context's array through syscallbpf_array()" },
	{ "R0 has",
	  "a program returns BPF_SYSCALL_PASS or BPF_SYSCALL_EXIT; an errno goes in ctx->ret" },
	{ "_or_null", "check the pointer for NULL first" },
	{ "calling kernel function", "this hook does not offer that function" },
	{ "GPL", "add: char LICENSE[] SEC(\"license\") = \"Dual BSD/GPL\";" },
};

static bool starts(const char *line, const char *prefix)
{
	return !strncmp(line, prefix, strlen(prefix));
}

/* "12: (b7) r0 = 1", "12: R0=1", "from 3 to 5: ..." and the closing statistics. */
static bool is_trace(const char *line)
{
	size_t digits = strspn(line, "0123456789");

	return (digits && line[digits] == ':') || starts(line, "from ") ||
	       starts(line, "processed ") || starts(line, "verification time") ||
	       starts(line, "stack depth") || starts(line, "mark_precise");
}

/* A source line is "; text @ file:line". */
static void note_source(struct refusal *refusal, const char *line, int len)
{
	const char *at = NULL;

	for (const char *c = line; c + 3 <= line + len; c++) {
		if (starts(c, " @ "))
			at = c;
	}
	if (at)
		snprintf(refusal->source, sizeof(refusal->source), "%.*s: %.*s",
			 (int)(line + len - at - 3), at + 3, (int)(at - line), line);
	else
		snprintf(refusal->source, sizeof(refusal->source), "%.*s", len, line);
}

/* The reason is whatever follows the last instruction. */
static void read_log(struct refusal *refusal, const char *log)
{
	bool fresh = true;

	for (const char *line = log; *line; line += *line == '\n') {
		int len = strcspn(line, "\n");
		size_t used = fresh ? 0 : strlen(refusal->reason);

		if (starts(line, "; ")) {
			note_source(refusal, line + 2, len - 2);
		} else if (is_trace(line)) {
			fresh = true;
		} else if (len) {
			snprintf(refusal->reason + used, sizeof(refusal->reason) - used, "%s%.*s",
				 used ? "; " : "", len, line);
			fresh = false;
		}
		line += len;
	}
}

static int explain_log(struct syscallbpf_object *obj, const struct bpf_program *bpf,
		       const char *log, int code, struct syscallbpf_error *err)
{
	struct refusal refusal = {};
	const char *cure = NULL;

	obj->verifier_log = strdup(log);
	read_log(&refusal, log);
	for (size_t i = 0; !cure && i < sizeof(cures) / sizeof(cures[0]); i++) {
		if (strstr(refusal.reason, cures[i][0]))
			cure = cures[i][1];
	}
	/* An overflowing log hides the verifier's own errno. */
	if (code == -ENOSPC)
		code = -EINVAL;
	if (!refusal.reason[0])
		return sbpf_fail(err, code, "%s: the kernel refused %s(): %m%s", obj->label,
				 bpf_program__name(bpf), sbpf_cure(code));
	return sbpf_fail(err, code, "%s: the verifier refused %s(): %s%s%s%s%s", obj->label,
			 bpf_program__name(bpf), refusal.reason, refusal.source[0] ? "\n  " : "",
			 refusal.source, cure ? "\n  hint: " : "", cure ?: "");
}

/* The first kernel function that the object declares and the kernel lacks, or NULL. */
static const char *missing_kfunc(const struct btf *btf)
{
	int id = btf ? btf__find_by_name_kind(btf, ".ksyms", BTF_KIND_DATASEC) : -ENOENT;
	struct btf *kernel = id < 0 ? NULL : btf__load_vmlinux_btf();
	const struct btf_type *ksyms;
	const char *missing = NULL;

	if (!kernel)
		return NULL;
	ksyms = btf__type_by_id(btf, id);
	/* libbpf has put placeholders in the section by now, so look at the functions themselves. */
	for (__u32 i = 1; btf_vlen(ksyms) && !missing && i < btf__type_cnt(btf); i++) {
		const struct btf_type *type = btf__type_by_id(btf, i);
		const char *name = btf__name_by_offset(btf, type->name_off);

		if (btf_is_func(type) && btf_vlen(type) != BTF_FUNC_STATIC &&
		    starts(name, "bpf_") && btf__find_by_name_kind(kernel, name, BTF_KIND_FUNC) < 0)
			missing = name;
	}
	btf__free(kernel);
	return missing;
}

static int explain_silence(const struct syscallbpf_object *obj, int code,
			   struct syscallbpf_error *err)
{
	const char *kfunc = NULL;

	if (code == -EINVAL || code == -ESRCH)
		kfunc = missing_kfunc(bpf_object__btf(obj->bpf));
	if (kfunc)
		return sbpf_fail(
			err, -EOPNOTSUPP,
			"%s: this kernel lacks the function %s(): update the kernel, or enable the option that provides it",
			obj->label, kfunc);
	return sbpf_fail(err, code, "%s: cannot load it: %m%s", obj->label,
			 *sbpf_cure(code) ? sbpf_cure(code) : " (libbpf's warnings say where)");
}

int sbpf_load_explained(struct syscallbpf_object *obj, struct syscallbpf_error *err)
{
	const struct bpf_program *refused = NULL;
	size_t size = LOG_SIZE, unused;
	struct bpf_program *bpf;
	char *logs, *log;
	int ret;

	/* A log for each program, since nothing else says which one was refused. */
	bpf_object__for_each_program(bpf, obj->bpf)
		size += LOG_SIZE;
	logs = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE,
		    -1, 0);
	if (logs == MAP_FAILED)
		return sbpf_no_memory(err);
	log = logs;
	bpf_object__for_each_program(bpf, obj->bpf) {
		if (!obj->caller_logs && !bpf_program__log_level(bpf) &&
		    !bpf_program__log_buf(bpf, &unused))
			bpf_program__set_log_buf(bpf, log, LOG_SIZE);
		log += LOG_SIZE;
	}

	ret = obj->skeleton ? bpf_object__load_skeleton(obj->skeleton) : bpf_object__load(obj->bpf);
	if (ret) {
		const char *refused_log = NULL;

		log = logs;
		bpf_object__for_each_program(bpf, obj->bpf) {
			if (*log) {
				refused = bpf;
				refused_log = log;
			}
			log += LOG_SIZE;
		}
		ret = refused ? explain_log(obj, refused, refused_log, ret, err) :
				explain_silence(obj, ret, err);
	}
	munmap(logs, size);
	return ret;
}
