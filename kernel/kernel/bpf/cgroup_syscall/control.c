// SPDX-License-Identifier: GPL-2.0
/*
 * Received control messages, on their way past the recvmsg exit programs.
 *
 * Protocols write them to a kernel buffer, and the caller gets them afterwards.
 * AF_UNIX cannot: it installs descriptors as it writes, and insists on user
 * memory for that. There the credentials are read back, and written again if a
 * program changes them.
 */
#include <linux/compat.h>
#include <net/compat.h>
#include <net/sock.h>

#include "control.h"

/* More than any protocol emits for one message. */
#define MAX_CONTROL SZ_64K

/* put_cmsg_compat() converts this much of a time stamp, whatever its length. */
#define MAX_CONVERTED (3 * sizeof(struct __kernel_old_timespec))

int cgroup_syscall_control_begin(struct cgroup_syscall_control *ctl, struct socket *sock,
				 struct msghdr *msg)
{
	ctl->compat = msg->msg_flags & MSG_CMSG_COMPAT;
	if (!ctl->user || !ctl->room || sock->sk->sk_family == AF_UNIX)
		return 0;
	/* HCI lays out its own time stamps for 32-bit callers. */
	if (ctl->compat && sock->sk->sk_family == AF_BLUETOOTH)
		return 0;

	/* With the caller's own size, the protocol truncates as it would have. */
	ctl->len = min_t(size_t, ctl->room, MAX_CONTROL) * (ctl->compat ? 2 : 1);
	ctl->buf = kvzalloc(ctl->len, GFP_KERNEL_ACCOUNT);
	if (!ctl->buf)
		return -ENOMEM;

	ctl->bounced = true;
	msg->msg_control = ctl->buf;
	msg->msg_controllen = ctl->len;
	msg->msg_control_is_user = false;
	msg->msg_flags &= ~ctl->compat;
	return 0;
}

static size_t caller_alignment(const struct cgroup_syscall_control *ctl)
{
	return ctl->compat ? sizeof(u32) : sizeof(long);
}

/* Reads the header at @raw, in the caller's layout. Returns its size, or 0 if it is not whole. */
static size_t read_header(const struct cgroup_syscall_control *ctl, const u8 *raw, size_t left,
			  struct cmsghdr *cmsg)
{
	const struct compat_cmsghdr *compat = (const void *)raw;
	size_t size = ctl->compat ? sizeof(*compat) : sizeof(*cmsg);

	if (left < size)
		return 0;
	if (ctl->compat)
		*cmsg = (struct cmsghdr){ compat->cmsg_len, compat->cmsg_level, compat->cmsg_type };
	else
		memcpy(cmsg, raw, size);
	return cmsg->cmsg_len >= size && cmsg->cmsg_len <= left ? size : 0;
}

/* Another thread may be writing the caller's buffer, so none of it is trusted. */
static int read_back(struct cgroup_syscall_control *ctl, size_t used)
{
	size_t shown_room = 2 * ALIGN(used, sizeof(long)), pos, step, header;
	struct cmsghdr cmsg;
	u8 *raw;

	ctl->buf = kvzalloc(shown_room + used, GFP_KERNEL_ACCOUNT);
	if (!ctl->buf)
		return -ENOMEM;
	raw = ctl->buf + shown_room;
	ctl->kept = raw;
	/* The padding after the last message was never written, and need not be mapped. */
	used -= copy_from_user(raw, ctl->user, used);

	for (pos = 0; (header = read_header(ctl, raw + pos, used - pos, &cmsg)); pos += step) {
		size_t len = cmsg.cmsg_len - header;

		step = min(ALIGN(cmsg.cmsg_len, caller_alignment(ctl)), used - pos);
		if (cmsg.cmsg_level == SOL_SOCKET &&
		    (cmsg.cmsg_type == SCM_CREDENTIALS || cmsg.cmsg_type == SCM_SECURITY)) {
			cmsg.cmsg_len = CMSG_LEN(len);
			memcpy(ctl->buf + ctl->len, &cmsg, sizeof(cmsg));
			memcpy(ctl->buf + ctl->len + sizeof(cmsg), raw + pos + header, len);
			ctl->len += CMSG_SPACE(len);
		} else {
			memmove(ctl->kept + ctl->kept_len, raw + pos, step);
			ctl->kept_len += step;
		}
	}
	return 0;
}

/* After the receive: points @msg at the caller's buffer again, and leaves ctl->buf for programs. */
int cgroup_syscall_control_collect(struct cgroup_syscall_control *ctl, struct msghdr *msg)
{
	if (!ctl->bounced) {
		size_t used = ctl->room - msg->msg_controllen;

		return used ? read_back(ctl, used) : 0;
	}

	ctl->len -= msg->msg_controllen;
	msg->msg_control_user = ctl->user;
	msg->msg_controllen = ctl->room;
	msg->msg_control_is_user = true;
	msg->msg_flags |= ctl->compat;
	return 0;
}

/* Well formed, and naming no descriptor. */
static bool valid_messages(const struct msghdr *list)
{
	struct cmsghdr *cmsg;
	size_t end = 0;

	for_each_cmsghdr(cmsg, (struct msghdr *)list) {
		if (!CMSG_OK(list, cmsg))
			return false;
		if (cmsg->cmsg_level == SOL_SOCKET &&
		    (cmsg->cmsg_type == SCM_RIGHTS || cmsg->cmsg_type == SCM_PIDFD))
			return false;
		end += CMSG_ALIGN(cmsg->cmsg_len);
	}
	return end >= list->msg_controllen;
}

static void put_messages(struct msghdr *msg, struct msghdr *list)
{
	struct cmsghdr *cmsg;

	for_each_cmsghdr(cmsg, list) {
		u8 padded[MAX_CONVERTED] __aligned(8) = {};
		void *data = CMSG_DATA(cmsg);
		size_t len;

		if (!CMSG_OK(list, cmsg))
			break;
		len = cmsg->cmsg_len - sizeof(*cmsg);
		if (len < sizeof(padded))
			data = memcpy(padded, data, len);
		/* Protocols ignore a fault here too. */
		put_cmsg(msg, cmsg->cmsg_level, cmsg->cmsg_type, len, data);
	}
}

/* Gives the caller the @len bytes of @rewritten or, if that is NULL, what was received. */
int cgroup_syscall_control_deliver(struct cgroup_syscall_control *ctl, struct msghdr *msg,
				   const void *rewritten, u32 len)
{
	size_t withheld = 0;
	struct msghdr list;

	if (!rewritten && !ctl->bounced)
		return 0;
	list.msg_control = rewritten ? (void *)rewritten : ctl->buf;
	list.msg_controllen = len;
	if (rewritten && !valid_messages(&list))
		return -EINVAL;

	/* The descriptors are open already, so their messages must not be the ones cut off. */
	if (ctl->kept_len)
		withheld = ctl->room - ALIGN_DOWN(ctl->room - ctl->kept_len, caller_alignment(ctl));
	msg->msg_control_user = ctl->user;
	msg->msg_controllen = ctl->room - withheld;
	put_messages(msg, &list);

	if (copy_to_user(msg->msg_control_user, ctl->kept, ctl->kept_len))
		return -EFAULT;
	msg->msg_control_user += ctl->kept_len;
	msg->msg_controllen += withheld - ctl->kept_len;
	return 0;
}
