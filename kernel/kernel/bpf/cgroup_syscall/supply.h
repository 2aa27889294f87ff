/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _CGROUP_SYSCALL_SUPPLY_H
#define _CGROUP_SYSCALL_SUPPLY_H

#include "internal.h"

/* What a supplied file takes from the object that it stands in for. */
struct cgroup_syscall_identity {
	u64 ino;
	dev_t dev;
	kuid_t uid;
	kgid_t gid;
	umode_t mode;
};

int cgroup_syscall_identify(struct cgroup_syscall_identity *id, const struct path *path);
struct file *cgroup_syscall_supply(const struct bpf_cgroup_syscall_kern *kern,
				   const struct cgroup_syscall_identity *id, int flags);

#endif /* _CGROUP_SYSCALL_SUPPLY_H */
