// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* CPython's own tests give the same result, test by test, with a program on every hook. */
#include <signal.h>

#include "rig.h"

struct run {
	const char *module, *report;
};

static void run_python(void *arg)
{
	const struct run *run = arg;
	char *script;

	ASSERT_OK(asprintf(&script, "%s-cpython.py", absolute("/proc/self/exe")));
	signal(SIGPIPE, SIG_DFL);
	umask(022);
	ASSERT_OK(execl("/usr/bin/python3", "/usr/bin/python3", "-I", script, run->module,
			run->report, NULL));
}

static void compare_reports(void)
{
	FILE *plain = fopen("plain", "r"), *hooked = fopen("hooked", "r");
	int total = 0, passed = 0, differences = 0;
	char one[1024], other[1024];

	ASSERT(plain && hooked);
	for (; fgets(one, sizeof(one), plain); total++) {
		ASSERT(fgets(other, sizeof(other), hooked));
		passed += strstr(one, " passed\n") != NULL;
		if (strcmp(one, other) != 0) {
			test_note("without: %swith:    %s", one, other);
			differences++;
		}
	}
	ASSERT(!fgets(other, sizeof(other), hooked));
	fclose(plain);
	fclose(hooked);
	test_note("%d tests, of which %d pass; %d differ", total, passed, differences);
	ASSERT_GT(passed, 100);
	ASSERT_EQ(differences, 0);
}

static void results_agree(const void *module)
{
	unsigned long runs = 0;

	test_in_child(run_python, &(struct run){ module, "plain" });
	for_each_hook(hook)
		puppet_attach(hook);
	puppet_set_live(true);
	test_in_child(run_python, &(struct run){ module, "hooked" });
	puppet_set_live(false);
	for_each_hook(hook)
		runs += puppet_report(hook)->runs;
	test_note("the programs ran %lu times", runs);
	ASSERT_GT(runs, 1000);
	compare_reports();
}

TEST_TABLE(cpython)
{
	static const char *const modules[] = { "test_socket", "test_os", "test_posix" };

	for (size_t i = 0; i < ARRAY_SIZE(modules); i++)
		test_add(results_agree, modules[i],
			 (struct test_opts){ .timeout = 1800, .slow = true },
			 "cpython_%s_gives_the_same_results_with_programs", modules[i]);
}
