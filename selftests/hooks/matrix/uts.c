// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* The uname and sethostname hooks. */
#include <sys/personality.h>
#include <sys/utsname.h>

#include "rig.h"

static CALL_LIST(uname_calls, CALL_uname, CALL_olduname, CALL_oldolduname);
static CALL_LIST(sethostname_calls, CALL_sethostname, CALL_setdomainname);

static const char *const names[] = { "sysname", "nodename", "release",
				     "version", "machine",  "domainname" };
static char got[6 * 65 + 1];

static size_t name_size(void)
{
	return road.call == CALL_oldolduname ? 9 : 65;
}

static size_t name_count(void)
{
	return road.call == CALL_uname ? 6 : 5;
}

static const char *got_name(size_t index)
{
	return got + index * name_size();
}

static long go_uname(void)
{
	long result;

	memset(got, 0xee, sizeof(got));
	result = GO(got);
	ASSERT_MEMEQ(got_name(result ? 0 : name_count()), "\xee", 1);
	return result;
}

static void set_every_name(struct script *script)
{
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		script_set_bytes(script, names[i], names[i] + 2, strlen(names[i]) - 1);
}

static void expect_every_name(void)
{
	for (size_t i = 0; i < name_count(); i++)
		ASSERT_STREQ(got_name(i), names[i] + 2);
}

MATRIX_TEST(uname, pass, shows_nothing_and_then_the_names)
{
	struct script *entry = PUPPET(UNAME), *exit = PUPPET(UNAME_EXIT);
	struct utsname real;

	ASSERT_OK(uname(&real));
	ASSERT_EQ(go_uname(), 0);
	ASSERT_STREQ(got_name(0), "Linux");
	ASSERT_RAN(entry);
	ASSERT_RAN(exit);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		size_t offset = script_field(exit, names[i])->offset;

		ASSERT_STREQ((char *)entry->seen + offset, "");
		ASSERT_STREQ((char *)exit->seen + offset, (char *)&real + i * 65);
	}
}

MATRIX_TEST(uname, rewrite, rewrites_every_name)
{
	set_every_name(PUPPET(UNAME_EXIT));
	ASSERT_EQ(go_uname(), 0);
	expect_every_name();
}

ROAD_TEST(uname, terminates_a_name_that_fills_its_field)
{
	char full[65];

	memset(full, 'x', sizeof(full));
	script_set_bytes(PUPPET(UNAME_EXIT), "nodename", full, sizeof(full));
	ASSERT_EQ(go_uname(), 0);
	ASSERT_EQ(strnlen(got_name(1), name_size()), name_size() - 1);
}

MATRIX_TEST(uname, answer, answers_with_names_or_an_error)
{
	struct script *entry = PUPPET(UNAME);

	script_answer(entry, 0);
	ASSERT_EQ(go_uname(), 0);
	for (size_t i = 0; i < name_count() * name_size(); i++)
		ASSERT_EQ(got[i], 0);
	set_every_name(entry);
	ASSERT_EQ(go_uname(), 0);
	expect_every_name();
	ASSERT_EQ(GO(8), -EFAULT);
	script_answer(entry, -REFUSAL);
	ASSERT_EQ(go_uname(), -REFUSAL);
}

MATRIX_TEST(uname, exit, fails_on_exit_and_reveals_nothing)
{
	SET(PUPPET(UNAME_EXIT), ret, -REFUSAL);
	ASSERT_EQ(go_uname(), -REFUSAL);
}

ROAD_TEST(uname, keeps_the_callers_personality)
{
	ASSERT_OK(personality(PER_LINUX32 | UNAME26));
	PUPPET(UNAME_EXIT);
	ASSERT_EQ(go_uname(), 0);
	ASSERT_MEMEQ(got_name(2), "2.6.", 4);
	ASSERT_STREQ(got_name(4), "i686");
}

static const char *current_name(void)
{
	static struct utsname real;

	ASSERT_OK(uname(&real));
	return road.call == CALL_sethostname ? real.nodename : real.domainname;
}

static void start_from_old_names(void)
{
	ASSERT_OK(sethostname("old", 3));
	ASSERT_OK(setdomainname("old", 3));
}

MATRIX_TEST(sethostname, pass, shows_the_name)
{
	struct script *entry = PUPPET(SETHOSTNAME), *exit = PUPPET(SETHOSTNAME_EXIT);
	char padded[65] = "new";

	start_from_old_names();
	ASSERT_EQ(GO("new and more", 3), 0);
	ASSERT_STREQ(current_name(), "new");
	ASSERT_RAN(entry);
	ASSERT_RAN(exit);
	ASSERT_EQ(SEEN(entry, domain), road.call == CALL_setdomainname);
	ASSERT_EQ(SEEN(entry, len), 3);
	ASSERT_MEMEQ(SEEN_BYTES(entry, name), padded, sizeof(padded));
}

MATRIX_TEST(sethostname, rewrite, rewrites_the_name_within_its_limit)
{
	struct script *entry = PUPPET(SETHOSTNAME);

	start_from_old_names();
	SET_STRING(entry, name, "rewritten");
	SET(entry, len, 65);
	ASSERT_EQ(GO("new", 3), -EINVAL);
	ASSERT_STREQ(current_name(), "old");
	SET(entry, len, 7);
	ASSERT_EQ(GO("new", 3), 0);
	ASSERT_STREQ(current_name(), "rewritt");
}

MATRIX_TEST(sethostname, answer, answers_without_setting)
{
	start_from_old_names();
	for (int ret = 0; ret >= -REFUSAL; ret -= REFUSAL) {
		script_answer(PUPPET(SETHOSTNAME), ret);
		ASSERT_EQ(GO("new", 3), ret);
		ASSERT_STREQ(current_name(), "old");
	}
}

ROAD_TEST(sethostname, answers_a_caller_that_lacks_the_capability)
{
	struct script *entry = PUPPET(SETHOSTNAME);

	ASSERT_OK(seteuid(65534));
	ASSERT_EQ(GO("new", 3), -EPERM);
	ASSERT_EQ(GO(8, 3), -EPERM);
	ASSERT_EQ(GO("new", 65), -EPERM);
	script_answer(entry, 0);
	ASSERT_EQ(GO("new", 3), 0);
	ASSERT_OK(seteuid(0));
}

MATRIX_TEST(sethostname, exit, rewrites_the_result_and_undoes_nothing)
{
	start_from_old_names();
	SET(PUPPET(SETHOSTNAME_EXIT), ret, -REFUSAL);
	ASSERT_EQ(GO("new", 3), -REFUSAL);
	ASSERT_STREQ(current_name(), "new");
}
