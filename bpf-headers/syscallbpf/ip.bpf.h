/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* IP addresses and prefixes of both families, in one form. */
#ifndef SYSCALLBPF_IP_BPF_H
#define SYSCALLBPF_IP_BPF_H

#include <syscallbpf/base.bpf.h>

/** Set @ip to the IPv4 address @addr. */
static __always_inline void syscallbpf_ip_set4(struct syscallbpf_ip *ip, __be32 addr)
{
	ip->halves[0] = 0;
	ip->words[2] = bpf_htonl(0xffff);
	ip->words[3] = addr;
}

/*
 * The tests below are macros over a copy, so that they take a "const volatile" setting as it is
 * without forcing every other address out of its registers.
 */
#define __syscallbpf_ip(ip)                                                                   \
	({                                                                                    \
		__auto_type __from = (ip);                                                    \
		(struct syscallbpf_ip){ .halves = { __from->halves[0], __from->halves[1] } }; \
	})

static __always_inline bool __syscallbpf_ip_is4(struct syscallbpf_ip ip)
{
	return !ip.halves[0] && ip.words[2] == bpf_htonl(0xffff);
}

/** Whether @ip is an IPv4 address, which is then in words[3]. */
#define syscallbpf_ip_is4(ip) __syscallbpf_ip_is4(__syscallbpf_ip((ip)))

static __always_inline bool __syscallbpf_ip_equal(struct syscallbpf_ip a, struct syscallbpf_ip b)
{
	return a.halves[1] == b.halves[1] && a.halves[0] == b.halves[0];
}

/** Whether @a and @b are the same address. */
#define syscallbpf_ip_equal(a, b) __syscallbpf_ip_equal(__syscallbpf_ip((a)), __syscallbpf_ip((b)))

static __always_inline bool __syscallbpf_ip_is_any(struct syscallbpf_ip ip)
{
	return !ip.words[3] && !ip.halves[0] && (!ip.words[2] || __syscallbpf_ip_is4(ip));
}

/** Whether @ip is 0.0.0.0 or ::. */
#define syscallbpf_ip_is_any(ip) __syscallbpf_ip_is_any(__syscallbpf_ip((ip)))

static __always_inline bool __syscallbpf_ip_is_loopback(struct syscallbpf_ip ip)
{
	if (__syscallbpf_ip_is4(ip))
		return ip.bytes[12] == 127;
	return !ip.halves[0] && ip.halves[1] == bpf_cpu_to_be64(1);
}

/** Whether @ip is in 127.0.0.0/8 or is ::1. */
#define syscallbpf_ip_is_loopback(ip) __syscallbpf_ip_is_loopback(__syscallbpf_ip((ip)))

static __always_inline bool __syscallbpf_ip_is_multicast(struct syscallbpf_ip ip)
{
	if (__syscallbpf_ip_is4(ip))
		return ip.bytes[12] >> 4 == 0xe;
	return ip.bytes[0] == 0xff;
}

/** Whether @ip is in 224.0.0.0/4 or ff00::/8. */
#define syscallbpf_ip_is_multicast(ip) __syscallbpf_ip_is_multicast(__syscallbpf_ip((ip)))

static __always_inline bool __syscallbpf_same_start(__be64 a, __be64 b, __u32 bits)
{
	if (bits >= 64)
		return a == b;
	return !(bpf_be64_to_cpu(a ^ b) & ~(~0ULL >> bits));
}

static __always_inline bool __syscallbpf_ip_in_prefix(struct syscallbpf_ip ip,
						      struct syscallbpf_ip net, __u32 bits)
{
	bool is4 = __syscallbpf_ip_is4(net);

	if (is4 != __syscallbpf_ip_is4(ip))
		return false;
	if (is4 && bits <= 128)
		bits += 96;
	if (!__syscallbpf_same_start(ip.halves[0], net.halves[0], bits))
		return false;
	return bits <= 64 || __syscallbpf_same_start(ip.halves[1], net.halves[1], bits - 64);
}

/**
 * Whether @ip is in @net/@bits. @bits counts as it is written for @net's family: 8 for 10.0.0.0/8.
 * The families are apart, so ::/0 holds no IPv4 address. Too many bits match @net alone.
 */
#define syscallbpf_ip_in_prefix(ip, net, bits) \
	__syscallbpf_ip_in_prefix(__syscallbpf_ip((ip)), __syscallbpf_ip((net)), bits)

#endif /* SYSCALLBPF_IP_BPF_H */
