/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Bounded strings. A string is a char array or a literal; it ends at a NUL or with the array. */
#ifndef SYSCALLBPF_STRING_BPF_H
#define SYSCALLBPF_STRING_BPF_H

#include <syscallbpf/kfuncs.bpf.h>

/*
 * Loops go through bpf_loop(), which the verifier checks once. It would follow a plain loop to each
 * possible length, and then check the rest of the program again for every one.
 */
struct __syscallbpf_str {
	const volatile char *text;
	__u64 size;
};

#define __syscallbpf_str(array) \
	((struct __syscallbpf_str){ (const volatile char *)(array), __syscallbpf_sizeof(array) })

static __always_inline __u8 __syscallbpf_str_at(const struct __syscallbpf_str *str, __u64 index)
{
	if (index >= str->size)
		return 0;
	return str->text[__syscallbpf_clamp(index, str->size - 1)];
}

static inline long __syscallbpf_str_len_step(__u32 index, void *str)
{
	return !__syscallbpf_str_at(str, index);
}

static __always_inline __u64 __syscallbpf_str_len(struct __syscallbpf_str str)
{
	return __syscallbpf_clamp(bpf_loop(str.size + 1, __syscallbpf_str_len_step, &str, 0) - 1,
				  str.size);
}

/** The length of @str, which the verifier knows to lie within the array. */
#define syscallbpf_str_len(str)                                             \
	__builtin_choose_expr(__builtin_constant_p(str),                    \
			      (__u64)__builtin_strlen((const char *)(str)), \
			      __syscallbpf_str_len(__syscallbpf_str(str)))

struct __syscallbpf_str_pair {
	struct __syscallbpf_str str;
	struct __syscallbpf_str prefix;
	__u64 last[2];
};

static inline long __syscallbpf_str_compare_step(__u32 index, void *data)
{
	struct __syscallbpf_str_pair *pair = data;

	pair->last[0] = __syscallbpf_str_at(&pair->str, index);
	pair->last[1] = __syscallbpf_str_at(&pair->prefix, index);
	return !pair->last[1] || pair->last[0] != pair->last[1];
}

static __always_inline bool __syscallbpf_str_match(struct __syscallbpf_str str,
						   struct __syscallbpf_str prefix, bool whole)
{
	struct __syscallbpf_str_pair pair = { .str = str, .prefix = prefix };

	bpf_loop(prefix.size + 1, __syscallbpf_str_compare_step, &pair, 0);
	return !pair.last[1] && !(whole && pair.last[0]);
}

/** Whether the strings @a and @b are equal. */
#define syscallbpf_str_equal(a, b) \
	__syscallbpf_str_match(__syscallbpf_str(a), __syscallbpf_str(b), true)

/** Whether @str starts with @prefix. */
#define syscallbpf_str_starts_with(str, prefix) \
	__syscallbpf_str_match(__syscallbpf_str(str), __syscallbpf_str(prefix), false)

static __always_inline int __syscallbpf_str_copy(char *dst, __u64 size, const volatile void *src,
						 __u64 len)
{
	if (!dst || !src)
		return -EPERM;
	if (len >= size)
		return -ENAMETOOLONG;
	/* A read that fails zeroes its destination, and clang has no memset() for large arrays. */
	bpf_probe_read_kernel(dst, size, NULL);
	bpf_probe_read_kernel(dst, __syscallbpf_clamp(len, size - 1), (const void *)src);
	return (int)len;
}

/**
 * Copy @src to the array @dst, and pad it with zeros. Returns the length, or -ENAMETOOLONG with
 * nothing written if there is no room for a NUL.
 */
#define syscallbpf_str_copy(dst, src) \
	__syscallbpf_str_copy(dst, __syscallbpf_sizeof(dst), src, syscallbpf_str_len(src))

/** syscallbpf_str_copy() into a context's @field. Returns -EPERM if the field is read-only. */
#define syscallbpf_set_str(ctx, field, src)                                            \
	__syscallbpf_str_copy(syscallbpf_array(ctx, field), sizeof((ctx)->field), src, \
			      syscallbpf_str_len(src))

static __always_inline int __syscallbpf_get_str(char *dst, __u64 size,
						struct __syscallbpf_str field)
{
	if (!field.text)
		return -EPERM;
	return __syscallbpf_str_copy(dst, size, field.text, __syscallbpf_str_len(field));
}

/** syscallbpf_str_copy() out of a context's @field. */
#define syscallbpf_get_str(ctx, field, dst)                                              \
	__syscallbpf_get_str(dst, __syscallbpf_sizeof(dst),                              \
			     (struct __syscallbpf_str){ syscallbpf_array_ro(ctx, field), \
							sizeof((ctx)->field) })

#endif /* SYSCALLBPF_STRING_BPF_H */
