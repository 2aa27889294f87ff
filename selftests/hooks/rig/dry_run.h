/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* BPF_PROG_TEST_RUN on a made-up context. */
#ifndef SELFTESTS_DRY_RUN_H
#define SELFTESTS_DRY_RUN_H

#include "script.h"
#include "table.h"

struct dry_run {
	__u64 context[SCRIPT_CONTEXT_WORDS]; /* in and out */
	const void *data;
	size_t data_size;
	char out[8192];
	size_t out_size;
	int verdict;
};

/* Runs a program with the puppets live. Returns as bpf(2) does. */
int try_dry_run(int program, const struct hook *hook, struct dry_run *run);
void dry_run(int program, const struct hook *hook, struct dry_run *run);
long long dry_run_field(const struct hook *hook, const struct dry_run *run, const char *name);

/* The fields that the kernel derives or checks, so that a run cannot take any value in them. */
bool is_derived(const struct field *field);

#endif /* SELFTESTS_DRY_RUN_H */
