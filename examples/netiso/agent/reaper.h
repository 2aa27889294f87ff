/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
#ifndef NETISO_AGENT_REAPER_H
#define NETISO_AGENT_REAPER_H

#include "pod/pod.h"

#define REAPER_MAX_POSTPONED 1024

struct reaper {
	struct node node;
	struct syscallbpf_map *pods;
	struct syscallbpf_events *ends;
	/* The cgroups of pods that had ended while someone else had their lock. */
	__u64 postponed[REAPER_MAX_POSTPONED];
	size_t postponed_count;
	bool behind; /* there are more of those, which only a sweep will find */
};

/* Has the agent reap each pod whose end the kernel reports, and sweep now and then. */
int reaper_watch(int state_fd);

/* Reaps all that have ended, and drops the records whose cgroup was removed by hand. */
void reaper_sweep(struct reaper *reaper);

#endif /* NETISO_AGENT_REAPER_H */
