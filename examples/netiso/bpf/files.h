/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/*
 * Files through which a pod could see or change the host's network, or get out. The decision is on
 * the object that the path resolved to, by its place within its own file system, so links, mounts
 * and directory descriptors make no difference. An ordinary file costs a few comparisons.
 */
#ifndef NETISO_BPF_FILES_H
#define NETISO_BPF_FILES_H

#include "filesystems.h"
#include "hostname.h"
#include "nesting.h"
#include "procnet.h"
#include "resolver.h"

/* @name follows /proc/PID/net. */
__noinline int judge_proc_net(struct bpf_cgroup_syscall_open_resolved *ctx, struct rest *name)
{
	if (!name || !name->text[0] || is_nested_object(ctx))
		return ALLOW;
	advance(name, 1);
	return writes(ctx) ? -EACCES : supply_proc_net(ctx, name);
}

/* @name follows /proc/sys/net/. These settings govern the pod's sockets, so it may read them. */
__noinline int judge_net_sysctl(struct bpf_cgroup_syscall_open_resolved *ctx, struct rest *name)
{
	/* What only root may read is a key. */
	if (!name || !(ctx->obj_mode & 0004))
		return -EACCES;
	if (is(name, "ipv4/ping_group_range"))
		return supply_text(ctx, "0\t2147483647\n");
	return is(name, "netfilter/nf_conntrack_count") ? supply_text(ctx, "0\n") : ALLOW;
}

__noinline int read_object_path(struct bpf_cgroup_syscall_open_resolved *ctx, struct rest *start)
{
	return start ? read_path_start(ctx, start) : -EINVAL;
}

__noinline int judge_proc(struct bpf_cgroup_syscall_open_resolved *ctx)
{
	struct rest path = {};
	int area;

	if (read_object_path(ctx, &path) < 0)
		return -EACCES;
	area = enter_proc_area(&path);
	if (area == PROC_PROCESS)
		return ALLOW;
	if (area == PROC_NET)
		return judge_proc_net(ctx, &path);
	if (area != PROC_OTHER && is_nested_object(ctx))
		return ALLOW;
	/* core_pattern alone would run a pod's program on the host. */
	if (writes(ctx))
		return -EROFS;
	if (area == PROC_OTHER)
		return is(&path, "/sys/kernel/hostname") ? supply_hostname(ctx) : ALLOW;
	return area == PROC_SYS_NET ? judge_net_sysctl(ctx, &path) : -EACCES;
}

__noinline int supply_hardware_address(struct bpf_cgroup_syscall_open_resolved *ctx)
{
	struct netiso_pod *pod = pod_of(current_tag());
	union hardware_address mac;

	if (!pod)
		return -EACCES;
	mac = interface_hardware(pod, ETH0);
	return supply_line(ctx, "%02x:%02x:%02x:%02x:%02x:%02x\n", mac.bytes[0], mac.bytes[1],
			   mac.bytes[2], mac.bytes[3], mac.bytes[4], mac.bytes[5]);
}

__noinline int supply_number(struct bpf_cgroup_syscall_open_resolved *ctx, __u32 number)
{
	return supply_line(ctx, "%u\n", number);
}

/* One device stands for the eth0 of every pod, so what is particular to a pod is supplied. */
__noinline int judge_view(struct bpf_cgroup_syscall_open_resolved *ctx)
{
	struct rest path = {};

	if (read_object_path(ctx, &path) < 0)
		return -EACCES;
	if (!skip(&path, "/devices/virtual/net/eth0/"))
		return ALLOW;
	if (starts(&path, "statistics/"))
		return supply_number(ctx, 0);
	if (is(&path, "mtu"))
		return supply_number(ctx, interface_mtu(ETH0));
	/* A loaded tunnel driver puts a device of its own into each new namespace, ahead of eth0. */
	if (is(&path, "ifindex"))
		return supply_number(ctx, ETH0);
	return is(&path, "address") ? supply_hardware_address(ctx) : ALLOW;
}

__noinline int is_network_device(struct bpf_cgroup_syscall_open_resolved *ctx)
{
	struct scan scan = {};

	return scan_sysfs_path(ctx, &scan) < 0 || scan.found;
}

__noinline int judge_sysfs(struct bpf_cgroup_syscall_open_resolved *ctx)
{
	if (writes(ctx))
		return -EROFS;
	/* The rest of the view's sysfs would be a way round what a container's runtime masks. */
	if (syscallbpf_get(ctx, obj_dev) == node.view_sysfs_dev)
		return is_network_device(ctx) ? judge_view(ctx) : -EACCES;
	return !is_network_device(ctx) || is_nested_object(ctx) ? ALLOW : -EACCES;
}

/* A detached pod's own log is its /dev/stdout. */
__noinline int judge_log(struct bpf_cgroup_syscall_open_resolved *ctx)
{
	struct netiso_pod *pod = pod_of(current_tag());

	if (!pod || pod->log_ino != ctx->obj_ino)
		return -EACCES;
	/* It is a file, so "echo > /dev/stderr", harmless on a terminal or a pipe, would erase it. */
	if (writes(ctx))
		ctx->flags = (ctx->flags & ~(__u64)O_TRUNC) | O_APPEND;
	return ALLOW;
}

static __always_inline int judge_object(struct bpf_cgroup_syscall_open_resolved *ctx)
{
	__u32 magic = ctx->obj_magic, dev = ctx->obj_dev;
	__u64 ino = ctx->obj_ino;

	if (magic == PROC_SUPER_MAGIC)
		return judge_proc(ctx);
	if (magic == SYSFS_MAGIC)
		return judge_sysfs(ctx);
	if (is_hidden_filesystem(magic))
		return -EACCES;
	if (writes(ctx) && is_control_filesystem(magic))
		return -EROFS;
	if (dev == node.logs_dev)
		return judge_log(ctx);
	if (dev == node.state_dev && ino == node.state_file_ino)
		return -EACCES;
	if (is_resolver_file(dev, ino))
		return supply_resolver_file(ctx);
	/* Kept across that call, the number would cost every open a saved register. */
	return may_be_hosts(syscallbpf_get(ctx, obj_ino)) ? judge_hosts(ctx) : ALLOW;
}

/* Whether judge_object() is sure to allow it. */
static __always_inline bool is_ordinary(const struct bpf_cgroup_syscall_open_resolved *ctx)
{
	__u64 ino = ctx->obj_ino;

	return is_common_filesystem(ctx->obj_magic) && ctx->obj_dev != node.logs_dev &&
	       ino != node.state_file_ino && ino != copied_inodes[NETISO_COPIED_RESOLVER] &&
	       !may_be_hosts(ino);
}

SEC("cgroup/syscall_open_resolved")
int judge_file(struct bpf_cgroup_syscall_open_resolved *ctx)
{
	int result;

	if (is_ordinary(ctx))
		return BPF_SYSCALL_PASS;
	result = judge_object(ctx);
	return result == ALLOW ? BPF_SYSCALL_PASS : syscallbpf_answer(ctx, result);
}

#endif /* NETISO_BPF_FILES_H */
