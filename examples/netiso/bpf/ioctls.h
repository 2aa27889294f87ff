/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Any socket is a way to the host's devices. Questions get the pod's answers; the rest is refused. */
#ifndef NETISO_BPF_IOCTLS_H
#define NETISO_BPF_IOCTLS_H

#include <linux/sockios.h>
#include "interfaces.h"

#define IOCTL_TYPE(cmd) ((cmd) >> 8 & 0xff)
#define WIRELESS_IOC_TYPE 0x8b
#define TIOCSTI 0x5412
#define TIOCLINUX 0x541c

struct ifreq {
	union interface_name name;
	union {
		struct sockaddr_in address;
		struct {
			__u16 family;
			__u8 bytes[6];
		} hardware;
		__u16 flags;
		__u32 number;
		__u64 map[3];
	};
};

static __always_inline void set_address(struct ifreq *ifr, __be32 addr)
{
	ifr->address = (struct sockaddr_in){ .sin_family = AF_INET, .sin_addr = { addr } };
}

static __always_inline int list_addresses(struct bpf_cgroup_syscall_ioctl *ctx,
					  struct netiso_pod *pod)
{
	struct ifreq ifr;

	__builtin_memset(&ifr, 0, sizeof(ifr));
	ifr.name = interface_name(LO);
	set_address(&ifr, bpf_htonl(LOOPBACK4));
	bpf_syscall_reply(ctx, &ifr, sizeof(ifr));

	ifr.name = interface_name(ETH0);
	for_each_address(i, pod)
	{
		const struct in6_addr *ip = &pod_address(pod, i)->ip;

		set_address(&ifr, ip->s6_addr32[3]);
		if (ip_is4(ip))
			bpf_syscall_reply(ctx, &ifr, sizeof(ifr));
	}
	return 0;
}

/* As devinet_ioctl(): the address that @ifr holds if the interface has it, or else its first. */
__noinline int describe_address(struct netiso_pod *pod, __u32 cmd, struct ifreq *ifr)
{
	__be32 addr = bpf_htonl(LOOPBACK4), mask = bpf_htonl(0xff000000), broadcast = 0;
	__u32 index;

	if (!pod || !ifr)
		return -EINVAL;
	index = interface_index(ifr->name.text, ':');
	if (!index)
		return -ENODEV;
	if (!interface_index(ifr->name.text, '\0'))
		return -EADDRNOTAVAIL;

	if (index == ETH0) {
		struct in6_addr asked = ip_from4(ifr->address.sin_addr.s_addr);
		int chosen = first_address(pod, true);
		const struct netiso_range *range;

		if (chosen < 0)
			return -EADDRNOTAVAIL;
		for_each_address(i, pod)
		{
			if (ifr->address.sin_family == AF_INET &&
			    ip_equal(&pod_address(pod, i)->ip, &asked)) {
				chosen = (int)i;
				break;
			}
		}
		range = node_range(pod_address(pod, chosen)->range);
		addr = pod_address(pod, chosen)->ip.s6_addr32[3];
		mask = range->mask.s6_addr32[3];
		broadcast = addr | ~mask;
	}
	set_address(ifr, cmd == SIOCGIFNETMASK ? mask : cmd == SIOCGIFBRDADDR ? broadcast : addr);
	return 0;
}

__noinline int describe_interface(struct netiso_pod *pod, __u32 cmd, struct ifreq *ifr)
{
	union hardware_address mac;
	__u32 index;

	if (!pod || !ifr)
		return -EINVAL;
	index = cmd == SIOCGIFNAME ? ifr->number : interface_index(ifr->name.text, ':');
	if (!interface_exists(index))
		return -ENODEV;

	switch (cmd) {
	case SIOCGIFNAME:
		ifr->name = interface_name(index);
		return 0;
	case SIOCGIFINDEX:
		ifr->number = index;
		return 0;
	case SIOCGIFFLAGS:
		ifr->flags = interface_flags(index);
		return 0;
	case SIOCGIFMETRIC:
		ifr->number = 0;
		return 0;
	case SIOCGIFMTU:
		ifr->number = interface_mtu(index);
		return 0;
	case SIOCGIFTXQLEN:
		ifr->number = QUEUE_LENGTH;
		return 0;
	case SIOCGIFMAP:
		__builtin_memset(ifr->map, 0, sizeof(ifr->map));
		return 0;
	case SIOCGIFHWADDR:
		mac = interface_hardware(pod, index);
		ifr->hardware.family = interface_type(index);
		__builtin_memcpy(ifr->hardware.bytes, mac.bytes, sizeof(ifr->hardware.bytes));
		return 0;
	default:
		return -EOPNOTSUPP;
	}
}

/* Returns what the caller gets. */
__noinline int answer_device_ioctl(struct bpf_cgroup_syscall_ioctl *ctx, struct netiso_pod *pod,
				   __u32 family)
{
	__u32 cmd = ctx->cmd, size = ctx->compat ? 32 : sizeof(struct ifreq);
	struct ifreq ifr;
	int err;

	if (!pod)
		return -ENODEV;
	__builtin_memset(&ifr, 0, sizeof(ifr));
	bpf_syscall_data_read(ctx, 0, &ifr, sizeof(ifr));

	switch (cmd) {
	case SIOCGIFCONF:
		return list_addresses(ctx, pod);
	case SIOCGIFADDR:
	case SIOCGIFDSTADDR:
	case SIOCGIFBRDADDR:
	case SIOCGIFNETMASK:
		err = family == AF_INET ? describe_address(pod, cmd, &ifr) : -ENOTTY;
		break;
	case SIOCGIFNAME:
	case SIOCGIFINDEX:
	case SIOCGIFFLAGS:
	case SIOCGIFMETRIC:
	case SIOCGIFMTU:
	case SIOCGIFTXQLEN:
	case SIOCGIFMAP:
	case SIOCGIFHWADDR:
	case SIOCETHTOOL:
		err = describe_interface(pod, cmd, &ifr);
		break;
	case SIOCGARP:
		return family == AF_INET ? -ENXIO : -ENOTTY;
	default:
		return IOCTL_TYPE(cmd) == WIRELESS_IOC_TYPE ? -EOPNOTSUPP : -EPERM;
	}
	if (syscallbpf_get(ctx, data_len) < size)
		return -EFAULT;
	return err ?: bpf_syscall_reply(ctx, &ifr, sizeof(ifr));
}

/* The kernel hands no other type of command to a device. */
static __always_inline bool may_reach_device(__u32 cmd)
{
	if (IOCTL_TYPE(cmd) == WIRELESS_IOC_TYPE)
		return true;
	/* The first few are about the socket itself: its owner, its mark and its time stamps. */
	return IOCTL_TYPE(cmd) == SOCK_IOC_TYPE && (cmd & 0xff) > (SIOCGSTAMPNS_OLD & 0xff) &&
	       cmd != SIOCOUTQNSD;
}

SEC("cgroup/syscall_ioctl")
int answer_ioctl(struct bpf_cgroup_syscall_ioctl *ctx)
{
	struct bpf_sock *sk = ctx->sk;
	__u32 tag, family;
	int result;

	/* These type into a terminal, which a pod shares with whoever started it. */
	if (ctx->cmd == TIOCSTI || ctx->cmd == TIOCLINUX)
		return syscallbpf_deny(ctx, EPERM);
	if (!sk || !may_reach_device(ctx->cmd))
		return BPF_SYSCALL_PASS;
	tag = socket_tag(sk);
	family = syscallbpf_get(sk, family);
	/* An accepted unix socket belongs to whoever connected, which may be the host. */
	if (family == AF_UNIX && in_node_netns(ctx))
		tag = current_tag();
	else if (!tag)
		return BPF_SYSCALL_PASS;
	result = answer_device_ioctl(ctx, pod_of(tag), family);
	return syscallbpf_answer(ctx, result);
}

#endif /* NETISO_BPF_IOCTLS_H */
