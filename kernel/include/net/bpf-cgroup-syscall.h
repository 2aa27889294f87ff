/* SPDX-License-Identifier: GPL-2.0 */
/* The part of the cgroup syscall hooks' call sites that looks at sockets and addresses. */
#ifndef _NET_BPF_CGROUP_SYSCALL_H
#define _NET_BPF_CGROUP_SYSCALL_H

#include <linux/bpf-cgroup-syscall.h>
#include <linux/in.h>
#include <net/ipv6.h>
#include <net/sock.h>

#ifdef CONFIG_CGROUP_BPF_SYSCALL

/* Whether @name is a plain inet address that needs no device to be named. */
static __always_inline bool cgroup_syscall_is_routed(const void *name, int len)
{
	const struct sockaddr_in6 *in6 = name;
	const struct sockaddr_in *in = name;

	if (likely(len >= (int)sizeof(*in) && in->sin_family == AF_INET))
		return !ipv4_is_multicast(in->sin_addr.s_addr);
	if (len < SIN6_LEN_RFC2133 || in6->sin6_family != AF_INET6)
		return false;
	if (ipv6_addr_v4mapped(&in6->sin6_addr))
		return !ipv4_is_multicast(in6->sin6_addr.s6_addr32[3]);
	return !ipv6_addr_is_multicast(&in6->sin6_addr) &&
	       (in6->sin6_addr.s6_addr16[0] & htons(0xffc0)) != htons(0xfe80);
}

/* Whether a send to @name is of the kind BPF_SYSCALL_MSG_DEVICE. */
static __always_inline bool cgroup_syscall_involves_device(const struct sock *sk, const void *name,
							   int len)
{
	if (likely(cgroup_syscall_is_routed(name, len) && !READ_ONCE(sk->sk_bound_dev_if)))
		return false;
	return len && sk_is_inet(sk);
}

/* Whether @wanted selects a send on @sk. @name may be NULL. */
static __always_inline bool cgroup_syscall_selects_send(u8 wanted, const struct sock *sk,
							const void *name, int len, bool control)
{
	return wanted & cgroup_syscall_message_kinds(name, control) ||
	       (wanted & BPF_SYSCALL_MSG_DEVICE && name &&
		cgroup_syscall_involves_device(sk, name, len));
}

static __always_inline bool cgroup_syscall_current_wants_send(const struct socket *sock,
							      const struct msghdr *msg,
							      bool control)
{
	u8 wanted;

	rcu_read_lock();
	wanted = READ_ONCE(cgroup_syscall_current_level()->kinds[CGROUP_SYSCALL_FILTER_SEND]);
	rcu_read_unlock();
	return wanted && cgroup_syscall_selects_send(wanted, sock->sk, msg->msg_name,
						     msg->msg_namelen, control);
}

#endif /* CONFIG_CGROUP_BPF_SYSCALL */

#endif /* _NET_BPF_CGROUP_SYSCALL_H */
