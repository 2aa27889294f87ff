// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "builds.h"

static void random_path(char *out, unsigned int most)
{
	static const char *const pieces[] = { "/a", "/a", "/a",	 "/b",	"/b",
					      "/",  "/.", "/..", "/.a", "b" };

	*out = 0;
	for (unsigned int count = 1 + below(most); count; count--)
		out = stpcpy(out, PICK(pieces));
}

/* Moves to the next component that is not ".", and returns its length. */
static size_t component(const char **at)
{
	for (;; ++*at) {
		*at += strspn(*at, "/");
		if (strcspn(*at, "/") != 1 || **at != '.')
			return strcspn(*at, "/");
	}
}

/* What follows @folder in @name, or NULL. */
static const char *rest_of(const char *name, const char *folder)
{
	size_t len;

	if (*name != '/' || *folder != '/')
		return NULL;
	for (; (len = component(&folder)); name += len, folder += len) {
		if (component(&name) != len || memcmp(name, folder, len))
			return NULL;
	}
	return name;
}

/* Returns the verdict's errno, and leaves the new path in @data. */
static int redirect(struct data *data)
{
	struct bpf_cgroup_syscall_path ctx = {};

	data->len = strlen(data->bytes);
	RUN("redirect", &ctx, data);
	return ctx.ret;
}

HELPER_TEST(paths_are_matched_and_redirected_by_whole_components)
{
	int matches = 0;

	strcpy(path->to, "/new/place");
	for (int i = 0; i < CASES * 2; i++) {
		char given[64], want[128];
		struct data data;
		const char *rest;

		random_path(given, 6);
		random_path(path->from, 3);
		rest = rest_of(given, path->from);
		snprintf(want, sizeof(want), "%s%s", rest ? "/new/place" : "", rest ? rest : given);
		memcpy(data.bytes, given, sizeof(given));

		test_context("\"%s\" under \"%s\"", given, path->from);
		ASSERT_EQ(redirect(&data), 0);
		ASSERT_EQ(path->literal, rest_of(given, "/a/b") != NULL);
		ASSERT_EQ(path->starts, rest != NULL);
		ASSERT_EQ(path->result, path->from[0] == '/' ? rest != NULL : -EINVAL);
		ASSERT_STREQ(data.bytes, want);
		matches += rest != NULL;
	}
	ASSERT_GT(matches, CASES / 10);
}

HELPER_TEST(padding_a_path_to_the_limit_does_not_hide_its_folder)
{
	struct data data = {};

	memset(data.bytes, '/', 4094);
	data.bytes[4094] = 'a';
	memset(path->from, '/', 4095);
	path->from[4095] = 'a';
	strcpy(path->to, "/b");
	ASSERT_EQ(redirect(&data), 0);
	ASSERT_STREQ(data.bytes, "/b");
}

HELPER_TEST(a_redirect_that_does_not_fit_fails_the_call)
{
	struct data data = { "/a/" };

	memset(data.bytes + 3, 'x', 4090);
	strcpy(path->from, "/a");
	strcpy(path->to, "/longer");
	ASSERT_EQ(redirect(&data), -ENAMETOOLONG);
	ASSERT_LT(path->result, 0);
}

HELPER_TEST(a_relative_target_is_refused)
{
	struct data data = { "/a/b" };

	strcpy(path->from, "/a");
	strcpy(path->to, "c");
	redirect(&data);
	ASSERT_EQ(path->result, -EINVAL);
	ASSERT_STREQ(data.bytes, "/a/b");
}

HELPER_TEST(an_object_is_under_its_folder_however_it_is_reached)
{
	static const char *const inside[] = { "kept", "kept/file", "kept2/../kept/file", "link",
					      ".//kept/./file" };
	static const char *const outside[] = { ".", "kept2", "kept/..", "kept/exit" };
	int folder;

	ASSERT_OK(mkdir("kept", 0700));
	ASSERT_OK(mkdir("kept2", 0700));
	ASSERT_OK(creat("kept/file", 0600));
	ASSERT_OK(symlink("kept/file", "link"));
	ASSERT_OK(symlink("../kept2", "kept/exit"));
	folder = ASSERT_OK(open("kept", O_PATH));
	ASSERT(realpath("kept", path->from));
	attach_probe("guard_folder");

	for (size_t i = 0; i < ARRAY_SIZE(inside); i++) {
		test_context("%s", inside[i]);
		ASSERT_ERRNO(open(inside[i], O_RDONLY), EKEYREJECTED);
		ASSERT_EQ(path->result, 1);
	}
	ASSERT_ERRNO(openat(folder, "file", O_RDONLY), EKEYREJECTED);
	for (size_t i = 0; i < ARRAY_SIZE(outside); i++)
		ASSERT_OK(open(outside[i], O_RDONLY));
}

static void set_real(const char *name)
{
	ASSERT(realpath(name, path->real.text));
	path->real.len = strlen(path->real.text);
	path->real.name = strrchr(path->real.text, '/') + 1 - path->real.text;
}

/* Looks up the last name of @name. Returns where the probe sent the walk, or "". */
static const char *look_up(const char *name)
{
	struct bpf_cgroup_syscall_lookup ctx = {};
	static struct data data;

	test_context("%s", name);
	data.len = snprintf(data.bytes, sizeof(data.bytes), "%s", name);
	if (RUN("find_place", &ctx, &data) == BPF_SYSCALL_PASS)
		return "";
	ASSERT_EQ(ctx.ret, 0);
	data.bytes[data.len] = '\0';
	return data.bytes;
}

HELPER_TEST(a_place_is_known_by_its_directory_and_its_name)
{
	static const char *const others[] = { "a/ap", "a/apps", "b/app", "./app", "aa/app" };

	ASSERT_OK(mkdir("a", 0700) | mkdir("aa", 0700) | mkdir("b", 0700) | mkdir("a/app", 0700));
	ASSERT_OK(symlink("a", "link"));
	set_real("a/app");
	ASSERT_STREQ(look_up("link/app"), path->real.text);
	ASSERT_STREQ(look_up("a/app/.."), realpath("a", NULL));
	for (size_t i = 0; i < ARRAY_SIZE(others); i++) {
		ASSERT_STREQ(look_up(others[i]), "");
		ASSERT_EQ(path->literal, !strcmp(strchr(others[i], '/'), "/app"));
	}
	look_up("app");
	ASSERT_EQ(path->result, -ENOENT);

	set_real("/proc");
	ASSERT_STREQ(look_up("/proc"), "/proc");
	ASSERT_STREQ(look_up("/proc/.."), "/");
}
