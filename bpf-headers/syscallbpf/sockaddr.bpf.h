/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* The address in a context, whatever its family. */
#ifndef SYSCALLBPF_SOCKADDR_BPF_H
#define SYSCALLBPF_SOCKADDR_BPF_H

#include <syscallbpf/kfuncs.bpf.h>

/* The kernel reads the same bytes differently from one call to another. */
enum __syscallbpf_use {
	__SYSCALLBPF_RESULT,
	__SYSCALLBPF_BIND,
	__SYSCALLBPF_CONNECT,
	__SYSCALLBPF_SEND,
};

/* Where a context keeps its address. All but the pointers are constants once inlined. */
struct __syscallbpf_addr {
	struct bpf_cgroup_syscall *ctx;
	struct bpf_sock *sk;
	__u32 len;
	__u32 data;
	enum __syscallbpf_use use;
};

#define __syscallbpf_is_either(ctx, hook) \
	(__syscallbpf_is(ctx, hook) || __syscallbpf_is(ctx, hook##_exit))

#define __syscallbpf_addr(c)                                                       \
	(&(const struct __syscallbpf_addr){                                        \
		.ctx = __syscallbpf_any(c),                                        \
		.sk = (c)->sk,                                                     \
		.len = __syscallbpf_offset(c, addrlen),                            \
		.data = __syscallbpf_offset(c, ss_data),                           \
		.use = __syscallbpf_is_either(c, bind) * __SYSCALLBPF_BIND +       \
		       __syscallbpf_is_either(c, connect) * __SYSCALLBPF_CONNECT + \
		       __syscallbpf_is_either(c, sendmsg) * __SYSCALLBPF_SEND,     \
	})

#define __syscallbpf_addr_len(at) __syscallbpf_load(32, (at)->ctx, (at)->len)
#define __syscallbpf_addr_set_len(at, value) __syscallbpf_store(32, (at)->ctx, (at)->len, value)
#define __syscallbpf_addr_load(bits, at, offset) \
	__syscallbpf_load(bits, (at)->ctx, (at)->data + (offset))
#define __syscallbpf_addr_store(bits, at, offset, value) \
	__syscallbpf_store(bits, (at)->ctx, (at)->data + (offset), value)

static __always_inline int __syscallbpf_addr_family(const struct __syscallbpf_addr *at)
{
	__u64 len = __syscallbpf_addr_len(at);

	if (len < sizeof(__u16))
		return len ? -EINVAL : -ENOENT;
	return (int)__syscallbpf_addr_load(16, at, 0);
}

/**
 * The family as the caller wrote it, -ENOENT with no address, or -EINVAL for a single byte.
 * Do not pick out IP addresses with this: the kernel takes some that are not marked as such.
 */
#define syscallbpf_addr_family(ctx) __syscallbpf_addr_family(__syscallbpf_addr(ctx))

/* 0 if the address is of @family and has @min bytes, or the error that the readers return. */
static __always_inline int __syscallbpf_addr_expect(const struct __syscallbpf_addr *at, int family,
						    __u32 min)
{
	int found = __syscallbpf_addr_family(at);

	if (found < 0)
		return found;
	if (found != family)
		return -EAFNOSUPPORT;
	return __syscallbpf_addr_len(at) < min ? -EINVAL : 0;
}

#endif /* SYSCALLBPF_SOCKADDR_BPF_H */
