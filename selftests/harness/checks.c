// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* What a running test calls to check, wait and report. */
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "internal.h"

#define WAIT_SECONDS 30

struct test_outcome *test_outcome;

/* Every line is a TAP comment, whatever the text holds. */
static void comment(const char *prefix, const char *format, va_list args)
{
	char text[8192], *rest = text;

	vsnprintf(text, sizeof(text), format, args);
	while (rest) {
		dprintf(STDOUT_FILENO, "# %s%s\n", prefix, strsep(&rest, "\n"));
		prefix = "";
	}
}

void test_fail_at(const char *file, int line, const char *format, ...)
{
	char place[256];
	va_list args;

	test_outcome->failed = true;
	snprintf(place, sizeof(place), "%s:%d: ", basename(file), line);
	va_start(args, format);
	comment(place, format, args);
	va_end(args);
	if (test_outcome->context[0])
		test_note("in: %s", test_outcome->context);
	test_outcome->context[0] = '\0';
	_exit(1);
}

void test_skip(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(test_outcome->skip_reason, sizeof(test_outcome->skip_reason), format, args);
	va_end(args);
	_exit(0);
}

void test_note(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	comment("", format, args);
	va_end(args);
}

void test_context(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(test_outcome->context, sizeof(test_outcome->context), format, args);
	va_end(args);
}

void test_check_bytes(const char *file, int line, const char *text, const void *got,
		      const void *want, size_t size)
{
	const unsigned char *a = got, *b = want;

	if (!memcmp(got, want, size))
		return;
	for (size_t i = 0; i < size; i++)
		if (a[i] != b[i])
			test_fail_at(file, line, "byte %zu of %s is %#x, expected %#x", i, text,
				     a[i], b[i]);
}

void test_check_string(const char *file, int line, const char *text, const char *got,
		       const char *want)
{
	if (!got || strcmp(got, want) != 0)
		test_fail_at(file, line, "%s is \"%s\", expected \"%s\"", text, got ?: "(null)",
			     want);
}

long test_check_call(const char *file, int line, const char *text, long result, int want_errno)
{
	if (result < 0 && !want_errno)
		test_fail_at(file, line, "%s failed: %s", text, strerror(errno));
	if (result < 0 && errno != want_errno)
		test_fail_at(file, line, "%s failed with %s, expected %s", text,
			     strerrorname_np(errno) ?: "an unknown errno",
			     strerrorname_np(want_errno));
	if (result >= 0 && want_errno)
		test_fail_at(file, line, "%s returned %ld, expected %s", text, result,
			     strerrorname_np(want_errno));
	return result;
}

double test_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

bool test_keep_waiting(double *since)
{
	if (*since == 0)
		*since = test_now();
	usleep(2000);
	return test_now() - *since < WAIT_SECONDS;
}

pid_t test_spawn(void (*fn)(void *arg), void *arg)
{
	pid_t child = (pid_t)ASSERT_OK(fork());

	if (!child) {
		fn(arg);
		_exit(0);
	}
	return child;
}

void test_join(pid_t child)
{
	int status;

	ASSERT_OK(TEMP_FAILURE_RETRY(waitpid(child, &status, 0)));
	if (WIFSIGNALED(status))
		FAIL("a child died of SIG%s", sigabbrev_np(WTERMSIG(status)));
	if (test_outcome->failed || test_outcome->skip_reason[0])
		_exit(test_outcome->failed);
	ASSERT_EQ(WEXITSTATUS(status), 0);
}

void test_in_child(void (*fn)(void *arg), void *arg)
{
	test_join(test_spawn(fn, arg));
}
