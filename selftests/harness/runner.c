// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* Selects the tests, runs each in its sandbox, and prints TAP. */
#include <fcntl.h>
#include <fnmatch.h>
#include <getopt.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "internal.h"

enum {
	KSFT_PASS = 0,
	KSFT_FAIL = 1,
	BAD_USAGE = 2,
	KSFT_SKIP = 4
};

struct test {
	struct test *next;
	void (*run)(const void *arg);
	const void *arg;
	struct test_opts opts;
	char *name;
};

static struct test *tests, **tests_end = &tests;
static unsigned long seed = 1, patience = 1;
static bool list, slow, timed;

void test_add(void (*run)(const void *arg), const void *arg, struct test_opts opts,
	      const char *name_format, ...)
{
	struct test *test = calloc(1, sizeof(*test));
	va_list args;

	va_start(args, name_format);
	if (!test || vasprintf(&test->name, name_format, args) < 0)
		abort();
	va_end(args);
	test->run = run;
	test->arg = arg;
	test->opts = opts;
	*tests_end = test;
	tests_end = &test->next;
}

unsigned long test_seed(void)
{
	return seed;
}

static _Noreturn void usage(FILE *out, int status)
{
	fprintf(out,
		"usage: %s [OPTION]... [PATTERN]...\n"
		"Run the tests whose names contain any PATTERN (a glob), or all of them.\n\n"
		"  --list        print the names instead\n"
		"  --slow        run the slow tests instead of the quick ones\n"
		"  --seed N      seed the randomised tests (default: 1)\n"
		"  --patience N  multiply every time-out by N\n"
		"  --time        print how long each test took\n",
		program_invocation_short_name);
	exit(status);
}

static unsigned long parse_number(const char *text, unsigned long least, unsigned long most)
{
	char *end;
	unsigned long value = strtoul(text, &end, 10);

	if (*text < '0' || *text > '9' || *end || value < least || value > most) {
		fprintf(stderr, "\"%s\" is not a number from %lu to %lu\n", text, least, most);
		exit(BAD_USAGE);
	}
	return value;
}

static void parse_options(int argc, char **argv)
{
	static const struct option options[] = {
		{ "help", no_argument, NULL, 'h' },
		{ "list", no_argument, NULL, 'l' },
		{ "patience", required_argument, NULL, 'p' },
		{ "seed", required_argument, NULL, 'r' },
		{ "slow", no_argument, NULL, 's' },
		{ "time", no_argument, NULL, 't' },
		{},
	};
	int option;

	while ((option = getopt_long(argc, argv, "h", options, NULL)) != -1) {
		switch (option) {
		case 'h':
			usage(stdout, KSFT_PASS);
		case 'l':
			list = true;
			break;
		case 'p':
			patience = parse_number(optarg, 1, 100);
			break;
		case 'r':
			seed = parse_number(optarg, 0, 0xffffffff);
			break;
		case 's':
			slow = true;
			break;
		case 't':
			timed = true;
			break;
		default:
			usage(stderr, BAD_USAGE);
		}
	}
}

static bool matches(const char *name, char **patterns)
{
	char glob[512];

	for (char **pattern = patterns; *pattern; pattern++) {
		snprintf(glob, sizeof(glob), "*%s*", *pattern);
		if (!fnmatch(glob, name, 0))
			return true;
	}
	return !*patterns;
}

static int select_tests(char **patterns)
{
	int count = 0;

	for (struct test **link = &tests, *test; (test = *link);) {
		if (test->opts.slow == slow && matches(test->name, patterns)) {
			link = &test->next;
			count++;
			continue;
		}
		*link = test->next;
		free(test->name);
		free(test);
	}
	return count;
}

/* Reads the kernel's log up to its end, and says whether it held a report. */
static bool kernel_reported(int kmsg)
{
	static const char *const reports[] = { "WARNING:", "BUG:", "UBSAN:", "Oops", "kernel BUG" };
	bool found = false;
	char record[8192];
	ssize_t len;

	while ((len = read(kmsg, record, sizeof(record) - 1)) > 0 || (len < 0 && errno == EPIPE)) {
		record[len < 0 ? 0 : len] = '\0';
		record[strcspn(record, "\n")] = '\0';
		for (size_t i = 0; i < ARRAY_SIZE(reports); i++) {
			if (strstr(record, reports[i])) {
				test_note("kernel: %s", strstr(record, reports[i]));
				found = true;
			}
		}
	}
	return found;
}

static int run_test(const struct test *test, const struct test_suite *suite, int kmsg)
{
	unsigned long timeout = (test->opts.timeout ?: 60) * patience;
	struct pollfd ended = { .events = POLLIN };
	int status;
	pid_t child;

	memset(test_outcome, 0, sizeof(*test_outcome));
	sandbox_create();
	child = (pid_t)ASSERT_OK(fork());
	if (!child) {
		close(kmsg);
		ASSERT_OK(prctl(PR_SET_PDEATHSIG, SIGKILL));
		sandbox_enter(suite->unshare);
		test->run(test->arg);
		test_outcome->returned = true;
		_exit(0);
	}
	ended.fd = (int)ASSERT_OK(pidfd_open(child, 0));
	if (!ASSERT_OK(poll(&ended, 1, (int)(timeout * 1000)))) {
		test_note("timed out after %lu s", timeout);
		test_outcome->failed = true;
		kill(child, SIGKILL);
	}
	close(ended.fd);
	ASSERT_OK(waitpid(child, &status, 0));
	sandbox_destroy();

	if (!test_outcome->failed && !test_outcome->returned && !test_outcome->skip_reason[0]) {
		test_note("ended early, with wait status %#x", status);
		test_outcome->failed = true;
	}
	if (kernel_reported(kmsg) || test_outcome->failed) {
		if (test_outcome->context[0])
			test_note("in: %s", test_outcome->context);
		return KSFT_FAIL;
	}
	return test_outcome->skip_reason[0] ? KSFT_SKIP : KSFT_PASS;
}

static int run_tests(const struct test_suite *suite, int count)
{
	int kmsg = (int)ASSERT_OK(open("/dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC));
	int totals[KSFT_SKIP + 1] = {}, number = 0;

	ASSERT_OK(lseek(kmsg, 0, SEEK_END));
	printf("1..%d\n", count);
	for (const struct test *test = tests; test; test = test->next) {
		double start = test_now();
		int result = run_test(test, suite, kmsg);

		if (timed)
			test_note("%.2f s %s", test_now() - start, test->name);
		printf("%s %d %s%s%s\n", result == KSFT_FAIL ? "not ok" : "ok", ++number,
		       test->name, result == KSFT_SKIP ? " # SKIP " : "",
		       result == KSFT_SKIP ? test_outcome->skip_reason : "");
		totals[result]++;
	}
	printf("# Totals: pass:%d fail:%d xfail:0 xpass:0 skip:%d error:0\n", totals[KSFT_PASS],
	       totals[KSFT_FAIL], totals[KSFT_SKIP]);
	if (totals[KSFT_FAIL])
		return KSFT_FAIL;
	return totals[KSFT_PASS] ? KSFT_PASS : KSFT_SKIP;
}

int test_main(int argc, char **argv, const struct test_suite *suite)
{
	const char *reason;
	int count;

	setvbuf(stdout, NULL, _IOLBF, 0);
	parse_options(argc, argv);
	count = select_tests(argv + optind);
	if (!count) {
		fprintf(stderr, "no %s test matches; see --list\n", slow ? "slow" : "quick");
		return BAD_USAGE;
	}
	if (list) {
		for (const struct test *test = tests; test; test = test->next)
			puts(test->name);
		return KSFT_PASS;
	}

	test_outcome = mmap(NULL, sizeof(*test_outcome), PROT_READ | PROT_WRITE,
			    MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (test_outcome == MAP_FAILED)
		abort();
	puts("TAP version 13");
	reason = sandbox_init();
	if (!reason && suite->setup)
		reason = suite->setup();
	if (reason) {
		printf("1..0 # SKIP %s\n", reason);
		return KSFT_SKIP;
	}
	return run_tests(suite, count);
}
