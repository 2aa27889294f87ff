/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
#ifndef NETISO_AGENT_REAPER_H
#define NETISO_AGENT_REAPER_H

#include "pod/pod.h"

struct reaper {
	struct node node;
	struct syscallbpf_map *pods;
	struct syscallbpf_events *ends;
	bool behind; /* a pod that has ended was locked by someone else */
};

/* Has the agent reap each pod whose end the kernel reports, and sweep now and then. */
int reaper_watch(int state_fd);

/* Reaps all that have ended, and drops the records whose cgroup was removed by hand. */
void reaper_sweep(struct reaper *reaper);

#endif /* NETISO_AGENT_REAPER_H */
