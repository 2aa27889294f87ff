/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/*
 * The files of /proc/net. The kernel filters the tables of sockets, those that show interfaces are
 * made here, and the rest are copies from the node's view. Programs parse by column, so layouts are
 * exact.
 */
#ifndef NETISO_BPF_PROCNET_H
#define NETISO_BPF_PROCNET_H

#include "confined.h"
#include "paths.h"
#include "routes.h"
#include "supply.h"
#include <bpf/bpf_tracing.h>

#define RTF_UP 0x1
#define RTF_GATEWAY 0x2
#define RTF_NONEXTHOP 0x200000
#define RTF_LOCAL 0x80000000

/* A port space that holds no socket. */
#define NO_SPACE 0xffffffff

/* Filters the tables of sockets, and lets a pod make ping sockets whatever its group. */
SEC("fmod_ret/bpf_current_port_space")
int BPF_PROG(name_port_space, struct net *net)
{
	__u64 cookie = net->net_cookie;

	if (!confined())
		return 0;
	if (cookie == node.netns_cookie)
		return (int)(current_tag() ?: NO_SPACE);
	if (cookie == bpf_get_current_task_btf()->nsproxy->net_ns->net_cookie)
		return 0;
	return (int)NO_SPACE;
}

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

/* A leaf of the IPv4 routing trie. */
__noinline int supply_leaf(struct bpf_cgroup_syscall_open_resolved *ctx, struct netiso_pod *pod,
			   __u32 slot)
{
	struct route route = {};

	if (!route_at(pod, slot, &route) || !route.is4)
		return 0;
	supply_line(ctx, "     |-- %pI4\n        /%u ", &route.destination.s6_addr32[3],
		    route.length);
	if (route.type == RTN_LOCAL)
		return supply_text(ctx, "host LOCAL\n");
	if (route.type == RTN_BROADCAST)
		return supply_text(ctx, "link BROADCAST\n");
	if (route.has_gateway)
		return supply_text(ctx, "universe UNICAST\n");
	return supply_text(ctx, "link UNICAST\n");
}

/* Scripts find their addresses here where there is no ip(8). Linux's two tables share one trie. */
__noinline int supply_trie(struct bpf_cgroup_syscall_open_resolved *ctx, struct netiso_pod *pod)
{
	supply_text(ctx, "  +-- 0.0.0.0/0 3 0 5\n");
	for (__u32 slot = 0; slot < ROUTE_SLOTS; slot++)
		supply_leaf(ctx, pod, slot);
	return 0;
}

enum proc_net_kind {
	PROC_NET_COPIED,
	PROC_NET_FILTERED,
	PROC_NET_SUPPLIED,
};

__noinline int proc_net_kind(struct rest *name)
{
	if (!name)
		return PROC_NET_COPIED;
	if (is(name, "tcp") || is(name, "tcp6") || is(name, "udp") || is(name, "udp6") ||
	    is(name, "unix") || is(name, "udplite") || is(name, "udplite6") || is(name, "icmp") ||
	    is(name, "icmp6"))
		return PROC_NET_FILTERED;
	if (is(name, "route") || is(name, "ipv6_route") || is(name, "if_inet6") ||
	    is(name, "fib_trie") || is(name, "dev") || is(name, "arp"))
		return PROC_NET_SUPPLIED;
	return PROC_NET_COPIED;
}

/* Judges the host's file /proc/net/@name. */
__noinline int supply_proc_net(struct bpf_cgroup_syscall_open_resolved *ctx, struct rest *name)
{
	struct netiso_pod *pod = pod_of(current_tag());
	int kind = proc_net_kind(name);

	if (!pod || !name || kind == PROC_NET_COPIED)
		return -EACCES;
	if (kind == PROC_NET_FILTERED)
		return ALLOW;
	if (is(name, "dev")) {
		supply_dev(ctx);
	} else if (is(name, "arp")) {
		supply_arp(ctx);
	} else if (is(name, "if_inet6")) {
		supply_if_inet6(ctx, pod);
	} else if (is(name, "fib_trie")) {
		supply_text(ctx, "Main:\n");
		supply_trie(ctx, pod);
		supply_text(ctx, "Local:\n");
		supply_trie(ctx, pod);
	} else {
		supply_routes(ctx, pod, name->text[0] == 'r');
	}
	return 0;
}

#endif /* NETISO_BPF_PROCNET_H */
