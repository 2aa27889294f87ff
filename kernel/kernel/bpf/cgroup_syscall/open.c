// SPDX-License-Identifier: GPL-2.0
/* The hooks on paths and on opening them. */
#include <linux/audit.h>
#include <linux/fcntl.h>
#include <linux/namei.h>

#include "../../../fs/internal.h"
#include "run.h"
#include "supply.h"

static_assert(BPF_SYSCALL_MAX_DATA == PATH_MAX);

/* Finishes getname_flags(). Consumes @name. */
struct filename *cgroup_syscall_path(struct filename *name)
{
	struct cgroup_syscall_path ctx = {};
	struct filename *result;
	int err = 0;

	cgroup_syscall_set_data(&ctx, name->name, strlen(name->name));

	if (cgroup_syscall_enter(&ctx.kern, CGROUP_SYSCALL_PATH))
		err = ctx.ret;
	else if (!ctx.data_len)
		err = -ENOENT;
	else if (ctx.kern.copy && strlen(ctx.kern.copy) != ctx.data_len)
		err = -EINVAL;
	err = cgroup_syscall_exit(&ctx.kern, CGROUP_SYSCALL_PATH, err);

	if (!err && !ctx.kern.copy) {
		audit_getname(name);
		return name;
	}
	result = err ? ERR_PTR(err) : getname_kernel(ctx.kern.copy);
	if (!IS_ERR(result))
		result->uptr = name->uptr;
	putname(name);
	cgroup_syscall_done(&ctx.kern);
	return result;
}

struct hooked_open {
	struct cgroup_syscall_open ctx;
	struct cgroup_syscall_open_resolved resolved;
	struct open_flags op;
	struct cgroup_syscall_identity supplied;
};

/*
 * Stops the walk when a program answers. The answer itself is kept aside,
 * because the walk takes some errors as a request to try again.
 */
int cgroup_syscall_open_resolved(const struct open_flags *op, const struct path *path)
{
	struct hooked_open *open = container_of(op, struct hooked_open, op);
	struct cgroup_syscall_open_resolved *ctx = &open->resolved;

	memset(ctx, 0, sizeof(*ctx));
	ctx->flags = open->ctx.flags;
	cgroup_syscall_set_object(ctx, path);

	if (cgroup_syscall_enter(&ctx->kern, CGROUP_SYSCALL_OPEN_RESOLVED)) {
		if (ctx->ret)
			return -ECANCELED;
		if (d_is_dir(path->dentry))
			ctx->ret = -EISDIR;
		else if (op->acc_mode & MAY_WRITE)
			ctx->ret = -EACCES;
		/* Nothing can be read through O_PATH, and reopening it comes here again. */
		if (!ctx->ret && !(op->open_flag & O_PATH))
			ctx->ret = cgroup_syscall_identify(&open->supplied, path);
		if (ctx->ret || !(op->open_flag & O_PATH))
			return -ECANCELED;
		ctx->answered = 0;
	}
	cgroup_syscall_drop_reply(&ctx->kern);
	return 0;
}

static struct file *open_rewritten(struct hooked_open *open, struct filename *name,
				   const struct path *root, const struct open_how *asked,
				   bool nowait)
{
	struct cgroup_syscall_open *ctx = &open->ctx;
	struct open_how how = { .flags = ctx->flags, .mode = ctx->mode, .resolve = ctx->resolve };
	struct file *file;
	int err;

	/* A program that takes O_CREAT away need not clear the mode too. */
	if (how.flags != asked->flags && !(how.flags & (O_CREAT | __O_TMPFILE)))
		how.mode = 0;
	err = build_open_flags(&how, &open->op);
	if (err)
		return ERR_PTR(err);
	open->op.intent |= LOOKUP_SYSCALL_HOOK;
	if (nowait) {
		if (how.flags & (O_TRUNC | O_CREAT | __O_TMPFILE))
			return ERR_PTR(-EAGAIN);
		open->op.lookup_flags |= LOOKUP_CACHED;
		open->op.open_flag |= O_NONBLOCK;
	}

	file = name ? do_filp_open(ctx->dirfd, name, &open->op) :
		      do_file_open_root(root, "", &open->op);
	if (open->resolved.answered) {
		ctx->answered = 1;
		if (open->resolved.ret)
			file = ERR_PTR(open->resolved.ret);
		else
			file = cgroup_syscall_supply(&open->resolved.kern, &open->supplied,
						     how.flags);
		cgroup_syscall_done(&open->resolved.kern);
	}
	if (nowait && !IS_ERR(file) && !(how.flags & O_NONBLOCK))
		file->f_flags &= ~O_NONBLOCK;
	return file;
}

/* Opens @name from @dfd or, without a name, @root itself. */
static struct file *run_open(int dfd, struct filename *name, const struct path *root,
			     const struct open_how *how, int fd, bool nowait)
{
	struct hooked_open open = {};
	struct cgroup_syscall_open *ctx = &open.ctx;
	struct file *file;
	int err;

	ctx->flags = how->flags;
	ctx->mode = how->mode;
	ctx->resolve = how->resolve;
	ctx->dirfd = dfd;
	cgroup_syscall_set_data(ctx, name ? name->name : NULL, name ? strlen(name->name) : 0);

	if (cgroup_syscall_enter(&ctx->kern, CGROUP_SYSCALL_OPEN))
		file = ERR_PTR(ctx->ret);
	else
		file = open_rewritten(&open, name, root, how, nowait);
	if (!IS_ERR(file))
		cgroup_syscall_set_object(ctx, &file->f_path);

	err = cgroup_syscall_exit(&ctx->kern, CGROUP_SYSCALL_OPEN, PTR_ERR_OR_ZERO(file));
	if (err) {
		if (!IS_ERR(file))
			fput(file);
		return ERR_PTR(err);
	}
	if (fd >= 0 && ((ctx->flags ^ how->flags) & O_CLOEXEC))
		set_close_on_exec(fd, ctx->flags & O_CLOEXEC);
	return file;
}

/* @fd is reserved for the file, or is -1. With @nowait, the open fails rather than block. */
struct file *cgroup_syscall_open(int dfd, struct filename *name, const struct open_how *how, int fd,
				 bool nowait)
{
	return run_open(dfd, name, NULL, how, fd, nowait);
}

struct file *cgroup_syscall_open_handle(const struct path *path, int flags, int fd)
{
	struct open_how how = build_open_how(flags, 0);

	return run_open(-1, NULL, path, &how, fd, false);
}
