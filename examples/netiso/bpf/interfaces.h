/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* The interfaces that a pod sees. No device stands behind them. */
#ifndef NETISO_BPF_INTERFACES_H
#define NETISO_BPF_INTERFACES_H

#include "pods.h"

#define LO 1
#define ETH0 2

#define LO_MTU 65536
#define ETH0_MTU 1500
#define QUEUE_LENGTH 1000

/* <linux/if.h> and <linux/if_arp.h> include the C library. */
#define IFNAMSIZ 16
#define IFF_UP 0x1
#define IFF_BROADCAST 0x2
#define IFF_LOOPBACK 0x8
#define IFF_RUNNING 0x40
#define IFF_MULTICAST 0x1000
#define IFF_LOWER_UP 0x10000
#define IF_OPER_UNKNOWN 0
#define IF_OPER_UP 6
#define ARPHRD_ETHER 1
#define ARPHRD_LOOPBACK 772

/* Zero after the first NUL. */
union interface_name {
	char text[IFNAMSIZ];
	__u32 words[IFNAMSIZ / 4];
};

union hardware_address {
	__u8 bytes[8];
	__u32 words[2];
};

static __always_inline union interface_name interface_name(__u32 index)
{
	union interface_name name = {};

	name.words[0] = index == LO ? bpf_htonl('l' << 24 | 'o' << 16) :
				      bpf_htonl('e' << 24 | 't' << 16 | 'h' << 8 | '0');
	return name;
}

/* The interface whose name is at the start of @text and ends with a NUL or @end, or 0. */
static __always_inline __u32 interface_index(const char *text, char end)
{
	if (text[0] == 'l' && text[1] == 'o' && (!text[2] || text[2] == end))
		return LO;
	if (text[0] == 'e' && text[1] == 't' && text[2] == 'h' && text[3] == '0' &&
	    (!text[4] || text[4] == end))
		return ETH0;
	return 0;
}

static __always_inline bool interface_exists(__u32 index)
{
	return index == LO || index == ETH0;
}

static __always_inline __u32 interface_flags(__u32 index)
{
	return IFF_UP | IFF_RUNNING | IFF_LOWER_UP |
	       (index == LO ? IFF_LOOPBACK : IFF_BROADCAST | IFF_MULTICAST);
}

static __always_inline __u32 interface_mtu(__u32 index)
{
	return index == LO ? LO_MTU : node.mtu ?: ETH0_MTU;
}

static __always_inline __u16 interface_type(__u32 index)
{
	return index == LO ? ARPHRD_LOOPBACK : ARPHRD_ETHER;
}

/* A locally administered address that ends as the pod's first IP address does. */
static __always_inline union hardware_address interface_hardware(struct netiso_pod *pod,
								 __u32 index)
{
	const struct in6_addr *ip = &pod->addresses[0].ip;
	union hardware_address mac = {};

	if (index == LO)
		return mac;
	mac.bytes[0] = 0x02;
	mac.bytes[1] = ip->s6_addr[11];
	__builtin_memcpy(&mac.bytes[2], &ip->s6_addr[12], 4);
	return mac;
}

/* Whether an earlier address of @pod lies in the same range as the one at @index. */
__noinline int is_secondary(struct netiso_pod *pod, __u32 index)
{
	if (!pod)
		return 0;
	for (__u32 i = 0; i < NETISO_MAX_ADDRESSES && i < index; i++) {
		if (pod_address(pod, i)->range == pod_address(pod, index)->range)
			return 1;
	}
	return 0;
}

#endif /* NETISO_BPF_INTERFACES_H */
