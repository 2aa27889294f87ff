// SPDX-License-Identifier: GPL-2.0
/* The setsockopt and getsockopt hooks. */
#include <net/sock.h>

#include "run.h"

/* How much of a value programs see, and how long one that they have seen may be. */
#define MAX_SHOWN SZ_64K
#define MAX_OPTION SZ_64M

/* Some protocols read a whole struct whatever optlen says, so a copy is followed by zeroes. */
#define OPTION_SLACK 512

/* Sets the value as programs left it, followed by whatever was too long to show them. */
static int set_copy(struct cgroup_syscall_setsockopt *ctx, struct socket *sock, bool compat,
		    u8 __user *optval, int optlen)
{
	u32 i, shown = ctx->data_len, len = ctx->kern.copy ? shown : optlen;
	const u8 *seen = ctx->kern.data;
	u8 *value;
	int err;

	if (len > MAX_OPTION)
		return -E2BIG;
	value = kvzalloc(len + OPTION_SLACK, GFP_KERNEL_ACCOUNT);
	if (!value)
		return -ENOMEM;
	memcpy(value, seen, shown);
	if (copy_from_user(value + shown, optval + shown, len - shown)) {
		kvfree(value);
		return -EFAULT;
	}

	err = do_sock_setsockopt(sock, compat, ctx->level, ctx->optname, KERNEL_SOCKPTR(value),
				 len);

	/* IPV6_FLOWLABEL_MGR returns a new label in the value, and ignores a fault there. */
	for (i = 0; i < min_t(u32, shown, optlen); i++) {
		if (value[i] != seen[i] && put_user(value[i], optval + i))
			break;
	}
	kvfree(value);
	return err;
}

/*
 * A value that no program has looked at goes on in user memory, and so fails
 * or succeeds exactly as it would have. Once one has, only the kernel's copy
 * can be trusted to be what it saw.
 */
static int set_option(struct cgroup_syscall_setsockopt *ctx, struct socket *sock, bool compat,
		      void __user *optval, int optlen, bool faulted)
{
	if (!ctx->kern.copy && (!ctx->kern.data_read || !optval))
		return do_sock_setsockopt(sock, compat, ctx->level, ctx->optname,
					  USER_SOCKPTR(optval), optlen);
	return faulted ? -EFAULT : set_copy(ctx, sock, compat, optval, optlen);
}

int cgroup_syscall_setsockopt(struct socket *sock, int fd, bool compat, int level, int optname,
			      void __user *optval, int optlen)
{
	struct cgroup_syscall_setsockopt ctx = {};
	u32 len = min(optlen, MAX_SHOWN);
	bool faulted;
	void *value;
	int err;

	if (optlen < 0)
		return -EINVAL;
	value = kvzalloc(len, GFP_KERNEL_ACCOUNT);
	if (!value)
		return -ENOMEM;
	/* A fault must not shorten data_len, which a program may decide on alone. */
	faulted = copy_from_user(value, optval, len);

	ctx.sk = cgroup_syscall_sk(sock);
	ctx.fd = fd;
	ctx.level = level;
	ctx.optname = optname;
	cgroup_syscall_set_data(&ctx, value, len);

	if (cgroup_syscall_enter(&ctx.kern, CGROUP_SYSCALL_SETSOCKOPT))
		err = ctx.ret;
	else
		err = set_option(&ctx, sock, compat, optval, optlen, faulted);

	err = cgroup_syscall_exit(&ctx.kern, CGROUP_SYSCALL_SETSOCKOPT, err);
	cgroup_syscall_done(&ctx.kern);
	kvfree(value);
	return err;
}

static int answer_option(struct cgroup_syscall_getsockopt *ctx, sockptr_t optval, sockptr_t optlen)
{
	int len;

	if (ctx->optlen < 0)
		return -EINVAL;
	len = cgroup_syscall_copy_reply(&ctx->kern, optval, ctx->optlen);
	return len < 0 || copy_to_sockptr(optlen, &len, sizeof(len)) ? -EFAULT : 0;
}

int cgroup_syscall_getsockopt(struct socket *sock, int fd, bool compat, int level, int optname,
			      sockptr_t optval, sockptr_t optlen)
{
	struct cgroup_syscall_getsockopt ctx = {};
	int err;

	ctx.sk = cgroup_syscall_sk(sock);
	ctx.fd = fd;
	ctx.level = level;
	ctx.optname = optname;
	/* Whoever answers reports the fault, in its own order of errors. */
	if (copy_from_sockptr(&ctx.optlen, optlen, sizeof(ctx.optlen)))
		ctx.optlen = 0;

	if (cgroup_syscall_enter(&ctx.kern, CGROUP_SYSCALL_GETSOCKOPT))
		err = ctx.ret ?: answer_option(&ctx, optval, optlen);
	else
		err = do_sock_getsockopt(sock, compat, level, optname, optval, optlen);
	cgroup_syscall_done(&ctx.kern);
	return cgroup_syscall_exit(&ctx.kern, CGROUP_SYSCALL_GETSOCKOPT, err);
}
