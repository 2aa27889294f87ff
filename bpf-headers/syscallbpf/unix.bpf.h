/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Unix socket addresses: paths, abstract names and the unnamed one. */
#ifndef SYSCALLBPF_UNIX_BPF_H
#define SYSCALLBPF_UNIX_BPF_H

#include <syscallbpf/sockaddr.bpf.h>

#define __SYSCALLBPF_SUN_PATH 2
#define __SYSCALLBPF_SUN_LEN (__SYSCALLBPF_SUN_PATH + SYSCALLBPF_UNIX_MAX)

/* A path ends at its first NUL, or after @size bytes. */
static __always_inline int __syscallbpf_unix_path(struct syscallbpf_unix *un,
						  const volatile void *path, __u64 size)
{
	long copied;

	*un = (struct syscallbpf_unix){};
	size = __syscallbpf_clamp(size, SYSCALLBPF_UNIX_MAX + 1);
	copied = bpf_probe_read_kernel_str(un->name, size + 1, (const void *)path);
	if (copied <= 1 || copied > SYSCALLBPF_UNIX_MAX + 1) {
		*un = (struct syscallbpf_unix){};
		return copied <= 1 ? -EINVAL : -ENAMETOOLONG;
	}
	un->kind = SYSCALLBPF_UNIX_PATH;
	un->len = copied - 1;
	return 0;
}

/** Set @un to the string @path. Returns 0, -EINVAL if it is empty, or -ENAMETOOLONG. */
#define syscallbpf_unix_set_path(un, path) \
	__syscallbpf_unix_path(un, path, __syscallbpf_sizeof(path))

/** Set @un to an abstract name of @len bytes, NULs included. Returns 0 or -ENAMETOOLONG. */
static __always_inline int syscallbpf_unix_set_abstract(struct syscallbpf_unix *un,
							const volatile void *name, __u32 len)
{
	*un = (struct syscallbpf_unix){};
	if (len >= SYSCALLBPF_UNIX_MAX)
		return -ENAMETOOLONG;
	un->kind = SYSCALLBPF_UNIX_ABSTRACT;
	un->len = len;
	return (int)bpf_probe_read_kernel(un->name, __syscallbpf_clamp(len, SYSCALLBPF_UNIX_MAX),
					  (const void *)name);
}

static __always_inline int __syscallbpf_unix_read(const struct __syscallbpf_addr *at,
						  struct syscallbpf_unix *un)
{
	int err = __syscallbpf_addr_expect(at, AF_UNIX, __SYSCALLBPF_SUN_PATH);
	__u64 len = __syscallbpf_addr_len(at);
	const __u8 *sun;

	*un = (struct syscallbpf_unix){};
	if (err || len == __SYSCALLBPF_SUN_PATH)
		return err;
	/* The kernel reports the longest path with a NUL that it would not take back. */
	if (len > __SYSCALLBPF_SUN_LEN + (at->use == __SYSCALLBPF_RESULT))
		return -EINVAL;
	sun = bpf_syscall_bytes_ro(at->ctx, at->data, __SYSCALLBPF_SUN_LEN + 2);
	if (!sun)
		return -EINVAL;

	sun += __SYSCALLBPF_SUN_PATH;
	len -= __SYSCALLBPF_SUN_PATH;
	err = sun[0] ? __syscallbpf_unix_path(un, sun, len) :
		       syscallbpf_unix_set_abstract(un, sun + 1, len - 1);
	return err ? -EINVAL : 0;
}

/**
 * Read the context's address into @un. Returns 0, -ENOENT, -EAFNOSUPPORT or -EINVAL. As in the
 * kernel, a path ends at its first NUL and an abstract name does not.
 */
#define syscallbpf_unix_read(ctx, un) __syscallbpf_unix_read(__syscallbpf_addr(ctx), un)

static __always_inline int __syscallbpf_unix_write(const struct __syscallbpf_addr *at,
						   const struct syscallbpf_unix *un)
{
	__u8 *sun = bpf_syscall_bytes(at->ctx, at->data, __SYSCALLBPF_SUN_LEN + 2);
	__u64 len = un->len, total = __SYSCALLBPF_SUN_PATH + len + 1;

	if (!sun)
		return -EPERM;

	if (un->kind == SYSCALLBPF_UNIX_UNNAMED) {
		total = __SYSCALLBPF_SUN_PATH;
	} else if (un->kind == SYSCALLBPF_UNIX_ABSTRACT) {
		if (len >= SYSCALLBPF_UNIX_MAX)
			return -ENAMETOOLONG;
		sun[__SYSCALLBPF_SUN_PATH] = 0;
		bpf_probe_read_kernel(sun + __SYSCALLBPF_SUN_PATH + 1,
				      __syscallbpf_clamp(len, SYSCALLBPF_UNIX_MAX), un->name);
	} else if (un->kind == SYSCALLBPF_UNIX_PATH && len && un->name[0]) {
		if (len > SYSCALLBPF_UNIX_MAX)
			return -ENAMETOOLONG;
		len = __syscallbpf_clamp(len, SYSCALLBPF_UNIX_MAX);
		bpf_probe_read_kernel(sun + __SYSCALLBPF_SUN_PATH, len, un->name);
		sun[__SYSCALLBPF_SUN_PATH + len] = 0;
		if (at->use != __SYSCALLBPF_RESULT && total > __SYSCALLBPF_SUN_LEN)
			total = __SYSCALLBPF_SUN_LEN;
	} else {
		return -EINVAL;
	}
	__syscallbpf_addr_store(16, at, 0, AF_UNIX);
	__syscallbpf_addr_set_len(at, total);
	return 0;
}

/** Make @un the context's address. Returns 0, or -EINVAL or -ENAMETOOLONG with nothing written. */
#define syscallbpf_unix_write(ctx, un) __syscallbpf_unix_write(__syscallbpf_addr(ctx), un)

/** Whether @a and @b are spelt the same. Two paths that differ may still name one socket. */
static __always_inline bool syscallbpf_unix_equal(const volatile struct syscallbpf_unix *a,
						  const volatile struct syscallbpf_unix *b)
{
	if (a->kind != b->kind || a->len != b->len)
		return false;
#pragma unroll
	for (__u32 i = 0; i < sizeof(a->name) / 8; i++) {
		if (a->__words[i] != b->__words[i])
			return false;
	}
	return true;
}

#endif /* SYSCALLBPF_UNIX_BPF_H */
