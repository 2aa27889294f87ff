/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Taking times, and printing them as tools/lib/bench/samples.py reads them. */
#ifndef BENCH_SAMPLE_H
#define BENCH_SAMPLE_H

#include <err.h>
#include <stdbool.h>
#include <stddef.h>

/* A failure of any step would make the figures meaningless, so it ends the program. */
#define MUST(call)                           \
	({                                   \
		long result_ = (long)(call); \
		if (result_ < 0)             \
			err(1, "%s", #call); \
		result_;                     \
	})

/* In nanoseconds, which under "tools/vm --icount" are instructions. */
long now(void);

/* A whole number from 0 to @limit. */
long parse_count(const char *text, long limit);

/* Zeros, in memory that children share, so that filling it makes no fork() dearer. */
long *unforked_array(size_t count);

/*
 * Under tools/profile, profiles @round as @name/@label if that matches the regular expression in
 * $ONLY, and returns true.
 */
bool profile_instead(const char *label, const char *name, void (*round)(void *), void *data);

/* Sorts @values, and prints their spread as @label/@name. */
void print_sample(const char *label, const char *name, long *values, size_t count);

#endif /* BENCH_SAMPLE_H */
