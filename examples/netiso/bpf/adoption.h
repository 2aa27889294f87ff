/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Making a cgroup that a container runtime made into a part of a pod. */
#ifndef NETISO_BPF_ADOPTION_H
#define NETISO_BPF_ADOPTION_H

#include "confined.h"
#include "runtime/request.h"

extern struct cgroup *bpf_cgroup_from_id(__u64 id) __ksym;
extern void bpf_cgroup_release(struct cgroup *cgroup) __ksym;

static __always_inline int join_pod(const struct cgroup *cgroup, __u64 id, __u32 tag)
{
	__u32 level = cgroup_level(cgroup);
	__u64 *levels = levels_in_use();

	if (!levels || !pod_of(tag))
		return -ESRCH;
	if (!level || level > NETISO_MAX_CONTAINER_LEVEL)
		return -ELOOP;
#pragma clang loop unroll(disable)
	for (int i = 0; cgroup && i < NETISO_MAX_CONTAINER_LEVEL; i++) {
		__u64 ancestor = cgroup->kn->id;

		if (bpf_map_lookup_elem(&members, &ancestor))
			return -EEXIST;
		cgroup = cgroup->self.parent->cgroup;
	}
	__sync_fetch_and_or(levels, 1ULL << level);
	return (int)bpf_map_update_elem(&members, &id, &tag, BPF_NOEXIST);
}

/* A path would not tell the level, since the caller may be in a cgroup namespace. */
SEC("syscall")
int adopt_cgroup(struct netiso_adoption *adoption)
{
	__u64 id = adoption->cgroup;
	struct cgroup *cgroup = bpf_cgroup_from_id(id);
	int err;

	if (!cgroup)
		return -ENOENT;
	err = join_pod(cgroup, id, adoption->tag);
	bpf_cgroup_release(cgroup);
	return err;
}

/* Only for containers of a pod whose net.ipv4.ip_unprivileged_port_start is 0. */
#define ALLOW_WITHOUT_CAPABILITY 3

SEC("cgroup/bind4")
int open_low_ports4(struct bpf_sock_addr *ctx)
{
	return ALLOW_WITHOUT_CAPABILITY;
}

SEC("cgroup/bind6")
int open_low_ports6(struct bpf_sock_addr *ctx)
{
	return ALLOW_WITHOUT_CAPABILITY;
}

#endif /* NETISO_BPF_ADOPTION_H */
