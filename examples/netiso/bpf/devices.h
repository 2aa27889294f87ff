/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/*
 * Socket options that name an interface. A pod's lo is the host's. Its eth0 is, for unicast,
 * whichever device routing picks, and for multicast the node's link, on which only the sender's own
 * pod hears anything. No option ever reaches the kernel with another device of the host in it.
 */
#ifndef NETISO_BPF_DEVICES_H
#define NETISO_BPF_DEVICES_H

#include "interfaces.h"
#include "shadow.h"
#include "supply.h"

#ifndef SO_BINDTOIFINDEX
#define SO_BINDTOIFINDEX 62
#endif

/* An index that no device has. The kernel then refuses the call, in its own order of errors. */
#define NO_DEVICE 0x7fffffff

/* The start of an option's value. Once it is read, no other thread can change what is set. */
union value {
	__u32 words[5];
	char text[IFNAMSIZ];
};

static __always_inline __u32 unicast_device(__u32 index)
{
	return index == LO ? LO : !index || index == ETH0 ? 0 : NO_DEVICE;
}

static __always_inline __u32 multicast_device(__u32 index)
{
	return unicast_device(index) ?: node.link_index;
}

/* The interface of the pod @tag that has an IPv4 address, or that 0.0.0.0 stands for. */
__noinline __u32 interface_with(__u32 tag, __be32 addr)
{
	struct netiso_pod *pod = pod_of(tag);
	struct in6_addr ip = ip_from4(addr);

	if (!addr)
		return ETH0;
	if (ip_is_loopback(&ip))
		return LO;
	if (!pod)
		return NO_DEVICE;
	for_each_address(i, pod)
	{
		if (ip_equal(&pod_address(pod, i)->ip, &ip))
			return ETH0;
	}
	return NO_DEVICE;
}

/* A scope binds a socket to the node's link. */
static __always_inline __u32 bound_interface(struct bpf_sock *sk)
{
	__u32 device = syscallbpf_get(sk, bound_dev_if);
	struct shadow *shadow;

	if (device)
		return device == LO ? LO : ETH0;
	shadow = shadow_of(sk, false);
	return shadow && shadow->on_eth0 ? ETH0 : 0;
}

/* The functions below return ALLOW to give the kernel the value as it then is, or an answer. */

__noinline int bind_to_interface(struct bpf_cgroup_syscall_setsockopt *ctx, __u32 index)
{
	struct bpf_sock *sk = ctx->sk;
	struct syscallbpf_inet local;
	struct shadow *shadow;

	if (bound_interface(sk))
		return -EPERM;
	if (!index)
		return 0;
	/* The host's lo carries other pods' packets too, so only the address can keep them out. */
	if (index == LO) {
		if (syscallbpf_inet_local(sk, &local) || !local.port)
			return ALLOW;
		return syscallbpf_ip_is_loopback(&local.ip) ? ALLOW : -EPERM;
	}
	if (index != ETH0)
		return (int)index < 0 ? -EINVAL : -ENODEV;
	shadow = shadow_of(sk, true);
	if (!shadow)
		return -ENOMEM;
	shadow->on_eth0 = true;
	return 0;
}

/* The caller has made sure that the value has such a word. */
__noinline int replace_word(struct bpf_cgroup_syscall_setsockopt *ctx, __u32 at, __u32 word)
{
	return bpf_syscall_data_replace(ctx, at * sizeof(word), sizeof(word), &word, sizeof(word)) ?:
		       ALLOW;
}

__noinline int set_unicast_if(struct bpf_cgroup_syscall_setsockopt *ctx, __u32 index, bool is6)
{
	struct bpf_sock *sk = ctx->sk;
	struct shadow *shadow;

	if (syscallbpf_get(ctx, data_len) != sizeof(index))
		return -EINVAL;
	if (index && !interface_exists(index))
		return -EADDRNOTAVAIL;
	if (index && bound_interface(sk))
		return -EINVAL;
	shadow = shadow_of(sk, true);
	if (!shadow)
		return -ENOMEM;
	shadow->unicast_if[bounded(is6, 2)] = index;
	return replace_word(ctx, 0, bpf_htonl(unicast_device(index)));
}

/* Rewrites a struct in_addr, ip_mreq or ip_mreqn as the last of these, which has an index. */
__noinline int set_request4(struct bpf_cgroup_syscall_setsockopt *ctx, union value *value)
{
	bool is_default = syscallbpf_get(ctx, optname) == IP_MULTICAST_IF;
	__u32 size = syscallbpf_get(ctx, data_len), request[3], index;
	struct bpf_sock *sk = ctx->sk;

	if (!value || size < (is_default ? sizeof(struct in_addr) : sizeof(struct ip_mreq)))
		return ALLOW;
	request[0] = value->words[0];
	request[1] = value->words[size < sizeof(struct ip_mreq) ? 0 : 1];
	index = size >= sizeof(request) ? value->words[2] : 0;
	/* A socket that is bound to a device needs no default, and may have no other. */
	if (is_default && !index && !request[1] && syscallbpf_get(sk, bound_dev_if))
		return ALLOW;
	request[2] = multicast_device(index ?: interface_with(socket_tag(sk), request[1]));
	return bpf_syscall_data_replace(ctx, 0, size, request, sizeof(request)) ?: ALLOW;
}

/* The older options for sources name an interface only by an address, their second word. */
__noinline int set_sources4(struct bpf_cgroup_syscall_setsockopt *ctx, __be32 addr)
{
	__u32 index;

	if (syscallbpf_get(ctx, data_len) < sizeof(struct ip_mreq))
		return ALLOW;
	index = interface_with(socket_tag(ctx->sk), addr);
	if (index == NO_DEVICE)
		return -ENODEV;
	return replace_word(ctx, 1, bpf_htonl(index == LO ? LOOPBACK4 : NETISO_LINK_ALIAS));
}

__noinline int set_multicast_if6(struct bpf_cgroup_syscall_setsockopt *ctx, __u32 index)
{
	struct bpf_sock *sk = ctx->sk;
	struct shadow *shadow;

	if (syscallbpf_get(ctx, data_len) < sizeof(index) || syscallbpf_get(sk, type) != SOCK_DGRAM)
		return ALLOW;
	if (index && !interface_exists(index))
		return -ENODEV;
	shadow = shadow_of(sk, true);
	if (!shadow)
		return -ENOMEM;
	shadow->multicast_if6 = index;
	if (!index && syscallbpf_get(sk, bound_dev_if))
		return ALLOW;
	return replace_word(ctx, 0, multicast_device(index));
}

/* Rewrites the index in word @at. The kernel refuses a value that is too short for one. */
static __always_inline int set_index(struct bpf_cgroup_syscall_setsockopt *ctx, __u32 at,
				     __u32 device)
{
	if (syscallbpf_get(ctx, data_len) < (at + 1) * sizeof(device))
		return ALLOW;
	return replace_word(ctx, at, device);
}

__noinline int set_device4(struct bpf_cgroup_syscall_setsockopt *ctx, union value *value)
{
	if (!value)
		return -EINVAL;
	switch (ctx->optname) {
	case IP_UNICAST_IF:
		return set_unicast_if(ctx, bpf_ntohl(value->words[0]), false);
	case IP_MULTICAST_IF:
	case IP_ADD_MEMBERSHIP:
	case IP_DROP_MEMBERSHIP:
		return set_request4(ctx, value);
	case IP_UNBLOCK_SOURCE ... IP_MSFILTER:
		return set_sources4(ctx, value->words[1]);
	case MCAST_JOIN_GROUP ... MCAST_MSFILTER:
		return set_index(ctx, 0, multicast_device(value->words[0]));
	default:
		return ALLOW;
	}
}

__noinline int set_device6(struct bpf_cgroup_syscall_setsockopt *ctx, union value *value)
{
	if (!value)
		return -EINVAL;
	switch (ctx->optname) {
	case IPV6_UNICAST_IF:
		return set_unicast_if(ctx, bpf_ntohl(value->words[0]), true);
	case IPV6_MULTICAST_IF:
		return set_multicast_if6(ctx, value->words[0]);
	case IPV6_PKTINFO:
		return set_index(ctx, 4, unicast_device(value->words[4]));
	case IPV6_ADD_MEMBERSHIP:
	case IPV6_DROP_MEMBERSHIP:
		return set_index(ctx, 4, multicast_device(value->words[4]));
	case MCAST_JOIN_GROUP ... MCAST_MSFILTER:
		return set_index(ctx, 0, multicast_device(value->words[0]));
	default:
		return ALLOW;
	}
}

static __always_inline int set_device(struct bpf_cgroup_syscall_setsockopt *ctx, int level,
				      int name, union value *value)
{
	__u32 index;

	if (level == SOL_IP)
		return set_device4(ctx, value);
	if (level == SOL_IPV6)
		return set_device6(ctx, value);
	if (level != SOL_SOCKET)
		return ALLOW;
	if (name == SO_BINDTOIFINDEX && syscallbpf_get(ctx, data_len) >= sizeof(index))
		return bind_to_interface(ctx, value->words[0]);
	if (name != SO_BINDTODEVICE)
		return ALLOW;
	index = interface_index(value->text, '\0');
	return value->text[0] && !index ? -ENODEV : bind_to_interface(ctx, index);
}

static __always_inline int show_number(struct bpf_cgroup_syscall_getsockopt *ctx, __u32 number)
{
	return bpf_syscall_reply(ctx, &number, sizeof(number));
}

__noinline int show_bound_interface(struct bpf_cgroup_syscall_getsockopt *ctx)
{
	union interface_name name = interface_name(ETH0);

	if (bound_interface(ctx->sk) != ETH0)
		return ALLOW;
	if (syscallbpf_get(ctx, optname) == SO_BINDTOIFINDEX)
		return show_number(ctx, ETH0);
	if ((int)syscallbpf_get(ctx, optlen) < IFNAMSIZ)
		return -EINVAL;
	return bpf_syscall_reply(ctx, &name, sizeof("eth0"));
}

static __always_inline int show_device(struct bpf_cgroup_syscall_getsockopt *ctx, int level,
				       int name)
{
	struct bpf_sock *sk = ctx->sk;
	struct shadow *shadow;

	if (level == SOL_SOCKET && (name == SO_BINDTODEVICE || name == SO_BINDTOIFINDEX))
		return show_bound_interface(ctx);
	if (level == SOL_IPV6 && name == IPV6_MULTICAST_IF &&
	    syscallbpf_get(sk, family) == AF_INET6) {
		shadow = shadow_of(sk, false);
		return show_number(ctx, shadow ? shadow->multicast_if6 : 0);
	}
	if (!(level == SOL_IP && name == IP_UNICAST_IF) &&
	    !(level == SOL_IPV6 && name == IPV6_UNICAST_IF))
		return ALLOW;
	shadow = shadow_of(sk, false);
	if (!shadow)
		return ALLOW;
	return show_number(ctx, bpf_htonl(shadow->unicast_if[bounded(level == SOL_IPV6, 2)]));
}

#endif /* NETISO_BPF_DEVICES_H */
