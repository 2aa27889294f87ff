// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* Each kfunc against a model of it, and at its limits. */
#include <limits.h>
#include <sys/mount.h>

#include "rig.h"

static void run_puppet(const struct hook *hook, struct dry_run *run)
{
	dry_run(puppet_program(hook), hook, run);
}

static void check_window(const struct hook *hook, unsigned int offset)
{
	struct script *script = puppet_script(hook);
	struct step *peek = script_step(script,
					(struct step){ .kind = STEP_PEEK, .offset = offset }, NULL);
	struct step *poke = script_step(script,
					(struct step){ .kind = STEP_POKE, .offset = offset }, NULL);
	const struct field *field = field_at(hook, offset);
	bool has_content = field && !is_derived(field) &&
			   offset + SCRIPT_WINDOW <= field->offset + field->size;
	struct dry_run run = {};

	test_context("%s at %u", hook->name, offset);
	if (has_content)
		memcpy((char *)run.context + offset, "old", SCRIPT_WINDOW);
	memcpy(&poke->number, "new", SCRIPT_WINDOW);
	run_puppet(hook, &run);
	ASSERT_EQ(peek->result, hook_may_read_bytes(hook, offset, SCRIPT_WINDOW));
	ASSERT_EQ(poke->result, hook_may_write(hook, offset, SCRIPT_WINDOW));
	if (!has_content)
		return;
	ASSERT_STREQ((char *)&peek->number, "old");
	ASSERT_STREQ((char *)run.context + offset, poke->result ? "new" : "old");
}

TEST(bytes_opens_only_what_the_hook_may_touch, .timeout = 300)
{
	for_each_hook(hook) {
		for_each_field(field, hook) {
			check_window(hook, field->offset - 1);
			check_window(hook, field->offset);
			check_window(hook, field->offset + field->size - SCRIPT_WINDOW + 1);
		}
		check_window(hook, hook->size);
		check_window(hook, -SCRIPT_WINDOW + 2);
		check_window(hook, 0x10000 + field_named(hook, "ret")->offset);
	}
}

TEST(bytes_gives_no_empty_window)
{
	const struct hook *hook = HOOK_OF(BIND);
	struct dry_run run = {};

	dry_run(LOAD_PROGRAM(hook, MOV_IMM(2, field_named(hook, "ss_data")->offset), MOV_IMM(3, 0),
			     KFUNC("bpf_syscall_bytes"), SKIP_IF(BPF_JEQ, 0, 0, 2),
			     RETURN(BPF_SYSCALL_PASS), RETURN(BPF_SYSCALL_EXIT)),
		hook, &run);
	ASSERT_EQ(run.verdict, BPF_SYSCALL_EXIT);
}

TEST(data_read_copies_what_there_is_and_zeroes_the_rest)
{
	static const struct {
		unsigned int offset, size;
		const char *want;
	} cases[] = { { 0, 8, "data" }, { 0, 2, "da" }, { 3, 8, "a" }, { 4, 8, "" },
		      { 5, 8, "" },	{ 0, 0, "" },	{ -1, 8, "" } };

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct script *script = puppet_script(HOOK_OF(NETLINK));
		struct step read = { .kind = STEP_READ,
				     .offset = cases[i].offset,
				     .size = cases[i].size };
		struct step *step = script_step(script, read, NULL);
		struct dry_run run = { .data = "data", .data_size = 4 };
		char want[16] = "";

		test_context("case %zu", i);
		memset(script->out, 0xee, sizeof(want));
		memcpy(want, cases[i].want, strlen(cases[i].want));
		memset(want + read.size, 0xee, sizeof(want) - read.size);
		run_puppet(HOOK_OF(NETLINK), &run);
		ASSERT_EQ(step->result, strlen(cases[i].want));
		ASSERT_MEMEQ(script->out, want, sizeof(want));
	}
}

TEST(data_replace_matches_a_model_over_random_edits)
{
	const struct hook *hook = HOOK_OF(SETSOCKOPT);
	static char given[2000], model[8000], text[600];

	for (int round = 0; round < 200; round++) {
		struct script *script = puppet_attach(hook);
		struct dry_run run = { .data = given };
		size_t len;

		dice_start(round);
		test_context("seed %lu, round %d", test_seed(), round);
		puppet_forget();
		len = run.data_size = 1 + roll(one_in(2) ? 16 : 1000);
		roll_bytes(given, len);
		memcpy(model, given, len);
		for (int edit = 0; edit < 5; edit++) {
			size_t at = roll(len + 1), gone = roll(len - at + 1);
			size_t size = roll(one_in(2) ? 4 : sizeof(text));

			roll_bytes(text, size);
			script_replace(script, at, gone, text, size);
			memmove(model + at + size, model + at + gone, len - at - gone);
			memcpy(model + at, text, size);
			len += size - gone;
		}
		script_read(script);
		run_puppet(hook, &run);
		ASSERT_EQ(dry_run_field(hook, &run, "answered"), 0);
		ASSERT_EQ(dry_run_field(hook, &run, "data_len"), len);
		ASSERT_EQ(run.out_size, len);
		ASSERT_MEMEQ(run.out, model, len);
		ASSERT_MEMEQ(script->out, model, len);
	}
}

TEST(data_replace_fails_the_call_outside_its_range_or_limit)
{
	static const char zeros[BPF_SYSCALL_MAX_DATA];
	static const struct {
		unsigned int offset, len, size;
		int result;
	} cases[] = {
		{ 5, 0, 1, -EINVAL },
		{ 2, 3, 1, -EINVAL },
		{ -1, 2, 1, -EINVAL },
		{ 2, -1, 1, -EINVAL },
		{ 4, 0, BPF_SYSCALL_MAX_DATA - 4, 0 },
		{ 4, 0, BPF_SYSCALL_MAX_DATA - 3, -E2BIG },
	};
	int fd = udp_socket();

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct step *step = script_replace(PUPPET(SETSOCKOPT), cases[i].offset,
						   cases[i].len, zeros, cases[i].size);
		int value = 1 + i;

		test_context("case %zu", i);
		ASSERT_EQ(CALL(setsockopt, fd, SOL_SOCKET, SO_PRIORITY, &value, sizeof(value)),
			  cases[i].result);
		ASSERT_EQ(step->result, cases[i].result);
		ASSERT_EQ(int_option(fd, SOL_SOCKET, SO_PRIORITY) == value, !cases[i].result);
	}
}

static long open_with_replies(size_t size, int count)
{
	static const char record[BPF_SYSCALL_MAX_RECORD + 1] = "record";
	struct script *resolved = PUPPET(OPEN_RESOLVED);
	struct stat st;
	long fd;

	puppet_forget();
	script_reply(resolved, record, size);
	resolved->repeat_last = count - 1;
	script_answer(resolved, 0);
	fd = CALL(open, "file", O_RDONLY);
	if (fd < 0)
		return fd;
	ASSERT_OK(fstat(fd, &st));
	close(fd);
	return st.st_size;
}

/* The limit counts the memory that the records occupy, so it may come a little early. */
TEST(reply_holds_to_its_limits, .timeout = 300)
{
	int most = BPF_SYSCALL_MAX_REPLY / BPF_SYSCALL_MAX_RECORD;

	write_file("file", "");
	ASSERT_EQ(open_with_replies(BPF_SYSCALL_MAX_RECORD, 1), BPF_SYSCALL_MAX_RECORD);
	ASSERT_EQ(open_with_replies(BPF_SYSCALL_MAX_RECORD + 1, 1), -E2BIG);
	ASSERT_EQ(open_with_replies(BPF_SYSCALL_MAX_RECORD, most / 2), BPF_SYSCALL_MAX_REPLY / 2);
	ASSERT_EQ(open_with_replies(BPF_SYSCALL_MAX_RECORD, most + 1), -E2BIG);
	ASSERT_EQ(open_with_replies(7, 5000), 35000);
	ASSERT_EQ(open_with_replies(0, 1), 0);
}

TEST(reply_of_a_later_program_discards_an_earlier_ones)
{
	const struct hook *hook = HOOK_OF(OPEN_RESOLVED);
	int child = test_cgroup_create(test_cgroup(), "child");
	struct script *script = PUPPET(OPEN_RESOLVED);

	write_file("file", "real");
	test_cgroup_enter(child);
	attach(puppet_program(hook), child, hook);
	script_reply(script, "once", 4);
	script_answer(script, 0);
	ASSERT_STREQ(read_rest(CALL(open, "file", O_RDONLY)), "once");
	ASSERT_EQ(script->hits, 2);

	/* An ancestor that passes leaves the child's. */
	script->last_hit = 3;
	ASSERT_STREQ(read_rest(CALL(open, "file", O_RDONLY)), "once");

	/* One that answers with no reply has answered with nothing. */
	script->last_hit = 5;
	attach(load_answer(hook, 0), test_cgroup(), hook);
	ASSERT_STREQ(read_rest(CALL(open, "file", O_RDONLY)), "");
}

TEST(test_run_returns_the_replies)
{
	struct script *script = puppet_script(HOOK_OF(NETLINK));
	struct dry_run run = { .data = "request", .data_size = 7 };

	script_reply(script, "two ", 4);
	script_reply(script, "parts", 5);
	script_answer(script, 0);
	run_puppet(HOOK_OF(NETLINK), &run);
	ASSERT_STREQ(run.out, "two parts");
}

static int path_of(const char *path, size_t room, unsigned int flags, const char **text)
{
	struct script *script = PUPPET(STAT);
	struct step *step =
		script_step(script,
			    (struct step){ .kind = STEP_OBJECT, .size = room, .len = flags }, NULL);
	struct stat st;

	memset(script->out, 0xee, room + 1);
	ASSERT_EQ(CALL(stat, path, &st), 0);
	ASSERT_MEMEQ(script->out + room, "\xee", 1);
	*text = script->out;
	return step->result;
}

TEST(object_path_gives_the_whole_path_or_an_error)
{
	const char *text;
	size_t len;

	ASSERT_OK(mkdir("dir", 0755));
	ASSERT_OK(mkdir("elsewhere", 0755));
	write_file("dir/file", "");
	ASSERT_OK(mount("dir", "elsewhere", NULL, MS_BIND, NULL));
	len = strlen(absolute("elsewhere/file"));
	ASSERT_EQ(path_of("dir/../elsewhere/./file", len + 1, 0, &text), len);
	ASSERT_STREQ(text, absolute("elsewhere/file"));
	ASSERT_EQ(path_of("elsewhere/file", len, 0, &text), -ENAMETOOLONG);
	ASSERT_EQ(path_of("elsewhere/file", 0, 0, &text), -ENAMETOOLONG);
	ASSERT_EQ(path_of("elsewhere/file", 100, BPF_SYSCALL_PATH_IN_FS, &text), 9);
	ASSERT_STREQ(text, "/dir/file");
	ASSERT_EQ(path_of("elsewhere/file", 100, 2, &text), -EINVAL);
}
