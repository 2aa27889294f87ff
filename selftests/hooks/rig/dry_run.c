// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "rig.h"

int try_dry_run(int program, const struct hook *hook, struct dry_run *run)
{
	LIBBPF_OPTS(bpf_test_run_opts, opts, .ctx_in = run->context, .ctx_size_in = hook->size,
		    .ctx_out = run->context, .ctx_size_out = hook->size, .data_in = run->data,
		    .data_size_in = run->data_size, .data_out = run->out,
		    .data_size_out = sizeof(run->out) - 1);
	int result;

	puppet_set_live(true);
	result = bpf_prog_test_run_opts(program, &opts);
	puppet_set_live(false);
	run->verdict = opts.retval;
	run->out_size = opts.data_size_out;
	if (!result)
		run->out[run->out_size] = '\0';
	return result;
}

void dry_run(int program, const struct hook *hook, struct dry_run *run)
{
	ASSERT_OK(try_dry_run(program, hook, run));
}

long long dry_run_field(const struct hook *hook, const struct dry_run *run, const char *name)
{
	return field_get(field_named(hook, name), run->context);
}

bool is_derived(const struct field *field)
{
	return field->kind == FIELD_SOCK || field->kind == FIELD_LEN ||
	       !strcmp(field->name, "answered") || !strcmp(field->name, "ret") ||
	       !strcmp(field->name, "data_len") ||
	       field == field_named(HOOK_OF(OPEN_RESOLVED), "flags");
}
