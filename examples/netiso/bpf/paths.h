/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Telling where in procfs or sysfs an object lies, by its path from that file system's root. */
#ifndef NETISO_BPF_PATHS_H
#define NETISO_BPF_PATHS_H

#include <syscallbpf.bpf.h>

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

static __always_inline bool at_boundary(const struct rest *rest)
{
	return !rest->text[0] || rest->text[0] == '/';
}

enum proc_area {
	PROC_OTHER,
	PROC_PROCESS,
	PROC_NET, /* /PID/net and below */
	PROC_SYS_NET, /* below /sys/net */
	PROC_PER_DEVICE, /* the directories there that have an entry for each device, and below */
};

/* Drops from @path what tells its area. */
__noinline int enter_proc_area(struct rest *path)
{
	if (!path)
		return PROC_OTHER;
	if (skip_pid(path)) {
		if (skip(path, "/task") && !skip_pid(path))
			return PROC_PROCESS;
		return skip(path, "/net") && at_boundary(path) ? PROC_NET : PROC_PROCESS;
	}
	if (!skip(path, "/sys/net/"))
		return PROC_OTHER;
	if (starts(path, "ipv4/conf") || starts(path, "ipv6/conf") || starts(path, "mpls/conf") ||
	    starts(path, "ipv4/neigh") || starts(path, "ipv6/neigh"))
		return PROC_PER_DEVICE;
	return PROC_SYS_NET;
}

struct scan {
	char path[MAX_PATH + 16];
	__u64 found;
};

static long find_net(__u32 at, struct scan *scan)
{
	__u64 offset = at;
	const char *text;

	barrier_var(offset);
	if (offset >= MAX_PATH)
		return 1;
	text = scan->path + offset;
	if (text[0] != '/')
		return 0;
	if (bpf_strncmp(text, sizeof("/net"), "/net") && bpf_strncmp(text, 5, "/net/") &&
	    bpf_strncmp(text, sizeof("/ieee80211") - 1, "/ieee80211") &&
	    bpf_strncmp(text, sizeof("/infiniband") - 1, "/infiniband"))
		return 0;
	scan->found = true;
	return 1;
}

/*
 * Reads the path of an object of sysfs, and finds whether it lies in a directory called "net" or is
 * one. Every network device does, as does the list in /sys/class. Radios and InfiniBand devices, which
 * belong to a namespace too, count as such. Returns the length, or an error.
 */
static __always_inline int scan_sysfs_path(void *ctx, struct scan *scan)
{
	int length = bpf_syscall_object_path(ctx, scan->path, MAX_PATH, BPF_SYSCALL_PATH_IN_FS);

	if (length > 0)
		bpf_loop(length, find_net, scan, 0);
	return length;
}

static __always_inline int read_path_start(void *ctx, struct rest *start)
{
	char path[MAX_PATH] = {};
	int length = bpf_syscall_object_path(ctx, path, sizeof(path), BPF_SYSCALL_PATH_IN_FS);

	__builtin_memcpy(start, path, sizeof(*start));
	return length;
}

#endif /* NETISO_BPF_PATHS_H */
