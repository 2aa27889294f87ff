/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* A pod's /etc/resolv.conf, where the host's names a resolver on the host's loopback. */
#ifndef NETISO_BPF_RESOLVER_H
#define NETISO_BPF_RESOLVER_H

#include "pods.h"
#include "supply.h"

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, NETISO_RESOLVER_FILES);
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

static __always_inline struct netiso_file *resolver_file_at(__u32 which, __u32 dev, __u64 ino)
{
	struct netiso_file *file = bpf_map_lookup_elem(&resolver_file, &which);

	return file && file->ino == ino && file->dev == dev ? file : NULL;
}

static __noinline bool is_resolver_file(__u32 dev, __u64 ino)
{
	return ino == copied_inodes[NETISO_COPIED_RESOLVER] &&
	       resolver_file_at(NETISO_RESOLVER_TARGET, dev, ino);
}

/* An editor would save what the pod read as the host's file, and leave the host with no DNS. */
static __noinline bool names_resolver_file(const struct dentry *dentry)
{
	const struct inode *inode = dentry->d_inode;
	struct netiso_file *file;
	char name[sizeof(file->name)] = {};
	__u32 dev;

	if (!inode)
		return false;
	dev = stat_dev(inode->i_sb->s_dev);
	file = resolver_file_at(NETISO_RESOLVER_TARGET, dev, inode->i_ino) ?:
		       resolver_file_at(NETISO_RESOLVER_ENTRY, dev, inode->i_ino);
	return file && bpf_probe_read_kernel_str(name, sizeof(name), dentry->d_name.name) > 0 &&
	       syscallbpf_str_equal(name, file->name);
}

__noinline int supply_resolver_file(struct bpf_cgroup_syscall_open_resolved *ctx)
{
	__u32 zero = 0;
	struct netiso_resolver_text *copy = bpf_map_lookup_elem(&resolver_text, &zero);
	char path[sizeof(copy->path)] = {};
	__u64 size;

	if (!copy || bpf_syscall_object_path(ctx, path, sizeof(path), 0) <= 0 ||
	    !syscallbpf_str_equal(path, copy->path))
		return ALLOW;
	if (writes(ctx))
		return -EROFS;
	size = copy->size;
	barrier_var(size);
	return size < sizeof(copy->text) ? bpf_syscall_reply(ctx, copy->text, size) : -E2BIG;
}

#endif /* NETISO_BPF_RESOLVER_H */
