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
#include "procnet.h"
#include "resolver.h"

/* A longer path in /proc or /sys is refused. */
#define MAX_PATH 320
#define MAX_PID_DIGITS 7

/* The start of what is left of a path. */
struct rest {
	char text[48];
};

#define is(rest, literal) (!bpf_strncmp((rest)->text, sizeof(literal), literal))
#define starts(rest, literal) (!bpf_strncmp((rest)->text, sizeof(literal) - 1, literal))

/* Drops @count bytes, fewer than the size, from the start of @rest. */
__noinline int advance(struct rest *rest, __u64 count)
{
	char copy[2 * sizeof(*rest)] = {};

	if (!rest || count >= sizeof(*rest))
		return 0;
	__builtin_memcpy(copy, rest, sizeof(*rest));
	return (int)bpf_probe_read_kernel(rest, sizeof(*rest), copy + count);
}

#define skip(rest, literal) (starts(rest, literal) && !advance(rest, sizeof(literal) - 1))

/* Drops a leading "/1234". Returns whether there was one. */
__noinline int skip_pid(struct rest *rest)
{
	__u32 end = 1;

	if (!rest)
		return 0;
	while (end <= MAX_PID_DIGITS && rest->text[end] >= '0' && rest->text[end] <= '9')
		end++;
	return end > 1 && !advance(rest, end);
}

/* @name follows /proc/PID/net/. */
__noinline int judge_proc_net(struct bpf_cgroup_syscall_open_resolved *ctx, struct rest *name)
{
	struct netiso_pod *pod = pod_of(current_tag());

	/* An object does not say whose namespace it shows, so a nested one gets nothing. */
	if (!name || !pod || writes(ctx) || !in_node_netns(ctx))
		return -EACCES;
	if (is(name, "dev"))
		supply_dev(ctx);
	else if (is(name, "arp"))
		supply_arp(ctx);
	else if (is(name, "if_inet6"))
		supply_if_inet6(ctx, pod);
	else if (is(name, "route") || is(name, "ipv6_route"))
		supply_routes(ctx, pod, name->text[0] == 'r');
	else
		return -EACCES;
	return 0;
}

/* @name follows /proc/sys/net/. These settings govern the pod's sockets, so it may read them. */
__noinline int judge_net_sysctl(struct bpf_cgroup_syscall_open_resolved *ctx, struct rest *name)
{
	/* What only root may read is a key. */
	if (!name || !(ctx->obj_mode & 0004))
		return -EACCES;
	if (!skip(name, "ipv4/") && !skip(name, "ipv6/") && !skip(name, "mpls/"))
		return starts(name, "netfilter/nf_conntrack_count") ? -EACCES : ALLOW;
	if (!skip(name, "conf") && !skip(name, "neigh"))
		return ALLOW;

	/* The entries here are named after the host's devices. */
	if (!name->text[0])
		return -EACCES;
	if (name->text[0] != '/')
		return ALLOW;
	if (!skip(name, "/all") && !skip(name, "/default") && !skip(name, "/lo"))
		return -ENOENT;
	return !name->text[0] || name->text[0] == '/' ? ALLOW : -ENOENT;
}

__noinline int read_path_start(struct bpf_cgroup_syscall_open_resolved *ctx, struct rest *start)
{
	char path[MAX_PATH] = {};

	if (!start || bpf_syscall_object_path(ctx, path, sizeof(path), BPF_SYSCALL_PATH_IN_FS) < 0)
		return -EACCES;
	__builtin_memcpy(start, path, sizeof(*start));
	return 0;
}

__noinline int judge_proc(struct bpf_cgroup_syscall_open_resolved *ctx)
{
	struct rest path = {};

	if (read_path_start(ctx, &path))
		return -EACCES;
	if (skip_pid(&path)) {
		if (skip(&path, "/task") && !skip_pid(&path))
			return ALLOW;
		return skip(&path, "/net/") ? judge_proc_net(ctx, &path) : ALLOW;
	}
	/* core_pattern alone would run a pod's program on the host. */
	if (writes(ctx))
		return -EROFS;
	if (skip(&path, "/sys/net/"))
		return judge_net_sysctl(ctx, &path);
	return is(&path, "/sys/kernel/hostname") ? supply_hostname(ctx) : ALLOW;
}

struct scan {
	char path[MAX_PATH + 8];
	bool found;
};

static long find_net(__u32 at, struct scan *scan)
{
	__u64 offset = at;
	const char *text;

	barrier_var(offset);
	if (offset >= MAX_PATH)
		return 1;
	text = scan->path + offset;
	scan->found = text[0] == '/' && text[1] == 'n' && text[2] == 'e' && text[3] == 't' &&
		      (!text[4] || text[4] == '/');
	return scan->found;
}

/* Every network device lies in a directory called "net", as does the list in /sys/class. */
__noinline int judge_sysfs(struct bpf_cgroup_syscall_open_resolved *ctx)
{
	struct scan scan = {};
	int length;

	if (writes(ctx))
		return -EROFS;
	length = bpf_syscall_object_path(ctx, scan.path, MAX_PATH, BPF_SYSCALL_PATH_IN_FS);
	if (length < 0)
		return -EACCES;
	bpf_loop(length, find_net, &scan, 0);
	return scan.found ? -EACCES : ALLOW;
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
	return may_be_hosts(ino) ? judge_hosts(ctx) : ALLOW;
}

SEC("cgroup/syscall_open_resolved")
int judge_file(struct bpf_cgroup_syscall_open_resolved *ctx)
{
	int result = judge_object(ctx);

	return result == ALLOW ? BPF_SYSCALL_PASS : syscallbpf_answer(ctx, result);
}

#endif /* NETISO_BPF_FILES_H */
