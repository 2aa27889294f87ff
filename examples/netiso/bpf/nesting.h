/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/*
 * Whether a file of procfs or sysfs shows a network namespace that the pod made, which is left
 * alone. Neither its path nor the caller says: a descriptor can be carried into such a namespace.
 */
#ifndef NETISO_BPF_NESTING_H
#define NETISO_BPF_NESTING_H

#include <linux/magic.h>
#include "pods.h"
#include <bpf/bpf_core_read.h>

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct path___nesting {
	struct dentry *dentry;
};

struct bpf_cgroup_syscall_kern___nesting {
	const struct path___nesting *object;
};

struct super_block___nesting {
	void *s_fs_info;
};

struct kernfs_super_info___nesting {
	const void *ns;
};

struct proc_dir_entry___nesting {
	struct proc_dir_entry___nesting *parent;
};

struct ctl_table_set___nesting {
	void *is_seen;
};

struct ctl_table_header___nesting {
	struct ctl_table_set___nesting *set;
};

struct proc_inode___nesting {
	struct proc_dir_entry___nesting *pde;
	struct ctl_table_header___nesting *sysctl;
	struct inode vfs_inode;
};

struct net___nesting {
	struct proc_dir_entry___nesting *proc_net;
	struct ctl_table_set___nesting sysctls;
};

#pragma clang attribute pop

/* No file lies deeper than this below /proc/net. */
#define PROC_NET_DEPTH 4

static __always_inline bool proc_shows(const struct inode *inode, struct net___nesting *net)
{
	const struct proc_inode___nesting *proc =
		(void *)inode - bpf_core_field_offset(struct proc_inode___nesting, vfs_inode);
	struct proc_dir_entry___nesting *entry = BPF_CORE_READ(proc, pde);
	struct proc_dir_entry___nesting *top = BPF_CORE_READ(net, proc_net);

	for (int i = 0; entry && i < PROC_NET_DEPTH; i++) {
		entry = BPF_CORE_READ(entry, parent);
		if (entry == top)
			return true;
	}
	return BPF_CORE_READ(proc, sysctl, set) == &net->sysctls;
}

/* The arguments are pointers, which a global function can take only as numbers. */
__noinline int inode_shows(__u64 inode_address, __u64 net_address)
{
	const struct inode *inode = (void *)inode_address;
	const struct super_block *filesystem = BPF_CORE_READ(inode, i_sb);
	const struct kernfs_super_info___nesting *sysfs;

	if (BPF_CORE_READ(filesystem, s_magic) == PROC_SUPER_MAGIC)
		return proc_shows(inode, (void *)net_address);
	sysfs = BPF_CORE_READ((const struct super_block___nesting *)filesystem, s_fs_info);
	return (__u64)BPF_CORE_READ(sysfs, ns) == net_address;
}

/* For a hook whose object is in procfs or sysfs. */
static __always_inline bool is_nested_object(void *ctx)
{
	const struct bpf_cgroup_syscall_kern___nesting *kern;
	const struct task_struct *task;

	if (in_node_netns(ctx))
		return false;
	kern = bpf_cast_to_kern_ctx(ctx);
	task = bpf_get_current_task_btf();
	return inode_shows((__u64)BPF_CORE_READ(kern, object, dentry, d_inode),
			   (__u64)BPF_CORE_READ(task, nsproxy, net_ns));
}

#endif /* NETISO_BPF_NESTING_H */
