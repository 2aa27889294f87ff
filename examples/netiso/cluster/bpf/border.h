/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Tells the kernel's border which packets on the underlay the programs must see. */
#ifndef NETISO_CLUSTER_BPF_BORDER_H
#define NETISO_CLUSTER_BPF_BORDER_H

#include "edge/tables.h"
#include "state.h"

/* The kernel numbers these after the edge's sides. */
enum {
	BORDER_RECEIVING = BORDER_SIDES,
	BORDER_SENDING,
};

/* Netfilter's source NAT chooses no port that the leaving side has claimed. */
#define OUTWARD_SIDES (1 << BORDER_LEAVING | 1 << BORDER_SENDING)
#define ALL_SIDES (OUTWARD_SIDES | 1 << BORDER_RECEIVING)

extern int bpf_port_space_claim_ports(__u32 first, __u32 last, __u32 sides) __ksym;
extern int bpf_port_space_unclaim_ports(__u32 first, __u32 last, __u32 sides) __ksym;
extern int bpf_port_space_set_border(__u32 side, int program_fd) __ksym;
extern int bpf_port_space_set_underlay(int ifindex, __u32 prefix4, __u32 length4, __u32 prefix6,
				       __u32 length6) __ksym;

/* A family that the cluster lacks gets the narrowest prefix. */
static __always_inline int set_underlay(int device)
{
	const struct netiso_range *v4 = &self.whole[1], *v6 = &self.whole[0];

	return bpf_port_space_set_underlay(device, bpf_ntohl(v4->prefix.s6_addr32[3]),
					   v4->bits ? v4->bits - NETISO_MAPPED_BITS : 32,
					   bpf_ntohl(v6->prefix.s6_addr32[0]),
					   v6->bits && v6->bits < 32 ? v6->bits : 32);
}

/* The ports are guarded before anything can come through them. */
static __always_inline int attach(int sending, int receiving)
{
	int err = bpf_port_space_claim_ports(CLUSTER_PORT, CLUSTER_PORT, OUTWARD_SIDES);

	err = err ?: bpf_port_space_set_border(BORDER_SENDING, sending);
	err = err ?: bpf_port_space_set_border(BORDER_RECEIVING, receiving);
	return err ?: set_underlay((int)self.underlay);
}

static __always_inline int detach(void)
{
	int err = set_underlay(0);

	err = err ?: bpf_port_space_set_border(BORDER_RECEIVING, -1);
	return err ?: bpf_port_space_set_border(BORDER_SENDING, -1);
}

SEC("syscall")
int change_border(struct cluster_request *request)
{
	switch (request->operation) {
	case CLUSTER_CLAIM:
		return bpf_port_space_claim_ports(request->first, request->last, ALL_SIDES);
	case CLUSTER_UNCLAIM:
		return bpf_port_space_unclaim_ports(request->first, request->last, ALL_SIDES);
	case CLUSTER_ATTACH:
		return attach(request->sending, request->receiving);
	case CLUSTER_DETACH:
		return detach();
	default:
		return -EINVAL;
	}
}

#endif /* NETISO_CLUSTER_BPF_BORDER_H */
