// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* A row of the hook table that lacks one of its MATRIX_TEST()s fails to link. */
#include "rig.h"

#define STEP_KINDS(KIND, name) KIND(name, pass) KIND(name, rewrite) KIND(name, answer)
#define HOOK_KINDS(KIND, name) STEP_KINDS(KIND, name) KIND(name, exit)

#define DECLARE(name, kind) extern const struct road_test matrix_##name##_##kind;
#define DECLARE_HOOK(name, ...) HOOK_KINDS(DECLARE, name)
#define DECLARE_STEP(name, ...) STEP_KINDS(DECLARE, name)
BPF_CGROUP_SYSCALL_HOOKS(DECLARE_HOOK, DECLARE_STEP)

#define REFER(name, kind) &matrix_##name##_##kind,
#define REFER_HOOK(name, ...) HOOK_KINDS(REFER, name)
#define REFER_STEP(name, ...) STEP_KINDS(REFER, name)
static const struct road_test *const matrix[] = { BPF_CGROUP_SYSCALL_HOOKS(REFER_HOOK,
									   REFER_STEP) };

TEST(every_hook_has_a_road_to_be_tested_on)
{
	for (size_t i = 0; i < ARRAY_SIZE(matrix); i++) {
		int roads = 0;

		for (const enum call *call = matrix[i]->calls; *call != CALL_COUNT; call++)
			roads += road_exists(*call, WAY_NATIVE);
		ASSERT_GT(roads, 0);
	}
}
