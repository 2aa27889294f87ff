/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/*
 * A TAP harness for tests that need a booted kernel.
 *
 * Each test runs in a process of its own, inside a fresh cgroup and an empty working directory.
 * When it ends, whatever it started is killed and both are removed, so tests free nothing.
 */
#ifndef SELFTESTS_HARNESS_H
#define SELFTESTS_HARNESS_H

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#ifndef ARRAY_SIZE
#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#endif
#define TEST_PRINTF(string, first) __attribute__((format(printf, string, first)))

struct test_suite {
	/* Runs once, before any test. Returns why the whole suite must be skipped, or NULL. */
	const char *(*setup)(void);
	/*
	 * CLONE_NEW* namespaces that each test gets to itself. A new network one has lo up, and in
	 * a new mount one the working directory is a tmpfs of its own.
	 */
	int unshare;
};

struct test_opts {
	unsigned int timeout; /* in seconds; 0 is 60 */
	bool slow; /* runs only with --slow */
};

/* Returns kselftest's exit status: 0 passed, 1 failed, 4 every test was skipped. */
int test_main(int argc, char **argv, const struct test_suite *suite);

/* Registers a test. Call it from TEST_TABLE(). */
void test_add(void (*run)(const void *arg), const void *arg, struct test_opts opts,
	      const char *name_format, ...) TEST_PRINTF(4, 5);

/* TEST_TABLE(name) { for (...) test_add(...); } */
#define TEST_TABLE(name) static void __attribute__((constructor)) table_##name(void)

/* TEST(name) { ... } or TEST(name, .timeout = 600, .slow = true) { ... } */
#define TEST(name, ...)                                                      \
	static void test_body_##name(void);                                  \
	static void test_run_##name(const void *arg __attribute__((unused))) \
	{                                                                    \
		test_body_##name();                                          \
	}                                                                    \
	TEST_TABLE(name)                                                     \
	{                                                                    \
		struct test_opts opts = { .timeout = 0 };                    \
                                                                             \
		__VA_OPT__(opts = (struct test_opts){ __VA_ARGS__ };)        \
		test_add(test_run_##name, NULL, opts, "%s", #name);          \
	}                                                                    \
	static void test_body_##name(void)

/* These work from any thread or child process of the test. A failure anywhere fails it. */
_Noreturn void test_fail_at(const char *file, int line, const char *format, ...) TEST_PRINTF(3, 4);
_Noreturn void test_skip(const char *format, ...) TEST_PRINTF(1, 2);
void test_note(const char *format, ...) TEST_PRINTF(1, 2);
/* Says which case of a loop is running. Printed only if the test fails, crashes or hangs. */
void test_context(const char *format, ...) TEST_PRINTF(1, 2);

/* The value of --seed; 1 by default. */
unsigned long test_seed(void);

/* Runs fn in a child process, and requires it to return. */
void test_in_child(void (*fn)(void *arg), void *arg);
/* The same in two halves. */
pid_t test_spawn(void (*fn)(void *arg), void *arg);
void test_join(pid_t child);

/* The test's own cgroup. Tests may make others below it. */
int test_cgroup(void);
const char *test_cgroup_path(void);
int test_cgroup_create(int parent, const char *name);
void test_cgroup_enter(int cgroup);

/* Sleeps briefly and returns true, or returns false once the wait that set *since is too long. */
bool test_keep_waiting(double *since);
void test_check_bytes(const char *file, int line, const char *text, const void *got,
		      const void *want, size_t size);
void test_check_string(const char *file, int line, const char *text, const char *got,
		       const char *want);
long test_check_call(const char *file, int line, const char *text, long result, int want_errno);

#define FAIL(...) test_fail_at(__FILE__, __LINE__, __VA_ARGS__)

#define ASSERT(condition)                                \
	do {                                             \
		if (!(condition))                        \
			FAIL("expected %s", #condition); \
	} while (0)

#define ASSERT_COMPARE(a, op, b, text)                                               \
	do {                                                                         \
		long long left_ = (long long)(a), right_ = (long long)(b);           \
                                                                                     \
		if (!(left_ op right_))                                              \
			FAIL("expected %s, got %lld and %lld", text, left_, right_); \
	} while (0)

#define ASSERT_EQ(a, b) ASSERT_COMPARE(a, ==, b, #a " == " #b)
#define ASSERT_NE(a, b) ASSERT_COMPARE(a, !=, b, #a " != " #b)
#define ASSERT_LT(a, b) ASSERT_COMPARE(a, <, b, #a " < " #b)
#define ASSERT_LE(a, b) ASSERT_COMPARE(a, <=, b, #a " <= " #b)
#define ASSERT_GT(a, b) ASSERT_COMPARE(a, >, b, #a " > " #b)
#define ASSERT_GE(a, b) ASSERT_COMPARE(a, >=, b, #a " >= " #b)
#define ASSERT_STREQ(got, want) test_check_string(__FILE__, __LINE__, #got, got, want)
#define ASSERT_MEMEQ(got, want, size) test_check_bytes(__FILE__, __LINE__, #got, got, want, size)

/* For calls that return a negative number and set errno. ASSERT_OK() yields the result. */
#define ASSERT_OK(call) test_check_call(__FILE__, __LINE__, #call, (long)(call), 0)
#define ASSERT_ERRNO(call, error) test_check_call(__FILE__, __LINE__, #call, (long)(call), error)

#define WAIT_UNTIL(condition)                                               \
	do {                                                                \
		double since_ = 0;                                          \
                                                                            \
		while (!(condition))                                        \
			if (!test_keep_waiting(&since_))                    \
				FAIL("gave up waiting for %s", #condition); \
	} while (0)

#endif /* SELFTESTS_HARNESS_H */
