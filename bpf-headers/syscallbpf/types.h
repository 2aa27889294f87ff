/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/*
 * The types that a program may keep in maps and settings. User space includes this too, ahead of a
 * skeleton that mentions them. The layouts are fixed, since pinned maps outlive a release.
 */
#ifndef SYSCALLBPF_TYPES_H
#define SYSCALLBPF_TYPES_H

#ifndef __VMLINUX_H__
#include <linux/types.h>
#endif

/**
 * An address in network order. IPv4 is always held v4-mapped, as ::ffff:a.b.c.d, so a rule about
 * an IPv4 address cannot be dodged through an IPv6 socket.
 */
struct syscallbpf_ip {
	union {
		__u8 bytes[16];
		__be32 words[4];
		__be64 halves[2];
	};
};

/** An initializer for the IPv4 address a.b.c.d. */
#define SYSCALLBPF_IP4(a, b, c, d) \
	SYSCALLBPF_IP6(0, 0, 0, 0, 0, 0xffff, (a) << 8 | (b), (c) << 8 | (d))

#define __syscallbpf_group(group) (__u8)((group) >> 8), (__u8)(group)

/** An initializer for an IPv6 address, from its eight groups. */
#define SYSCALLBPF_IP6(a, b, c, d, e, f, g, h)                                        \
	{                                                                             \
		{                                                                     \
			{                                                             \
				__syscallbpf_group(a), __syscallbpf_group(b),         \
					__syscallbpf_group(c), __syscallbpf_group(d), \
					__syscallbpf_group(e), __syscallbpf_group(f), \
					__syscallbpf_group(g), __syscallbpf_group(h)  \
			}                                                             \
		}                                                                     \
	}

/** An IP address and a port. As a map's key, it must go through syscallbpf_inet_key(). */
struct syscallbpf_inet {
	struct syscallbpf_ip ip;
	__u16 port; /* in host order */
	__u16 family; /* the sockaddr's form; AF_INET6 with an IPv4 address is v4-mapped */
	__be32 flowinfo;
	__u32 scope_id;
	__u32 reserved; /* zero */
};

/**
 * Give @inet the one form in which keys are stored, by the syscallbpf command too. Otherwise a caller
 * could miss an entry by choosing a family, a flow label or a scope that Linux ignores.
 */
static inline __attribute__((always_inline)) void syscallbpf_inet_key(struct syscallbpf_inet *inet)
{
	const __u8 *bytes = inet->ip.bytes;
	int is4 = !inet->ip.halves[0] && !(bytes[8] | bytes[9]) && (bytes[10] & bytes[11]) == 0xff;
	int link_local = bytes[0] == 0xfe && (bytes[1] & 0xc0) == 0x80;
	int link_multicast = bytes[0] == 0xff && ((bytes[1] & 15) == 1 || (bytes[1] & 15) == 2);

	inet->family = is4 ? 2 /* AF_INET */ : 10 /* AF_INET6 */;
	inet->flowinfo = 0;
	inet->reserved = 0;
	if (!link_local && !link_multicast)
		inet->scope_id = 0;
}

/** The longest path. An abstract name is one byte shorter. */
#define SYSCALLBPF_UNIX_MAX 108

/** The kinds of unix address. Binding to the unnamed one asks for an automatic name. */
enum syscallbpf_unix_kind {
	SYSCALLBPF_UNIX_UNNAMED,
	SYSCALLBPF_UNIX_PATH,
	SYSCALLBPF_UNIX_ABSTRACT,
};

/** A unix address. The name is padded with zeros, so equal addresses are equal map keys. */
struct syscallbpf_unix {
	__u32 kind;
	__u32 len; /* without a path's last NUL or an abstract name's first */
	union {
		char name[SYSCALLBPF_UNIX_MAX + 4];
		__u64 __words[(SYSCALLBPF_UNIX_MAX + 4) / 8];
	};
};

/** A netlink address. */
struct syscallbpf_netlink {
	__u32 portid; /* 0 is the kernel */
	__u32 groups; /* a mask of the first 32 multicast groups */
};

/** Room for any path. It is too large for the stack: keep it in a map. */
struct syscallbpf_path {
	char text[4096];
};

/**
 * An absolute path with no symbolic link, dot or spare slash in it, as realpath() gives. The
 * syscallbpf command makes one from any path that exists.
 */
struct syscallbpf_real_path {
	__u32 len;
	__u32 name; /* where the last component starts; for "/" that is len */
	char text[4096];
};

#endif /* SYSCALLBPF_TYPES_H */
