// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/param.h>

#include "builds.h"

/*
 * Fills @array with a string that often shares a start or an end with another, has rubbish after its
 * NUL, or has no NUL. Returns its length.
 */
static size_t random_string(char *array, size_t size)
{
	const size_t lengths[] = { below(4), below(4), below(size), size - 1, size,
				   23,	     24,       32,	    33,	      40 };
	size_t len = PICK(lengths);

	len = MIN(len, size);
	randomize(array, size);
	for (size_t i = 0; i < len; i++)
		array[i] = below(len + 1) ? 'a' : 'b';
	if (len < size)
		array[len] = 0;
	return len;
}

/* What copying @len bytes of @src over @size bytes of '#' has to give. */
static void check_copy(int result, const char *dst, size_t size, const char *src, size_t len)
{
	char want[128];

	memset(want, len < size ? 0 : '#', size);
	memcpy(want, src, len < size ? len : 0);
	ASSERT_EQ(result, len < size ? (int)len : -ENAMETOOLONG);
	ASSERT_MEMEQ(dst, want, size);
}

HELPER_TEST(strings_are_measured_compared_and_copied_within_their_arrays)
{
	for (int i = 0; i < CASES; i++) {
		size_t a = random_string(text->a, sizeof(text->a));
		size_t b = random_string(text->b, sizeof(text->b));
		bool starts = a >= b && !memcmp(text->a, text->b, b);
		struct bpf_cgroup_syscall_uname ctx = {};

		if (i % 16 == 0)
			random_string(text->long_text, sizeof(text->long_text));
		test_context("\"%.*s\", \"%.*s\"", (int)a, text->a, (int)b, text->b);
		memset(text->copy, '#', sizeof(text->copy));
		RUN("strings", &ctx, NULL);
		ASSERT_EQ(text->len, a);
		ASSERT_EQ(text->number, strnlen(text->long_text, sizeof(text->long_text)));
		ASSERT_EQ(text->starts, starts);
		ASSERT_EQ(text->equal, starts && a == b);
		ASSERT_EQ(text->literal, a == 2 && !memcmp(text->a, "ab", 2));
		check_copy(text->result, text->copy, sizeof(text->copy), text->a, a);
	}
}

HELPER_TEST(a_field_takes_a_whole_string_or_none_of_it)
{
	for (int i = 0; i < CASES; i++) {
		struct bpf_cgroup_syscall_uname_exit ctx = {};
		size_t a = random_string(text->a, sizeof(text->a));
		size_t machine = random_string(ctx.machine, sizeof(ctx.machine) - 1);

		memset(ctx.release, '#', sizeof(ctx.release));
		memset(text->copy, '#', sizeof(text->copy));
		RUN("fields", &ctx, NULL);
		ASSERT_STREQ(ctx.sysname, "literal");
		check_copy(text->result, ctx.release, sizeof(ctx.release), text->a, a);
		check_copy(text->second, text->copy, sizeof(text->copy), ctx.machine, machine);
	}
}

HELPER_TEST(a_read_only_field_is_read_and_not_written)
{
	struct bpf_cgroup_syscall_sethostname_exit ctx = { .name = "old", .len = 3 };

	RUN("read_only_field", &ctx, NULL);
	ASSERT_EQ(text->result, -EPERM);
	ASSERT_STREQ(ctx.name, "old");
	ASSERT_STREQ(text->copy, "old");
}

HELPER_TEST(data_is_compared_copied_and_replaced_as_text)
{
	for (int i = 0; i < CASES; i++) {
		struct bpf_cgroup_syscall_path ctx = {};
		size_t a = random_string(text->a, sizeof(text->a));
		char given[100], copy[sizeof(text->copy)] = {};
		size_t len = random_string(given, sizeof(given));
		struct data data = { .len = len };

		memcpy(data.bytes, given, len);
		memcpy(copy, given, MIN(len, sizeof(copy) - 1));
		strcpy(text->b, "new");
		test_context("\"%.*s\" in \"%.*s\"", (int)a, text->a, (int)len, given);
		RUN("data", &ctx, &data);
		ASSERT_EQ(text->equal, len == a && !memcmp(given, text->a, a));
		ASSERT_EQ(text->starts, len >= a && !memcmp(given, text->a, a));
		ASSERT_EQ(text->ends, len >= a && !memcmp(given + len - a, text->a, a));
		ASSERT_EQ(text->literal, len >= 2 && !memcmp(given + len - 2, "ab", 2));
		ASSERT_EQ(text->result, len < sizeof(copy) ? (int)len : -ENAMETOOLONG);
		ASSERT_MEMEQ(text->copy, copy, sizeof(copy));
		ASSERT_STREQ(data.bytes, "new");
	}
}

HELPER_TEST(a_text_answer_has_no_nul)
{
	struct bpf_cgroup_syscall_open_resolved ctx = {};
	struct data data = {};

	ASSERT_EQ(RUN("answer_text", &ctx, &data), BPF_SYSCALL_EXIT);
	ASSERT_EQ(ctx.ret, 0);
	ASSERT_EQ(data.len, 10);
	ASSERT_STREQ(data.bytes, "some text\n");
}

HELPER_TEST(directory_entries_are_hidden_renamed_and_added)
{
	static const char *const real[] = { "secret", "secrets", "old", "...", ".x" };
	static const char *const listed[] = { "...", ".x", "added", "more", "renamed", "secrets" };
	struct dirent **entries;

	for (size_t i = 0; i < ARRAY_SIZE(real); i++)
		ASSERT_OK(creat(real[i], 0600));
	strcpy(text->a, "more");
	attach_probe("edit_entry");
	attach_probe("add_entries");

	ASSERT_EQ(scandir(".", &entries, NULL, alphasort), ARRAY_SIZE(listed));
	for (size_t i = 0; i < ARRAY_SIZE(listed); i++)
		ASSERT_STREQ(entries[i]->d_name, listed[i]);
	ASSERT_EQ(entries[2]->d_ino, 7);
	ASSERT_EQ(entries[2]->d_type, DT_DIR);
}
