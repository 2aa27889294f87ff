/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Socket options are an allowlist: one that a later kernel adds is refused until it is judged. */
#ifndef NETISO_BPF_OPTIONS_H
#define NETISO_BPF_OPTIONS_H

#include "interfaces.h"
#include "shadow.h"

#define SOL_UDPLITE 136
#define SOL_TLS 282
#define SOL_MPTCP 284

#define SO_NETNS_COOKIE 71
#define SO_PEERPIDFD 77
#define TCP_ULP 31
#define TCP_FASTOPEN_KEY 33
#define TCP_IS_MPTCP 43
#define UDP_CORK 1
#define UDPLITE_SEND_CSCOV 10
#define UDPLITE_RECV_CSCOV 11
#define UDP_NO_CHECK6_TX 101
#define UDP_GRO 104
#define TLS_RX_EXPECT_NO_PAD 4
#define MPTCP_FULL_INFO 4
#ifndef IP_LOCAL_PORT_RANGE
#define IP_LOCAL_PORT_RANGE 51
#endif

static __always_inline bool known_ip_option(int name)
{
	switch (name) {
	case IP_TOS ... IP_PKTINFO:
	case IP_MTU_DISCOVER ... IP_FREEBIND:
	case IP_PASSSEC ... IP_RECVERR_RFC4884:
	case IP_MULTICAST_IF ... IP_LOCAL_PORT_RANGE:
	case 52: /* IP_PROTOCOL */
		return true;
	default:
		return false;
	}
}

static __always_inline bool known_ipv6_option(int name)
{
	switch (name) {
	case IPV6_ADDRFORM ... IPV6_2292RTHDR:
	case IPV6_CHECKSUM ... IPV6_2292HOPLIMIT:
	case IPV6_FLOWINFO ... IPV6_RECVERR_RFC4884:
	case IPV6_FLOWINFO_SEND:
	case IPV6_RECVPKTINFO ... IPV6_DONTFRAG:
	case IPV6_RECVTCLASS ... IPV6_TCLASS:
	case IPV6_AUTOFLOWLABEL:
	case IPV6_ADDR_PREFERENCES ... IPV6_FREEBIND:
		return true;
	default:
		return false;
	}
}

/* Whether the option's effects are understood. judge_*() then refuse some values of some. */
static __always_inline bool known_option(int level, int name)
{
	switch (level) {
	case SOL_SOCKET:
		return name <= SO_PEERPIDFD && name != SO_NETNS_COOKIE;
	case SOL_IP:
		return known_ip_option(name);
	case SOL_IPV6:
		return known_ipv6_option(name);
	case SOL_TCP:
		return name <= TCP_IS_MPTCP;
	case SOL_UDP:
	case SOL_UDPLITE:
		return name == UDP_CORK || name == UDPLITE_SEND_CSCOV ||
		       name == UDPLITE_RECV_CSCOV || (name >= UDP_NO_CHECK6_TX && name <= UDP_GRO);
	case SOL_TLS: /* NOLINT(bugprone-branch-clone): the two limits are equal by chance */
		return name <= TLS_RX_EXPECT_NO_PAD;
	case SOL_MPTCP:
		return name <= MPTCP_FULL_INFO;
	case SOL_NETLINK:
		/* Not strict checking: requests are answered as a kernel without it would. */
		return name <= NETLINK_EXT_ACK && name != NETLINK_LISTEN_ALL_NSID;
	default:
		return false;
	}
}

/* At a level that the socket's family lacks, the kernel's own refusal has the right errno. */
static __always_inline bool is_judged(struct bpf_sock *sk, int level)
{
	__u32 family = syscallbpf_get(sk, family);

	if ((family == AF_UNIX && level != SOL_SOCKET) || (family == AF_INET && level == SOL_IPV6))
		return false;
	return socket_tag(sk);
}

/* The start of the value. Once it is read, no other thread can change what the kernel gets. */
union value {
	__u32 words[5];
	char text[IFNAMSIZ];
};

static __always_inline int judge_socket_option(int name, const union value *value)
{
	switch (name) {
	case SO_BINDTODEVICE:
		if (!value->text[0])
			return 0;
		return interface_index(value->text, '\0') ? EPERM : ENODEV;
	case SO_BINDTOIFINDEX:
		return value->words[0] ? EPERM : 0;
	case SO_MARK:
		return EPERM;
	default:
		return 0;
	}
}

static __always_inline int judge_ip_option(int name, const union value *value, __u32 size)
{
	switch (name) {
	case IP_OPTIONS:
		return size ? EPERM : 0;
	case IP_TRANSPARENT:
	case IP_UNICAST_IF:
		return value->words[0] ? EPERM : 0;
	case IP_MULTICAST_IF:
		return value->words[0] | value->words[1] | value->words[2] ? EADDRNOTAVAIL : 0;
	case IP_ADD_MEMBERSHIP ... MCAST_MSFILTER:
		return ENODEV;
	default:
		return 0;
	}
}

static __always_inline int judge_ipv6_option(int name, const union value *value, __u32 size)
{
	switch (name) {
	case IPV6_HOPOPTS:
	case IPV6_RTHDRDSTOPTS:
	case IPV6_RTHDR:
	case IPV6_DSTOPTS:
		return size ? EPERM : 0;
	case IPV6_PKTINFO:
		return value->words[4] ? EPERM : 0;
	case IPV6_TRANSPARENT:
	case IPV6_UNICAST_IF:
		return value->words[0] ? EPERM : 0;
	case IPV6_MULTICAST_IF:
		return value->words[0] ? ENODEV : 0;
	case IPV6_ADD_MEMBERSHIP:
	case IPV6_DROP_MEMBERSHIP:
		return ENODEV;
	case IPV6_JOIN_ANYCAST:
	case IPV6_LEAVE_ANYCAST:
		return EPERM;
	default:
		return 0;
	}
}

/* 0 if the kernel may be given this value, or else an errno. */
static __always_inline int judge_option(int level, int name, const union value *value, __u32 size)
{
	if (level == SOL_IPV6 && name >= MCAST_JOIN_GROUP && name <= MCAST_MSFILTER)
		return ENODEV;
	if (!known_option(level, name))
		return ENOPROTOOPT;

	switch (level) {
	case SOL_SOCKET:
		return judge_socket_option(name, value);
	case SOL_IP:
		return judge_ip_option(name, value, size);
	case SOL_IPV6:
		return judge_ipv6_option(name, value, size);
	case SOL_TCP:
		/* The other upper layers hand the stream to the host. */
		if (name == TCP_ULP &&
		    value->words[0] != bpf_htonl('t' << 24 | 'l' << 16 | 's' << 8))
			return ENOENT;
		return 0;
	default:
		return 0;
	}
}

/* Returns what the caller gets. */
static __always_inline int set_broadcast(struct bpf_sock *sk, __u32 on)
{
	struct shadow *shadow = shadow_of(sk, on);

	if (shadow)
		shadow->broadcast = !!on;
	return shadow || !on ? 0 : -ENOMEM;
}

static __always_inline int set_membership(struct bpf_sock *sk, __u32 group, bool member)
{
	struct shadow *shadow;

	if (!group || group > 64)
		return -EINVAL;
	shadow = shadow_of(sk, true);
	if (!shadow)
		return -ENOMEM;
	if (member)
		shadow->groups |= 1ULL << (group - 1);
	else
		shadow->groups &= ~(1ULL << (group - 1));
	return 0;
}

SEC("cgroup/syscall_setsockopt")
int set_option(struct bpf_cgroup_syscall_setsockopt *ctx)
{
	int level = ctx->level, name = ctx->optname, err;
	struct bpf_sock *sk = ctx->sk;
	__u32 size = ctx->data_len;
	union value value = {};

	if (!is_judged(sk, level))
		return BPF_SYSCALL_PASS;
	bpf_syscall_data_read(ctx, 0, &value, sizeof(value));
	err = judge_option(level, name, &value, size);
	if (err)
		return syscallbpf_deny(ctx, err);

	if (level == SOL_SOCKET && name == SO_BROADCAST && size >= sizeof(int))
		return syscallbpf_answer(ctx, set_broadcast(sk, value.words[0]));
	if (level == SOL_NETLINK && syscallbpf_get(sk, family) == AF_NETLINK &&
	    (name == NETLINK_ADD_MEMBERSHIP || name == NETLINK_DROP_MEMBERSHIP))
		return syscallbpf_answer(ctx, set_membership(sk, value.words[0],
							     name == NETLINK_ADD_MEMBERSHIP));
	return BPF_SYSCALL_PASS;
}

SEC("cgroup/syscall_getsockopt")
int get_option(struct bpf_cgroup_syscall_getsockopt *ctx)
{
	int level = ctx->level, name = ctx->optname;
	struct bpf_sock *sk = ctx->sk;
	struct shadow *shadow;
	struct shadow copy;

	if (!is_judged(sk, level))
		return BPF_SYSCALL_PASS;
	/* A socket with no Fast Open key of its own would give the host's. */
	if (!known_option(level, name) || (level == SOL_TCP && name == TCP_FASTOPEN_KEY))
		return syscallbpf_deny(ctx, ENOPROTOOPT);

	if (!(level == SOL_SOCKET && name == SO_BROADCAST) &&
	    !(level == SOL_NETLINK && name == NETLINK_LIST_MEMBERSHIPS))
		return BPF_SYSCALL_PASS;
	shadow = shadow_of(sk, false);
	if (!shadow)
		return BPF_SYSCALL_PASS;
	copy = *shadow;
	if (level == SOL_SOCKET)
		return syscallbpf_answer_with(ctx, &copy.broadcast, sizeof(copy.broadcast));
	return syscallbpf_answer_with(ctx, &copy.groups, sizeof(copy.groups));
}

#endif /* NETISO_BPF_OPTIONS_H */
