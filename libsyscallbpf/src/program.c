// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* The syscall programs of an object, and test runs. */
#include <stdint.h>
#include <string.h>

#include <bpf/bpf.h>

#include "error.h"
#include "hooks.h"
#include "object.h"
#include "opts.h"
#include "scope.h"

/* Room for a newer kernel's longer context, which it refuses to cut short. */
#define CONTEXT_ROOM 4096

struct syscallbpf_program *syscallbpf_object__next_program(struct syscallbpf_object *obj,
							   struct syscallbpf_program *prev)
{
	struct syscallbpf_program *next = prev ? prev + 1 : obj->programs;

	return next < obj->programs + obj->program_count ? next : NULL;
}

struct syscallbpf_program *syscallbpf_object__find_program(struct syscallbpf_object *obj,
							   const char *name,
							   struct syscallbpf_error *err)
{
	struct sbpf_guess guess = { .typed = name };
	struct syscallbpf_program *prog;

	syscallbpf_object__for_each_program(prog, obj) {
		if (!strcmp(bpf_program__name(prog->bpf), name))
			return prog;
		sbpf_guess_offer(&guess, bpf_program__name(prog->bpf));
	}
	sbpf_report(err, -ENOENT, "%s: no syscall program \"%s\"%s", obj->label, name, guess.hint);
	return NULL;
}

struct bpf_program *syscallbpf_program__bpf_program(const struct syscallbpf_program *prog)
{
	return prog->bpf;
}

int syscallbpf_program__hook(const struct syscallbpf_program *prog)
{
	return prog->hook;
}

int syscallbpf_program__set_optional(struct syscallbpf_program *prog, bool optional,
				     struct syscallbpf_error *err)
{
	SCOPED_LOCK(&prog->obj->lock);
	int ret = sbpf_object_require(prog->obj, SBPF_OPEN, err);

	if (!ret)
		prog->optional = optional;
	return ret;
}

bool syscallbpf_program__skipped(const struct syscallbpf_program *prog)
{
	SCOPED_LOCK(&prog->obj->lock);

	return prog->skipped;
}

int syscallbpf_program__set_syscalls(struct syscallbpf_program *prog, const char *names,
				     struct syscallbpf_error *err)
{
	SCOPED_LOCK(&prog->obj->lock);
	int ret = sbpf_object_require(prog->obj, SBPF_OPEN, err);
	struct sbpf_syscall_set set = {};
	char *copy = NULL;

	if (ret)
		return ret;
	if (!sbpf_hook_is_raw(prog->hook))
		return sbpf_fail(
			err, -EINVAL,
			"%s: %s() is on the typed hook \"%s\"; only a raw program chooses its syscalls",
			prog->obj->label, bpf_program__name(prog->bpf),
			sbpf_hook(prog->hook)->name);
	if (names) {
		ret = sbpf_syscall_set_parse(&set, names, prog->obj->label, err);
		if (ret)
			return ret;
		copy = strdup(names);
		if (!copy)
			return sbpf_no_memory(err);
	}
	free(prog->names);
	prog->names = copy;
	prog->set = set;
	return 0;
}

static int loaded_fd(struct syscallbpf_program *prog, struct syscallbpf_error *err)
{
	SCOPED_LOCK(&prog->obj->lock);
	int ret = sbpf_object_require(prog->obj, SBPF_LOADED, err);

	if (ret)
		return ret;
	if (bpf_program__fd(prog->bpf) < 0)
		return sbpf_fail(err, -ENOENT, "%s: %s() was left out when loading",
				 prog->obj->label, bpf_program__name(prog->bpf));
	return bpf_program__fd(prog->bpf);
}

int syscallbpf_program__test_run(struct syscallbpf_program *prog, void *ctx, size_t ctx_size,
				 struct syscallbpf_test_run_opts *opts,
				 struct syscallbpf_error *err)
{
	const struct sbpf_hook *hook = sbpf_hook(prog->hook);
	const char *name = bpf_program__name(prog->bpf);
	struct syscallbpf_test_run_opts data = {};
	LIBBPF_OPTS(bpf_test_run_opts, run);
	char ctx_out[CONTEXT_ROOM] = {};
	int fd, ret;

	ret = SBPF_COPY_OPTS(&data, data_size_out, opts, err);
	if (ret)
		return ret;
	fd = loaded_fd(prog, err);
	if (fd < 0)
		return fd;
	if (!ctx_size || ctx_size > sizeof(ctx_out) ||
	    (ctx_size != hook->context_size && ctx_size != prog->context_size))
		return sbpf_fail(err, -EINVAL,
				 "%s(): its context is a struct " SBPF_CONTEXT_PREFIX
				 "%s of %zu bytes, not %zu",
				 name, hook->name, hook->context_size, ctx_size);
	if (data.data_size_in > UINT32_MAX)
		return sbpf_fail(err, -E2BIG, "%s(): the data is too long", name);

	run.ctx_in = ctx;
	run.ctx_size_in = ctx_size;
	run.ctx_out = ctx_out;
	run.ctx_size_out = sizeof(ctx_out);
	run.data_in = data.data_in;
	run.data_size_in = data.data_size_in;
	/* To the kernel, no room means no limit. */
	if (data.data_out && data.data_size_out) {
		run.data_out = data.data_out;
		run.data_size_out = data.data_size_out < UINT32_MAX ? data.data_size_out :
								      UINT32_MAX;
	}
	ret = bpf_prog_test_run_opts(fd, &run);
	if (!ret && data.data_out && run.data_size_out > data.data_size_out)
		ret = -ENOSPC;
	if (opts && opts->sz > offsetof(typeof(data), data_size_out) && (!ret || ret == -ENOSPC))
		opts->data_size_out = run.data_size_out;
	if (ret == -ENOSPC)
		return sbpf_fail(err, ret, "%s(): it left %u bytes, and data_out has room for %zu",
				 name, run.data_size_out, data.data_size_out);
	if (ret)
		return sbpf_fail(err, ret, "%s(): the kernel refused the test run: %m%s", name,
				 sbpf_cure(ret));
	memcpy(ctx, ctx_out, ctx_size);
	return run.retval;
}
