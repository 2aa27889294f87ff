/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* As much of the kernel's types and functions as netiso uses. libbpf finds offsets by name. */
#ifndef NETISO_BPF_KERNEL_H
#define NETISO_BPF_KERNEL_H

#include <syscallbpf.bpf.h>

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct kernfs_node {
	__u64 id;
};

struct cgroup;

struct cgroup_subsys_state {
	struct cgroup *cgroup;
	struct cgroup_subsys_state *parent;
};

struct cgroup_bpf {
	struct cgroup_syscall_level *syscall;
};

struct cgroup {
	struct cgroup_subsys_state self;
	int level;
	int nr_populated_csets;
	int nr_populated_domain_children;
	int nr_populated_threaded_children;
	struct kernfs_node *kn;
	struct cgroup_bpf bpf;
};

struct css_set {
	struct cgroup *dfl_cgrp;
};

struct ns_common {
	unsigned int inum;
};

struct uts_namespace {
	struct ns_common ns;
};

struct net {
	__u64 net_cookie;
};

struct nsproxy {
	struct uts_namespace *uts_ns;
	struct mnt_namespace *mnt_ns;
	struct net *net_ns;
};

struct user_namespace {
	int level;
};

struct super_block {
	__u32 s_dev;
	unsigned long s_magic;
	struct user_namespace *s_user_ns;
};

struct inode {
	unsigned short i_mode;
	unsigned long i_ino;
	struct super_block *i_sb;
	__s64 i_ctime_sec;
	__u32 i_ctime_nsec;
};

struct qstr {
	__u32 len;
	const unsigned char *name;
};

struct dentry {
	struct dentry *d_parent;
	struct qstr d_name;
	struct inode *d_inode;
	struct super_block *d_sb;
};

struct path {
	struct vfsmount *mnt;
	struct dentry *dentry;
};

#define ATTR_MODE 0x1
#define ATTR_UID 0x2
#define ATTR_GID 0x4

struct iattr {
	unsigned int ia_valid;
};

struct file {
	unsigned int f_mode;
	struct inode *f_inode;
	unsigned int f_flags;
	struct path f_path;
};

struct fdtable {
	struct file **fd;
};

struct files_struct {
	struct fdtable *fdt;
};

struct task_struct {
	unsigned int ptrace;
	struct mm_struct *mm;
	int tgid;
	struct task_struct *group_leader;
	__u64 start_time;
	const struct cred *cred;
	char comm[16];
	__u64 self_exec_id;
	struct css_set *cgroups;
	struct files_struct *files;
	struct nsproxy *nsproxy;
};

struct sock_common {
	__be16 skc_dport;
	unsigned char skc_state;
	struct {
		struct net *net;
	} skc_net;
};

struct sock_cgroup_data {
	struct cgroup *cgroup;
};

struct sock {
	struct sock_common __sk_common;
	__u16 sk_protocol;
	struct sock_cgroup_data sk_cgrp_data;
};

struct socket {
	struct sock *sk;
};

#pragma clang attribute pop

extern int bpf_sk_set_port_space(struct sock *sk, __u64 tag) __ksym;
extern __u64 bpf_sk_port_space(const struct sock *sk) __ksym;
extern int bpf_sk_default_multicast_if(struct sock *sk, int ifindex) __ksym;
extern void *bpf_cast_to_kern_ctx(void *ctx) __ksym;
extern void *bpf_rdonly_cast(const void *object, __u32 type) __ksym;
extern int bpf_port_space_reserve(const struct in6_addr *prefix, __u32 len) __ksym;
extern int bpf_port_space_release(const struct in6_addr *prefix, __u32 len) __ksym;
extern int bpf_port_space_assign(const struct in6_addr *addr, __u64 tag) __ksym;
extern int bpf_port_space_unassign(const struct in6_addr *addr, __u64 tag) __ksym;

/* A device number of the kernel's, as stat() shows it. */
static __always_inline __u32 stat_dev(__u32 dev)
{
	return (dev & 0xff) | (dev >> 20) << 8 | (dev & 0xfff00) << 12;
}

#endif /* NETISO_BPF_KERNEL_H */
