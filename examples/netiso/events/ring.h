/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* A ring of events, mapped into this process. event.h has the protocol. */
#ifndef NETISO_EVENTS_RING_H
#define NETISO_EVENTS_RING_H

#include <stdbool.h>
#include <stddef.h>

#include "events/event.h"

struct ring {
	char *slots; /* NULL unless it is open */
	size_t slot_size;
	__u32 slot_count;
	__u64 next; /* the number of the event to read */
	bool stalled; /* at the last read, that event was still being written */
};

/* Opens the map @name of @pin. Returns 1, 0 if there is no such pin, or -1. */
int ring_open(struct ring *ring, const char *pin, const char *name);
void ring_close(struct ring *ring);

/* How many events were ever written. */
__u64 ring_count(const struct ring *ring);

/*
 * Copies the next event before number @end to @event, which has room for a slot, and returns
 * whether there was one. Adds to *@lost those that were overwritten first. It waits for an
 * unfinished event only until the next call, since its writer may have been killed.
 */
bool ring_read(struct ring *ring, __u64 end, struct event *event, __u64 *lost);

/* Adds @event, which is as large as a slot, and sets its time. */
void ring_write(struct ring *ring, struct event *event);

#endif /* NETISO_EVENTS_RING_H */
