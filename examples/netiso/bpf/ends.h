/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Tells the agent when a pod has ended. */
#ifndef NETISO_BPF_ENDS_H
#define NETISO_BPF_ENDS_H

#include "pods.h"
#include <bpf/bpf_tracing.h>

/* Cgroup ids of pods that have lost their last process. Sweeps make up for what does not fit. */
struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 256 << 10);
} ended SEC(".maps");

/*
 * Linux calls this, in v2 too, whenever a cgroup gets its first task or loses its last. The
 * tracepoint beside it would format the cgroup's path, under a global lock, for every such change.
 * It also comes for a removed cgroup's parent and for v1's cgroups, so the agent looks for itself.
 */
SEC("fentry/cgroup1_check_for_release")
int BPF_PROG(report_end, const struct cgroup *cgroup)
{
	__u64 id;

	if (cgroup->nr_populated_csets || cgroup->nr_populated_domain_children ||
	    cgroup->nr_populated_threaded_children)
		return 0;
	id = cgroup->kn->id;
	if (bpf_map_lookup_elem(&members, &id))
		bpf_ringbuf_output(&ended, &id, sizeof(id), 0);
	return 0;
}

#endif /* NETISO_BPF_ENDS_H */
