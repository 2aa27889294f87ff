// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <linux/magic.h>
#include <sched.h>
#include <sys/sysmacros.h>

#include "rig.h"

static CALL_LIST(statx_calls, CALL_statx);

static struct stat make_file(void)
{
	write_file("file", "text");
	ASSERT_OK(chown("file", 11, 22));
	return stat_of("file");
}

static void invent(struct script *script)
{
	SET(script, mask, STATX_BASIC_STATS);
	SET(script, ino, 101);
	SET(script, mode, S_IFCHR | 0421);
	SET(script, nlink, 102);
	SET(script, uid, 103);
	SET(script, gid, 104);
	SET(script, size, 105);
	SET(script, mtime, 106);
}

static void expect_invented(void)
{
	struct stat st;

	ASSERT_EQ(road_stat("file", &st), 0);
	ASSERT_EQ(st.st_ino, 101);
	ASSERT_EQ(st.st_mode, S_IFCHR | 0421);
	ASSERT_EQ(st.st_nlink, 102);
	ASSERT_EQ(st.st_uid, 103);
	ASSERT_EQ(st.st_gid, 104);
	ASSERT_EQ(st.st_size, 105);
	ASSERT_EQ(st.st_mtime, 106);
}

MATRIX_TEST(stat, pass, shows_the_object_and_then_its_attributes)
{
	struct script *entry = PUPPET(STAT), *exit = PUPPET(STAT_EXIT);
	struct stat real = make_file(), st;

	script_object_path(entry, 0);
	ASSERT_EQ(road_stat("file", &st), 0);
	ASSERT_EQ(st.st_ino, real.st_ino);
	ASSERT_EQ(st.st_uid, 11);
	ASSERT_EQ(st.st_mtime, real.st_mtime);
	ASSERT_RAN(entry);
	ASSERT_RAN(exit);
	ASSERT_STREQ(entry->out, absolute("file"));
	ASSERT_EQ(SEEN(entry, obj_ino), real.st_ino);
	ASSERT_EQ(SEEN(entry, obj_magic), TMPFS_MAGIC);
	ASSERT_EQ(SEEN(entry, size), 0);
	ASSERT_EQ(SEEN(exit, mask) & STATX_BASIC_STATS, STATX_BASIC_STATS);
	ASSERT_EQ(SEEN(exit, ino), real.st_ino);
	ASSERT_EQ(SEEN(exit, dev), real.st_dev);
	ASSERT_EQ(SEEN(exit, mode), real.st_mode);
	ASSERT_EQ(SEEN(exit, size), 4);
	ASSERT_EQ(SEEN(exit, blocks), real.st_blocks);
	ASSERT_EQ(SEEN(exit, uid), 11);
	ASSERT_EQ(SEEN(exit, gid), 22);
	ASSERT_EQ(SEEN(exit, mtime), real.st_mtim.tv_sec);
	ASSERT_EQ(SEEN(exit, mtime_nsec), real.st_mtim.tv_nsec);
}

MATRIX_TEST(stat, rewrite, rewrites_the_attributes)
{
	make_file();
	invent(PUPPET(STAT_EXIT));
	expect_invented();
}

MATRIX_TEST(stat, answer, answers_with_attributes_or_an_error)
{
	struct script *entry = PUPPET(STAT);
	struct stat st;

	make_file();
	invent(entry);
	ASSERT_EQ(road_stat("file", &st), 0);
	ASSERT_EQ(st.st_size, 4);
	script_answer(entry, 0);
	expect_invented();
	script_answer(entry, -REFUSAL);
	ASSERT_EQ(road_stat("file", &st), -REFUSAL);
	ASSERT_EQ(st.st_ino, 0);
}

MATRIX_TEST(stat, exit, fails_on_exit_and_reveals_nothing)
{
	struct stat st;

	make_file();
	SET(PUPPET(STAT_EXIT), ret, -REFUSAL);
	ASSERT_EQ(road_stat("file", &st), -REFUSAL);
	ASSERT_EQ(st.st_ino, 0);
}

ROAD_TEST_ON(statx_calls, stat, supplies_every_field_of_statx_and_zeros_elsewhere)
{
	struct script *entry = PUPPET(STAT);
	struct statx got, want = {
		.stx_mask = STATX_BASIC_STATS | STATX_BTIME,
		.stx_ino = 1ULL << 40,
		.stx_size = 1ULL << 41,
		.stx_blocks = 1ULL << 42,
		.stx_blksize = 512,
		.stx_dev_major = 300,
		.stx_dev_minor = 400,
		.stx_rdev_major = 5,
		.stx_rdev_minor = 6,
		.stx_atime = { -1, 2 },
		.stx_mtime = { 1LL << 33, 4 },
		.stx_ctime = { 5, 6 },
		.stx_btime = { 7, 8 },
	};

	make_file();
	SET(entry, mask, want.stx_mask);
	SET(entry, ino, want.stx_ino);
	SET(entry, size, want.stx_size);
	SET(entry, blocks, want.stx_blocks);
	SET(entry, blksize, want.stx_blksize);
	SET(entry, dev, makedev(300, 400));
	SET(entry, rdev, makedev(5, 6));
	SET(entry, atime, -1);
	SET(entry, atime_nsec, 2);
	SET(entry, mtime, 1LL << 33);
	SET(entry, mtime_nsec, 4);
	SET(entry, ctime, 5);
	SET(entry, ctime_nsec, 6);
	SET(entry, btime, 7);
	SET(entry, btime_nsec, 8);
	script_answer(entry, 0);
	ASSERT_EQ(GO(AT_FDCWD, "file", 0, want.stx_mask, &got), 0);
	/* The mount is no attribute of the object, and the kernel still reports it. */
	want.stx_mask |= got.stx_mask & STATX_MNT_ID;
	want.stx_mnt_id = got.stx_mnt_id;
	want.stx_attributes_mask = got.stx_attributes_mask & STATX_ATTR_MOUNT_ROOT;
	ASSERT_MEMEQ(&got, &want, sizeof(want));
}

TEST(stat_covers_empty_paths_and_not_failed_lookups)
{
	struct script *exit = PUPPET(STAT_EXIT);
	struct statx stx;
	struct stat st;
	int fd;

	make_file();
	fd = ASSERT_OK(open("file", O_PATH));
	SET(exit, size, 105);
	ASSERT_EQ(CALL(newfstatat, fd, "", &st, AT_EMPTY_PATH), 0);
	ASSERT_EQ(st.st_size, 105);
	ASSERT_EQ(CALL(statx, fd, "", AT_EMPTY_PATH, STATX_SIZE, &stx), 0);
	ASSERT_EQ(stx.stx_size, 105);
	ASSERT_EQ(CALL(statx, fd, NULL, AT_EMPTY_PATH, STATX_SIZE, &stx), 0);
	ASSERT_EQ(stx.stx_size, 105);
	ASSERT_EQ(CALL(stat, "missing", &st), -ENOENT);
	ASSERT_EQ(CALL(fstat, -1, &st), -EBADF);
	ASSERT_EQ(exit->runs, 3);
}

static void stat_in_a_user_namespace(void *arg)
{
	struct script *exit = arg;
	struct stat st;

	ASSERT_OK(unshare(CLONE_NEWUSER));
	write_file("/proc/self/uid_map", "500 0 1");
	ASSERT_EQ(CALL(stat, "file", &st), 0);
	ASSERT_EQ(st.st_uid, 500);
	ASSERT_EQ(SEEN(exit, uid), 500);
	ASSERT_EQ(SEEN(exit, gid), st.st_gid);
}

TEST(stat_shows_ids_as_the_caller_sees_them)
{
	write_file("file", "text");
	test_in_child(stat_in_a_user_namespace, PUPPET(STAT_EXIT));
}
