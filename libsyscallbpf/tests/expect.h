/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Assertions on the library's results. They use the including file's `err`. */
#ifndef EXPECT_H
#define EXPECT_H

#include <errno.h>
#include <string.h>

#include <criterion/criterion.h>
#include <syscallbpf.h>

#define OBJECT(name) OBJECTS "/" name ".bpf.o"

static __thread struct syscallbpf_error err __attribute__((unused));

/* Is the pointer that @call returns. */
#define MUST(call)                                                          \
	({                                                                  \
		__auto_type __result = (call);                              \
		cr_assert_not_null(__result, "%s: %s", #call, err.message); \
		__result;                                                   \
	})

#define OK(call)                                                                        \
	do {                                                                            \
		int __result = (call);                                                  \
		cr_assert_eq(__result, 0, "%s = %d: %s", #call, __result, err.message); \
	} while (0)

static inline void expect_error(const char *call, int seen_errno, int code, const char *text)
{
	cr_assert_eq(err.code, -code, "%s: code %d: %s", call, err.code, err.message);
	cr_assert_eq(seen_errno, code, "%s: errno is %d", call, seen_errno);
	cr_assert_not_null(strstr(err.message, text), "%s: \"%s\" lacks \"%s\"", call, err.message,
			   text);
}

/* @call returns -@code, sets errno, and has @text in its message. */
#define FAILS(call, code, text)                                                               \
	do {                                                                                  \
		int __result = (call), __errno = errno;                                       \
		cr_assert_eq(__result, -(code), "%s = %d: %s", #call, __result, err.message); \
		expect_error(#call, __errno, code, text);                                     \
	} while (0)

/* The same for a @call that returns NULL. */
#define REFUSES(call, code, text)                                \
	do {                                                     \
		const void *__result = (call);                   \
		int __errno = errno;                             \
		cr_assert_null(__result, "%s succeeded", #call); \
		expect_error(#call, __errno, code, text);        \
	} while (0)

static inline struct syscallbpf_object *open_object(const char *path)
{
	return MUST(syscallbpf_object__open_file(path, NULL, &err));
}

#endif
