/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* A pod's /etc/resolv.conf, where the host's names a resolver on the host's loopback. */
#ifndef NETISO_BPF_RESOLVER_H
#define NETISO_BPF_RESOLVER_H

#include "pods.h"
#include "supply.h"

/* Looked up for each file that a pod opens, hence an array. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct netiso_file);
} resolver_file SEC(".maps");

/* A hash, whose values are replaced whole. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct netiso_resolver_text);
} resolver_text SEC(".maps");

static __always_inline bool is_resolver_file(__u32 dev, __u64 ino)
{
	__u32 zero = 0;
	struct netiso_file *file = bpf_map_lookup_elem(&resolver_file, &zero);

	return file && file->ino == ino && file->dev == dev;
}

__noinline int supply_resolver_file(struct bpf_cgroup_syscall_open_resolved *ctx)
{
	__u32 zero = 0;
	struct netiso_resolver_text *copy = bpf_map_lookup_elem(&resolver_text, &zero);
	__u64 size;

	if (!copy)
		return ALLOW;
	if (writes(ctx))
		return -EROFS;
	size = copy->size;
	barrier_var(size);
	return size < sizeof(copy->text) ? bpf_syscall_reply(ctx, copy->text, size) : -E2BIG;
}

#endif /* NETISO_BPF_RESOLVER_H */
