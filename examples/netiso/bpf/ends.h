/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Tells the agent when a pod has ended. */
#ifndef NETISO_BPF_ENDS_H
#define NETISO_BPF_ENDS_H

#include "pods.h"

/* Cgroup ids of pods that have lost their last process. Sweeps make up for what does not fit. */
struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 256 << 10);
} ended SEC(".maps");

SEC("tp_btf/cgroup_notify_populated")
int report_end(__u64 *args)
{
	const struct cgroup *cgroup = (void *)args[0];
	__u64 id = cgroup->kn->id;

	if (!(int)args[2] && bpf_map_lookup_elem(&members, &id))
		bpf_ringbuf_output(&ended, &id, sizeof(id), 0);
	return 0;
}

#endif /* NETISO_BPF_ENDS_H */
