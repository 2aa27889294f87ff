/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Socket options are an allowlist: one that a later kernel adds is refused until it is judged. */
#ifndef NETISO_BPF_OPTIONS_H
#define NETISO_BPF_OPTIONS_H

#include "devices.h"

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
	case MCAST_JOIN_GROUP ... MCAST_MSFILTER:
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
		return name <= NETLINK_GET_STRICT_CHK && name != NETLINK_LISTEN_ALL_NSID;
	default:
		return false;
	}
}

/* At a level that the socket's family lacks, the kernel's own refusal has the right errno. */
static __always_inline bool is_judged(struct bpf_sock *sk, int level)
{
	__u32 family = syscallbpf_get(sk, family);

	if ((family == AF_UNIX && level != SOL_SOCKET) ||
	    (family == AF_INET && level == SOL_IPV6) ||
	    (family == AF_NETLINK && level != SOL_SOCKET && level != SOL_NETLINK))
		return false;
	return socket_tag(sk);
}

/* Whether the value asks for what needs a capability, or would put a header on the host's packets. */
static __always_inline bool is_privileged(int level, int name, const union value *value, __u32 size)
{
	if (level == SOL_SOCKET)
		return name == SO_MARK;
	if (level == SOL_IP)
		return name == IP_OPTIONS ? size : name == IP_TRANSPARENT && value->words[0];
	if (level != SOL_IPV6)
		return false;

	switch (name) {
	case IPV6_HOPOPTS:
	case IPV6_RTHDRDSTOPTS:
	case IPV6_RTHDR:
	case IPV6_DSTOPTS:
		return size;
	case IPV6_TRANSPARENT:
		return value->words[0];
	default:
		return name == IPV6_JOIN_ANYCAST || name == IPV6_LEAVE_ANYCAST;
	}
}

/* 0 if the pod may set this value, or else a negative errno. */
__noinline int judge_option(int level, int name, union value *value, __u32 size)
{
	if (!value || !known_option(level, name))
		return -ENOPROTOOPT;
	if (is_privileged(level, name, value, size))
		return -EPERM;
	/* The other upper layers hand the stream to the host. */
	if (level == SOL_TCP && name == TCP_ULP &&
	    value->words[0] != bpf_htonl('t' << 24 | 'l' << 16 | 's' << 8))
		return -ENOENT;
	return 0;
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

/* Returns ALLOW, or what the caller gets. */
static __always_inline int set_netlink_option(struct bpf_sock *sk, int name, __u32 number)
{
	struct shadow *shadow;

	if (name == NETLINK_ADD_MEMBERSHIP || name == NETLINK_DROP_MEMBERSHIP)
		return set_membership(sk, number, name == NETLINK_ADD_MEMBERSHIP);
	if (name != NETLINK_GET_STRICT_CHK)
		return ALLOW;
	shadow = shadow_of(sk, true);
	if (!shadow)
		return -ENOMEM;
	shadow->strict = !!number;
	return ALLOW;
}

SEC("cgroup/syscall_setsockopt")
int set_option(struct bpf_cgroup_syscall_setsockopt *ctx)
{
	int level = ctx->level, name = ctx->optname, result;
	struct bpf_sock *sk = ctx->sk;
	union value value = {};

	if (!is_judged(sk, level))
		return BPF_SYSCALL_PASS;
	bpf_syscall_data_read(ctx, 0, &value, sizeof(value));
	result = judge_option(level, name, &value, ctx->data_len);
	if (!result && level == SOL_NETLINK && syscallbpf_get(sk, family) == AF_NETLINK)
		result = set_netlink_option(sk, name, value.words[0]);
	else if (!result)
		result = set_device(ctx, level, name, &value);
	return result == ALLOW ? BPF_SYSCALL_PASS : syscallbpf_answer(ctx, result);
}

__noinline int may_read_option(int level, int name)
{
	/* A socket with no Fast Open key of its own would give the host's. */
	if (level == SOL_TCP && name == TCP_FASTOPEN_KEY)
		return false;
	/* These take a device from the caller's buffer, where no program can change it. */
	if ((level == SOL_IP || level == SOL_IPV6) &&
	    (name == IP_MSFILTER || name == MCAST_MSFILTER))
		return false;
	return known_option(level, name);
}

static __always_inline int show_memberships(struct bpf_cgroup_syscall_getsockopt *ctx)
{
	struct shadow *shadow = shadow_of(ctx->sk, false);

	if (!shadow || !shadow->groups)
		return ALLOW;
	return bpf_syscall_reply(ctx, &shadow->groups, sizeof(shadow->groups));
}

SEC("cgroup/syscall_getsockopt")
int get_option(struct bpf_cgroup_syscall_getsockopt *ctx)
{
	int level = ctx->level, name = ctx->optname, result;

	if (!is_judged(ctx->sk, level))
		return BPF_SYSCALL_PASS;
	if (!may_read_option(level, name))
		result = -ENOPROTOOPT;
	else if (level == SOL_NETLINK && name == NETLINK_LIST_MEMBERSHIPS)
		result = show_memberships(ctx);
	else
		result = show_device(ctx, level, name);
	return result == ALLOW ? BPF_SYSCALL_PASS : syscallbpf_answer(ctx, result);
}

#endif /* NETISO_BPF_OPTIONS_H */
