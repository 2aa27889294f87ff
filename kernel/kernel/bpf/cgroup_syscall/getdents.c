// SPDX-License-Identifier: GPL-2.0
/*
 * The hooks on listing a directory.
 *
 * Entries pass the programs one at a time, on their way to the syscall's own
 * actor. An entry that no longer fits is then simply refused, and the file
 * system offers it again on the next call.
 */
#include <linux/sched/signal.h>

#include "run.h"

struct listing {
	struct dir_context dir;
	struct dir_context *user;
	struct file *file;
	u32 emitted;
	bool offered;
	bool full;
	int error;
};

bool cgroup_syscall_valid_dirent_name(const char *name, u32 len)
{
	return len && len <= NAME_MAX && !memchr(name, '/', len) && !memchr(name, '\0', len);
}

static bool emit(struct listing *list, const char *name, int len, loff_t pos, u64 ino,
		 unsigned int type)
{
	list->full = !list->user->actor(list->user, name, len, pos, ino, type);
	list->emitted += !list->full;
	return !list->full;
}

/* Returns whether the entry is dealt with, by being listed or hidden. */
static bool filter(struct listing *list, const char *name, int len, loff_t pos, u64 ino,
		   unsigned int type, bool added)
{
	struct cgroup_syscall_getdents_dirent ctx = {};

	ctx.added = added;
	ctx.ino = ino;
	ctx.type = type;
	cgroup_syscall_set_object(&ctx, &list->file->f_path);
	cgroup_syscall_set_data(&ctx, name, len);

	if (cgroup_syscall_enter(&ctx.kern, CGROUP_SYSCALL_GETDENTS_DIRENT))
		list->error = ctx.ret;
	else if (ctx.kern.copy && !cgroup_syscall_valid_dirent_name(ctx.kern.copy, ctx.data_len))
		list->error = ctx.data_len > NAME_MAX ? -ENAMETOOLONG : -EINVAL;
	else
		emit(list, ctx.kern.data, ctx.data_len, pos, ctx.ino, ctx.type);
	cgroup_syscall_done(&ctx.kern);
	return !list->error && !list->full;
}

static bool offer(struct dir_context *dir, const char *name, int len, loff_t pos, u64 ino,
		  unsigned int type)
{
	struct listing *list = container_of(dir, struct listing, dir);

	list->offered = true;
	/* The caller's actor reports a corrupt entry. */
	if (len <= 0 || len >= PATH_MAX)
		return emit(list, name, len, pos, ino, type);
	return filter(list, name, len, pos, ino, type, false);
}

/* Added entries have no positions of their own, so the file counts those already returned. */
static void emit_added(struct listing *list, const struct bpf_cgroup_syscall_kern *kern)
{
	const struct cgroup_syscall_record *rec;
	u32 skip = list->file->f_added_dirents;

	for_each_record(rec, kern) {
		if (skip) {
			skip--;
			continue;
		}
		if (!filter(list, rec->data, rec->len, list->dir.pos, rec->ino, rec->type, true))
			break;
		list->file->f_added_dirents++;
	}
}

static int list_directory(struct listing *list, const struct bpf_cgroup_syscall_kern *kern)
{
	int err;

	/* An empty result means the end, so go on past a batch that was all hidden. */
	for (;;) {
		list->offered = false;
		err = iterate_dir(list->file, &list->dir) ?: list->error;
		if (!list->offered)
			break;
		list->file->f_added_dirents = 0;
		if (err || list->emitted || list->full)
			return err;
		if (fatal_signal_pending(current))
			return -EINTR;
		cond_resched();
	}
	if (!err)
		emit_added(list, kern);
	return err ?: list->error;
}

/*
 * The syscalls ignore an error once their actor has recorded an entry in
 * *@delivered, so that is cleared when an exit program fails the call.
 */
int cgroup_syscall_getdents(struct file *file, struct dir_context *user, int *delivered)
{
	struct listing list = { .dir.actor = offer, .user = user, .file = file };
	struct cgroup_syscall_getdents ctx = {};
	int result, ret;

	cgroup_syscall_set_object(&ctx, &file->f_path);

	if (cgroup_syscall_enter(&ctx.kern, CGROUP_SYSCALL_GETDENTS))
		result = ctx.ret;
	else
		result = list_directory(&list, &ctx.kern);
	cgroup_syscall_done(&ctx.kern);
	user->pos = list.dir.pos;

	/* The next call meets the same error. */
	if (list.emitted)
		result = 0;
	ctx.entries = list.emitted;
	ret = cgroup_syscall_exit(&ctx.kern, CGROUP_SYSCALL_GETDENTS, result);
	if (ret < 0 && ret != result)
		*delivered = 0;
	return ret;
}
