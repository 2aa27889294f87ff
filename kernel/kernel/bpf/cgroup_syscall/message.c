// SPDX-License-Identifier: GPL-2.0
/*
 * The sendmsg and recvmsg hooks.
 *
 * io_uring retries with the same struct msghdr, so a rewrite is only lent to
 * it for the length of the operation.
 */
#include <linux/uio.h>
#include <net/sock.h>

#include "control.h"
#include "run.h"

/* These describe the caller's buffers to the protocol. Programs never see them. */
#define HIDDEN_FLAGS (MSG_CMSG_COMPAT | MSG_INTERNAL_SENDMSG_FLAGS)

/* These mean the same on every road, so a program may set or clear them. */
#define SEND_FLAGS \
	(MSG_OOB | MSG_DONTROUTE | MSG_EOR | MSG_CONFIRM | MSG_NOSIGNAL | MSG_MORE | MSG_FASTOPEN)
#define RECV_FLAGS (MSG_OOB | MSG_PEEK | MSG_WAITALL | MSG_CMSG_CLOEXEC)

static u32 take_bits(u32 old, u32 new, u32 mask)
{
	return (old & ~mask) | (new & mask);
}

/* A caller that passed MSG_DONTWAIT may hold locks, so that flag can only be added. */
static u32 rewrite_flags(u32 old, u32 new, u32 mask)
{
	return take_bits(old, new, mask) | (new & MSG_DONTWAIT);
}

/*
 * Makes an iterator that started with @room bytes agree with a @ret that a
 * program chose. Bytes that were never received read as zero.
 */
static int settle(struct iov_iter *iter, size_t room, int ret)
{
	size_t done = room - iov_iter_count(iter), claimed = max(ret, 0);

	if (done >= claimed)
		iov_iter_revert(iter, done - claimed);
	else if (iov_iter_rw(iter) == WRITE)
		iov_iter_advance(iter, claimed - done);
	else if (iov_iter_zero(claimed - done, iter) != claimed - done)
		return -EFAULT;
	return ret;
}

static noinline int send_rewritten(struct cgroup_syscall_sendmsg *ctx, struct socket *sock,
				   struct msghdr *msg)
{
	size_t controllen = msg->msg_controllen;
	bool control_is_user = msg->msg_control_is_user;
	void *name = msg->msg_name, *control = msg->msg_control;
	int namelen = msg->msg_namelen, flags = msg->msg_flags;
	int ret;

	/* An empty address is not the same as none. */
	msg->msg_name = ctx->addrlen || (name && !namelen) ? ctx->ss_data : NULL;
	msg->msg_namelen = ctx->addrlen;
	msg->msg_flags = rewrite_flags(flags, ctx->flags, SEND_FLAGS);
	if (ctx->kern.copy) {
		msg->msg_control = ctx->kern.copy;
		msg->msg_controllen = ctx->data_len;
		msg->msg_control_is_user = false;
	}

	ret = sock_sendmsg(sock, msg);

	msg->msg_name = name;
	msg->msg_namelen = namelen;
	msg->msg_flags = flags;
	msg->msg_control = control;
	msg->msg_controllen = controllen;
	msg->msg_control_is_user = control_is_user;
	return ret;
}

/* Whether it had no address, and the programs have left it all as it was. */
static bool is_bare(const struct cgroup_syscall_sendmsg *ctx, const struct msghdr *msg)
{
	return !msg->msg_name && !ctx->addrlen && !ctx->kern.copy && !ctx->kern.reply &&
	       ctx->flags == (msg->msg_flags & ~HIDDEN_FLAGS);
}

/* @msg holds the kernel's copies of the address and the control messages. */
int cgroup_syscall_sendmsg(struct socket *sock, struct msghdr *msg)
{
	struct cgroup_syscall_sendmsg ctx = {};
	size_t room = msg_data_left(msg);
	int result, ret;
	bool answered;

	ctx.sk = cgroup_syscall_sk(sock);
	ctx.flags = msg->msg_flags & ~HIDDEN_FLAGS;
	ctx.len = min_t(size_t, room, INT_MAX);
	cgroup_syscall_set_data(&ctx, msg->msg_control, msg->msg_controllen);
	if (msg->msg_name) {
		ctx.addrlen = msg->msg_namelen;
		memcpy(ctx.ss_data, msg->msg_name, msg->msg_namelen);
	}

	answered = cgroup_syscall_enter(&ctx.kern, CGROUP_SYSCALL_SENDMSG);
	if (answered)
		result = ctx.ret;
	else if (likely(is_bare(&ctx, msg)))
		result = __sock_sendmsg(sock, msg);
	else
		result = cgroup_syscall_bind_requested(&ctx.kern, sock) ?:
				 send_rewritten(&ctx, sock, msg);

	ret = cgroup_syscall_exit(&ctx.kern, CGROUP_SYSCALL_SENDMSG, result);
	cgroup_syscall_done(&ctx.kern);
	return answered || ret != result ? settle(&msg->msg_iter, room, ret) : ret;
}

static void init_receive(struct cgroup_syscall_recvmsg *ctx, struct socket *sock, size_t room,
			 int flags)
{
	ctx->sk = cgroup_syscall_sk(sock);
	ctx->flags = flags & ~MSG_CMSG_COMPAT;
	ctx->len = min_t(size_t, room, INT_MAX);
	cgroup_syscall_set_data(ctx, NULL, 0);
}

/* Receives the source and the control messages where only programs can see them. */
static int receive(struct cgroup_syscall_recvmsg *ctx, struct cgroup_syscall_control *ctl,
		   struct socket *sock, struct msghdr *msg, int flags)
{
	u32 new_flags = rewrite_flags(flags, ctx->flags, RECV_FLAGS);
	int namelen = msg->msg_namelen, ret, err;
	struct kiocb *iocb = msg->msg_iocb;
	void *name = msg->msg_name;

	err = cgroup_syscall_control_begin(ctl, sock, msg);
	if (err)
		return err;
	msg->msg_name = ctx->ss_data;
	msg->msg_namelen = 0;
	/* AF_ALG would complete it later, behind the back of the exit programs. */
	msg->msg_iocb = NULL;
	/* Descriptors are installed according to msg_flags. */
	msg->msg_flags = take_bits(msg->msg_flags, new_flags,
				   (flags ^ new_flags) & MSG_CMSG_CLOEXEC);

	ret = sock_recvmsg(sock, msg, new_flags);

	if (ret >= 0)
		ctx->addrlen = clamp_t(int, msg->msg_namelen, 0, sizeof(ctx->ss_data));
	msg->msg_name = name;
	msg->msg_namelen = namelen;
	msg->msg_iocb = iocb;

	err = cgroup_syscall_control_collect(ctl, msg);
	cgroup_syscall_set_data(ctx, ctl->buf, ctl->len);
	return err ?: ret;
}

int cgroup_syscall_recvmsg(struct socket *sock, struct msghdr *msg, int flags)
{
	struct cgroup_syscall_recvmsg ctx = {};
	struct cgroup_syscall_control ctl = {
		.user = msg->msg_control_user,
		.room = msg->msg_controllen,
	};
	size_t room = msg_data_left(msg);
	int result, ret;
	bool answered;

	init_receive(&ctx, sock, room, flags);
	ctx.kern.kinds = cgroup_syscall_message_kinds(msg->msg_name, msg->msg_controllen);
	answered = cgroup_syscall_enter(&ctx.kern, CGROUP_SYSCALL_RECVMSG);
	result = answered ? ctx.ret : receive(&ctx, &ctl, sock, msg, flags);

	ctx.msg_flags = msg->msg_flags & ~MSG_CMSG_COMPAT;
	ret = cgroup_syscall_exit(&ctx.kern, CGROUP_SYSCALL_RECVMSG, result);

	/* A failure leaves msg_flags fit for a retry. */
	if (ret >= 0) {
		msg->msg_flags = take_bits(ctx.msg_flags, msg->msg_flags, MSG_CMSG_COMPAT);
		if (msg->msg_name) {
			memcpy(msg->msg_name, ctx.ss_data, ctx.addrlen);
			msg->msg_namelen = ctx.addrlen;
		}
	}
	if (ret >= 0 || ret == result)
		ret = cgroup_syscall_control_deliver(&ctl, msg, ctx.kern.copy, ctx.data_len) ?: ret;

	if (ctl.buf)
		kvfree(ctl.buf);
	cgroup_syscall_done(&ctx.kern);
	if (!answered && ret == result)
		return ret;
	/* To TCP, MSG_TRUNC means discard: there need not be a buffer. */
	if ((flags & MSG_TRUNC) && sock->type == SOCK_STREAM && sk_is_inet(sock->sk))
		return ret;
	return settle(&msg->msg_iter, room, ret);
}

ssize_t cgroup_syscall_splice_read(struct socket *sock, loff_t *ppos, struct pipe_inode_info *pipe,
				   size_t len, unsigned int flags)
{
	struct cgroup_syscall_recvmsg ctx = {};
	int spliced = 0, ret;

	init_receive(&ctx, sock, len, 0);
	ctx.kern.kinds = CGROUP_SYSCALL_ANY;
	if (cgroup_syscall_enter(&ctx.kern, CGROUP_SYSCALL_RECVMSG))
		ret = ctx.ret;
	else
		ret = spliced = READ_ONCE(sock->ops)->splice_read(sock, ppos, pipe, len, flags);

	ret = cgroup_syscall_exit(&ctx.kern, CGROUP_SYSCALL_RECVMSG, ret);
	cgroup_syscall_done(&ctx.kern);
	/* The count has to be what the pipe now holds. */
	return ret > 0 && ret != spliced ? -EINVAL : ret;
}
