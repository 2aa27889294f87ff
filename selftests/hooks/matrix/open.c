// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* The open and open_resolved hooks. */
#include <linux/magic.h>
#include <linux/openat2.h>
#include <sys/mman.h>
#include <sys/sendfile.h>

#include "rig.h"

#define open_resolved_calls open_calls
static CALL_LIST(creat_calls, CALL_creat);
static CALL_LIST(open_tree_calls, CALL_open_tree);
static CALL_LIST(by_path_calls, CALL_open, CALL_openat, CALL_openat2);

static bool by_handle(void)
{
	return road.call == CALL_open_by_handle_at;
}

static void expect_object(const struct script *script, const char *path)
{
	struct stat st = stat_of(path);

	ASSERT_EQ(SEEN(script, obj_ino), st.st_ino);
	ASSERT_EQ(SEEN(script, obj_dev), st.st_dev);
	ASSERT_EQ(SEEN(script, obj_mode), st.st_mode);
	ASSERT_EQ(SEEN(script, obj_magic), TMPFS_MAGIC);
	ASSERT_STREQ(script->out, absolute(path));
}

static struct script *after_success(void)
{
	struct script *exit = PUPPET(OPEN_EXIT);

	WHEN(exit, ret, 0);
	return exit;
}

static void expect_failure(const char *path, int flags, int error)
{
	int free_fd = lowest_free_fd();

	ASSERT_EQ(road_open(path, flags, 0), -error);
	ASSERT_EQ(lowest_free_fd(), free_fd);
}

MATRIX_TEST(open, pass, shows_the_request_and_then_the_object)
{
	struct script *entry = PUPPET(OPEN), *exit = after_success();

	write_file("file", "text");
	script_read(entry);
	script_object_path(exit, 0);
	ASSERT_STREQ(read_rest(road_open("file", O_RDWR | O_NOATIME, 0)), "text");
	ASSERT_RAN(entry);
	ASSERT_EQ(exit->hits, 1);
	/* The kernel adds its own O_LARGEFILE, which the C library calls 0. */
	ASSERT_EQ(SEEN(entry, flags) & ~0100000, O_RDWR | O_NOATIME);
	ASSERT_EQ(SEEN(entry, dirfd), by_handle() ? -1 : AT_FDCWD);
	ASSERT_EQ(SEEN(entry, data_len), by_handle() ? 0 : 4);
	ASSERT_STREQ(entry->out, by_handle() ? "" : "file");
	expect_object(exit, "file");
}

ROAD_TEST_ON(by_path_calls, open, shows_the_path_after_the_path_hook)
{
	struct script *entry = PUPPET(OPEN), *exit = PUPPET(OPEN_EXIT);
	struct step *object = script_object_path(exit, 0);

	script_replace(PUPPET(PATH), 0, 0, "missing/", 8);
	script_read(entry);
	ASSERT_EQ(road_open("file", O_RDONLY, 0), -ENOENT);
	ASSERT_STREQ(entry->out, "missing/file");
	ASSERT_EQ(SEEN(exit, ret), -ENOENT);
	ASSERT_EQ(SEEN(exit, obj_ino), 0);
	ASSERT_EQ(object->result, -ENOENT);
}

MATRIX_TEST(open, rewrite, rewrites_the_flags)
{
	struct script *entry = PUPPET(OPEN);
	int fd;

	write_file("file", "text");
	CLEAR_BITS(entry, flags, O_ACCMODE | O_TRUNC);
	fd = road_open("file", O_WRONLY | O_TRUNC, 0);
	ASSERT_STREQ(read_rest(fd), "text");
	ASSERT_ERRNO(write(fd, "x", 1), EBADF);

	SET_BITS(entry, flags, O_WRONLY | O_APPEND);
	fd = road_open("file", O_RDONLY, 0);
	ASSERT_OK(write(fd, "!", 1));
	ASSERT_STREQ(read_file("file"), "text!");
	/* A direct descriptor has no such flag. */
	SET_BITS(entry, flags, O_CLOEXEC);
	if (road.way != WAY_URING_FIXED)
		ASSERT_EQ(fcntl(road_open("file", O_RDONLY, 0), F_GETFD), FD_CLOEXEC);
}

/* io_uring adds O_NONBLOCK to its first attempt, and takes it off again. */
ROAD_TEST(open, leaves_o_nonblock_as_the_program_did)
{
	write_file("file", "text");
	for (int asked = 0; asked <= O_NONBLOCK; asked += O_NONBLOCK) {
		for (int given = 0; given <= O_NONBLOCK; given += O_NONBLOCK) {
			struct script *entry = PUPPET(OPEN);

			script_change(entry, "flags", O_NONBLOCK, given);
			ASSERT_EQ(fcntl(road_open("file", asked, 0), F_GETFL) & O_NONBLOCK, given);
			ASSERT_EQ(SEEN(entry, flags) & O_NONBLOCK, asked);
		}
	}
}

ROAD_TEST_ON(by_path_calls, open, rewrites_creation_mode_and_resolution)
{
	struct script *entry = PUPPET(OPEN);

	SET_BITS(entry, flags, O_CREAT);
	SET(entry, mode, 0640);
	ASSERT_GE(road_open("new", O_RDONLY, 0), 0);
	ASSERT_EQ(stat_of("new").st_mode, S_IFREG | 0640);

	ASSERT_OK(symlink("new", "link"));
	SET(PUPPET(OPEN), resolve, RESOLVE_NO_SYMLINKS);
	expect_failure("link", O_RDONLY, ELOOP);
	SET(PUPPET(OPEN), resolve, 1ULL << 40);
	expect_failure("new", O_RDONLY, EINVAL);
	SET_BITS(PUPPET(OPEN), flags, 1ULL << 40);
	expect_failure("new", O_RDONLY, EINVAL);
}

ROAD_TEST_ON(open_tree_calls, open, covers_open_tree_as_o_path)
{
	struct script *entry = PUPPET(OPEN);
	int free_fd = lowest_free_fd();

	write_file("file", "text");
	script_answer(entry, -REFUSAL);
	ASSERT_EQ(GO(AT_FDCWD, "file", 0), -REFUSAL);
	ASSERT(SEEN(entry, flags) & O_PATH);
	PUPPET(OPEN);
	script_answer(PUPPET(OPEN_RESOLVED), -REFUSAL);
	ASSERT_EQ(GO(AT_FDCWD, "file", 0), -REFUSAL);
	PUPPET(OPEN_RESOLVED);
	ASSERT_EQ(GO(AT_FDCWD, "file", 0), free_fd);
}

ROAD_TEST_ON(creat_calls, open, covers_creat)
{
	struct script *entry = PUPPET(OPEN);

	SET(entry, mode, 0600);
	ASSERT_GE(GO("new", 0666), 0);
	ASSERT_EQ(SEEN(entry, flags) & ~0100000, O_WRONLY | O_CREAT | O_TRUNC);
	ASSERT_EQ(SEEN(entry, mode), 0666);
	ASSERT_EQ(stat_of("new").st_mode, S_IFREG | 0600);
	script_answer(entry, -REFUSAL);
	ASSERT_EQ(GO("refused", 0666), -REFUSAL);
	ASSERT(!exists("refused"));
}

MATRIX_TEST(open, answer, refuses_and_cannot_invent_a_descriptor)
{
	struct script *resolved = PUPPET(OPEN_RESOLVED);

	write_file("file", "text");
	script_answer(PUPPET(OPEN), -REFUSAL);
	expect_failure("file", O_WRONLY | O_TRUNC, REFUSAL);
	expect_failure("file", O_PATH, REFUSAL);
	for (int ret = 0; ret <= 1; ret++) {
		script_answer(PUPPET(OPEN), ret);
		expect_failure("file", O_RDONLY, EINVAL);
	}
	ASSERT_STREQ(read_file("file"), "text");
	ASSERT_EQ(resolved->runs, 0);
}

MATRIX_TEST(open, exit, fails_on_exit_without_a_leak)
{
	int reader;

	/* The reader of a FIFO sees its end only when the last writer has gone. */
	ASSERT_OK(mkfifo("fifo", 0644));
	reader = ASSERT_OK(open("fifo", O_RDONLY | O_NONBLOCK));
	SET(after_success(), ret, -REFUSAL);
	expect_failure("fifo", O_WRONLY, REFUSAL);
	WAIT_UNTIL(!read(reader, &(char){ 0 }, 1));
	SET(after_success(), ret, 1);
	expect_failure("fifo", O_WRONLY, EINVAL);
	SET(PUPPET(OPEN_EXIT), ret, 0);
	expect_failure("fifo", O_DIRECTORY, EINVAL);
}

MATRIX_TEST(open_resolved, pass, shows_the_object_between_entry_and_exit)
{
	struct script *entry = PUPPET(OPEN), *resolved = PUPPET(OPEN_RESOLVED);
	struct script *exit = PUPPET(OPEN_EXIT);

	write_file("file", "text");
	ASSERT_OK(symlink("file", "link"));
	script_object_path(resolved, 0);
	ASSERT_STREQ(read_rest(road_open(by_handle() ? "file" : "link", O_RDWR, 0)), "text");
	ASSERT_EQ(resolved->hits, 1);
	ASSERT_EQ(SEEN(resolved, flags) & O_ACCMODE, O_RDWR);
	expect_object(resolved, "file");
	ASSERT(entry->stamp < resolved->stamp && resolved->stamp < exit->stamp);
}

ROAD_TEST(open_resolved, can_turn_truncating_into_appending_and_no_more)
{
	struct script *resolved = PUPPET(OPEN_RESOLVED);
	int fd;

	write_file("file", "text");
	SET(resolved, flags, O_RDWR | O_APPEND | O_NOATIME);
	fd = road_open("file", O_WRONLY | O_TRUNC, 0);
	ASSERT_EQ(fcntl(fd, F_GETFL) & (O_ACCMODE | O_APPEND | O_NOATIME), O_WRONLY | O_APPEND);
	ASSERT_EQ(write(fd, " more", 5), 5);

	SET(PUPPET(OPEN_RESOLVED), flags, O_WRONLY | O_TRUNC);
	fd = road_open("file", O_WRONLY | O_APPEND, 0);
	ASSERT(fcntl(fd, F_GETFL) & O_APPEND);
	ASSERT_STREQ(read_file("file"), "text more");
}

TEST(open_resolved_shows_a_later_program_only_the_flags_that_count)
{
	const struct hook *hook = HOOK_OF(OPEN_RESOLVED);
	int inner = test_cgroup_create(test_cgroup(), "inner");
	struct script *both = puppet_attach(hook);

	write_file("file", "text");
	attach(puppet_program(hook), inner, hook);
	test_cgroup_enter(inner);
	SET(both, flags, O_RDONLY);
	puppet_set_live(true);
	ASSERT_OK(open("file", O_WRONLY | O_TRUNC));
	puppet_set_live(false);
	ASSERT_EQ(both->runs, 2);
	ASSERT_EQ(SEEN(both, flags) & (O_ACCMODE | O_TRUNC), O_WRONLY);
}

static struct script *supply_content(void)
{
	struct script *resolved = PUPPET(OPEN_RESOLVED);

	script_reply(resolved, "supplied ", 9);
	script_reply(resolved, "content", 7);
	script_answer(resolved, 0);
	return resolved;
}

MATRIX_TEST(open_resolved, rewrite, supplies_what_read_returns)
{
	write_file("file", "text");
	supply_content();
	ASSERT_STREQ(read_rest(road_open("file", O_RDONLY, 0)), "supplied content");
	expect_failure("file", O_RDWR, EACCES);
	expect_failure("file", O_WRONLY | O_TRUNC, EACCES);
	expect_failure(".", O_RDONLY, EISDIR);
	ASSERT_STREQ(read_file("file"), "text");
	script_answer(PUPPET(OPEN_RESOLVED), 0);
	ASSERT_STREQ(read_rest(road_open("file", O_RDONLY, 0)), "");
}

MATRIX_TEST(open_resolved, answer, refuses_before_truncating)
{
	struct script *exit = PUPPET(OPEN_EXIT);

	write_file("file", "text");
	script_answer(PUPPET(OPEN_RESOLVED), -REFUSAL);
	expect_failure("file", O_WRONLY | O_TRUNC, REFUSAL);
	ASSERT_STREQ(read_file("file"), "text");
	ASSERT_EQ(SEEN(exit, ret), -REFUSAL);
	expect_failure("file", O_PATH, REFUSAL);
	expect_failure(".", O_DIRECTORY, REFUSAL);
	script_answer(PUPPET(OPEN_RESOLVED), 1);
	expect_failure("file", O_RDONLY, EINVAL);
}

ROAD_TEST_ON(by_path_calls, open_resolved, covers_new_and_temporary_files)
{
	struct script *resolved = PUPPET(OPEN_RESOLVED);

	script_object_path(resolved, 0);
	ASSERT_GE(road_open("new", O_CREAT | O_WRONLY, 0644), 0);
	expect_object(resolved, "new");
	script_answer(resolved, -REFUSAL);
	ASSERT_EQ(road_open(".", O_TMPFILE | O_WRONLY, 0644), -REFUSAL);
	expect_object(resolved, ".");
}

TEST(open_resolved_content_is_sealed_and_works_on_every_reading_call)
{
	char text[8] = "", *mapped, again[32];
	int fd, ends[2];
	struct stat st;

	road.call = CALL_open;
	write_file("file", "text");
	supply_content();
	fd = road_open("file", O_RDONLY, 0);
	ASSERT_OK(fstat(fd, &st));
	ASSERT_EQ(st.st_size, 16);
	ASSERT_EQ(fcntl(fd, F_GETFL) & O_ACCMODE, O_RDONLY);
	ASSERT_EQ(pread(fd, text, 7, 9), 7);
	ASSERT_STREQ(text, "content");
	mapped = mmap(NULL, 16, PROT_READ, MAP_SHARED, fd, 0);
	ASSERT(mapped != MAP_FAILED);
	ASSERT_STREQ(mapped, "supplied content");
	ASSERT_LT(mprotect(mapped, 16, PROT_WRITE), 0);
	ASSERT_OK(pipe(ends));
	ASSERT_EQ(sendfile(ends[1], fd, NULL, 100), 16);
	ASSERT_RECEIVES(ends[0], "supplied content");
	ASSERT_LT(write(fd, "x", 1), 0);

	snprintf(again, sizeof(again), "/proc/self/fd/%d", fd);
	ASSERT_LT(write(open(again, O_WRONLY), "x", 1), 0);
	ASSERT_LT(truncate(again, 0), 0);
}

TEST(open_resolved_content_passes_for_the_file_that_it_replaces)
{
	struct stat real, st;
	int fd;

	road.call = CALL_open;
	write_file("file", "text");
	ASSERT_OK(chown("file", 12, 34));
	real = stat_of("file");
	supply_content();
	fd = road_open("file", O_RDONLY, 0);
	ASSERT_OK(fstat(fd, &st));
	ASSERT_EQ(st.st_dev, real.st_dev);
	ASSERT_EQ(st.st_ino, real.st_ino);
	ASSERT_EQ(st.st_mode, real.st_mode);
	ASSERT_EQ(st.st_uid, 12);
	ASSERT_EQ(st.st_gid, 34);
	ASSERT_EQ(st.st_size, 16);
	ASSERT_ERRNO(fchmod(fd, 0777), EPERM);
}

TEST(open_resolved_content_never_opens_the_object)
{
	struct stat st;

	road.call = CALL_open;
	ASSERT_OK(mkfifo("fifo", 0644));
	write_file("file", "text");
	supply_content();
	/* Opening the FIFO itself would block. */
	ASSERT_STREQ(read_rest(road_open("fifo", O_RDONLY, 0)), "supplied content");
	road_open("file", O_RDONLY | O_TRUNC, 0);
	ASSERT_STREQ(read_file("file"), "text");
	ASSERT_OK(fstat(road_open("file", O_PATH, 0), &st));
	ASSERT_EQ(st.st_ino, stat_of("file").st_ino);
}

TEST(open_resolved_runs_after_the_permission_check)
{
	struct script *resolved = supply_content();

	road.call = CALL_open;
	write_file("secret", "text");
	ASSERT_OK(chmod("secret", 0600));
	ASSERT_OK(seteuid(65534));
	expect_failure("secret", O_RDONLY, EACCES);
	expect_failure("missing", O_RDONLY, ENOENT);
	ASSERT_EQ(resolved->runs, 0);
}

ROAD_TEST(open_resolved, content_keeps_the_callers_flags)
{
	int cloexec = road.way == WAY_URING_FIXED ? 0 : O_CLOEXEC, fd;

	write_file("file", "text");
	supply_content();
	fd = road_open("file", O_RDONLY, 0);
	ASSERT_EQ(fcntl(fd, F_GETFL) & O_NONBLOCK, 0);
	ASSERT_EQ(fcntl(fd, F_GETFD), 0);
	fd = road_open("file", O_NONBLOCK | cloexec, 0);
	ASSERT_EQ(fcntl(fd, F_GETFL) & O_NONBLOCK, O_NONBLOCK);
	ASSERT_EQ(fcntl(fd, F_GETFD), cloexec ? FD_CLOEXEC : 0);
}

TEST(open_resolved_sees_through_a_descriptors_link_in_proc)
{
	struct script *resolved = PUPPET(OPEN_RESOLVED);
	char link[32];

	write_file("file", "text");
	snprintf(link, sizeof(link), "/proc/self/fd/%ld", ASSERT_OK(open("file", O_PATH)));
	WHEN(resolved, obj_ino, stat_of("file").st_ino);
	script_answer(resolved, -REFUSAL);
	ASSERT_EQ(CALL(open, link, O_RDONLY), -REFUSAL);
}
