// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <limits.h>
#include <linux/openat2.h>
#include <sys/inotify.h>
#include <sys/mount.h>
#include <sys/wait.h>
#include <sys/xattr.h>

#include "rig.h"

static CALL_LIST(path_calls, CALL_open, CALL_creat, CALL_openat, CALL_openat2, CALL_stat,
		 CALL_lstat, CALL_newfstatat, CALL_statx, CALL_oldstat, CALL_stat64, CALL_fstatat64,
		 CALL_access, CALL_faccessat, CALL_faccessat2, CALL_readlink, CALL_readlinkat,
		 CALL_chdir, CALL_chroot, CALL_mkdir, CALL_mkdirat, CALL_mknodat, CALL_rmdir,
		 CALL_unlink, CALL_unlinkat, CALL_rename, CALL_renameat, CALL_renameat2, CALL_link,
		 CALL_linkat, CALL_symlink, CALL_symlinkat, CALL_chmod, CALL_fchmodat, CALL_chown,
		 CALL_lchown, CALL_fchownat, CALL_truncate, CALL_utimensat, CALL_statfs,
		 CALL_setxattr, CALL_getxattr, CALL_listxattr, CALL_inotify_add_watch,
		 CALL_name_to_handle_at, CALL_open_tree, CALL_mount, CALL_umount2, CALL_execve,
		 CALL_execveat);
static CALL_LIST(two_path_calls, CALL_rename, CALL_renameat, CALL_renameat2, CALL_link,
		 CALL_linkat);
static CALL_LIST(open_only_calls, CALL_openat);

/*
 * Every call is given either GOOD or BAD. GOOD goes through a directory that holds whatever the
 * call needs. BAD goes through one that does not exist, so there the call fails with ENOENT.
 */
#define GOOD "good/object"
#define BAD "missing/object"

/* Makes the object, and returns what the call gives for it: 0 for any success. */
static long prepare_object(void)
{
	ASSERT_OK(mkdir("good", 0755));
	switch (road.call) {
	case CALL_creat:
	case CALL_mkdir:
	case CALL_mkdirat:
	case CALL_mknodat:
	case CALL_symlink:
	case CALL_symlinkat:
		return 0;
	case CALL_rmdir:
		return ASSERT_OK(mkdir(GOOD, 0755));
	case CALL_readlink:
	case CALL_readlinkat:
		return ASSERT_OK(symlink("target", GOOD));
	default:
		write_file(GOOD, "text");
	}
	/* These would change the process or its mounts. Their errors show that the lookup worked. */
	switch (road.call) {
	case CALL_chdir:
	case CALL_chroot:
		return -ENOTDIR;
	case CALL_execve:
	case CALL_execveat:
		return -EACCES;
	case CALL_mount:
	case CALL_umount2:
		return -EINVAL;
	case CALL_getxattr:
		return -ENODATA;
	default:
		return 0;
	}
}

static long call_with(const char *path)
{
	struct open_how how = {};
	long out[64] = { 128 }, argv[2] = {};
	int mount_id;

	switch (road.call) {
	case CALL_openat2:
		return GO(AT_FDCWD, path, &how, sizeof(how));
	case CALL_stat:
	case CALL_lstat:
	case CALL_oldstat:
	case CALL_stat64:
	case CALL_statfs:
	case CALL_readlink:
	case CALL_listxattr:
		return GO(path, out, sizeof(out));
	case CALL_newfstatat:
	case CALL_fstatat64:
		return GO(AT_FDCWD, path, out, 0);
	case CALL_statx:
		return GO(AT_FDCWD, path, 0, 0, out);
	case CALL_readlinkat:
		return GO(AT_FDCWD, path, out, sizeof(out));
	case CALL_rename:
	case CALL_link:
		return GO(path, "second");
	case CALL_renameat:
	case CALL_renameat2:
	case CALL_linkat:
		return GO(AT_FDCWD, path, AT_FDCWD, "second", 0);
	case CALL_symlink:
		return GO("target", path);
	case CALL_symlinkat:
		return GO("target", AT_FDCWD, path);
	case CALL_setxattr:
	case CALL_getxattr:
		return GO(path, "trusted.name", out, 4, 0);
	case CALL_inotify_add_watch:
		return GO(ASSERT_OK(inotify_init()), path, IN_OPEN);
	case CALL_name_to_handle_at:
		return GO(AT_FDCWD, path, out, &mount_id, 0);
	case CALL_mount:
		return GO(NULL, path, NULL, MS_PRIVATE, NULL);
	case CALL_execve:
		return GO(path, argv, argv);
	case CALL_execveat:
		return GO(AT_FDCWD, path, argv, argv, 0);
	case CALL_openat:
	case CALL_faccessat:
	case CALL_faccessat2:
	case CALL_mkdirat:
	case CALL_mknodat:
	case CALL_unlinkat:
	case CALL_fchmodat:
	case CALL_fchownat:
	case CALL_utimensat:
	case CALL_open_tree:
		return GO(AT_FDCWD, path);
	default:
		return GO(path);
	}
}

static long go(const char *path)
{
	long result = call_with(path);

	return result < 0 ? result : 0;
}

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

	ASSERT_EQ(go(GOOD), expected);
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
	ASSERT_EQ(go(GOOD), -ENOENT);
	redirect(BAD, GOOD);
	ASSERT_EQ(go(path), expected);
	ASSERT_EQ(exit->hits, 1);
	ASSERT_STREQ(path, BAD);
}

MATRIX_TEST(path, answer, refuses_before_the_call_acts)
{
	long expected = prepare_object();

	script_answer(on_path(HOOK_OF(PATH), GOOD), -REFUSAL);
	ASSERT_EQ(go(GOOD), -REFUSAL);
	script_answer(on_path(HOOK_OF(PATH), GOOD), 0);
	ASSERT_EQ(go(GOOD), -EINVAL);
	/* Creating, removing and renaming work only once. */
	PUPPET(PATH);
	ASSERT_EQ(go(GOOD), expected);
}

MATRIX_TEST(path, exit, refuses_the_final_path)
{
	long expected = prepare_object();

	redirect(BAD, GOOD);
	SET(on_path(HOOK_OF(PATH_EXIT), GOOD), ret, -REFUSAL);
	ASSERT_EQ(go(BAD), -REFUSAL);
	PUPPET(PATH_EXIT);
	ASSERT_EQ(go(BAD), expected);
}

ROAD_TEST_ON(two_path_calls, path, rewrites_the_second_path_too)
{
	prepare_object();
	redirect("second", "good/elsewhere");
	ASSERT_EQ(go(GOOD), 0);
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
		ASSERT_STREQ(read_rest(call_with(GOOD)), "text");
	}
	puppet_forget();
	step = script_replace(PUPPET(PATH), 4, 0, slashes, room + 1);
	ASSERT_EQ(go(GOOD), -ENAMETOOLONG);
	ASSERT_LT(step->result, 0);

	snprintf(path, sizeof(path), "bad%.*s/%s", (int)room - 4, slashes, GOOD);
	script_replace(PUPPET(PATH), 0, room, "", 0);
	ASSERT_STREQ(read_rest(call_with(path)), "text");
}

/* Otherwise a later program and the kernel would judge different paths. */
TEST(path_cannot_be_rewritten_to_hold_a_nul_or_nothing)
{
	road.call = CALL_openat;
	prepare_object();
	script_replace(PUPPET(PATH), strlen(GOOD), 0, "\0hidden", 7);
	ASSERT_EQ(go(GOOD), -EINVAL);
	script_replace(PUPPET(PATH), 0, strlen(GOOD), "", 0);
	ASSERT_LT(go(GOOD), 0);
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
