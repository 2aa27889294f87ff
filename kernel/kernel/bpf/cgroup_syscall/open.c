// SPDX-License-Identifier: GPL-2.0
/* The hooks on paths and on opening them. */
#include <linux/audit.h>
#include <linux/fcntl.h>
#include <linux/namei.h>
#include <asm/word-at-a-time.h>

#include "../../../fs/internal.h"
#include "run.h"
#include "supply.h"

static_assert(BPF_SYSCALL_MAX_DATA == PATH_MAX);

/* A filename's buffer starts and ends on a word, so it can be read by words. */
static __always_inline u32 name_length(const struct filename *name)
{
	const struct word_at_a_time constants = WORD_AT_A_TIME_CONSTANTS;
	unsigned long word, bits;
	u32 len;

	if (!IS_ENABLED(CONFIG_DCACHE_WORD_ACCESS))
		return strlen(name->name);

	for (len = 0;; len += sizeof(word)) {
		word = read_word_at_a_time(name->name + len);
		if (has_zero(word, &bits, &constants))
			break;
	}
	bits = prep_zero_mask(word, bits, &constants);
	return len + find_zero(create_zero_mask(bits));
}

/* Finishes getname_flags(). Consumes @name. */
struct filename *cgroup_syscall_path(struct filename *name)
{
	struct cgroup_syscall_path ctx = {};
	struct filename *result;
	int err = 0;

	cgroup_syscall_set_data(&ctx, name->name, name_length(name));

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

/**
 * struct cgroup_syscall_walk - open_flags::hook, for an open that programs will see
 * @flags: the O_* flags that programs see
 * @answered: a program has answered, and the fields below are valid
 * @ret: its answer, which the walk could take as a request to try again
 * @reply: the contents to supply, if @ret is 0
 * @supplied: the identity of that file
 */
struct cgroup_syscall_walk {
	u32 flags;
	bool answered;
	int ret;
	struct bpf_cgroup_syscall_kern reply;
	struct cgroup_syscall_identity supplied;
};

static int keep_answer(const struct open_flags *op, struct cgroup_syscall_open_resolved *ctx)
{
	struct cgroup_syscall_walk *walk = op->hook;
	const struct path *path = ctx->kern.object;

	if (ctx->ret) {
		walk->ret = ctx->ret;
	} else if (d_is_dir(path->dentry)) {
		walk->ret = -EISDIR;
	} else if (op->acc_mode & MAY_WRITE) {
		walk->ret = -EACCES;
	} else if (!(op->open_flag & O_PATH)) {
		walk->ret = cgroup_syscall_identify(&walk->supplied, path);
	} else {
		/* Nothing can be read through O_PATH, and reopening it comes here again. */
		cgroup_syscall_drop_reply(&ctx->kern);
		return 0;
	}
	walk->answered = true;
	walk->reply = ctx->kern;
	return -ECANCELED;
}

/*
 * The permission check is over, so a program can only make an open do less harm.
 * Returns whether the file must not be truncated.
 */
static int soften(struct file *file, u64 flags)
{
	if (file->f_flags & O_PATH)
		return false;
	if (flags & O_APPEND) {
		file->f_flags |= O_APPEND;
		/* The lookup may have opened it already. */
		file->f_iocb_flags |= IOCB_APPEND;
	}
	if (flags & O_TRUNC)
		return false;
	file->f_flags &= ~O_TRUNC;
	return true;
}

/* What only the rare outcomes need waits here, and not in saved registers. */
struct resolved_step {
	struct cgroup_syscall_open_resolved ctx;
	const struct open_flags *op;
	struct file *file;
	u64 flags;
};

static noinline int finish_step(struct resolved_step *step)
{
	if (step->ctx.answered)
		return keep_answer(step->op, &step->ctx);
	cgroup_syscall_drop_reply(&step->ctx.kern);
	return step->ctx.flags != step->flags ? soften(step->file, step->ctx.flags) : 0;
}

/* Returns 0, an error that stops the walk, or 1 to go on without truncating. */
int __cgroup_syscall_open_resolved(const struct open_flags *op, const struct path *path,
				   struct file *file)
{
	struct resolved_step step __uninitialized;
	struct cgroup_syscall_open_resolved *ctx = &step.ctx;

	step.op = op;
	step.file = file;
	step.flags = op->hook->flags;

	/* Every open comes here, so nothing is cleared only to be set. */
	static_assert(offsetof(typeof(*ctx), obj_mode) == CTX_OFFSET + 32, "set every field");
	memset_after(ctx, 0, obj_mode);
	cgroup_syscall_clear(&ctx->kern);
	ctx->answered = 0;
	ctx->ret = 0;
	ctx->flags = step.flags;
	cgroup_syscall_set_object(ctx, path);

	cgroup_syscall_enter(&ctx->kern, CGROUP_SYSCALL_OPEN_RESOLVED);
	if (likely(!((ctx->flags ^ step.flags) | (unsigned long)ctx->kern.reply | ctx->answered)))
		return 0;
	return finish_step(&step);
}

static noinline struct file *give_answer(struct cgroup_syscall_walk *walk)
{
	struct file *file = ERR_PTR(walk->ret);

	if (!walk->ret)
		file = cgroup_syscall_supply(&walk->reply, &walk->supplied, walk->flags);
	cgroup_syscall_drop_reply(&walk->reply);
	return file;
}

/**
 * struct open_call - the arguments of an open
 * @dfd: where @name starts
 * @name: the path, or NULL to open @root itself
 * @root: the object, if there is no @name
 * @how: the flags asked for
 * @op: @how as the walk takes it, or NULL if nobody has worked that out
 * @fd: the descriptor reserved for the file, or -1
 * @nowait: fail rather than block
 */
struct open_call {
	int dfd;
	struct filename *name;
	const struct path *root;
	const struct open_how *how;
	struct open_flags *op;
	int fd;
	bool nowait;
};

static __always_inline struct file *walk_to_file(const struct open_call *call,
						 const struct open_flags *op)
{
	return call->root ? do_file_open_root(call->root, "", op) :
			    do_filp_open(call->dfd, call->name, op);
}

/* @op is good for this one walk only. */
static __always_inline struct file *walk_hooked(const struct open_call *call, struct open_flags *op,
						u32 flags, u32 *answered)
{
	struct cgroup_syscall_walk walk __uninitialized;
	struct file *file;

	op->hook = &walk;
	walk.flags = flags;
	walk.answered = false;
	file = walk_to_file(call, op);
	if (likely(!walk.answered))
		return file;
	*answered = 1;
	return give_answer(&walk);
}

static __always_inline struct file *open_object(const struct open_call *call, struct open_flags *op,
						u32 flags, u32 *answered)
{
	if (cgroup_syscall_entry_hooked(CGROUP_SYSCALL_OPEN_RESOLVED))
		return walk_hooked(call, op, flags, answered);
	return walk_to_file(call, op);
}

static noinline struct file *open_rewritten(struct open_call call, struct cgroup_syscall_open *ctx)
{
	struct open_how how = { .flags = ctx->flags, .mode = ctx->mode, .resolve = ctx->resolve };
	struct open_flags op;
	struct file *file;
	int err;

	/* A program that takes O_CREAT away need not clear the mode too. */
	if (how.flags != call.how->flags && !(how.flags & (O_CREAT | __O_TMPFILE)))
		how.mode = 0;
	err = build_open_flags(&how, &op);
	if (err)
		return ERR_PTR(err);
	if (call.nowait) {
		if (how.flags & (O_TRUNC | O_CREAT | __O_TMPFILE))
			return ERR_PTR(-EAGAIN);
		op.lookup_flags |= LOOKUP_CACHED;
		op.open_flag |= O_NONBLOCK;
	}

	file = open_object(&call, &op, how.flags, &ctx->answered);
	if (IS_ERR(file))
		return file;
	if (call.nowait && !(how.flags & O_NONBLOCK))
		file->f_flags &= ~O_NONBLOCK;
	if (call.fd >= 0 && ((how.flags ^ call.how->flags) & O_CLOEXEC))
		set_close_on_exec(call.fd, how.flags & O_CLOEXEC);
	return file;
}

static noinline struct file *run_exit(struct cgroup_syscall_open *ctx, struct file *file)
{
	int err;

	if (!IS_ERR(file))
		cgroup_syscall_set_object(ctx, &file->f_path);
	err = cgroup_syscall_run_exit(&ctx->kern, CGROUP_SYSCALL_OPEN, PTR_ERR_OR_ZERO(file));
	if (!err)
		return file;
	if (!IS_ERR(file))
		fput(file);
	return ERR_PTR(err);
}

static __always_inline struct file *run_open(const struct open_call *call)
{
	const struct open_how *how = call->how;
	struct cgroup_syscall_open ctx = {};
	struct file *file;

	ctx.flags = how->flags;
	ctx.mode = how->mode;
	ctx.resolve = how->resolve;
	ctx.dirfd = call->dfd;
	cgroup_syscall_set_data(&ctx, call->root ? NULL : call->name->name,
				call->root ? 0 : name_length(call->name));

	if (cgroup_syscall_enter(&ctx.kern, CGROUP_SYSCALL_OPEN))
		file = ERR_PTR(ctx.ret);
	else if (likely(call->op && ctx.flags == how->flags && ctx.mode == how->mode &&
			ctx.resolve == how->resolve))
		file = open_object(call, call->op, how->flags, &ctx.answered);
	else
		file = open_rewritten(*call, &ctx);

	return cgroup_syscall_exit_hooked(CGROUP_SYSCALL_OPEN) ? run_exit(&ctx, file) : file;
}

/* @op is built from @how, and @fd is reserved for the file. */
struct file *cgroup_syscall_open(int dfd, struct filename *name, const struct open_how *how,
				 struct open_flags *op, int fd)
{
	const struct open_call call = { .dfd = dfd, .name = name, .how = how, .op = op, .fd = fd };

	return run_open(&call);
}

/* For a task with only open_resolved programs. */
struct file *cgroup_syscall_open_step(int dfd, struct filename *name, struct open_flags *op,
				      u32 flags)
{
	const struct open_call call = { .dfd = dfd, .name = name };
	u32 answered;

	return walk_hooked(&call, op, flags, &answered);
}

static noinline struct file *run_other_open(const struct open_call *call)
{
	return run_open(call);
}

/* For io_uring. */
struct file *cgroup_syscall_open_request(int dfd, struct filename *name, const struct open_how *how,
					 int fd, bool nowait)
{
	struct open_call call = { .dfd = dfd, .name = name, .how = how, .fd = fd };

	call.nowait = nowait;
	return run_other_open(&call);
}

struct file *cgroup_syscall_open_handle(const struct path *path, int flags, int fd)
{
	struct open_how how = build_open_how(flags, 0);
	struct open_call call = { .dfd = -1, .root = path, .how = &how, .fd = fd };

	return run_other_open(&call);
}
