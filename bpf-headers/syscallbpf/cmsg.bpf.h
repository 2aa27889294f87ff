/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Control messages: the data of the sendmsg hook and of recvmsg's exit hook. */
#ifndef SYSCALLBPF_CMSG_BPF_H
#define SYSCALLBPF_CMSG_BPF_H

#include <syscallbpf/kfuncs.bpf.h>

/** A cursor on a control message. Zeroed, it stands before the first. */
struct syscallbpf_cmsg {
	__s32 level;
	__s32 type;
	__u32 len; /* of the payload */
	__u32 offset; /* of the header, in the hook's data */
	__u32 next; /* where the padding ends */
};

/* Hooks see the native struct cmsghdr, whoever calls. */
struct __syscallbpf_cmsghdr {
	__u64 len;
	__s32 level;
	__s32 type;
};

#define __SYSCALLBPF_CMSGHDR ((__u32)sizeof(struct __syscallbpf_cmsghdr))
#define __syscallbpf_cmsg_padding(len) (-(__u64)(len)&7)

static __always_inline int __syscallbpf_cmsg_next(struct bpf_cgroup_syscall *ctx, __u32 data_len,
						  struct syscallbpf_cmsg *cmsg)
{
	struct __syscallbpf_cmsghdr header = {};
	__u32 offset = cmsg->next;
	__u64 end;

	if (bpf_syscall_data_read(ctx, offset, &header, sizeof(header)) != sizeof(header))
		return -ENOENT;
	if (header.len < sizeof(header) || header.len > data_len - offset)
		return -EINVAL;

	end = offset + header.len + __syscallbpf_cmsg_padding(header.len);
	cmsg->level = header.level;
	cmsg->type = header.type;
	cmsg->len = header.len - sizeof(header);
	cmsg->offset = offset;
	cmsg->next = end < data_len ? end : data_len;
	return 0;
}

/** Move @cmsg to the next message. Returns 0, -ENOENT at the end, or -EINVAL at a malformed one. */
#define syscallbpf_cmsg_next(ctx, cmsg) \
	__syscallbpf_cmsg_next(__syscallbpf_any(ctx), syscallbpf_get(ctx, data_len), cmsg)

static __always_inline int __syscallbpf_cmsg_remove(struct bpf_cgroup_syscall *ctx,
						    struct syscallbpf_cmsg *cmsg)
{
	__u32 span = cmsg->next - cmsg->offset;

	cmsg->len = 0;
	cmsg->next = cmsg->offset;
	return bpf_syscall_data_replace(ctx, cmsg->offset, span, cmsg, 0);
}

/** Remove the message; @cmsg then stands before the next. Returns 0 or an error. */
#define syscallbpf_cmsg_remove(ctx, cmsg) __syscallbpf_cmsg_remove(__syscallbpf_any(ctx), cmsg)

struct __syscallbpf_cmsg_scan {
	struct bpf_cgroup_syscall *ctx;
	struct syscallbpf_cmsg cmsg;
	__u32 data_len;
	__s32 level;
	__s32 type;
	__s32 err;
};

static inline long __syscallbpf_cmsg_end_step(__u32 index __attribute__((unused)), void *data)
{
	struct __syscallbpf_cmsg_scan *scan = data;

	scan->err = __syscallbpf_cmsg_next(scan->ctx, scan->data_len, &scan->cmsg);
	return scan->err != 0;
}

static inline long __syscallbpf_cmsg_find_step(__u32 index, void *data)
{
	struct __syscallbpf_cmsg_scan *scan = data;

	if (__syscallbpf_cmsg_end_step(index, scan))
		return 1;
	return scan->cmsg.level == scan->level && scan->cmsg.type == scan->type;
}

static inline long __syscallbpf_cmsg_remove_step(__u32 index, void *data)
{
	struct __syscallbpf_cmsg_scan *scan = data;

	if (__syscallbpf_cmsg_find_step(index, scan) && !scan->err) {
		scan->data_len -= scan->cmsg.next - scan->cmsg.offset;
		scan->err = __syscallbpf_cmsg_remove(scan->ctx, &scan->cmsg);
	}
	return scan->err != 0;
}

/* Runs @step from @cmsg on, for as many messages as the data can hold and once more. */
static __always_inline int __syscallbpf_cmsg_scan(struct bpf_cgroup_syscall *ctx, __u32 data_len,
						  void *step, struct syscallbpf_cmsg *cmsg,
						  int level, int type)
{
	struct __syscallbpf_cmsg_scan scan = {
		.ctx = ctx,
		.cmsg = *cmsg,
		.data_len = data_len,
		.level = level,
		.type = type,
		.err = -ENOENT,
	};

	if (!data_len)
		return -ENOENT;
	bpf_loop(data_len / __SYSCALLBPF_CMSGHDR + 1, step, &scan, 0);
	*cmsg = scan.cmsg;
	return scan.err;
}

/**
 * Move @cmsg to the next message of @level and @type. Returns 0, -ENOENT or -EINVAL. A caller may
 * send several, and the kernel usually obeys the last.
 */
#define syscallbpf_cmsg_find(ctx, cmsg, level, type)                                 \
	__syscallbpf_cmsg_scan(__syscallbpf_any(ctx), syscallbpf_get(ctx, data_len), \
			       __syscallbpf_cmsg_find_step, cmsg, level, type)

static __always_inline int __syscallbpf_cmsg_remove_all(struct bpf_cgroup_syscall *ctx,
							__u32 data_len, int level, int type)
{
	struct syscallbpf_cmsg cmsg = {};
	int err = __syscallbpf_cmsg_scan(ctx, data_len, __syscallbpf_cmsg_remove_step, &cmsg, level,
					 type);

	return err == -ENOENT ? 0 : err;
}

/** Remove every message of @level and @type. Returns 0, or -EINVAL on reaching a malformed one. */
#define syscallbpf_cmsg_remove_all(ctx, level, type)                                              \
	__syscallbpf_cmsg_remove_all(__syscallbpf_any(ctx), syscallbpf_get(ctx, data_len), level, \
				     type)

static __always_inline int __syscallbpf_cmsg_read(struct bpf_cgroup_syscall *ctx,
						  const struct syscallbpf_cmsg *cmsg, void *dst,
						  __u32 size)
{
	if (cmsg->len < size)
		return -EINVAL;
	bpf_syscall_data_read(ctx, cmsg->offset + __SYSCALLBPF_CMSGHDR, dst, size);
	return 0;
}

/** Copy the first @size bytes of the payload. Returns 0, or -EINVAL if it is shorter. */
#define syscallbpf_cmsg_read(ctx, cmsg, dst, size) \
	__syscallbpf_cmsg_read(__syscallbpf_any(ctx), cmsg, dst, size)

/* Puts a message in the place of the bytes that @cmsg spans. */
static __always_inline int __syscallbpf_cmsg_put(struct bpf_cgroup_syscall *ctx,
						 struct syscallbpf_cmsg *cmsg,
						 const volatile void *src, __u32 size)
{
	struct {
		struct __syscallbpf_cmsghdr header;
		__u64 padding;
	} frame = { .header = { __SYSCALLBPF_CMSGHDR + size, cmsg->level, cmsg->type } };
	__u32 framing = __SYSCALLBPF_CMSGHDR + __syscallbpf_cmsg_padding(size);
	int err;

	err = bpf_syscall_data_replace(ctx, cmsg->offset, cmsg->next - cmsg->offset, &frame,
				       framing);
	if (err)
		return err;
	cmsg->len = size;
	cmsg->next = cmsg->offset + framing + size;
	return bpf_syscall_data_replace(ctx, cmsg->offset + __SYSCALLBPF_CMSGHDR, 0, src, size);
}

/**
 * Give the message a new payload of any size, and @cmsg's level and type. Returns 0, or an error that
 * also fails the call.
 */
#define syscallbpf_cmsg_write(ctx, cmsg, src, size) \
	__syscallbpf_cmsg_put(__syscallbpf_any(ctx), cmsg, src, size)

static __always_inline int __syscallbpf_cmsg_append(struct bpf_cgroup_syscall *ctx, __u32 data_len,
						    int level, int type, const volatile void *src,
						    __u32 size)
{
	struct syscallbpf_cmsg cmsg = {};
	__u64 zeros = 0, padding;
	int err;

	err = __syscallbpf_cmsg_scan(ctx, data_len, __syscallbpf_cmsg_end_step, &cmsg, 0, 0);
	if (err != -ENOENT)
		return err;

	/* The last message may lack its padding, or be followed by bytes too few for a header. */
	padding = __syscallbpf_cmsg_padding(cmsg.next);
	if (padding) {
		err = bpf_syscall_data_replace(ctx, data_len, 0, &zeros, padding);
		if (err)
			return err;
	}
	cmsg = (struct syscallbpf_cmsg){
		.level = level,
		.type = type,
		.offset = cmsg.next + padding,
		.next = data_len + padding,
	};
	return __syscallbpf_cmsg_put(ctx, &cmsg, src, size);
}

/**
 * Add a message after the others. Returns 0, -EINVAL with nothing changed if one of them is malformed,
 * or an error that also fails the call.
 */
#define syscallbpf_cmsg_append(ctx, level, type, src, size)                                   \
	__syscallbpf_cmsg_append(__syscallbpf_any(ctx), syscallbpf_get(ctx, data_len), level, \
				 type, src, size)

#endif /* SYSCALLBPF_CMSG_BPF_H */
