/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* The node's state, and how a task or a socket leads to its pod. */
#ifndef NETISO_BPF_PODS_H
#define NETISO_BPF_PODS_H

#include "address.h"
#include "kernel.h"
#include "pod_records.h"

SYSCALLBPF_SETTING struct netiso_node node;

/* Cgroup id to tag. The entry is what makes a pod exist: it comes last and goes first. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, NETISO_MAX_PODS);
	__type(key, __u64);
	__type(value, __u32);
} members SEC(".maps");

/* A task that lies deeper than this below its pod's cgroup gets no network. */
#define MAX_NESTING 16

/* The tag of the pod that @task is in, or 0. */
static __always_inline __u32 task_tag(const struct task_struct *task)
{
	const struct cgroup *cgroup = task->cgroups->dfl_cgrp;

#pragma clang loop unroll(disable)
	for (int depth = 0; cgroup && depth <= MAX_NESTING; depth++) {
		__u64 id = cgroup->kn->id;
		__u32 *tag = bpf_map_lookup_elem(&members, &id);

		if (tag)
			return *tag;
		cgroup = cgroup->self.parent->cgroup;
	}
	return 0;
}

/* The tag of the caller's pod, or 0. */
__noinline __u32 current_tag(void)
{
	return task_tag(bpf_get_current_task_btf());
}

static __always_inline struct netiso_pod *pod_of(__u32 tag)
{
	return bpf_map_lookup_elem(&pods, &tag);
}

static __always_inline __u64 pod_space(const struct netiso_pod *pod)
{
	return (__u64)pod->tenant.realm << 32 | pod->tag;
}

/* The port space for a new socket of the caller's, or 0. */
__noinline __u64 current_space(void)
{
	struct netiso_pod *pod = pod_of(current_tag());

	return pod ? pod_space(pod) : 0;
}

/*
 * A socket stays with the pod that made it, as it would with a namespace. One with no tag was made
 * by the host and handed in, or in a namespace of the pod's own, and is left alone.
 */
static __always_inline __u32 socket_tag(struct bpf_sock *sk)
{
	return bpf_sk_port_space((struct sock *)sk);
}

static __always_inline bool in_node_netns(void *ctx)
{
	return bpf_get_netns_cookie(ctx) == node.netns_cookie;
}

static __always_inline __u32 current_uts_ino(void)
{
	return bpf_get_current_task_btf()->nsproxy->uts_ns->ns.inum;
}

/* @index modulo @count, a power of two, in a form that clang cannot hide from the verifier. */
static __always_inline __u64 bounded(__u64 index, __u64 count)
{
	barrier_var(index);
	return index & (count - 1);
}

static __always_inline const struct netiso_range *node_range(__u32 index)
{
	return (const struct netiso_range *)&node.ranges[bounded(index, NETISO_MAX_RANGES)];
}

static __always_inline struct netiso_address *pod_address(struct netiso_pod *pod, __u32 index)
{
	return &pod->addresses[bounded(index, NETISO_MAX_ADDRESSES)];
}

/* Runs the next statement with @i set to the index of each of @pod's addresses. */
/* NOLINTBEGIN(bugprone-macro-parentheses): @i is a declarator */
#define for_each_address(i, pod) \
	for (__u32 i = 0; i < NETISO_MAX_ADDRESSES && i < (pod)->address_count; i++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* The index of @pod's first address of a family, or -1. */
__noinline int first_address(struct netiso_pod *pod, bool is4)
{
	if (!pod)
		return -1;
	for_each_address(i, pod)
	{
		if (ip_is4(&pod_address(pod, i)->ip) == is4)
			return (int)i;
	}
	return -1;
}

#endif /* NETISO_BPF_PODS_H */
