/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* The kernel's functions for syscall hooks. Each takes any hook's context. */
#ifndef SYSCALLBPF_KFUNCS_BPF_H
#define SYSCALLBPF_KFUNCS_BPF_H

#include <syscallbpf/base.bpf.h>

/** What every context starts with. */
struct bpf_cgroup_syscall {
	__u32 answered;
};

/*
 * A recent bpftool writes these prototypes into vmlinux.h too, with the kernel's private type for
 * the context. As overloads under the plain symbol name, ours can stand beside them.
 * They are weak so that an object still loads where only a skipped program needs a missing one.
 */
#define __syscallbpf_kfunc(type, name, ...)                                            \
	extern __attribute__((overloadable)) type name(struct bpf_cgroup_syscall *ctx, \
						       __VA_ARGS__) __asm__(#name) __weak __ksym

__syscallbpf_kfunc(__u8 *, bpf_syscall_bytes, __u32 offset, __u32 rdwr_buf_size);
__syscallbpf_kfunc(__u8 *, bpf_syscall_bytes_ro, __u32 offset, __u32 rdonly_buf_size);
__syscallbpf_kfunc(int, bpf_syscall_data_read, __u32 offset, void *dst, __u32 dst__sz);
__syscallbpf_kfunc(int, bpf_syscall_data_replace, __u32 offset, __u32 len, const void *src,
		   __u32 src__sz);
__syscallbpf_kfunc(int, bpf_syscall_reply, const void *src, __u32 src__sz);
__syscallbpf_kfunc(int, bpf_syscall_bind_first, const void *addr, __u32 addr__sz);
__syscallbpf_kfunc(int, bpf_syscall_object_path, void *dst, __u32 dst__sz, __u32 flags);
__syscallbpf_kfunc(int, bpf_syscall_add_dirent, const void *name, __u32 name__sz, __u64 ino,
		   __u32 type);

#define __syscallbpf_any(ctx) ((struct bpf_cgroup_syscall *)(ctx))

/** A pointer to @size writable bytes of the context, or NULL. @size is a constant. */
#define bpf_syscall_bytes(ctx, offset, size) bpf_syscall_bytes(__syscallbpf_any(ctx), offset, size)

/** A read-only pointer to @size bytes of the context, or NULL. @size is a constant. */
#define bpf_syscall_bytes_ro(ctx, offset, size) \
	((const __u8 *)bpf_syscall_bytes_ro(__syscallbpf_any(ctx), offset, size))

/** Copy from the hook's data, and zero the rest of @dst. Returns the bytes copied. */
#define bpf_syscall_data_read(ctx, offset, dst, size) \
	bpf_syscall_data_read(__syscallbpf_any(ctx), offset, dst, size)

/** Put @size bytes in the place of @len bytes of the hook's data. A failure fails the call. */
#define bpf_syscall_data_replace(ctx, offset, len, src, size) \
	bpf_syscall_data_replace(__syscallbpf_any(ctx), offset, len, (const void *)(src), size)

/** Append a record to the answer. A failure fails the call. */
#define bpf_syscall_reply(ctx, src, size) \
	bpf_syscall_reply(__syscallbpf_any(ctx), (const void *)(src), size)

/** Have the socket bound to a sockaddr before the operation, unless it has a port by then. */
#define bpf_syscall_bind_first(ctx, addr, size) \
	bpf_syscall_bind_first(__syscallbpf_any(ctx), (const void *)(addr), size)

/** Write the resolved object's path and a NUL. Returns its length, -ENAMETOOLONG or -ENOENT. */
#define bpf_syscall_object_path(ctx, dst, size, flags) \
	bpf_syscall_object_path(__syscallbpf_any(ctx), dst, size, flags)

/** Add an entry to the listing. @size counts no NUL. A failure fails the call. */
#define bpf_syscall_add_dirent(ctx, name, size, ino, type) \
	bpf_syscall_add_dirent(__syscallbpf_any(ctx), (const void *)(name), size, ino, type)

/** A pointer to the context's array @field that can be indexed and given to helpers, or NULL. */
#define syscallbpf_array(ctx, field)                                                           \
	((__typeof__(&(ctx)->field[0]))bpf_syscall_bytes(ctx, __syscallbpf_offset(ctx, field), \
							 sizeof((ctx)->field)))

/** The same for reading alone, which also works where @field is read-only. */
#define syscallbpf_array_ro(ctx, field)        \
	((const __typeof__((ctx)->field[0]) *) \
		 bpf_syscall_bytes_ro(ctx, __syscallbpf_offset(ctx, field), sizeof((ctx)->field)))

#endif /* SYSCALLBPF_KFUNCS_BPF_H */
