/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/*
 * Leads each path walk from the host's network files to those of the node's view, as mounts would.
 * So listing, stat(), readlink() and access() agree with open(), and only walks through procfs and
 * sysfs pay. files.h still refuses the host's files, should a pod come by one in another way.
 */
#ifndef NETISO_BPF_LOOKUPS_H
#define NETISO_BPF_LOOKUPS_H

#include "nesting.h"
#include "procnet.h"

#define NET "/net"

/* Ends the walk's new path with "/" and the name that was looked up. */
__noinline int reply_name(struct bpf_cgroup_syscall_lookup *ctx)
{
	char name[1 + SYSCALLBPF_NAME_MAX] = { '/' };
	__u64 size = 1 + bpf_syscall_data_read(ctx, 0, name + 1, sizeof(name) - 1);

	barrier_var(size);
	return size <= sizeof(name) ? bpf_syscall_reply(ctx, name, size) : -ENAMETOOLONG;
}

/* Leads to what the directory's path, less its last @cut bytes, names in the sysfs at @root. */
#define reply_sysfs_path(ctx, root, scan, length, cut)                                         \
	({                                                                                     \
		__u64 size = (length) - (cut);                                                 \
                                                                                               \
		supply_text(ctx, root);                                                        \
		barrier_var(size);                                                             \
		size <= MAX_PATH ? bpf_syscall_reply(ctx, (scan)->path, size) : -ENAMETOOLONG; \
	})

__noinline int enter_sysfs_view(struct bpf_cgroup_syscall_lookup *ctx, bool is_net)
{
	struct scan scan = {};
	int length = scan_sysfs_path(ctx, &scan);

	if (length < 0)
		return length;
	if (!scan.found && !is_net)
		return ALLOW;
	return reply_sysfs_path(ctx, NETISO_VIEW "/sys", &scan, length, 0);
}

/* find(1) and the like check that ".." takes them back to where they came from. */
__noinline int leave_sysfs_view(struct bpf_cgroup_syscall_lookup *ctx)
{
	struct scan scan = {};
	int length = bpf_syscall_object_path(ctx, scan.path, MAX_PATH, BPF_SYSCALL_PATH_IN_FS);
	__u64 last = length - (sizeof(NET) - 1);

	barrier_var(last);
	if (last >= MAX_PATH || bpf_strncmp(scan.path + last, sizeof(NET), NET))
		return ALLOW;
	return reply_sysfs_path(ctx, "/sys", &scan, length, sizeof(NET) - 1);
}

__noinline int redirect_sysfs(struct bpf_cgroup_syscall_lookup *ctx, struct rest *name)
{
	if (!name)
		return -EINVAL;
	if (ctx->obj_dev == node.view_sysfs_dev)
		return is(name, "..") ? leave_sysfs_view(ctx) : ALLOW;
	if (is(name, "..") || is_nested_object(ctx))
		return ALLOW;
	return enter_sysfs_view(ctx, is(name, "net")) ?: reply_name(ctx);
}

__noinline int read_directory_path(struct bpf_cgroup_syscall_lookup *ctx, struct rest *start)
{
	return start ? read_path_start(ctx, start) : -EINVAL;
}

/* @family is what follows /proc/sys/net/ in the directory's path. */
static __always_inline int redirect_sysctl(struct bpf_cgroup_syscall_lookup *ctx,
					   struct rest *family, struct rest *name)
{
	if (!is(name, "conf") && !is(name, "neigh"))
		return ALLOW;
	if (family->text[4] || is_nested_object(ctx))
		return ALLOW;
	supply_text(ctx, NETISO_VIEW "/proc/sys/net/");
	bpf_syscall_reply(ctx, family->text, 4);
	return reply_name(ctx);
}

__noinline int redirect_proc(struct bpf_cgroup_syscall_lookup *ctx, struct rest *name)
{
	struct rest path = {};
	int err = read_directory_path(ctx, &path);

	if (!name || err < 0)
		return err < 0 ? err : -EINVAL;
	if (is(name, ".."))
		return ALLOW;
	switch (enter_proc_area(&path)) {
	case PROC_NET:
		if (path.text[0])
			return is_nested_object(ctx) ? ALLOW : -ENOENT;
		/* Only the file, once found, tells whose namespace a nested caller is looking at. */
		if (!in_node_netns(ctx) || proc_net_kind(name) != PROC_NET_COPIED)
			return ALLOW;
		supply_text(ctx, NETISO_VIEW "/proc/net");
		return reply_name(ctx);
	case PROC_SYS_NET:
		return redirect_sysctl(ctx, &path, name);
	case PROC_PER_DEVICE:
		return is_nested_object(ctx) ? ALLOW : -ENOENT;
	default:
		return ALLOW;
	}
}

SEC("cgroup/syscall_lookup/proc,sysfs")
int redirect_lookup(struct bpf_cgroup_syscall_lookup *ctx)
{
	__u32 magic = ctx->obj_magic;
	struct rest name = {};
	int result = ALLOW;

	bpf_syscall_data_read(ctx, 0, name.text, sizeof(name.text) - 1);
	if (magic == SYSFS_MAGIC)
		result = redirect_sysfs(ctx, &name);
	else if (magic == PROC_SUPER_MAGIC)
		result = redirect_proc(ctx, &name);
	return result == ALLOW ? BPF_SYSCALL_PASS : syscallbpf_answer(ctx, result);
}

#endif /* NETISO_BPF_LOOKUPS_H */
