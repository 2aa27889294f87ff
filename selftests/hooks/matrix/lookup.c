// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <limits.h>
#include <linux/openat2.h>
#include <sys/mount.h>

#include "paths.h"
#include "rig.h"

#define lookup_calls path_calls
static CALL_LIST(by_path_calls, CALL_open, CALL_openat, CALL_openat2);

static struct script *on_name(const char *name)
{
	struct script *script;

	puppet_forget();
	script = PUPPET(LOOKUP);
	script_when_data(script, name);
	return script;
}

static struct script *jump_to_bytes(const char *name, const char *target, size_t size)
{
	struct script *script = on_name(name);

	script_reply(script, target, size);
	script_answer(script, 0);
	return script;
}

static struct script *jump(const char *name, const char *target)
{
	target = absolute(target);
	return jump_to_bytes(name, target, strlen(target));
}

/* "real/file" holds "text", and "alias", which does not exist, stands for "real". */
static struct script *make_alias(void)
{
	ASSERT_OK(mkdir("real", 0755));
	write_file("real/file", "text");
	return jump("alias", "real");
}

static long open_how(int dir, const char *path, __u64 flags, __u64 resolve)
{
	struct open_how how = { .flags = flags, .resolve = resolve };

	return CALL(openat2, dir, path, &how, sizeof(how));
}

MATRIX_TEST(lookup, pass, shows_the_last_name_in_its_directory)
{
	struct script *script = on_name("object");
	long expected = prepare_object();

	script_object_path(script, 0);
	ASSERT_EQ(road_use(GOOD), expected);
	ASSERT_GE(script->hits, 1);
	ASSERT_EQ(SEEN(script, data_len), strlen("object"));
	ASSERT_EQ(SEEN(script, obj_ino), stat_of("good").st_ino);
	ASSERT_STREQ(script->out, absolute("good"));
}

MATRIX_TEST(lookup, rewrite, goes_on_from_the_answer)
{
	long expected = prepare_object();

	ASSERT_EQ(road_use(BAD), -ENOENT);
	jump("missing", "good");
	ASSERT_EQ(road_use(BAD), expected);
}

MATRIX_TEST(lookup, answer, refuses_before_the_call_acts)
{
	long expected = prepare_object();

	script_answer(on_name("good"), -REFUSAL);
	ASSERT_EQ(road_use(GOOD), -REFUSAL);
	script_answer(on_name("object"), -REFUSAL);
	ASSERT_EQ(road_use(GOOD), -REFUSAL);
	/* Creating, removing and renaming work only once. */
	PUPPET(LOOKUP);
	ASSERT_EQ(road_use(GOOD), expected);
}

ROAD_TEST_ON(by_path_calls, lookup, crosses_at_the_last_name_as_to_a_mount)
{
	struct stat st;

	make_alias();
	ASSERT_OK(fstat(road_open("alias/", O_RDONLY | O_DIRECTORY | O_NOFOLLOW, 0), &st));
	ASSERT_EQ(st.st_ino, stat_of("real").st_ino);

	jump("alias", "real/file");
	ASSERT_STREQ(read_rest(road_open("alias", O_RDONLY | O_NOFOLLOW, 0)), "text");
	ASSERT_STREQ(read_rest(road_open("alias", O_RDWR | O_CREAT, 0644)), "text");
	ASSERT_EQ(road_open("alias", O_RDWR | O_CREAT | O_EXCL, 0644), -EEXIST);
	ASSERT_EQ(road_open("alias/", O_RDONLY, 0), -ENOTDIR);
	ASSERT_EQ(road_open("alias/more", O_RDONLY, 0), -ENOTDIR);
	ASSERT(!exists("alias"));
}

ROAD_TEST_ON(by_path_calls, lookup, sees_the_names_in_symbolic_links)
{
	static const char *const paths[] = { "to_file", "to_folder/file", "first/file",
					     "real/../alias/./file" };

	make_alias();
	ASSERT_OK(symlink("alias/file", "to_file") | symlink("alias", "to_folder"));
	/* More links at once than a walk has room for without allocating. */
	ASSERT_OK(symlink("second/.", "first") | symlink("third/.", "second"));
	ASSERT_OK(symlink("to_folder/.", "third"));
	for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
		test_context("%s", paths[i]);
		ASSERT_STREQ(read_rest(road_open(paths[i], O_RDONLY, 0)), "text");
	}
	ASSERT_GE(road_open("to_folder", O_RDONLY | O_DIRECTORY, 0), 0);
}

TEST(lookup_keeps_a_name_that_jumps_from_being_made_moved_or_removed)
{
	make_alias();
	ASSERT_EQ(CALL(mkdir, "alias", 0755), -EEXIST);
	ASSERT_EQ(CALL(symlink, "target", "alias"), -EEXIST);
	ASSERT_OK(mkdir("alias", 0755) | mkdir("other", 0755));
	ASSERT_EQ(CALL(rmdir, "alias"), -EBUSY);
	ASSERT_EQ(CALL(unlink, "alias"), -EISDIR);
	ASSERT_EQ(CALL(rename, "alias", "moved"), -EBUSY);
	ASSERT_EQ(CALL(rename, "other", "alias"), -EBUSY);
	ASSERT(exists("alias") && exists("other") && exists("real/file"));
}

TEST(lookup_sees_two_dots_and_not_one)
{
	struct script *script;

	make_alias();
	ASSERT_OK(mkdir("other", 0755));
	jump("..", "real");
	ASSERT_STREQ(read_rest(CALL(open, "other/../file", O_RDONLY)), "text");
	script = PUPPET(LOOKUP);
	ASSERT_EQ(CALL(access, "././.", F_OK), 0);
	ASSERT_EQ(CALL(access, "/", F_OK), 0);
	ASSERT_EQ(script->runs, 0);
}

TEST(lookup_does_not_run_on_its_own_answer)
{
	ASSERT_OK(mkdir("real", 0755) | mkdir("real/inner", 0755));
	write_file("real/inner/file", "text");
	jump("real", "real/inner");
	ASSERT_STREQ(read_rest(CALL(open, "real/file", O_RDONLY)), "text");
}

TEST(lookup_joins_the_replies_and_follows_links_in_them)
{
	struct script *script;

	make_alias();
	ASSERT_OK(symlink("real", "link") | symlink("loop", "loop"));
	script = jump("alias", ".");
	script_reply(script, "/link", 5);
	ASSERT_STREQ(read_rest(CALL(open, "alias/file", O_RDONLY)), "text");
	script_reply(jump("alias", "."), "/loop", 5);
	ASSERT_EQ(CALL(open, "alias/file", O_RDONLY), -ELOOP);
	script_reply(jump("alias", "."), "/missing", 8);
	ASSERT_EQ(CALL(open, "alias", O_RDWR | O_CREAT, 0644), -ENOENT);
}

TEST(lookup_refuses_an_answer_that_is_no_absolute_path)
{
	char slashes[PATH_MAX];

	make_alias();
	jump_to_bytes("alias", "real", 4);
	ASSERT_EQ(CALL(access, "alias", F_OK), -EINVAL);
	jump_to_bytes("alias", "/\0hidden", 8);
	ASSERT_EQ(CALL(access, "alias", F_OK), -EINVAL);
	script_answer(on_name("alias"), 0);
	ASSERT_EQ(CALL(access, "alias", F_OK), -EINVAL);

	memset(slashes, '/', sizeof(slashes));
	jump_to_bytes("alias", slashes, PATH_MAX - 1);
	ASSERT_EQ(CALL(access, "alias", F_OK), 0);
	jump_to_bytes("alias", slashes, PATH_MAX);
	ASSERT_EQ(CALL(access, "alias", F_OK), -ENAMETOOLONG);
}

TEST(lookup_keeps_to_the_limits_of_openat2)
{
	int top = ASSERT_OK(open(".", O_PATH)), other;

	make_alias();
	ASSERT_OK(mkdir("other", 0755));
	other = ASSERT_OK(open("other", O_PATH));
	ASSERT_GE(open_how(top, "alias/file", O_RDONLY, RESOLVE_NO_SYMLINKS), 0);
	ASSERT_EQ(open_how(top, "alias/file", O_RDONLY, RESOLVE_NO_XDEV), -EXDEV);
	ASSERT_EQ(open_how(top, "alias/file", O_RDONLY, RESOLVE_CACHED), -EAGAIN);
	ASSERT_GE(open_how(top, "real/file", O_RDONLY, RESOLVE_CACHED), 0);
	ASSERT_GE(open_how(top, "alias/file", O_RDONLY, RESOLVE_BENEATH), 0);
	ASSERT_GE(open_how(top, "/alias/file", O_RDONLY, RESOLVE_IN_ROOT), 0);
	ASSERT_EQ(open_how(other, "alias/file", O_RDONLY, RESOLVE_BENEATH), -EXDEV);
	ASSERT_EQ(open_how(other, "alias/../other", O_RDONLY, RESOLVE_IN_ROOT), -EXDEV);
}

TEST(lookup_resolves_the_answer_with_the_callers_root_and_rights)
{
	make_alias();
	ASSERT_OK(mkdir("closed", 0700) | mkdir("closed/inner", 0755) | chmod(".", 0755));
	ASSERT_OK(chroot("."));
	jump_to_bytes("alias", "/../real", 8);
	ASSERT_STREQ(read_rest(CALL(open, "alias/file", O_RDONLY)), "text");
	ASSERT_OK(setuid(1));
	jump_to_bytes("alias", "/closed/inner", 13);
	ASSERT_EQ(CALL(access, "alias", F_OK), -EACCES);
}

TEST(lookup_covers_sockets_interpreters_and_mount_sources)
{
	struct address address = { .un = { AF_UNIX, "alias/socket" }, .len = sizeof(address.un) };
	int server = ASSERT_OK(socket(AF_UNIX, SOCK_DGRAM, 0));

	make_alias();
	ASSERT_EQ(CALL(bind, server, &address, address.len), 0);
	ASSERT(exists("real/socket"));
	ASSERT_EQ(CALL(connect, socket(AF_UNIX, SOCK_DGRAM, 0), &address, address.len), 0);

	/* An interpreter that is found, opened and refused, so that no new program starts. */
	write_file("script", "#!alias/file\n");
	ASSERT_OK(chmod("script", 0755) | chmod("real/file", 0755));
	ASSERT_EQ(CALL(execve, "script", ((char *[]){ "script", NULL }), NULL), -ENOEXEC);

	ASSERT_OK(mkdir("other", 0755));
	ASSERT_EQ(CALL(mount, "alias", "other", NULL, MS_BIND, NULL), 0);
	ASSERT(exists("other/file"));
}

TEST(lookup_leaves_no_reference_to_either_mount)
{
	ASSERT_OK(mkdir("near", 0755) | mkdir("far", 0755));
	ASSERT_OK(mount("none", "near", "tmpfs", 0, NULL) | mount("none", "far", "tmpfs", 0, NULL));
	ASSERT_OK(symlink("alias", "near/link"));
	jump("alias", "far");
	ASSERT_EQ(CALL(access, "near/link", F_OK), 0);
	ASSERT_EQ(CALL(access, "near/link/missing", F_OK), -ENOENT);
	ASSERT_EQ(CALL(mkdir, "near/alias", 0755), -EEXIST);
	ASSERT_EQ(open_how(AT_FDCWD, "near/link", O_RDONLY | O_TRUNC | O_RDWR, 0), -EISDIR);
	ASSERT_OK(umount("near") | umount("far"));
}

TEST(lookup_test_run_takes_the_directory_and_the_name_as_one_path)
{
	struct dry_run run = { .data = "real/name", .data_size = 9 };
	struct script *script = puppet_script(HOOK_OF(LOOKUP));

	ASSERT_OK(mkdir("real", 0755));
	script_object_path(script, 0);
	dry_run(puppet_program(HOOK_OF(LOOKUP)), HOOK_OF(LOOKUP), &run);
	ASSERT_STREQ(script->out, absolute("real"));
	ASSERT_EQ(run.out_size, 4);
	ASSERT_MEMEQ(run.out, "name", 4);
}
