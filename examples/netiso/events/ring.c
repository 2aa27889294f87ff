// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "events/ring.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <syscallbpf.h>
#include <time.h>

#include "command/fail.h"

static size_t mapped_size(const struct ring *ring)
{
	return ring->slot_size * (ring->slot_count + 1);
}

static int map_ring(struct ring *ring, int fd, const char *name)
{
	struct bpf_map_info info = {};
	__u32 size = sizeof(info);
	void *slots;

	if (bpf_obj_get_info_by_fd(fd, &info, &size))
		return fail("cannot examine the map %s: %m", name);
	*ring = (struct ring){
		.slot_size = info.value_size,
		.slot_count = info.max_entries - 1,
	};
	slots = mmap(NULL, mapped_size(ring), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (slots == MAP_FAILED)
		return fail("cannot read the map %s: %m", name);
	ring->slots = slots;
	return 1;
}

int ring_open(struct ring *ring, const char *pin, const char *name)
{
	struct syscallbpf_error error;
	struct syscallbpf_map *map = syscallbpf_map__open_pinned(pin, name, &error);
	int result;

	if (!map)
		return error.code == -ENOENT ? 0 : fail("%s", error.message);
	result = map_ring(ring, syscallbpf_map__fd(map), name);
	syscallbpf_map__close(map);
	return result;
}

void ring_close(struct ring *ring)
{
	if (ring->slots)
		munmap(ring->slots, mapped_size(ring));
	ring->slots = NULL;
}

static __u64 *counter(const struct ring *ring)
{
	return (__u64 *)(ring->slots + ring->slot_size * ring->slot_count);
}

static struct event *slot_of(const struct ring *ring, __u64 number)
{
	return (struct event *)(ring->slots + ring->slot_size * (number % ring->slot_count));
}

__u64 ring_count(const struct ring *ring)
{
	return __atomic_load_n(counter(ring), __ATOMIC_ACQUIRE);
}

bool ring_read(struct ring *ring, __u64 end, struct event *event, __u64 *lost)
{
	if (end - ring->next > ring->slot_count) {
		*lost += end - ring->slot_count - ring->next;
		ring->next = end - ring->slot_count;
	}
	while (ring->next < end) {
		const struct event *slot = slot_of(ring, ring->next);
		__u64 state = __atomic_load_n(&slot->state, __ATOMIC_ACQUIRE);
		__u64 wanted = EVENT_WRITTEN(ring->next);

		ring->stalled = state < wanted && !ring->stalled;
		if (ring->stalled)
			return false;
		ring->next++;
		memcpy(event, slot, ring->slot_size);
		__atomic_thread_fence(__ATOMIC_ACQUIRE);
		if (state == wanted && event->kind &&
		    __atomic_load_n(&slot->state, __ATOMIC_RELAXED) == wanted)
			return true;
		++*lost;
	}
	return false;
}

void ring_write(struct ring *ring, struct event *event)
{
	__u64 number = __atomic_fetch_add(counter(ring), 1, __ATOMIC_SEQ_CST);
	struct event *slot = slot_of(ring, number);
	__u64 writing = EVENT_WRITING(number);
	struct timespec now;

	clock_gettime(CLOCK_TAI, &now);
	event->time = now.tv_sec * 1000000000ULL + now.tv_nsec;
	__atomic_exchange_n(&slot->state, writing, __ATOMIC_SEQ_CST);
	memcpy(&slot->time, &event->time, ring->slot_size - sizeof(slot->state));
	if (!__atomic_compare_exchange_n(&slot->state, &writing, EVENT_WRITTEN(number), false,
					 __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST))
		slot->kind = 0;
}
