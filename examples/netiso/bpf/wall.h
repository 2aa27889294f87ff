/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/*
 * The LSM programs, which hold whether or not the syscall hooks run. The host's tasks meet them
 * too, so none is on a path that I/O takes.
 */
#ifndef NETISO_BPF_WALL_H
#define NETISO_BPF_WALL_H

#include "confined.h"
#include "filesystems.h"
#include "hostname.h"
#include "resolver.h"
#include <bpf/bpf_tracing.h>
#include <linux/capability.h>

#define CLONE_INTO_CGROUP 0x200000000ULL

/* The kernel holds a socket to its port space from here on, with no further program. */
SEC("lsm/socket_post_create")
int BPF_PROG(wall_socket, struct socket *socket, int family, int type, int protocol, int kern)
{
	struct sock *sk = socket->sk;
	__u64 space;

	if (kern || !confined() || !sk ||
	    sk->__sk_common.skc_net.net->net_cookie != node.netns_cookie)
		return 0;
	space = current_space();
	return space && !bpf_sk_set_port_space(sk, space) ? 0 : -EACCES;
}

SEC("lsm/bpf")
int BPF_PROG(wall_bpf)
{
	return confined() ? -EPERM : 0;
}

struct user_namespace___depth {
	int level;
} __attribute__((preserve_access_index));

/* Runtimes grant CAP_NET_RAW by default. It counts only in a user namespace of the pod's own. */
SEC("lsm/capable")
int BPF_PROG(wall_capable, void *cred, struct user_namespace___depth *over, int capability)
{
	if (capability != CAP_NET_RAW && capability != CAP_NET_ADMIN)
		return 0;
	return !over->level && confined() ? -EPERM : 0;
}

/* Attaching to an existing tun or tap device that has no owner needs no capability. */
SEC("lsm/tun_dev_open")
int BPF_PROG(wall_tun)
{
	return confined() ? -EPERM : 0;
}

/* This way into a cgroup opens none of its files. */
SEC("lsm/task_alloc")
int BPF_PROG(wall_clone, struct task_struct *task, unsigned long flags)
{
	return flags & CLONE_INTO_CGROUP && confined() ? -EACCES : 0;
}

/* Also guards pidfd_getfd(), process_vm_readv(), and a process's memory and files in /proc. */
SEC("lsm/ptrace_access_check")
int BPF_PROG(wall_ptrace, struct task_struct *target)
{
	__u32 tag;

	if (!confined())
		return 0;
	tag = current_tag();
	return tag && task_tag(target) == tag ? 0 : -EPERM;
}

/* An overlay opens its layers' files inside the kernel, where no syscall hook sees it. */
SEC("lsm/sb_kern_mount")
int BPF_PROG(wall_overlay, struct super_block *filesystem)
{
	return filesystem->s_magic == OVERLAYFS_SUPER_MAGIC && confined() ? -EPERM : 0;
}

/* Whether @inode is netiso's, or one of the kernel's controls. */
static __always_inline bool is_guarded(const struct inode *inode)
{
	__u32 dev = stat_dev(inode->i_sb->s_dev);

	if (is_control_filesystem(inode->i_sb->s_magic) || dev == node.logs_dev)
		return true;
	return dev == node.state_dev &&
	       (inode->i_ino == node.state_directory_ino || inode->i_ino == node.state_file_ino);
}

static __noinline int guard(const struct inode *inode)
{
	return inode && is_guarded(inode) && confined() ? -EROFS : 0;
}

/* An editor would save what the pod read, the pod's own lines included, as the host's file. */
static __always_inline int guard_hosts(const struct dentry *dentry)
{
	const struct inode *inode = dentry->d_inode;
	char name[sizeof("hosts") + 1] = {};

	if (names_resolver_file(dentry) && confined())
		return -EROFS;
	if (!inode || !may_be_hosts(inode->i_ino) || !confined())
		return 0;
	bpf_probe_read_kernel_str(name, sizeof(name), dentry->d_name.name);
	return bpf_strncmp(name, sizeof(name), "hosts") ? 0 : -EROFS;
}

#define GUARD_DIRECTORY(hook)                              \
	SEC("lsm/inode_" #hook)                            \
	int BPF_PROG(wall_##hook, struct inode *directory) \
	{                                                  \
		return guard(directory);                   \
	}

GUARD_DIRECTORY(create)
GUARD_DIRECTORY(mkdir)
GUARD_DIRECTORY(mknod)
GUARD_DIRECTORY(symlink)
GUARD_DIRECTORY(rmdir)

#define GUARD_ATTRIBUTES(hook)                                        \
	SEC("lsm/inode_" #hook)                                       \
	int BPF_PROG(wall_##hook, void *idmap, struct dentry *dentry) \
	{                                                             \
		return guard(dentry->d_inode);                        \
	}

GUARD_ATTRIBUTES(setxattr)
GUARD_ATTRIBUTES(removexattr)
GUARD_ATTRIBUTES(set_acl)
GUARD_ATTRIBUTES(remove_acl)

SEC("lsm/inode_unlink")
int BPF_PROG(wall_unlink, struct inode *directory, struct dentry *dentry)
{
	return guard(directory) ?: guard_hosts(dentry);
}

SEC("lsm/inode_link")
int BPF_PROG(wall_link, struct dentry *old, struct inode *directory)
{
	return guard(old->d_inode) ?: guard(directory);
}

SEC("lsm/inode_rename")
int BPF_PROG(wall_rename, struct inode *from, struct dentry *old, struct inode *to,
	     struct dentry *new)
{
	/* RENAME_EXCHANGE moves @new too. */
	return guard(from)		   ?:
		       guard(old->d_inode) ?:
		       guard(to)	   ?:
		       guard(new->d_inode) ?:
		       guard_hosts(old)	   ?:
					     guard_hosts(new);
}

/* Covers truncate(), chmod() and chown(). Entries of /proc/net keep a new mode for everyone. */
SEC("lsm/inode_setattr")
int BPF_PROG(wall_setattr, void *idmap, struct dentry *dentry, struct iattr *change)
{
	const struct inode *inode = dentry->d_inode;

	if (inode && inode->i_sb->s_magic == PROC_SUPER_MAGIC)
		return change->ia_valid & (ATTR_MODE | ATTR_UID | ATTR_GID) && confined() ? -EROFS :
											    0;
	return guard(inode);
}

#endif /* NETISO_BPF_WALL_H */
