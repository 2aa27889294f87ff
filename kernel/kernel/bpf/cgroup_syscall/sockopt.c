// SPDX-License-Identifier: GPL-2.0
/* The setsockopt and getsockopt hooks. */
#include <linux/in6.h>
#include <net/sock.h>

#include "run.h"

/* How much of a value programs see, and how long one that they have seen may be. */
#define MAX_SHOWN SZ_64K
#define MAX_OPTION SZ_64M

/* Some protocols read a whole struct whatever optlen says, so a copy is followed by zeroes. */
#define OPTION_SLACK 512

/* Most values fit on the stack. */
#define SMALL_OPTION 32

/* Sets the option from the kernel's @value, which has OPTION_SLACK bytes of room after it. */
static int set_value(struct cgroup_syscall_setsockopt *ctx, struct socket *sock, bool compat,
		     u8 *value, u32 len, u8 __user *optval, int optlen)
{
	size_t at = offsetof(struct in6_flowlabel_req, flr_label);
	__be32 *label = (__be32 *)(value + at), asked;
	int err;

	memset(value + len, 0, OPTION_SLACK);
	asked = *label;
	err = do_sock_setsockopt(sock, compat, ctx->level, ctx->optname, KERNEL_SOCKPTR(value),
				 len);

	/* The one result that comes back in a value is IPV6_FLOWLABEL_MGR's. It ignores a fault. */
	if (*label != asked && optlen >= at + sizeof(*label))
		(void)put_user(*label, (__be32 __user *)(optval + at));
	return err;
}

/* Sets a rewritten value, or what programs saw followed by what was too long to show them. */
static int set_copy(struct cgroup_syscall_setsockopt *ctx, struct socket *sock, bool compat,
		    u8 __user *optval, int optlen)
{
	u32 shown = ctx->data_len, len = ctx->kern.copy ? shown : optlen;
	u8 *value;
	int err;

	if (len > MAX_OPTION)
		return -E2BIG;
	value = kvmalloc(len + OPTION_SLACK, GFP_KERNEL_ACCOUNT);
	if (!value)
		return -ENOMEM;
	memcpy(value, ctx->kern.data, shown);
	if (copy_from_user(value + shown, optval + shown, len - shown))
		err = -EFAULT;
	else
		err = set_value(ctx, sock, compat, value, len, optval, optlen);
	kvfree(value);
	return err;
}

int cgroup_syscall_setsockopt(struct socket *sock, int fd, bool compat, int level, int optname,
			      void __user *optval, int optlen)
{
	u8 small[SMALL_OPTION + OPTION_SLACK] __aligned(8) __uninitialized;
	struct cgroup_syscall_setsockopt ctx = {};
	u32 len = min(optlen, MAX_SHOWN);
	bool faulted;
	u8 *value;
	int err;

	if (optlen < 0)
		return -EINVAL;
	value = len <= SMALL_OPTION ? small : kvmalloc(len + OPTION_SLACK, GFP_KERNEL_ACCOUNT);
	if (!value)
		return -ENOMEM;
	/* A fault must not shorten data_len, which a program may decide on alone. */
	faulted = copy_from_user(value, optval, len);

	ctx.sk = cgroup_syscall_sk(sock);
	ctx.fd = fd;
	ctx.level = level;
	ctx.optname = optname;
	cgroup_syscall_set_data(&ctx, value, len);

	/*
	 * A value that no program has looked at goes on in user memory, and so
	 * fails or succeeds exactly as it would have. Once one has, only the
	 * kernel's copy can be trusted to be what it saw.
	 */
	if (cgroup_syscall_enter(&ctx.kern, CGROUP_SYSCALL_SETSOCKOPT))
		err = ctx.ret;
	else if (!ctx.kern.copy && (!ctx.kern.data_read || !optval))
		err = do_sock_setsockopt(sock, compat, ctx.level, ctx.optname, USER_SOCKPTR(optval),
					 optlen);
	else if (faulted)
		err = -EFAULT;
	else if (ctx.kern.copy || len < optlen)
		err = set_copy(&ctx, sock, compat, optval, optlen);
	else
		err = set_value(&ctx, sock, compat, value, len, optval, optlen);

	err = cgroup_syscall_exit(&ctx.kern, CGROUP_SYSCALL_SETSOCKOPT, err);
	cgroup_syscall_done(&ctx.kern);
	if (value != small)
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
