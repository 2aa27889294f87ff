/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* The memory that the workload's calls point at. */
#ifndef SELFTESTS_ARENA_H
#define SELFTESTS_ARENA_H

#include <stdbool.h>
#include <stddef.h>

void arena_create(void);
void arena_reset(void);
const void *arena_bytes(void);
bool arena_holds(long pointer, long size);

/* Returns a pointer to a copy of the bytes or, if they are NULL, to that much room. */
long good_pointer(const void *bytes, size_t size);
/* The same, but at times NULL, unmapped, read-only or cut short by the end of the mapping. */
long any_pointer(const void *bytes, size_t size);

#endif /* SELFTESTS_ARENA_H */
