// SPDX-License-Identifier: GPL-2.0
/*
 * The kfuncs, and the buffers they fill.
 *
 * A program that misses the failure of a rewrite must not let the original
 * through, so every failure to change something also fails the call.
 *
 * The verifier lets a buffer that may be NULL through, whatever its size.
 */
#include <linux/bpf_verifier.h>
#include <linux/btf_ids.h>
#include <linux/dcache.h>
#include <linux/in6.h>

#include "internal.h"

#define KFUNC_GFP (GFP_ATOMIC | __GFP_ACCOUNT | __GFP_NOWARN)

static int fail(struct bpf_cgroup_syscall_kern *kern, int err)
{
	kern->error = kern->error ?: err;
	return err;
}

void cgroup_syscall_drop_reply(struct bpf_cgroup_syscall_kern *kern)
{
	struct cgroup_syscall_record *rec, *next;

	if (!kern->reply)
		return;
	for (rec = kern->reply->next; rec != kern->reply; rec = next) {
		next = rec->next;
		kfree(rec);
	}
	kfree(rec);
	kern->reply = NULL;
}

/* Copies the records out end to end. Returns the bytes that fitted. */
int cgroup_syscall_copy_reply(const struct bpf_cgroup_syscall_kern *kern, sockptr_t dst, u32 room)
{
	const struct cgroup_syscall_record *rec;
	u32 done = 0;

	for_each_record(rec, kern) {
		u32 n = min(rec->len, room - done);

		if (copy_to_sockptr_offset(dst, done, rec->data, n))
			return -EFAULT;
		done += n;
	}
	return done;
}

static int add_record(struct bpf_cgroup_syscall_kern *kern, const void *src, u32 len)
{
	struct cgroup_syscall_record *rec, *last = kern->reply;
	size_t size = struct_size(rec, data, len);
	size_t occupied = size + (last ? last->occupied : 0);

	if (!src && len)
		return fail(kern, -EINVAL);
	if (len > BPF_SYSCALL_MAX_RECORD || occupied > BPF_SYSCALL_MAX_REPLY)
		return fail(kern, -E2BIG);
	rec = kmalloc(size, KFUNC_GFP);
	if (!rec)
		return fail(kern, -ENOMEM);

	rec->occupied = occupied;
	rec->len = len;
	memcpy(rec->data, src, len);
	rec->next = last ? last->next : rec;
	if (last)
		last->next = rec;
	kern->reply = rec;
	return 0;
}

static u8 *context_bytes(struct bpf_cgroup_syscall_kern *kern, u32 offset, u32 size, bool write)
{
	if (!cgroup_syscall_may_access(kern->slot, offset, size, write))
		return NULL;
	return (u8 *)kern + CTX_OFFSET + offset;
}

static bool data_is_a_name(const struct bpf_cgroup_syscall_kern *kern)
{
	return kern->slot / 2 == CGROUP_SYSCALL_PATH ||
	       kern->slot / 2 == CGROUP_SYSCALL_GETDENTS_DIRENT;
}

__bpf_kfunc_start_defs();

/**
 * bpf_syscall_bytes() - get a pointer into the context that can be indexed
 * @ctx: the context
 * @offset: where in it
 * @rdwr_buf_size: how many bytes, a constant
 *
 * Return: the pointer, or NULL unless the program may write every byte.
 */
__bpf_kfunc u8 *bpf_syscall_bytes(struct bpf_cgroup_syscall_kern *ctx, u32 offset,
				  const u32 rdwr_buf_size)
{
	return context_bytes(ctx, offset, rdwr_buf_size, true);
}

/**
 * bpf_syscall_bytes_ro() - as bpf_syscall_bytes(), for reading only
 * @ctx: the context
 * @offset: where in it
 * @rdonly_buf_size: how many bytes, a constant
 *
 * Return: the pointer, or NULL if the bytes leave the context or hold a socket.
 */
__bpf_kfunc u8 *bpf_syscall_bytes_ro(struct bpf_cgroup_syscall_kern *ctx, u32 offset,
				     const u32 rdonly_buf_size)
{
	return context_bytes(ctx, offset, rdonly_buf_size, false);
}

/**
 * bpf_syscall_data_read() - copy from the hook's data
 * @ctx: the context
 * @offset: where in the data
 * @dst: the buffer, which is filled up with zeroes
 * @dst__sz: its size
 *
 * Return: the bytes of data copied.
 */
__bpf_kfunc int bpf_syscall_data_read(struct bpf_cgroup_syscall_kern *ctx, u32 offset, void *dst,
				      u32 dst__sz)
{
	u32 n = offset < *ctx->data_len ? min(dst__sz, *ctx->data_len - offset) : 0;

	if (!dst)
		return 0;
	ctx->data_read = true;
	if (n)
		memcpy(dst, ctx->data + offset, n);
	memset(dst + n, 0, dst__sz - n);
	return n;
}

/**
 * bpf_syscall_data_replace() - replace a range of the hook's data
 * @ctx: the context
 * @offset: where the range starts
 * @len: its length, 0 to insert
 * @src: what takes its place
 * @src__sz: the length of that, 0 to delete
 *
 * Return: 0, or the error that the call now fails with.
 */
__bpf_kfunc int bpf_syscall_data_replace(struct bpf_cgroup_syscall_kern *ctx, u32 offset, u32 len,
					 const void *src, u32 src__sz)
{
	size_t old_len = *ctx->data_len, new_len = old_len - len + src__sz;
	size_t limit = BPF_SYSCALL_MAX_DATA - data_is_a_name(ctx); /* a name keeps a NUL */

	if (offset > old_len || len > old_len - offset || (!src && src__sz))
		return fail(ctx, -EINVAL);
	if (new_len > limit)
		return fail(ctx, data_is_a_name(ctx) ? -ENAMETOOLONG : -E2BIG);

	if (!ctx->copy) {
		ctx->copy = kzalloc(BPF_SYSCALL_MAX_DATA, KFUNC_GFP);
		if (!ctx->copy)
			return fail(ctx, -ENOMEM);
		memcpy(ctx->copy, ctx->data, offset);
	}
	memmove(ctx->copy + offset + src__sz, ctx->data + offset + len, old_len - offset - len);
	memcpy(ctx->copy + offset, src, src__sz);
	if (ctx->data == ctx->copy && new_len < old_len)
		memset(ctx->copy + new_len, 0, old_len - new_len);

	ctx->data = ctx->copy;
	*ctx->data_len = new_len;
	return 0;
}

/**
 * bpf_syscall_reply() - append a record to the answer
 * @ctx: the context
 * @src: the record
 * @src__sz: its length
 *
 * A program's first record discards those of the programs before it.
 *
 * Return: 0, or the error that the call now fails with.
 */
__bpf_kfunc int bpf_syscall_reply(struct bpf_cgroup_syscall_kern *ctx, const void *src, u32 src__sz)
{
	if (ctx->reply_closed)
		cgroup_syscall_drop_reply(ctx);
	ctx->reply_closed = false;
	return add_record(ctx, src, src__sz);
}

/**
 * bpf_syscall_bind_first() - have an inet socket bound before the operation
 * @ctx: the context
 * @addr: a struct sockaddr_in or sockaddr_in6
 * @addr__sz: its length
 *
 * Binding sleeps, so it happens after the last entry program. The last request
 * counts. A socket that has a port by then is left as it is.
 *
 * Return: 0, or the error that the call now fails with.
 */
__bpf_kfunc int bpf_syscall_bind_first(struct bpf_cgroup_syscall_kern *ctx, const void *addr,
				       u32 addr__sz)
{
	if (addr__sz < sizeof(struct sockaddr_in) || addr__sz > sizeof(struct sockaddr_storage))
		return fail(ctx, -EINVAL);
	cgroup_syscall_drop_reply(ctx);
	return add_record(ctx, addr, addr__sz);
}

/**
 * bpf_syscall_object_path() - get the path of the resolved object
 * @ctx: the context
 * @dst: the buffer, which is filled up with zeroes
 * @dst__sz: its size
 * @flags: BPF_SYSCALL_PATH_IN_FS for a path that no mount or chroot changes
 *
 * Return: the length of the path, -ENAMETOOLONG, -ENOENT if the call has no
 * object, or -EINVAL for unknown @flags.
 */
__bpf_kfunc int bpf_syscall_object_path(struct bpf_cgroup_syscall_kern *ctx, void *dst, u32 dst__sz,
					u32 flags)
{
	char *path;
	u32 len;

	if (!dst)
		return -EINVAL;
	if (flags & ~BPF_SYSCALL_PATH_IN_FS)
		path = ERR_PTR(-EINVAL);
	else if (!ctx->object)
		path = ERR_PTR(-ENOENT);
	else if (!dst__sz)
		path = ERR_PTR(-ENAMETOOLONG);
	else if (flags & BPF_SYSCALL_PATH_IN_FS)
		path = dentry_path_raw(ctx->object->dentry, dst, dst__sz);
	else
		path = d_path(ctx->object, dst, dst__sz);
	if (IS_ERR(path)) {
		memset(dst, 0, dst__sz);
		return PTR_ERR(path);
	}

	/* @dst may be a map value that others write, so do not look for the NUL. */
	len = (char *)dst + dst__sz - 1 - path;
	memmove(dst, path, len);
	memset(dst + len, 0, dst__sz - len);
	return len;
}

/**
 * bpf_syscall_add_dirent() - add an entry after the directory's own
 * @ctx: the context
 * @name: its name, with no NUL
 * @name__sz: the length of the name
 * @ino: its inode number
 * @type: its DT_* value
 *
 * The kernel counts how many added entries an open directory has returned, so
 * a program adds the same ones on every call.
 *
 * Return: 0, or the error that the call now fails with.
 */
__bpf_kfunc int bpf_syscall_add_dirent(struct bpf_cgroup_syscall_kern *ctx, const void *name,
				       u32 name__sz, u64 ino, u32 type)
{
	int err = add_record(ctx, name, name__sz);

	if (err)
		return err;
	ctx->reply->ino = ino;
	ctx->reply->type = type;
	if (!cgroup_syscall_valid_dirent_name(ctx->reply->data, name__sz))
		return fail(ctx, name__sz > NAME_MAX ? -ENAMETOOLONG : -EINVAL);
	return 0;
}

__bpf_kfunc_end_defs();

/* clang-format off */
BTF_KFUNCS_START(kfunc_ids)
BTF_ID_FLAGS(func, bpf_syscall_bytes, KF_RET_NULL)
BTF_ID_FLAGS(func, bpf_syscall_bytes_ro, KF_RET_NULL)
BTF_ID_FLAGS(func, bpf_syscall_data_read)
BTF_ID_FLAGS(func, bpf_syscall_data_replace)
BTF_ID_FLAGS(func, bpf_syscall_reply)
BTF_ID_FLAGS(func, bpf_syscall_bind_first)
BTF_ID_FLAGS(func, bpf_syscall_object_path)
BTF_ID_FLAGS(func, bpf_syscall_add_dirent)
BTF_KFUNCS_END(kfunc_ids)

/* In the order of the BPF_SYSCALL_CAN_* bits. */
BTF_ID_LIST(optional_ids)
BTF_ID(func, bpf_syscall_data_read)
BTF_ID(func, bpf_syscall_data_replace)
BTF_ID(func, bpf_syscall_reply)
BTF_ID(func, bpf_syscall_bind_first)
BTF_ID(func, bpf_syscall_object_path)
BTF_ID(func, bpf_syscall_add_dirent)
/* clang-format on */

/* All cgroup program types share one set of kfuncs. */
static int filter_kfunc(const struct bpf_prog *prog, u32 id)
{
	unsigned int bit, slot = cgroup_syscall_slot(prog);

	if (!btf_id_set8_contains(&kfunc_ids, id))
		return 0;
	if (resolve_prog_type(prog) != BPF_PROG_TYPE_CGROUP_SYSCALL ||
	    slot >= CGROUP_SYSCALL_NR_SLOTS)
		return -EACCES;

	for (bit = 0; BIT(bit) <= BPF_SYSCALL_CAN_ADD; bit++) {
		if (id == optional_ids[bit] &&
		    !(cgroup_syscall_rows[slot / 2].kfuncs[slot & 1] & BIT(bit)))
			return -EACCES;
	}
	return 0;
}

static const struct btf_kfunc_id_set kfunc_set = {
	.owner = THIS_MODULE,
	.set = &kfunc_ids,
	.filter = filter_kfunc,
};

static int __init cgroup_syscall_kfuncs_init(void)
{
	return register_btf_kfunc_id_set(BPF_PROG_TYPE_CGROUP_SYSCALL, &kfunc_set);
}
late_initcall(cgroup_syscall_kfuncs_init);
