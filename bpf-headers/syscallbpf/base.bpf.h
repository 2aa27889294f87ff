/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* The types and libbpf's helpers, from vmlinux.h if it came first and from the UAPI if not. */
#ifndef SYSCALLBPF_BASE_BPF_H
#define SYSCALLBPF_BASE_BPF_H

#ifndef __VMLINUX_H__
#include <stdbool.h>
#include <linux/types.h>
#include <linux/bpf.h>
#include <linux/in.h>
#include <linux/in6.h>
#include <linux/netlink.h>
#include <linux/un.h>
#endif

#include <asm-generic/errno.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_endian.h>
#include <linux/bpf_cgroup_syscall.h>
#include <syscallbpf/constants.bpf.h>
#include <syscallbpf/types.h>

/**
 * Marks a global that the loader sets, and that is constant from then on. libbpf's idiom for that,
 * "const volatile", fails for structs: clang compiles a copy of one with the initial value.
 *
 * From version 15, clang assumes nothing about a weak constant. Before, it has to be given a
 * variable in the constants' section, which later versions would split in two.
 */
#if __clang_major__ >= 15
#define SYSCALLBPF_SETTING __weak const
#else
#define SYSCALLBPF_SETTING __attribute__((section(".rodata")))
#endif

#define __syscallbpf_offset(ptr, field) __builtin_offsetof(__typeof__(*(ptr)), field)

#define __syscallbpf_is(ctx, hook) \
	__builtin_types_compatible_p(__typeof__(*(ctx)), struct bpf_cgroup_syscall_##hook)

/* The size of an array. A pointer does not compile, since its size would cut a string short. */
#define __syscallbpf_sizeof(array)                                                     \
	({                                                                             \
		_Static_assert(!__builtin_types_compatible_p(__typeof__(array),        \
							     __typeof__(&(array)[0])), \
			       "pass an array or a string literal, not a pointer");    \
		sizeof(array);                                                         \
	})

/*
 * The verifier accepts a context or a socket only as "pointer + constant" within one instruction.
 * Given plain C, clang is free to add first and load later, and does so when two branches touch
 * different fields. It cannot take these apart.
 */
#define __syscallbpf_load(bits, base, offset)                      \
	({                                                         \
		__u64 __loaded;                                    \
		asm volatile("%0 = *(u" #bits " *)(%1 + %2)"       \
			     : "=r"(__loaded)                      \
			     : "r"(base), "i"(offset)              \
			     : "memory");                          \
		__builtin_assume(__loaded == (__u##bits)__loaded); \
		__loaded;                                          \
	})

#define __syscallbpf_store(bits, base, offset, value)              \
	asm volatile("*(u" #bits " *)(%0 + %1) = %2"               \
		     :                                             \
		     : "r"(base), "i"(offset), "r"((__u64)(value)) \
		     : "memory")

/**
 * Read the scalar @field of a context or of a struct bpf_sock, in a way that clang cannot turn
 * into pointer arithmetic. For when the verifier says "dereference of modified ctx ptr".
 */
#define syscallbpf_get(ptr, field)                                                               \
	((__typeof__((ptr)->field))(sizeof((ptr)->field) == 1 ?                                  \
					    __syscallbpf_load(8, ptr,                            \
							      __syscallbpf_offset(ptr, field)) : \
				    sizeof((ptr)->field) == 2 ?                                  \
					    __syscallbpf_load(16, ptr,                           \
							      __syscallbpf_offset(ptr, field)) : \
				    sizeof((ptr)->field) == 4 ?                                  \
					    __syscallbpf_load(32, ptr,                           \
							      __syscallbpf_offset(ptr, field)) : \
					    __syscallbpf_load(64, ptr,                           \
							      __syscallbpf_offset(ptr, field))))

/** Write the scalar @field of a context, likewise. */
#define syscallbpf_set(ctx, field, value)                                                       \
	({                                                                                      \
		__typeof__((ctx)->field) __stored = (value);                                    \
		if (sizeof(__stored) == 1)                                                      \
			__syscallbpf_store(8, ctx, __syscallbpf_offset(ctx, field), __stored);  \
		else if (sizeof(__stored) == 2)                                                 \
			__syscallbpf_store(16, ctx, __syscallbpf_offset(ctx, field), __stored); \
		else if (sizeof(__stored) == 4)                                                 \
			__syscallbpf_store(32, ctx, __syscallbpf_offset(ctx, field), __stored); \
		else                                                                            \
			__syscallbpf_store(64, ctx, __syscallbpf_offset(ctx, field), __stored); \
	})

/* @value, at most @limit, in a register whose bound the verifier has seen. */
static __always_inline __u64 __syscallbpf_clamp(__u64 value, __u64 limit)
{
	asm volatile("if %0 <= %1 goto +1; %0 = %1" : "+r"(value) : "r"(limit));
	return value;
}

#endif /* SYSCALLBPF_BASE_BPF_H */
