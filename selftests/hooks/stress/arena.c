// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <sys/mman.h>

#include "arena.h"
#include "rig.h"
#include "workload.h"

static char *writable, *read_only;
static size_t used;

void arena_create(void)
{
	int fd = ASSERT_OK(memfd_create("arena", 0));

	/* Two views of one page, each with nothing after it. */
	ASSERT_OK(ftruncate(fd, ARENA_SIZE));
	writable = mmap(NULL, 4 * ARENA_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_32BIT,
			-1, 0);
	ASSERT(writable != MAP_FAILED);
	read_only = writable + 2 * ARENA_SIZE;
	ASSERT(mmap(writable, ARENA_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, fd, 0) ==
	       writable);
	ASSERT(mmap(read_only, ARENA_SIZE, PROT_READ, MAP_SHARED | MAP_FIXED, fd, 0) == read_only);
	close(fd);
}

void arena_reset(void)
{
	memset(writable, 0xee, ARENA_SIZE);
	used = 0;
}

const void *arena_bytes(void)
{
	return writable;
}

bool arena_holds(long pointer, long size)
{
	long offset = pointer - (long)(pointer >= (long)read_only ? read_only : writable);

	return offset >= 0 && offset + size <= ARENA_SIZE;
}

long good_pointer(const void *bytes, size_t size)
{
	char *place = writable + used;

	/* The gap shows a write past the end. */
	used += (size + 23) & ~7;
	ASSERT_LT(used, ARENA_SIZE - 512);
	if (bytes)
		memcpy(place, bytes, size);
	return (long)place;
}

long any_pointer(const void *bytes, size_t size)
{
	char *end = writable + ARENA_SIZE;
	size_t part = roll(size + 1) % 512;

	switch (roll(24)) {
	case 0:
		return 0;
	case 1:
		return (long)end;
	case 2:
		return good_pointer(bytes, size) + (read_only - writable);
	case 3:
		if (bytes)
			memcpy(end - part, bytes, part);
		return (long)(end - part);
	default:
		return good_pointer(bytes, size);
	}
}
