/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _CGROUP_SYSCALL_CONTROL_H
#define _CGROUP_SYSCALL_CONTROL_H

#include <linux/net.h>

/**
 * struct cgroup_syscall_control - the control messages of one receive
 * @user: the caller's buffer
 * @room: its size
 * @compat: MSG_CMSG_COMPAT if it takes the 32-bit layout
 * @bounced: the protocol writes to @buf, and the caller's buffer is still empty
 * @buf: the messages that programs see, in the native layout
 * @len: bytes used in @buf
 * @kept: messages that programs do not see, in the caller's layout
 * @kept_len: bytes used in @kept
 */
struct cgroup_syscall_control {
	void __user *user;
	size_t room;
	unsigned int compat;
	bool bounced;
	u8 *buf;
	u32 len;
	u8 *kept;
	u32 kept_len;
};

int cgroup_syscall_control_begin(struct cgroup_syscall_control *ctl, struct socket *sock,
				 struct msghdr *msg);
int cgroup_syscall_control_collect(struct cgroup_syscall_control *ctl, struct msghdr *msg);
int cgroup_syscall_control_deliver(struct cgroup_syscall_control *ctl, struct msghdr *msg,
				   const void *rewritten, u32 len);

#endif /* _CGROUP_SYSCALL_CONTROL_H */
