/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* The kernel's types and functions that only the policy uses. libbpf finds offsets by name. */
#ifndef NETISO_POLICY_BPF_KERNEL_H
#define NETISO_POLICY_BPF_KERNEL_H

#include "bpf/kernel.h"
#include <bpf/bpf_core_read.h>
#include <bpf/bpf_tracing.h>

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct cgroup_syscall_level {
	__u64 slots;
};

struct cred {
	struct {
		__u64 val;
	} cap_permitted, cap_bset;
	struct user_namespace *user_ns;
};

struct vfsmount {
	struct dentry *mnt_root;
	int mnt_flags;
};

struct mount {
	struct mount *mnt_parent;
	struct dentry *mnt_mountpoint;
	struct vfsmount mnt;
	struct mnt_namespace *mnt_ns;
};

struct backing_file {
	struct path user_path;
};

struct mm_struct {
	struct file *exe_file;
};

struct vm_area_struct {
	struct file *vm_file;
};

struct unix_sock {
	struct path path;
};

struct sk_buff {
	struct sock *sk;
	unsigned int data_len;
	__u16 transport_header;
	__u16 network_header;
	unsigned int end;
	unsigned char *head;
};

struct sock_common___cookie {
	struct {
		__s64 counter;
	} skc_cookie;
};

struct skb_shared_info {
	__u8 flags;
};

struct bpf_sock_addr_kern {
	struct sock *sk;
};

struct bpf_sock_ops_kern {
	struct sock *sk;
	struct sk_buff *skb;
};

#pragma clang attribute pop

struct linux_binprm;

extern struct cgroup *bpf_cgroup_from_id(__u64 id) __ksym;
extern void bpf_cgroup_release(struct cgroup *cgroup) __ksym;
extern int bpf_skb_excuse_stream(struct __sk_buff *skb) __ksym;

/* @pointer as a number, which a global function can take. Only arithmetic makes the verifier agree. */
static __always_inline __u64 address_of(const void *pointer)
{
	__u64 address = (__u64)pointer;

	asm("%0 = -%0; %0 = -%0" : "+r"(address));
	return address;
}

/* Lets @address be read as a @type, at the cost of a plain load. A fault reads as zero. */
#define read_as(type, address) \
	((type *)bpf_rdonly_cast((const void *)(address), bpf_core_type_id_kernel(type)))

#endif /* NETISO_POLICY_BPF_KERNEL_H */
