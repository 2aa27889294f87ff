// SPDX-License-Identifier: GPL-2.0
/*
 * The ioctl hook. Drivers read user memory themselves, so a program can answer
 * or refuse a command but not rewrite one.
 */
#include <linux/compat.h>
#include <linux/if.h>
#include <linux/sockios.h>
#include <net/sock.h>

#include "run.h"

/* Bytes of the argument that a program sees, or may write if the command gives no size. */
#define MAX_ARGUMENT 256

static u32 ifreq_size(const struct cgroup_syscall_ioctl *ctx)
{
	return ctx->compat ? sizeof(struct compat_ifreq) : sizeof(struct ifreq);
}

/* The bytes that the command moves in direction @dir, or @unknown if it does not say. */
static u32 argument_size(const struct cgroup_syscall_ioctl *ctx, unsigned int dir, u32 unknown)
{
	if (_IOC_DIR(ctx->cmd) != _IOC_NONE)
		return _IOC_DIR(ctx->cmd) & dir ? _IOC_SIZE(ctx->cmd) : 0;
	return _IOC_TYPE(ctx->cmd) == SOCK_IOC_TYPE ? ifreq_size(ctx) : unknown;
}

/* Each record is one struct ifreq. As in dev_ifconf(), a NULL buffer asks for the size. */
static int answer_ifconf(const struct cgroup_syscall_ioctl *ctx, struct ifconf __user *arg)
{
	const struct cgroup_syscall_record *rec;
	int size = ifreq_size(ctx), total = 0;
	struct compat_ifconf compat;
	struct ifconf conf;
	struct ifreq ifr;

	if (!ctx->compat) {
		if (copy_from_user(&conf, arg, sizeof(conf)))
			return -EFAULT;
	} else {
		if (copy_from_user(&compat, arg, sizeof(compat)))
			return -EFAULT;
		conf.ifc_len = compat.ifc_len;
		conf.ifc_buf = compat_ptr(compat.ifcbuf);
	}

	for_each_record(rec, &ctx->kern) {
		if (conf.ifc_buf) {
			if (total + size > conf.ifc_len)
				break;
			memcpy_and_pad(&ifr, sizeof(ifr), rec->data, rec->len, 0);
			if (copy_to_user(conf.ifc_buf + total, &ifr, size))
				return -EFAULT;
		}
		total += size;
	}
	return put_user(total, &arg->ifc_len);
}

static int answer(const struct cgroup_syscall_ioctl *ctx, void __user *arg)
{
	u32 room = argument_size(ctx, _IOC_READ, MAX_ARGUMENT);

	if (ctx->cmd == SIOCGIFCONF)
		return answer_ifconf(ctx, arg);
	return cgroup_syscall_copy_reply(&ctx->kern, USER_SOCKPTR(arg), room) < 0 ? -EFAULT : 0;
}

static void init_ioctl(struct cgroup_syscall_ioctl *ctx, struct file *file, int fd,
		       unsigned int cmd, bool compat)
{
	struct socket *sock = sock_from_file(file);

	ctx->sk = sock ? cgroup_syscall_sk(sock) : NULL;
	ctx->fd = fd;
	ctx->cmd = cmd;
	ctx->compat = compat;
	cgroup_syscall_set_object(ctx, &file->f_path);
	cgroup_syscall_set_data(ctx, NULL, 0);
}

int cgroup_syscall_ioctl(struct fd f, unsigned int fd, unsigned int cmd, unsigned long arg,
			 cgroup_syscall_ioctl_t *ioctl)
{
	struct cgroup_syscall_ioctl ctx = {};
	u8 data[MAX_ARGUMENT] __uninitialized;
	void __user *argp = (void __user *)arg;
	u32 len;
	int ret;

	init_ioctl(&ctx, fd_file(f), fd, cmd, in_compat_syscall());
	ctx.arg = arg;
	len = min_t(u32, argument_size(&ctx, _IOC_WRITE, 0), sizeof(data));
	if (len)
		cgroup_syscall_set_data(&ctx, data, len - copy_from_user(data, argp, len));

	if (cgroup_syscall_enter(&ctx.kern, CGROUP_SYSCALL_IOCTL))
		ret = ctx.ret ?: answer(&ctx, argp);
	else
		ret = ioctl(f, fd, cmd, arg);
	cgroup_syscall_done(&ctx.kern);
	return cgroup_syscall_exit(&ctx.kern, CGROUP_SYSCALL_IOCTL, ret);
}

/* io_uring's SIOCINQ and SIOCOUTQ, which return the int that the ioctl would store. */
int cgroup_syscall_queue_len(struct socket *sock, unsigned int cmd, bool compat)
{
	struct cgroup_syscall_ioctl ctx = {};
	const struct proto *prot = READ_ONCE(sock->sk->sk_prot);
	int len = 0, err;

	init_ioctl(&ctx, sock->file, -1, cmd, compat);
	if (cgroup_syscall_enter(&ctx.kern, CGROUP_SYSCALL_IOCTL)) {
		cgroup_syscall_copy_reply(&ctx.kern, KERNEL_SOCKPTR(&len), sizeof(len));
		/* io_uring would take a negative length for one of its own codes. */
		err = ctx.ret ?: (len < 0 ? -EINVAL : 0);
		len = max(len, 0);
	} else {
		err = prot && prot->ioctl ? prot->ioctl(sock->sk, cmd, &len) : -EOPNOTSUPP;
	}
	cgroup_syscall_done(&ctx.kern);
	return cgroup_syscall_exit(&ctx.kern, CGROUP_SYSCALL_IOCTL, err) ?: len;
}
