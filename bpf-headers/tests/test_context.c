// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <bpf/bpf.h>

#include "builds.h"

HELPER_TEST(deny_always_gives_an_error)
{
	static const int cases[][2] = { { EACCES, -EACCES }, { -EACCES, -EACCES }, { 0, -EPERM } };

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct bpf_cgroup_syscall_listen ctx = { .backlog = cases[i][0] };

		ASSERT_EQ(RUN("deny", &ctx, NULL), BPF_SYSCALL_EXIT);
		ASSERT_EQ(ctx.ret, cases[i][1]);
	}
}

HELPER_TEST(a_raw_answer_keeps_all_64_bits)
{
	struct bpf_cgroup_syscall_raw ctx = { .args[2] = 0x123456789abcULL };

	ASSERT_EQ(RUN("answer", &ctx, NULL), BPF_SYSCALL_EXIT);
	ASSERT_EQ(ctx.ret, 0x123456789abcULL);
}

HELPER_TEST(answer_with_replies_and_succeeds)
{
	struct bpf_cgroup_syscall_getsockopt ctx = { .optname = 41, .optlen = sizeof(int) };
	struct data data = {};

	ASSERT_EQ(RUN("answer_with", &ctx, &data), BPF_SYSCALL_EXIT);
	ASSERT_EQ(ctx.ret, 0);
	ASSERT_EQ(data.len, sizeof(int));
	ASSERT_MEMEQ(data.bytes, &(int){ 42 }, sizeof(int));
}

HELPER_TEST(branches_may_touch_different_fields)
{
	struct bpf_cgroup_syscall_socket ctx = { .family = 2, .type = 5 };

	RUN("either_field", &ctx, NULL);
	ASSERT_EQ(ctx.protocol, 5);
	ctx.type = 6;
	RUN("either_field", &ctx, NULL);
	ASSERT_EQ(ctx.family, 6);
}

HELPER_TEST(an_array_can_be_indexed_by_a_variable)
{
	struct bpf_cgroup_syscall_bind ctx = { .addrlen = 128, .ss_data = { 127, 9 } };

	RUN("index_array", &ctx, NULL);
	ASSERT_EQ(ctx.ss_data[127], 9);
}

static long own_value(void)
{
	struct bpf_cgroup_syscall_raw ctx = {};

	RUN("cgroup_value", &ctx, NULL);
	return ctx.ret;
}

static void set_value(int cgroup, int value)
{
	ASSERT_OK(bpf_map_update_elem(probe_map_fd("values"), &cgroup, &value, BPF_ANY));
}

HELPER_TEST(a_cgroup_has_the_value_of_its_nearest_ancestor_with_one)
{
	int parent = test_cgroup_create(test_cgroup(), "parent");
	int child = test_cgroup_create(parent, "child");

	set_value(test_cgroup_create(parent, "sibling"), 9);
	test_cgroup_enter(child);
	ASSERT_EQ(own_value(), -ENOENT);
	set_value(test_cgroup(), 1);
	ASSERT_EQ(own_value(), 1);
	set_value(parent, 2);
	ASSERT_EQ(own_value(), 2);
	set_value(child, 3);
	ASSERT_EQ(own_value(), 3);
}
