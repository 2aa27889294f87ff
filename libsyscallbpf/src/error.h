/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Reporting failures to the caller. */
#ifndef SBPF_ERROR_H
#define SBPF_ERROR_H

#include <errno.h>

#include <syscallbpf.h>

#define SBPF_PRINTF(n) __attribute__((format(printf, n, (n) + 1)))

/* Sets errno to -code and fills @err. In @format, %m is the text of @code. */
SBPF_PRINTF(3) void sbpf_report(struct syscallbpf_error *err, int code, const char *format, ...);

/* Sets errno from a negative @ret, after any clean-up that may have changed it. */
static inline int sbpf_return(int ret)
{
	if (ret < 0)
		errno = -ret;
	return ret;
}

/* The negative errno of a call that has just failed. */
static inline int sbpf_errno(void)
{
	int code = -errno;

	return code < 0 ? code : -EIO;
}

/* Reports the negative errno @code, and is that code. */
#define sbpf_fail(err, code, ...)                      \
	({                                             \
		int __code = (code);                   \
		sbpf_report(err, __code, __VA_ARGS__); \
		__code;                                \
	})

#define sbpf_fail_errno(err, ...) sbpf_fail(err, sbpf_errno(), __VA_ARGS__)
#define sbpf_no_memory(err) sbpf_fail(err, -ENOMEM, "out of memory")

/* The usual cure for the negative errno @code, in parentheses, or "". */
const char *sbpf_cure(int code);

/* The nearest of several names to a mistyped one. */
struct sbpf_guess {
	const char *typed;
	unsigned int distance;
	char hint[160]; /* ` (did you mean "x"?)`, or empty */
};

void sbpf_guess_offer(struct sbpf_guess *guess, const char *name);

#endif
