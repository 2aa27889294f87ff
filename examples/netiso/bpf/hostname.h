/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* The pod's host name. A UTS namespace that the pod made for itself is left alone. */
#ifndef NETISO_BPF_HOSTNAME_H
#define NETISO_BPF_HOSTNAME_H

#include "pods.h"
#include "supply.h"

/* Whether the caller's UTS namespace is one that it was given, and did not make. */
static __always_inline bool shares_uts_namespace(const struct netiso_pod *pod)
{
	__u32 ino = current_uts_ino();

	return ino == node.uts_ino || (pod && ino == pod->uts_ino);
}

SEC("cgroup/syscall_uname_exit")
int show_hostname(struct bpf_cgroup_syscall_uname_exit *ctx)
{
	char *nodename = syscallbpf_array(ctx, nodename);
	struct netiso_pod *pod = pod_of(current_tag());

	if (nodename && pod && shares_uts_namespace(pod))
		__builtin_memcpy(nodename, pod->hostname, sizeof(ctx->nodename));
	return BPF_SYSCALL_PASS;
}

/* A pod lacks the capability anyway. This covers a privileged task that was moved into one. */
SEC("cgroup/syscall_sethostname")
int keep_hostname(struct bpf_cgroup_syscall_sethostname *ctx)
{
	if (shares_uts_namespace(pod_of(current_tag())))
		return syscallbpf_deny(ctx, EPERM);
	return BPF_SYSCALL_PASS;
}

__noinline int supply_hostname(struct bpf_cgroup_syscall_open_resolved *ctx)
{
	struct netiso_pod *pod = pod_of(current_tag());

	if (!pod || !shares_uts_namespace(pod))
		return ALLOW;
	return supply_line(ctx, "%s\n", pod->hostname);
}

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct netiso_hosts);
} hosts SEC(".maps");

static __always_inline struct netiso_hosts *host_table(void)
{
	__u32 zero = 0;

	return bpf_map_lookup_elem(&hosts, &zero);
}

static __always_inline bool may_be_hosts(__u64 ino)
{
	return ino == copied_inodes[NETISO_COPIED_HOSTS];
}

__noinline int supply_own_name(struct bpf_cgroup_syscall_open_resolved *ctx, struct netiso_pod *pod,
			       __u32 index)
{
	struct in6_addr ip;

	if (!pod || !bpf_strncmp(pod->hostname, sizeof("localhost"), "localhost"))
		return 0;
	ip = pod_address(pod, index)->ip;
	if (ip_is4(&ip))
		return supply_line(ctx, "%pI4\t%s\n", &ip.s6_addr32[3], pod->hostname);
	return supply_line(ctx, "%pI6\t%s\n", &ip, pod->hostname);
}

__noinline int object_is(struct bpf_cgroup_syscall_open_resolved *ctx,
			 struct netiso_hosts_copy *copy)
{
	char path[sizeof(copy->path)] = {};

	return copy && bpf_syscall_object_path(ctx, path, sizeof(path), 0) > 0 &&
	       syscallbpf_str_equal(path, copy->path);
}

/* A pod reads /etc/hosts with lines for itself first. Inode numbers repeat; paths do not. */
__noinline int judge_hosts(struct bpf_cgroup_syscall_open_resolved *ctx)
{
	struct netiso_pod *pod = pod_of(current_tag());
	struct netiso_hosts *table = host_table();
	struct netiso_hosts_copy *copy;

	if (!pod || !table)
		return ALLOW;
	copy = &table->copies[bounded(table->current, 2)];
	if (!object_is(ctx, copy))
		return ALLOW;
	if (writes(ctx))
		return -EROFS;

	for_each_address(i, pod) supply_own_name(ctx, pod, i);
	for (__u32 at = 0; at < sizeof(copy->text) && at < copy->size;
	     at += BPF_SYSCALL_MAX_RECORD) {
		__u64 size = copy->size - at;

		barrier_var(size);
		bpf_syscall_reply(ctx, copy->text + at,
				  size < BPF_SYSCALL_MAX_RECORD ? size : BPF_SYSCALL_MAX_RECORD);
	}
	return 0;
}

#endif /* NETISO_BPF_HOSTNAME_H */
