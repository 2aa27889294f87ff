// SPDX-License-Identifier: GPL-2.0
/* The stat hook. */
#include <linux/cred.h>
#include <linux/stat.h>

#include "run.h"

static void show(struct cgroup_syscall_stat *ctx, const struct kstat *stat)
{
	ctx->mask = stat->result_mask;
	ctx->ino = stat->ino;
	ctx->size = stat->size;
	ctx->blocks = stat->blocks;
	ctx->blksize = stat->blksize;
	ctx->mode = stat->mode;
	ctx->nlink = stat->nlink;
	ctx->uid = from_kuid_munged(current_user_ns(), stat->uid);
	ctx->gid = from_kgid_munged(current_user_ns(), stat->gid);
	ctx->dev = new_encode_dev(stat->dev);
	ctx->rdev = new_encode_dev(stat->rdev);
	ctx->atime = stat->atime.tv_sec;
	ctx->mtime = stat->mtime.tv_sec;
	ctx->ctime = stat->ctime.tv_sec;
	ctx->btime = stat->btime.tv_sec;
	ctx->atime_nsec = stat->atime.tv_nsec;
	ctx->mtime_nsec = stat->mtime.tv_nsec;
	ctx->ctime_nsec = stat->ctime.tv_nsec;
	ctx->btime_nsec = stat->btime.tv_nsec;
}

/* An id that the caller's namespace does not map comes out as the overflow id again. */
static void take(struct kstat *stat, const struct cgroup_syscall_stat *ctx)
{
	stat->result_mask = ctx->mask;
	stat->ino = ctx->ino;
	stat->size = ctx->size;
	stat->blocks = ctx->blocks;
	stat->blksize = ctx->blksize;
	stat->mode = ctx->mode;
	stat->nlink = ctx->nlink;
	stat->uid = make_kuid(current_user_ns(), ctx->uid);
	stat->gid = make_kgid(current_user_ns(), ctx->gid);
	stat->dev = new_decode_dev(ctx->dev);
	stat->rdev = new_decode_dev(ctx->rdev);
	stat->atime = (struct timespec64){ ctx->atime, ctx->atime_nsec };
	stat->mtime = (struct timespec64){ ctx->mtime, ctx->mtime_nsec };
	stat->ctime = (struct timespec64){ ctx->ctime, ctx->ctime_nsec };
	stat->btime = (struct timespec64){ ctx->btime, ctx->btime_nsec };
}

int cgroup_syscall_stat(const struct path *path, struct kstat *stat, u32 mask, unsigned int flags)
{
	struct cgroup_syscall_stat ctx = {};
	bool answered;
	int err;

	cgroup_syscall_set_object(&ctx, path);

	answered = cgroup_syscall_enter(&ctx.kern, CGROUP_SYSCALL_STAT);
	err = answered ? ctx.ret : vfs_getattr(path, stat, mask, flags);
	if (answered || err)
		memset(stat, 0, sizeof(*stat));
	else if (cgroup_syscall_exit_hooked(CGROUP_SYSCALL_STAT))
		show(&ctx, stat);
	else
		return 0;

	err = cgroup_syscall_exit(&ctx.kern, CGROUP_SYSCALL_STAT, err);
	take(stat, &ctx);
	return err;
}
