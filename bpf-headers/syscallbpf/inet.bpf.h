/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* IPv4 and IPv6 socket addresses, read as the kernel will read them. */
#ifndef SYSCALLBPF_INET_BPF_H
#define SYSCALLBPF_INET_BPF_H

#include <syscallbpf/ip.bpf.h>
#include <syscallbpf/sockaddr.bpf.h>

#define __SYSCALLBPF_SIN_LEN 16
#define __SYSCALLBPF_SIN6_LEN 28
/* RFC 2133's sockaddr_in6 had no scope id, and Linux still takes it. */
#define __SYSCALLBPF_SIN6_MIN 24

/* The family that the kernel will take the address for, or AF_UNSPEC if it will use none. */
static __always_inline int __syscallbpf_inet_family(const struct __syscallbpf_addr *at, int written)
{
	__u32 protocol;

	if (written == AF_INET)
		return AF_INET;

	if (at->use == __SYSCALLBPF_BIND && syscallbpf_get(at->sk, family) == AF_INET) {
		/* raw_bind() never looks at the family; __inet_bind() forgives it on a wildcard. */
		if (syscallbpf_get(at->sk, type) == SOCK_RAW)
			return AF_INET;
		if (written == AF_UNSPEC && !__syscallbpf_addr_load(32, at, 4))
			return AF_INET;
	}

	if (at->use == __SYSCALLBPF_SEND && written == AF_UNSPEC) {
		/* A send takes AF_UNSPEC for the socket's family, but udpv6_sendmsg() for none. */
		if (syscallbpf_get(at->sk, family) == AF_INET)
			return AF_INET;
		protocol = syscallbpf_get(at->sk, protocol);
		if (syscallbpf_get(at->sk, family) == AF_INET6 &&
		    (syscallbpf_get(at->sk, type) == SOCK_RAW ||
		     (protocol != IPPROTO_UDP && protocol != IPPROTO_UDPLITE)))
			return AF_INET6;
	}
	return written;
}

static __always_inline int __syscallbpf_inet_read(const struct __syscallbpf_addr *at,
						  struct syscallbpf_inet *inet)
{
	__u64 len = __syscallbpf_addr_len(at);
	int family;

	*inet = (struct syscallbpf_inet){};
	if (len < sizeof(__u16))
		return len ? -EINVAL : -ENOENT;

	family = __syscallbpf_inet_family(at, (int)__syscallbpf_addr_load(16, at, 0));
	if (family == AF_INET) {
		if (len < __SYSCALLBPF_SIN_LEN)
			return -EINVAL;
		syscallbpf_ip_set4(&inet->ip, __syscallbpf_addr_load(32, at, 4));
	} else if (family == AF_INET6) {
		if (len < __SYSCALLBPF_SIN6_MIN)
			return -EINVAL;
		inet->flowinfo = __syscallbpf_addr_load(32, at, 4);
		inet->ip.halves[0] = __syscallbpf_addr_load(64, at, 8);
		inet->ip.halves[1] = __syscallbpf_addr_load(64, at, 16);
		if (len >= __SYSCALLBPF_SIN6_LEN)
			inet->scope_id = __syscallbpf_addr_load(32, at, 24);
	} else {
		return family == AF_UNSPEC ? -ENOENT : -EAFNOSUPPORT;
	}
	inet->family = family;
	inet->port = bpf_ntohs(__syscallbpf_addr_load(16, at, 2));
	return 0;
}

/**
 * Read the context's address into @inet. Returns 0, or zeroes @inet and returns -ENOENT (no address,
 * as in a plain send or a disconnect), -EAFNOSUPPORT (another family) or -EINVAL (too short).
 * After an error the kernel will not use the bytes as an IP address either.
 */
#define syscallbpf_inet_read(ctx, inet) __syscallbpf_inet_read(__syscallbpf_addr(ctx), inet)

static __always_inline int __syscallbpf_inet_write(const struct __syscallbpf_addr *at,
						   const struct syscallbpf_inet *inet)
{
	if (inet->family == AF_INET6) {
		__syscallbpf_addr_store(32, at, 4, inet->flowinfo);
		__syscallbpf_addr_store(64, at, 8, inet->ip.halves[0]);
		__syscallbpf_addr_store(64, at, 16, inet->ip.halves[1]);
		__syscallbpf_addr_store(32, at, 24, inet->scope_id);
		__syscallbpf_addr_set_len(at, __SYSCALLBPF_SIN6_LEN);
	} else if (inet->family == AF_INET && syscallbpf_ip_is4(&inet->ip)) {
		__syscallbpf_addr_store(32, at, 4, inet->ip.words[3]);
		__syscallbpf_addr_store(64, at, 8, 0);
		__syscallbpf_addr_set_len(at, __SYSCALLBPF_SIN_LEN);
	} else {
		return -EAFNOSUPPORT;
	}
	__syscallbpf_addr_store(16, at, 0, inet->family);
	__syscallbpf_addr_store(16, at, 2, bpf_htons(inet->port));
	return 0;
}

/**
 * Make @inet the context's address, in the form that its family names. Returns 0, or -EAFNOSUPPORT
 * with nothing written if that form cannot hold the address.
 */
#define syscallbpf_inet_write(ctx, inet) __syscallbpf_inet_write(__syscallbpf_addr(ctx), inet)

/** Whether @a and @b have the same address and port, in whatever form. */
#define syscallbpf_inet_equal(a, b)                                                           \
	({                                                                                    \
		__auto_type __one = (a);                                                      \
		__auto_type __other = (b);                                                    \
		__one->port == __other->port &&syscallbpf_ip_equal(&__one->ip, &__other->ip); \
	})

static __always_inline int __syscallbpf_inet_of(const struct bpf_sock *sk,
						struct syscallbpf_inet *inet, __u32 ip4, __u32 ip6)
{
	__u32 family = syscallbpf_get(sk, family);

	*inet = (struct syscallbpf_inet){};
	if (family == AF_INET) {
		syscallbpf_ip_set4(&inet->ip, __syscallbpf_load(32, sk, ip4));
	} else if (family == AF_INET6) {
		inet->ip.words[0] = __syscallbpf_load(32, sk, ip6);
		inet->ip.words[1] = __syscallbpf_load(32, sk, ip6 + 4);
		inet->ip.words[2] = __syscallbpf_load(32, sk, ip6 + 8);
		inet->ip.words[3] = __syscallbpf_load(32, sk, ip6 + 12);
	} else {
		return -EAFNOSUPPORT;
	}
	inet->family = family;
	return 0;
}

/** Read the address that @sk is bound to. Returns 0 or -EAFNOSUPPORT. */
static __always_inline int syscallbpf_inet_local(const struct bpf_sock *sk,
						 struct syscallbpf_inet *inet)
{
	int err = __syscallbpf_inet_of(sk, inet, __syscallbpf_offset(sk, src_ip4),
				       __syscallbpf_offset(sk, src_ip6));

	if (!err)
		inet->port = syscallbpf_get(sk, src_port);
	return err;
}

/** Read the address that @sk is connected to. Returns 0, -EAFNOSUPPORT or -ENOTCONN. */
static __always_inline int syscallbpf_inet_peer(const struct bpf_sock *sk,
						struct syscallbpf_inet *inet)
{
	int err = __syscallbpf_inet_of(sk, inet, __syscallbpf_offset(sk, dst_ip4),
				       __syscallbpf_offset(sk, dst_ip6));
	__u32 state = syscallbpf_get(sk, state);

	if (err)
		return err;
	if (state == BPF_TCP_CLOSE || state == BPF_TCP_LISTEN) {
		*inet = (struct syscallbpf_inet){};
		return -ENOTCONN;
	}
	inet->port = bpf_ntohs(syscallbpf_get(sk, dst_port));
	return 0;
}

static __always_inline int __syscallbpf_inet_destination(const struct __syscallbpf_addr *at,
							 struct syscallbpf_inet *inet)
{
	int err = __syscallbpf_inet_read(at, inet);
	struct syscallbpf_inet local;
	__be32 source;

	if (err || !syscallbpf_ip_is_any(&inet->ip))
		return err;

	syscallbpf_inet_local(at->sk, &local);
	source = syscallbpf_ip_is4(&local.ip) ? local.ip.words[3] : 0;
	if (syscallbpf_ip_is4(&inet->ip)) {
		/* A socket that is bound to a group or to broadcast has no source address. */
		if (!source || bpf_ntohl(source) >= 0xe0000000)
			source = bpf_htonl(0x7f000001);
		inet->ip.words[3] = source;
	} else if (syscallbpf_ip_is4(&local.ip)) {
		syscallbpf_ip_set4(&inet->ip, bpf_htonl(0x7f000001));
	} else {
		inet->ip.words[3] = bpf_htonl(1);
	}
	return __syscallbpf_inet_write(at, inet);
}

/**
 * syscallbpf_inet_read() for rules about where a connect or a send goes. Linux takes a destination
 * of 0.0.0.0 or :: for an address of this host. This puts that address in @inet and in the call, so
 * that the address judged is the one used, whatever another thread binds meanwhile.
 */
#define syscallbpf_inet_destination(ctx, inet)                                                 \
	({                                                                                     \
		_Static_assert(__syscallbpf_is(ctx, connect) || __syscallbpf_is(ctx, sendmsg), \
			       "only the connect and sendmsg entry hooks have a destination"); \
		__syscallbpf_inet_destination(__syscallbpf_addr(ctx), inet);                   \
	})

static __always_inline int __syscallbpf_inet_bind_first(struct bpf_cgroup_syscall *ctx,
							const struct syscallbpf_inet *inet)
{
	struct {
		__u16 family;
		__be16 port;
		__be32 addr_or_flowinfo;
		struct syscallbpf_ip ip;
		__u32 scope_id;
	} addr = { .family = inet->family, .port = bpf_htons(inet->port) };

	if (inet->family == AF_INET6) {
		addr.ip = inet->ip;
		addr.scope_id = inet->scope_id;
		return bpf_syscall_bind_first(ctx, &addr, __SYSCALLBPF_SIN6_LEN);
	}
	if (inet->family != AF_INET || !syscallbpf_ip_is4(&inet->ip))
		return -EAFNOSUPPORT;
	addr.addr_or_flowinfo = inet->ip.words[3];
	return bpf_syscall_bind_first(ctx, &addr, __SYSCALLBPF_SIN_LEN);
}

/** bpf_syscall_bind_first() to @inet, whose family must be the socket's. Returns 0 or an error. */
#define syscallbpf_inet_bind_first(ctx, inet) \
	__syscallbpf_inet_bind_first(__syscallbpf_any(ctx), inet)

#endif /* SYSCALLBPF_INET_BPF_H */
