/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* The files of /proc/net that pods get. Programs parse them by column, so layouts are exact. */
#ifndef NETISO_BPF_PROCNET_H
#define NETISO_BPF_PROCNET_H

#include "routes.h"
#include "supply.h"

#define RTF_UP 0x1
#define RTF_GATEWAY 0x2
#define RTF_NONEXTHOP 0x200000
#define RTF_LOCAL 0x80000000

/* A pod's packets take the host's path, where nothing counts them by pod. */
#define NO_TRAFFIC                                                    \
	"       0       0    0    0    0     0          0         0 " \
	"       0       0    0    0    0     0       0          0\n"

__noinline int supply_dev(struct bpf_cgroup_syscall_open_resolved *ctx)
{
	return supply_text(ctx, "Inter-|   Receive                                                |"
				"  Transmit\n"
				" face |bytes    packets errs drop fifo frame compressed multicast|"
				"bytes    packets errs drop fifo colls carrier compressed\n"
				"    lo: " NO_TRAFFIC "  eth0: " NO_TRAFFIC);
}

__noinline int supply_arp(struct bpf_cgroup_syscall_open_resolved *ctx)
{
	return supply_text(ctx, "IP address       HW type     Flags       HW address            "
				"Mask     Device\n");
}

__noinline int supply_address6(struct bpf_cgroup_syscall_open_resolved *ctx,
			       struct netiso_address *address)
{
	if (!address || ip_is4(&address->ip))
		return 0;
	return supply_line(ctx, "%pi6 %02x %02x 00 %02x     eth0\n", &address->ip, ETH0,
			   range_length(node_range(address->range)), IFA_F_PERMANENT | IFA_F_NODAD);
}

__noinline int supply_if_inet6(struct bpf_cgroup_syscall_open_resolved *ctx, struct netiso_pod *pod)
{
	if (!pod || !node.has_ipv6)
		return 0;
	for_each_address(i, pod) supply_address6(ctx, pod_address(pod, i));
	return supply_text(ctx, "00000000000000000000000000000001 01 80 10 80       lo\n");
}

/* Lines of /proc/net/route are padded to this width. */
#define ROUTE_WIDTH 127

static __always_inline int pad_line(struct bpf_cgroup_syscall_open_resolved *ctx, __u64 used)
{
	static const char spaces[ROUTE_WIDTH] = { [0 ... ROUTE_WIDTH - 1] = ' ' };
	__u64 size = ROUTE_WIDTH - used;

	barrier_var(size);
	if (size <= ROUTE_WIDTH)
		bpf_syscall_reply(ctx, spaces, size);
	return supply_text(ctx, "\n");
}

#define ROUTE_HEADING \
	"Iface\tDestination\tGateway \tFlags\tRefCnt\tUse\tMetric\tMask\t\tMTU\tWindow\tIRTT"
#define ROUTE_SAMPLE "eth0\t00000000\t00000000\t0000\t0\t0\t0\t00000000\t0\t0\t0"

__noinline int supply_route(struct bpf_cgroup_syscall_open_resolved *ctx, struct netiso_pod *pod,
			    __u32 slot, bool is4)
{
	union interface_name name;
	struct route route = {};
	__u32 flags = RTF_UP;

	if (!route_at(pod, slot, &route) || route.is4 != is4)
		return 0;
	if (route.has_gateway)
		flags |= RTF_GATEWAY;
	if (route.type == RTN_LOCAL)
		flags |= RTF_LOCAL | RTF_NONEXTHOP;
	if (!is4) {
		name = interface_name(route.interface);
		return supply_line(ctx,
				   "%pi6 %02x 00000000000000000000000000000000 00 %pi6 "
				   "%08x 00000001 00000000 %08x %8s\n",
				   &route.destination, route.length, &route.via, route.metric,
				   flags, name.text);
	}
	if (route.table != RT_TABLE_MAIN)
		return 0;
	supply_line(ctx, "eth0\t%08X\t%08X\t%04X\t0\t0\t0\t%08X\t0\t0\t0",
		    route.destination.s6_addr32[3], route.via.s6_addr32[3], flags,
		    bpf_htonl((__u32)(~0ULL << 32 >> route.length)));
	return pad_line(ctx, sizeof(ROUTE_SAMPLE) - 1);
}

__noinline int supply_routes(struct bpf_cgroup_syscall_open_resolved *ctx, struct netiso_pod *pod,
			     bool is4)
{
	if (is4) {
		supply_text(ctx, ROUTE_HEADING);
		pad_line(ctx, sizeof(ROUTE_HEADING) - 1);
	}
	for (__u32 slot = 0; slot < ROUTE_SLOTS; slot++)
		supply_route(ctx, pod, slot, is4);
	return 0;
}

#endif /* NETISO_BPF_PROCNET_H */
