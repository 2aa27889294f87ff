/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* The events of a pod's start and end. */
#ifndef NETISO_EVENTS_LIVES_BPF_H
#define NETISO_EVENTS_LIVES_BPF_H

#include "events/notices.bpf.h"

EVENT_RING(lives, struct life_event, 8192);

/* @kind is EVENT_START or EVENT_END. */
__noinline int report_life(const struct netiso_pod *pod, __u32 kind)
{
	struct life_event *life;
	__u64 number;

	life = pod ? event_open(lives, kind, &number) : NULL;
	if (!life)
		return 0;
	event_about(&life->event, pod);
	life->address_count = pod->address_count;
	for (__u32 i = 0; i < NETISO_MAX_ADDRESSES && i < pod->address_count; i++)
		life->addresses[i] = pod->addresses[i].ip;
	event_close(&life->event, number);
	return 0;
}

#endif /* NETISO_EVENTS_LIVES_BPF_H */
