// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/*
 * netkit at its best: a packet for another pod goes straight to that pod's device, past the node's
 * stack. The device's index follows from the address, which spares the lookup in a map.
 */
#include <linux/bpf.h>
#include <linux/if_ether.h>
#include <linux/ip.h>

#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>

#include "netkit.h"

#define NETKIT_PASS 0

SEC("tc")
int forward(struct __sk_buff *skb)
{
	const struct iphdr *ip = (void *)(long)skb->data + ETH_HLEN;
	__u16 offset;

	if (skb->protocol != bpf_htons(ETH_P_IP) || (void *)(ip + 1) > (void *)(long)skb->data_end)
		return NETKIT_PASS;
	offset = bpf_ntohl(ip->daddr);
	return offset == GATEWAY_OFFSET ? NETKIT_PASS : bpf_redirect(FIRST_INDEX + offset, 0);
}

char LICENSE[] SEC("license") = "Dual BSD/GPL";
