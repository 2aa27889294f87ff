/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/*
 * Allocation for reading and compiling policies. Their size is limited, and nothing is put in
 * force before they are whole, so the command simply ends if it has no memory for one.
 */
#ifndef NETISO_POLICY_FILE_MEMORY_H
#define NETISO_POLICY_FILE_MEMORY_H

#include <stdlib.h>
#include <string.h>

#include "command/fail.h"

static inline void *must(void *memory)
{
	if (!memory) {
		report_failure("out of memory");
		exit(EXIT_NETISO);
	}
	return memory;
}

/* The room of an array is its count, rounded up to a power of two. */
static inline void *with_one_more(void *array, size_t count, size_t size)
{
	if (!(count & (count - 1)))
		array = must(reallocarray(array, count ? 2 * count : 1, size));
	memset((char *)array + count * size, 0, size);
	return array;
}

/* Adds a zeroed element to @array, and points to it. */
#define append(array, count) \
	((array) = with_one_more(array, count, sizeof(*(array))), &(array)[(count)++])

#endif /* NETISO_POLICY_FILE_MEMORY_H */
