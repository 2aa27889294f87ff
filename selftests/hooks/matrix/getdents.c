// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* The getdents and getdents_dirent hooks. */
#include <dirent.h>

#include "rig.h"

#define getdents_dirent_calls getdents_calls

/* Room for one short entry in any layout, and for them all. */
#define SMALL 40
#define LARGE 4096

static const char too_long[256] = { [0 ... 255] = 'n' };
static const struct {
	const char *name;
	size_t size;
	int error;
} bad_names[] = {
	{ "", 0, EINVAL },
	{ "a/b", 3, EINVAL },
	{ "a\0b", 3, EINVAL },
	{ too_long, sizeof(too_long), ENAMETOOLONG },
};

static struct directory listing;
static int fd;

static void make_directory(void)
{
	ASSERT_OK(mkdir("dir", 0755));
	write_file("dir/a", "");
	write_file("dir/b", "");
	write_file("dir/c", "");
	fd = ASSERT_OK(open("dir", O_RDONLY));
	listing.count = 0;
}

static void expect_names(const char *names)
{
	for (size_t room = SMALL; room <= LARGE; room += LARGE - SMALL) {
		ASSERT_OK(lseek(fd, 0, SEEK_SET));
		ASSERT_EQ(road_list(fd, room, &listing), 0);
		ASSERT_STREQ(names_of(&listing), names);
	}
}

static struct script *on_entry_named(const char *name)
{
	struct script *dirent = PUPPET(GETDENTS_DIRENT);

	script_when_data(dirent, name);
	return dirent;
}

MATRIX_TEST(getdents, pass, shows_the_directory_and_then_the_count)
{
	struct script *entry = PUPPET(GETDENTS), *exit = PUPPET(GETDENTS_EXIT);

	make_directory();
	script_object_path(entry, 0);
	ASSERT_GT(road_list_once(fd, LARGE, &listing), 0);
	ASSERT_EQ(listing.count, road.call == CALL_readdir ? 1 : 5);
	ASSERT_RAN(entry);
	ASSERT_RAN(exit);
	ASSERT_STREQ(entry->out, absolute("dir"));
	ASSERT_EQ(SEEN(entry, obj_ino), stat_of("dir").st_ino);
	ASSERT_EQ(SEEN(exit, ret), 0);
	ASSERT_EQ(SEEN(exit, entries), listing.count);
	expect_names("a b c");
}

MATRIX_TEST(getdents, rewrite, adds_each_entry_once_after_the_real_ones)
{
	struct script *entry = PUPPET(GETDENTS);

	make_directory();
	script_add_dirent(entry, "x", 901, DT_LNK);
	script_add_dirent(entry, "y", 902, DT_DIR);
	script_add_dirent(entry, "z", 903, DT_REG);
	expect_names("a b c x y z");
	ASSERT_STREQ(listing.entries[5].name, "x");
	ASSERT_EQ(listing.entries[5].ino, 901);
	ASSERT_EQ(listing.entries[5].type, road.call == CALL_readdir ? DT_UNKNOWN : DT_LNK);
	ASSERT_EQ(road_list_once(fd, LARGE, &listing), 0);
}

ROAD_TEST(getdents, shows_added_entries_to_dirent_programs)
{
	struct script *entry = PUPPET(GETDENTS), *dirent = on_entry_named("x");

	make_directory();
	script_add_dirent(entry, "x", 901, DT_REG);
	script_add_dirent(entry, "y", 902, DT_REG);
	script_answer(dirent, 0);
	expect_names("a b c y");
	ASSERT_EQ(SEEN(dirent, added), 1);
	ASSERT_EQ(SEEN(dirent, ino), 901);
}

ROAD_TEST(getdents, seeks_to_a_real_entry_and_still_ends_with_the_added_ones)
{
	struct script *entry = PUPPET(GETDENTS);
	static struct directory rest;

	if (road.call == CALL_readdir)
		return;
	make_directory();
	script_add_dirent(entry, "x", 901, DT_REG);
	script_add_dirent(entry, "y", 902, DT_REG);
	expect_names("a b c x y");
	for (int i = 0; i < 4; i++) {
		ASSERT_OK(lseek(fd, listing.entries[i].next, SEEK_SET));
		ASSERT_EQ(road_list(fd, LARGE, &rest), 0);
		ASSERT_EQ(rest.count, listing.count - i - 1);
	}
}

ROAD_TEST(getdents, reports_an_added_entry_that_does_not_fit)
{
	char name[256] = "";

	/* readdir() takes no size. */
	if (road.call == CALL_readdir)
		return;
	make_directory();
	memset(name, 'n', 255);
	script_add_dirent(PUPPET(GETDENTS), name, 901, DT_REG);
	ASSERT_EQ(road_list(fd, SMALL, &listing), -EINVAL);
	ASSERT_EQ(road_list(fd, LARGE, &listing), 0);
	ASSERT_STREQ(names_of(&listing), name);
}

TEST(getdents_refuses_to_add_a_bad_name)
{
	road.call = CALL_getdents64;
	make_directory();
	for (size_t i = 0; i < ARRAY_SIZE(bad_names); i++) {
		struct step add = { .kind = STEP_ADD, .size = bad_names[i].size, .number = 1 };
		struct step *step = script_step(PUPPET(GETDENTS), add, bad_names[i].name);

		test_context("case %zu", i);
		ASSERT_EQ(road_list(fd, LARGE, &listing), -bad_names[i].error);
		ASSERT_LT(step->result, 0);
	}
}

MATRIX_TEST(getdents, answer, refuses_or_ends_the_directory)
{
	make_directory();
	script_answer(PUPPET(GETDENTS), -REFUSAL);
	ASSERT_EQ(road_list(fd, LARGE, &listing), -REFUSAL);
	script_answer(PUPPET(GETDENTS), 24);
	ASSERT_EQ(road_list(fd, LARGE, &listing), -EINVAL);
	script_answer(PUPPET(GETDENTS), 0);
	ASSERT_EQ(road_list(fd, LARGE, &listing), 0);
	ASSERT_EQ(listing.count, 0);
	ASSERT_EQ(lseek(fd, 0, SEEK_CUR), 0);
}

MATRIX_TEST(getdents, exit, fails_on_exit)
{
	make_directory();
	SET(PUPPET(GETDENTS_EXIT), ret, -REFUSAL);
	ASSERT_EQ(road_list_once(fd, LARGE, &listing), -REFUSAL);
	SET(PUPPET(GETDENTS_EXIT), ret, 24);
	ASSERT_EQ(road_list_once(fd, LARGE, &listing), -EINVAL);
}

MATRIX_TEST(getdents_dirent, pass, shows_each_entry)
{
	struct script *dirent = on_entry_named("b");

	make_directory();
	script_object_path(dirent, 0);
	expect_names("a b c");
	ASSERT_EQ(SEEN(dirent, ino), stat_of("dir/b").st_ino);
	ASSERT_EQ(SEEN(dirent, type), DT_REG);
	ASSERT_EQ(SEEN(dirent, data_len), 1);
	ASSERT_EQ(SEEN(dirent, obj_ino), stat_of("dir").st_ino);
	ASSERT_STREQ(dirent->out, absolute("dir"));
}

MATRIX_TEST(getdents_dirent, rewrite, renames_an_entry_once)
{
	struct script *dirent = on_entry_named("b");

	make_directory();
	script_replace(dirent, 1, 0, "-renamed", 8);
	SET(dirent, ino, 901);
	SET(dirent, type, DT_SOCK);
	expect_names("a b-renamed c");
	ASSERT_EQ(entry_named(&listing, "b-renamed")->ino, 901);
	ASSERT_EQ(entry_named(&listing, "b-renamed")->type,
		  road.call == CALL_readdir ? DT_UNKNOWN : DT_SOCK);
}

MATRIX_TEST(getdents_dirent, answer, hides_an_entry_or_fails)
{
	make_directory();
	script_answer(on_entry_named("b"), 0);
	expect_names("a c");
	script_answer(PUPPET(GETDENTS_DIRENT), 0);
	expect_names("");
	ASSERT_EQ(listing.count, 0);
	script_answer(on_entry_named("b"), -REFUSAL);
	ASSERT_OK(lseek(fd, 0, SEEK_SET));
	ASSERT_EQ(road_list(fd, LARGE, &listing), -REFUSAL);
	ASSERT(!strstr(names_of(&listing), "b"));
}

TEST(getdents_dirent_refuses_a_bad_name)
{
	road.call = CALL_getdents64;
	make_directory();
	for (size_t i = 0; i < ARRAY_SIZE(bad_names); i++) {
		test_context("case %zu", i);
		script_replace(on_entry_named("b"), 0, 1, bad_names[i].name, bad_names[i].size);
		ASSERT_OK(lseek(fd, 0, SEEK_SET));
		ASSERT_EQ(road_list(fd, LARGE, &listing), -bad_names[i].error);
	}
}

TEST(getdents_adds_entries_on_other_file_systems)
{
	static const char *const paths[] = { "/proc/sys/net/unix", "/sys/fs/cgroup", "/dev/pts",
					     "/" };
	struct script *real = PUPPET(GETDENTS_DIRENT);

	road.call = CALL_getdents64;
	script_add_dirent(PUPPET(GETDENTS), "added", 901, DT_REG);
	script_answer(real, 0);
	WHEN(real, added, 0);
	for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
		test_context("%s", paths[i]);
		fd = ASSERT_OK(open(paths[i], O_RDONLY));
		expect_names("added");
	}
}
