// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <limits.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "paths.h"
#include "rig.h"

static CALL_LIST(two_path_calls, CALL_rename, CALL_renameat, CALL_renameat2, CALL_link,
		 CALL_linkat);
static CALL_LIST(open_only_calls, CALL_openat);
static CALL_LIST(symlink_calls, CALL_symlink, CALL_symlinkat);

static struct script *on_path(const struct hook *hook, const char *path)
{
	struct script *script = puppet_attach(hook);

	script_when_data(script, path);
	return script;
}

static struct script *redirect(const char *from, const char *to)
{
	struct script *entry = on_path(HOOK_OF(PATH), from);

	script_replace(entry, 0, strlen(from), to, strlen(to));
	return entry;
}

MATRIX_TEST(path, pass, shows_the_path_once)
{
	struct script *entry = on_path(HOOK_OF(PATH), GOOD),
		      *exit = on_path(HOOK_OF(PATH_EXIT), GOOD);
	long expected = prepare_object();

	ASSERT_EQ(road_use(GOOD), expected);
	ASSERT_EQ(entry->hits, 1);
	ASSERT_EQ(exit->hits, 1);
	ASSERT_EQ(SEEN(entry, data_len), strlen(GOOD));
}

MATRIX_TEST(path, rewrite, uses_the_rewritten_path)
{
	struct script *exit = on_path(HOOK_OF(PATH_EXIT), GOOD);
	long expected = prepare_object();
	char path[] = BAD;

	redirect(GOOD, BAD);
	ASSERT_EQ(road_use(GOOD), -ENOENT);
	redirect(BAD, GOOD);
	ASSERT_EQ(road_use(path), expected);
	ASSERT_EQ(exit->hits, 1);
	ASSERT_STREQ(path, BAD);
}

MATRIX_TEST(path, answer, refuses_before_the_call_acts)
{
	long expected = prepare_object();

	script_answer(on_path(HOOK_OF(PATH), GOOD), -REFUSAL);
	ASSERT_EQ(road_use(GOOD), -REFUSAL);
	script_answer(on_path(HOOK_OF(PATH), GOOD), 0);
	ASSERT_EQ(road_use(GOOD), -EINVAL);
	/* Creating, removing and renaming work only once. */
	PUPPET(PATH);
	ASSERT_EQ(road_use(GOOD), expected);
}

MATRIX_TEST(path, exit, refuses_the_final_path)
{
	long expected = prepare_object();

	redirect(BAD, GOOD);
	SET(on_path(HOOK_OF(PATH_EXIT), GOOD), ret, -REFUSAL);
	ASSERT_EQ(road_use(BAD), -REFUSAL);
	PUPPET(PATH_EXIT);
	ASSERT_EQ(road_use(BAD), expected);
}

ROAD_TEST_ON(two_path_calls, path, rewrites_the_second_path_too)
{
	prepare_object();
	redirect("second", "good/elsewhere");
	ASSERT_EQ(road_use(GOOD), 0);
	ASSERT_STREQ(read_file("good/elsewhere"), "text");
	ASSERT(!exists("second"));
}

/* The kernel keeps a short path inside its struct filename, and a long one apart. */
ROAD_TEST_ON(open_only_calls, path, grows_and_shrinks_up_to_path_max)
{
	char slashes[PATH_MAX + 1] = "", path[PATH_MAX];
	size_t room = PATH_MAX - 1 - strlen(GOOD);
	struct step *step;

	prepare_object();
	memset(slashes, '/', PATH_MAX);
	for (size_t size = room - 48; size <= room; size += 8) {
		script_replace(PUPPET(PATH), 4, 0, slashes, size);
		ASSERT_STREQ(read_rest(road_call_with(GOOD)), "text");
	}
	puppet_forget();
	step = script_replace(PUPPET(PATH), 4, 0, slashes, room + 1);
	ASSERT_EQ(road_use(GOOD), -ENAMETOOLONG);
	ASSERT_LT(step->result, 0);

	snprintf(path, sizeof(path), "bad%.*s/%s", (int)room - 4, slashes, GOOD);
	script_replace(PUPPET(PATH), 0, room, "", 0);
	ASSERT_STREQ(read_rest(road_call_with(path)), "text");
}

/* Otherwise a later program and the kernel would judge different paths. */
TEST(path_cannot_be_rewritten_to_hold_a_nul_or_nothing)
{
	road.call = CALL_openat;
	prepare_object();
	script_replace(PUPPET(PATH), strlen(GOOD), 0, "\0hidden", 7);
	ASSERT_EQ(road_use(GOOD), -EINVAL);
	script_replace(PUPPET(PATH), 0, strlen(GOOD), "", 0);
	ASSERT_LT(road_use(GOOD), 0);
	ASSERT_LT(CALL(faccessat2, AT_FDCWD, GOOD, 0, 0), 0);
}

TEST(path_does_not_run_for_an_empty_or_unreadable_path)
{
	static char endless[PATH_MAX + 1];
	struct script *entry = PUPPET(PATH);

	memset(endless, 'x', PATH_MAX);
	ASSERT_EQ(CALL(faccessat2, AT_FDCWD, "", 0, AT_EMPTY_PATH), 0);
	ASSERT_EQ(CALL(access, "", 0), -ENOENT);
	ASSERT_EQ(CALL(access, 8, 0), -EFAULT);
	ASSERT_EQ(CALL(access, endless, 0), -ENAMETOOLONG);
	ASSERT_EQ(entry->runs, 0);
}

TEST(path_redirects_execve)
{
	int status;
	pid_t child;

	redirect("/missing/program", "/bin/true");
	child = ASSERT_OK(fork());
	if (!child)
		_exit(CALL(execve, "/missing/program", ((char *[]){ "true", NULL }), NULL) != 0);
	ASSERT_OK(waitpid(child, &status, 0));
	puppet_set_live(false);
	ASSERT_EQ(status, 0);
}

ROAD_TEST_ON(symlink_calls, path, does_not_see_the_target_of_a_new_link)
{
	struct script *entry = redirect("target", "elsewhere");
	char target[16] = "";

	prepare_object();
	ASSERT_EQ(road_use(GOOD), 0);
	ASSERT_OK(readlink(GOOD, target, sizeof(target) - 1));
	ASSERT_STREQ(target, "target");
	ASSERT_EQ(entry->runs, 1);
}

TEST(path_does_not_see_the_name_of_a_queue_or_a_file_system)
{
	struct script *entry = PUPPET(PATH);

	script_answer(entry, -REFUSAL);
	puppet_set_live(true);
	ASSERT_OK(syscall(SYS_mq_open, "selftest", O_RDWR | O_CREAT, 0600, NULL));
	ASSERT_OK(syscall(SYS_mq_unlink, "selftest"));
	syscall(SYS_sysfs, 1, "tmpfs");
	puppet_set_live(false);
	ASSERT_EQ(entry->runs, 0);
}
