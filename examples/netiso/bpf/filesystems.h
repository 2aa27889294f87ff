/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* File systems that are controls of the kernel. /proc, being mostly per process, is judged apart. */
#ifndef NETISO_BPF_FILESYSTEMS_H
#define NETISO_BPF_FILESYSTEMS_H

#include <linux/magic.h>
#include <syscallbpf.bpf.h>

#define CONFIGFS_MAGIC 0x62656570
#define FUSE_CTL_SUPER_MAGIC 0x65735543
#define NFSD_MAGIC 0x6e667364
#define RPCAUTH_GSSMAGIC 0x67596969

/* These hold most files, and no controls. */
static __always_inline bool is_common_filesystem(__u32 magic)
{
	return magic == OVERLAYFS_SUPER_MAGIC || magic == EXT4_SUPER_MAGIC ||
	       magic == TMPFS_MAGIC || magic == XFS_SUPER_MAGIC || magic == BTRFS_SUPER_MAGIC;
}

/* A pod may not even open these. */
static __always_inline bool is_hidden_filesystem(__u32 magic)
{
	return magic == BPF_FS_MAGIC || magic == DEBUGFS_MAGIC || magic == TRACEFS_MAGIC;
}

/* A pod may change nothing in these. */
static __always_inline bool is_control_filesystem(__u32 magic)
{
	switch (magic) {
	case AAFS_MAGIC:
	case BINFMTFS_MAGIC:
	case BPF_FS_MAGIC:
	case CGROUP_SUPER_MAGIC:
	case CGROUP2_SUPER_MAGIC:
	case CONFIGFS_MAGIC:
	case DEBUGFS_MAGIC:
	case EFIVARFS_MAGIC:
	case FUSE_CTL_SUPER_MAGIC:
	case NFSD_MAGIC:
	case PSTOREFS_MAGIC:
	case RDTGROUP_SUPER_MAGIC:
	case RPCAUTH_GSSMAGIC:
	case SECURITYFS_MAGIC:
	case SELINUX_MAGIC:
	case SMACK_MAGIC:
	case SYSFS_MAGIC:
	case TRACEFS_MAGIC:
	case XENFS_SUPER_MAGIC:
		return true;
	default:
		return false;
	}
}

#endif /* NETISO_BPF_FILESYSTEMS_H */
