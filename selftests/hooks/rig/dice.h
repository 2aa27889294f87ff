/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Seeded random choices, so that --seed repeats a failure. */
#ifndef SELFTESTS_DICE_H
#define SELFTESTS_DICE_H

#include <stdbool.h>
#include <stddef.h>

/* Starts the sequence for one case of the running test. */
void dice_start(unsigned long case_number);
unsigned long roll(unsigned long sides);
void roll_bytes(void *bytes, size_t size);

static inline bool one_in(unsigned long sides)
{
	return !roll(sides);
}

#define ONE_OF(...) ((long[]){ __VA_ARGS__ }[roll(sizeof((long[]){ __VA_ARGS__ }) / sizeof(long))])

#endif /* SELFTESTS_DICE_H */
