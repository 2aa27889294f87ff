// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* LIBBPF_OPTS() leaves padding undefined, so a public struct with any must not compile. */
#include <bpf/libbpf.h>
#include <linux/bpf_cgroup_syscall.h>

#pragma GCC diagnostic push
#pragma GCC diagnostic error "-Wpadded"
#include <syscallbpf.h>
#pragma GCC diagnostic pop

#include "../../src/opts.h"
#include "expect.h"

static __attribute__((noinline)) void dirty_the_stack(void)
{
	volatile char junk[4096];

	for (size_t i = 0; i < sizeof(junk); i++)
		junk[i] = 0x55;
}

static __attribute__((noinline)) int copy_fresh_options(__u8 reserved)
{
	LIBBPF_OPTS(syscallbpf_replace_opts, opts, .fresh_maps = true, .reserved = { reserved });
	struct syscallbpf_replace_opts copy = {};

	return SBPF_COPY_OPTS(&copy, fresh_maps, &opts, &err);
}

Test(options, those_from_a_dirty_stack_are_accepted_and_an_unknown_one_is_not)
{
	dirty_the_stack();
	OK(copy_fresh_options(0));
	FAILS(copy_fresh_options(1), EINVAL, "does not know");
}
