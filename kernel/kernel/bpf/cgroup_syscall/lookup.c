// SPDX-License-Identifier: GPL-2.0
/* The hook on each name that a path walk looks up. */
#include "run.h"

/* The caller may be in RCU walk, where nothing sleeps. */
static noinline char *copy_target(const struct bpf_cgroup_syscall_kern *kern)
{
	const struct cgroup_syscall_record *rec;
	char *target;
	u32 len = 0;

	for_each_record(rec, kern)
		len += rec->len;
	if (len >= PATH_MAX)
		return ERR_PTR(-ENAMETOOLONG);
	target = kzalloc(len + 1, GFP_ATOMIC | __GFP_ACCOUNT | __GFP_NOWARN);
	if (!target)
		return ERR_PTR(-ENOMEM);

	cgroup_syscall_copy_reply(kern, KERNEL_SOCKPTR(target), len);
	if (target[0] == '/' && strlen(target) == len)
		return target;
	kfree(target);
	return ERR_PTR(-EINVAL);
}

/*
 * Returns NULL to look @name up in @dir, an error, or the absolute path that
 * stands for it, which the caller frees. In RCU walk @dir can turn negative at
 * any time, so its @inode comes from the walk.
 */
char *cgroup_syscall_lookup(const struct path *dir, const struct inode *inode,
			    const struct qstr *name)
{
	struct cgroup_syscall_lookup ctx = {};
	char *target = NULL;

	ctx.kern.kinds = cgroup_syscall_dir_kinds(inode);
	cgroup_syscall_set_inode(&ctx, dir, inode);
	cgroup_syscall_set_data(&ctx, name->name, name->len);

	if (unlikely(cgroup_syscall_enter(&ctx.kern, CGROUP_SYSCALL_LOOKUP)))
		target = ctx.ret ? ERR_PTR(ctx.ret) : copy_target(&ctx.kern);
	cgroup_syscall_done(&ctx.kern);
	return target;
}
