/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* A hook's data as text: a path, the name of a directory entry or an option's value. */
#ifndef SYSCALLBPF_DATA_BPF_H
#define SYSCALLBPF_DATA_BPF_H

#include <syscallbpf/string.bpf.h>
#include <syscallbpf/verdict.bpf.h>

#define __SYSCALLBPF_CHUNK 32

struct __syscallbpf_data_match {
	struct bpf_cgroup_syscall *ctx;
	const volatile char *text;
	__u64 offset;
	__u64 len;
	__u64 difference;
};

static inline long __syscallbpf_data_match_step(__u32 index, void *data)
{
	struct __syscallbpf_data_match *match = data;
	__u64 done = (__u64)index * __SYSCALLBPF_CHUNK;
	__u64 size = __syscallbpf_clamp(match->len - done, __SYSCALLBPF_CHUNK);
	__u64 a[__SYSCALLBPF_CHUNK / 8] = {}, b[__SYSCALLBPF_CHUNK / 8] = {};

	bpf_syscall_data_read(match->ctx, match->offset + done, a, size);
	bpf_probe_read_kernel(b, size, (const char *)match->text + done);
	match->difference = (a[0] ^ b[0]) | (a[1] ^ b[1]) | (a[2] ^ b[2]) | (a[3] ^ b[3]);
	return match->difference != 0;
}

enum __syscallbpf_anchor {
	__SYSCALLBPF_WHOLE,
	__SYSCALLBPF_START,
	__SYSCALLBPF_END,
};

static __always_inline bool __syscallbpf_data_match(struct bpf_cgroup_syscall *ctx, __u64 data_len,
						    const volatile char *text, __u64 len,
						    enum __syscallbpf_anchor anchor)
{
	struct __syscallbpf_data_match match = {
		.ctx = ctx,
		.text = text,
		.offset = anchor == __SYSCALLBPF_END ? data_len - len : 0,
		.len = len,
	};

	if (anchor == __SYSCALLBPF_WHOLE ? data_len != len : data_len < len)
		return false;
	bpf_loop((len + __SYSCALLBPF_CHUNK - 1) / __SYSCALLBPF_CHUNK, __syscallbpf_data_match_step,
		 &match, 0);
	return !match.difference;
}

#define __syscallbpf_data_has(ctx, str, anchor)                                            \
	__syscallbpf_data_match(__syscallbpf_any(ctx), syscallbpf_get(ctx, data_len), str, \
				syscallbpf_str_len(str), anchor)

/** Whether the data is @str, with no NUL. */
#define syscallbpf_data_equal(ctx, str) __syscallbpf_data_has(ctx, str, __SYSCALLBPF_WHOLE)

/** Whether the data starts with @str. */
#define syscallbpf_data_starts_with(ctx, str) __syscallbpf_data_has(ctx, str, __SYSCALLBPF_START)

/** Whether the data ends with @str. */
#define syscallbpf_data_ends_with(ctx, str) __syscallbpf_data_has(ctx, str, __SYSCALLBPF_END)

static __always_inline int __syscallbpf_data_get(struct bpf_cgroup_syscall *ctx, char *dst,
						 __u32 size)
{
	int len = bpf_syscall_data_read(ctx, 0, dst, size);

	dst[size - 1] = 0;
	return len == (int)size ? -ENAMETOOLONG : len;
}

/**
 * Copy the data to the array @dst, and pad it with zeros. Returns the length, or -ENAMETOOLONG with
 * as much as fits before a NUL.
 */
#define syscallbpf_data_get(ctx, dst) \
	__syscallbpf_data_get(__syscallbpf_any(ctx), dst, __syscallbpf_sizeof(dst))

/** Make @str the data, with no NUL. Returns 0, or an error that also fails the call. */
#define syscallbpf_data_set(ctx, str)                                        \
	bpf_syscall_data_replace(ctx, 0, syscallbpf_get(ctx, data_len), str, \
				 syscallbpf_str_len(str))

/** Answer with the text @str, with no NUL. */
#define syscallbpf_answer_text(ctx, str) syscallbpf_answer_with(ctx, str, syscallbpf_str_len(str))

#endif /* SYSCALLBPF_DATA_BPF_H */
