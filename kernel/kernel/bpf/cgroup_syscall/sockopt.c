// SPDX-License-Identifier: GPL-2.0
/* The setsockopt and getsockopt hooks. */
#include <net/sock.h>

#include "internal.h"

#define MAX_OPTION SZ_64K

/* Some protocols read a whole struct whatever optlen says, so the copy is followed by zeroes. */
#define OPTION_SLACK 512

/*
 * A value that no program has looked at goes on in user memory, and so fails
 * or succeeds exactly as it would have. Once one has, only the kernel's copy
 * can be trusted to be what it saw.
 */
static int set_option(struct cgroup_syscall_setsockopt *ctx, struct socket *sock, bool compat,
		      void __user *optval, int optlen)
{
	sockptr_t value = USER_SOCKPTR(optval);

	if (ctx->kern.copy || (ctx->kern.data_read && optval)) {
		if (!ctx->kern.copy && optlen && !ctx->data_len)
			return -EFAULT;
		value = KERNEL_SOCKPTR((void *)ctx->kern.data);
		optlen = ctx->data_len;
	}
	return do_sock_setsockopt(sock, compat, ctx->level, ctx->optname, value, optlen);
}

int cgroup_syscall_setsockopt(struct socket *sock, int fd, bool compat, int level, int optname,
			      void __user *optval, int optlen)
{
	struct cgroup_syscall_setsockopt ctx __uninitialized;
	u32 len = min(optlen, MAX_OPTION);
	void *value;
	int err;

	if (optlen < 0)
		return -EINVAL;
	value = kvzalloc(len + OPTION_SLACK, GFP_KERNEL_ACCOUNT);
	if (!value)
		return -ENOMEM;
	len -= copy_from_user(value, optval, len);

	cgroup_syscall_setsockopt_init(&ctx);
	ctx.sk = cgroup_syscall_sk(sock);
	ctx.fd = fd;
	ctx.level = level;
	ctx.optname = optname;
	cgroup_syscall_set_data(&ctx, value, len);

	if (cgroup_syscall_enter(&ctx.kern, CGROUP_SYSCALL_SETSOCKOPT))
		err = ctx.ret;
	else
		err = set_option(&ctx, sock, compat, optval, optlen);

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
	struct cgroup_syscall_getsockopt ctx __uninitialized;
	int err;

	cgroup_syscall_getsockopt_init(&ctx);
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
