/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Writing to a ring from BPF. event.h has the protocol. */
#ifndef NETISO_EVENTS_RING_BPF_H
#define NETISO_EVENTS_RING_BPF_H

#include <syscallbpf.bpf.h>
#include "events/event.h"

#define NS_PER_SECOND 1000000000ULL

#define EVENT_RING(name, event_type, slots)             \
	struct {                                        \
		__uint(type, BPF_MAP_TYPE_ARRAY);       \
		__uint(map_flags, BPF_F_MMAPABLE);      \
		__uint(max_entries, (slots) + 1);       \
		__uint(key_size, sizeof(__u32));        \
		__uint(value_size, sizeof(event_type)); \
	} name SEC(".maps")

/*
 * Takes the next slot of @ring, which still holds an old event, so the caller sets every field.
 * Then it passes *@number to event_close().
 */
#define event_open(ring, kind, number) \
	event_open_in(&(ring), sizeof(*(ring).max_entries) / sizeof(int) - 1, kind, number)

static __always_inline void *event_open_in(void *ring, __u32 slots, __u32 kind, __u64 *number)
{
	__u32 index = slots;
	__u64 *count = bpf_map_lookup_elem(ring, &index);
	struct event *event;

	if (!count)
		return NULL;
	*number = __sync_fetch_and_add(count, 1);
	index = *number % slots;
	event = bpf_map_lookup_elem(ring, &index);
	if (!event)
		return NULL;
	__sync_lock_test_and_set(&event->state, EVENT_WRITING(*number));
	event->time = bpf_ktime_get_tai_ns();
	event->kind = kind;
	return event;
}

static __always_inline void event_close(struct event *event, __u64 number)
{
	/* The ring went round meanwhile, and two writers have mixed their bytes. */
	if (__sync_val_compare_and_swap(&event->state, EVENT_WRITING(number),
					EVENT_WRITTEN(number)) != EVENT_WRITING(number))
		event->kind = 0;
}

/* Both lie on multiples of eight, so this takes eight moves, and a helper over a hundred. */
static __always_inline void copy_name(char *to, const char *from)
{
	__builtin_memcpy(__builtin_assume_aligned(to, 8), __builtin_assume_aligned(from, 8),
			 NETISO_MAX_NAME + 1);
}

/* Fills in whose event it is. @pod may be NULL. */
static __always_inline void event_about(struct event *event, const struct netiso_pod *pod)
{
	event->pod[0] = event->tenant[0] = '\0';
	if (!pod)
		return;
	copy_name(event->pod, pod->name);
	copy_name(event->tenant, pod->tenant.name);
}

#endif /* NETISO_EVENTS_RING_BPF_H */
