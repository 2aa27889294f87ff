/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/*
 * Events, as they lie in the kernel.
 *
 * A ring is an array map. Its last element holds the number of events ever written, and event N
 * goes into the slot N modulo the number of others. A writer never waits: it overwrites the oldest.
 * Readers map the array and change nothing, so there can be any number, and each can tell from
 * the numbers how many events it missed. Each source has a ring to itself, so that a busy one
 * cannot push out the events of another.
 */
#ifndef NETISO_EVENTS_EVENT_H
#define NETISO_EVENTS_EVENT_H

#include "records.h"

/* A change to the layout of an event takes a new kind. Readers skip those that they do not know. */
enum event_kind {
	EVENT_START = 1,
	EVENT_END,
	EVENT_NOTICE,
	EVENT_VERDICT,
};

/* The states of the slot that holds event @number. They only grow. */
#define EVENT_WRITING(number) (2 * (number) + 1)
#define EVENT_WRITTEN(number) (2 * (number) + 2)

/* Each event starts with this. */
struct event {
	__u64 state;
	__u64 time; /* CLOCK_TAI, in nanoseconds */
	__u32 kind;
	__u32 reserved;
	char pod[NETISO_MAX_NAME + 1]; /* empty for an event of the node's */
	char tenant[NETISO_MAX_NAME + 1];
};

struct life_event {
	struct event event;
	__u64 address_count;
	struct in6_addr addresses[NETISO_MAX_ADDRESSES];
};

struct notice_event {
	struct event event;
	__u64 skipped; /* how many like it were left out since the last */
	char reason[32];
	char message[192];
};

#endif /* NETISO_EVENTS_EVENT_H */
