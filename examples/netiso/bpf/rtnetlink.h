/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* A pod's links, addresses and routes, as rtnetlink messages. Errors are negative errnos. */
#ifndef NETISO_BPF_RTNETLINK_H
#define NETISO_BPF_RTNETLINK_H

#include <linux/fib_rules.h>
#include <linux/in_route.h>
#include <linux/pkt_sched.h>
#include "reply.h"

#define MAX_ATTRIBUTES 16
#define FOREVER 0xffffffff

/* The first bytes of an attribute. */
struct attribute {
	struct rtattr header;
	union {
		char text[IFNAMSIZ];
		struct in6_addr ip;
		__u32 number;
	};
};

/* Reads the attribute @type, from those after the first @skip bytes of the body. 0 if absent. */
__noinline int find_attribute(struct bpf_cgroup_syscall_netlink *ctx, struct request *request,
			      __u32 skip, __u32 type, struct attribute *found)
{
	__u32 at = NLMSG_HDRLEN + skip;

	if (!request || !found)
		return 0;
	for (int i = 0; i < MAX_ATTRIBUTES; i++) {
		bpf_syscall_data_read(ctx, request->offset + at, found, sizeof(*found));
		if (found->header.rta_len < sizeof(found->header) ||
		    at + found->header.rta_len > request->header.nlmsg_len)
			break;
		if (found->header.rta_type == type)
			return 1;
		at += RTA_ALIGN(found->header.rta_len);
	}
	return 0;
}

__noinline int send_link(struct bpf_cgroup_syscall_netlink *ctx, struct request *request,
			 struct netiso_pod *pod, __u32 index)
{
	struct ifinfomsg link = {
		.ifi_type = interface_type(index),
		.ifi_index = (int)index,
		.ifi_flags = interface_flags(index),
	};
	union interface_name qdisc = { .text = "noqueue" };
	union hardware_address mac, broadcast = {};
	union reply reply = {};
	__u64 length = reply_start(&reply, &link, sizeof(link));

	if (!request || !pod)
		return -EINVAL;
	mac = interface_hardware(pod, index);
	if (index == ETH0)
		__builtin_memset(broadcast.bytes, 0xff, 6);

	put_name(&reply, &length, IFLA_IFNAME, index);
	put_u32(&reply, &length, IFLA_TXQLEN, QUEUE_LENGTH);
	put_u8(&reply, &length, IFLA_OPERSTATE, index == LO ? IF_OPER_UNKNOWN : IF_OPER_UP);
	put_u8(&reply, &length, IFLA_LINKMODE, 0);
	put_u32(&reply, &length, IFLA_MTU, interface_mtu(index));
	put_u32(&reply, &length, IFLA_GROUP, 0);
	put_u8(&reply, &length, IFLA_CARRIER, 1);
	put(&reply, &length, IFLA_QDISC, qdisc.words, sizeof("noqueue"));
	put(&reply, &length, IFLA_ADDRESS, mac.words, 6);
	put(&reply, &length, IFLA_BROADCAST, broadcast.words, 6);
	put_zeros(&reply, &length, IFLA_STATS, sizeof(struct rtnl_link_stats));
	return reply_send(ctx, request, &reply, length, RTM_NEWLINK, 0);
}

__noinline int get_links(struct bpf_cgroup_syscall_netlink *ctx, struct request *request,
			 struct netiso_pod *pod)
{
	struct attribute name = {};
	struct ifinfomsg link = {};
	__u32 index;

	if (!request)
		return -EINVAL;
	if (request->dump) {
		/* That family asks for the ports of bridges. */
		if (request->family == 7 /* AF_BRIDGE */)
			return 0;
		send_link(ctx, request, pod, LO);
		return send_link(ctx, request, pod, ETH0);
	}

	if (request->header.nlmsg_len < NLMSG_LENGTH(sizeof(link)))
		return -EINVAL;
	bpf_syscall_data_read(ctx, request->offset + NLMSG_HDRLEN, &link, sizeof(link));
	if (link.ifi_index > 0) {
		index = link.ifi_index;
	} else if (find_attribute(ctx, request, sizeof(link), IFLA_IFNAME, &name) ||
		   find_attribute(ctx, request, sizeof(link), IFLA_ALT_IFNAME, &name)) {
		/* The name need not end in a NUL. */
		if (name.header.rta_len == RTA_LENGTH(sizeof("eth0") - 1))
			name.text[4] = '\0';
		if (name.header.rta_len == RTA_LENGTH(sizeof("lo") - 1))
			name.text[2] = '\0';
		index = interface_index(name.text, '\0');
	} else {
		return -EINVAL;
	}
	return interface_exists(index) ? send_link(ctx, request, pod, index) : -ENODEV;
}

/* Sends the address of @pod at @index if it is of that family, or with -1, the loopback's. */
__noinline int send_address(struct bpf_cgroup_syscall_netlink *ctx, struct request *request,
			    struct netiso_pod *pod, int index, bool is4)
{
	struct ifaddrmsg address = {
		.ifa_family = is4 ? AF_INET : AF_INET6,
		.ifa_prefixlen = is4 ? 8 : 128,
		.ifa_flags = IFA_F_PERMANENT,
		.ifa_scope = RT_SCOPE_HOST,
		.ifa_index = LO,
	};
	__u32 lifetimes[4] = { FOREVER, FOREVER };
	struct in6_addr ip = ip_loopback(is4), broadcast = {};
	union reply reply = {};
	__u64 length;

	if (!request || !pod)
		return -EINVAL;
	if (index >= 0) {
		const struct netiso_range *range = node_range(pod_address(pod, index)->range);

		ip = pod_address(pod, index)->ip;
		if (ip_is4(&ip) != is4)
			return 0;
		broadcast = range_broadcast(range);
		address.ifa_prefixlen = range_length(range);
		address.ifa_scope = RT_SCOPE_UNIVERSE;
		address.ifa_index = ETH0;
		if (!is4)
			address.ifa_flags |= IFA_F_NODAD;
		else if (is_secondary(pod, index))
			address.ifa_flags |= IFA_F_SECONDARY;
	}

	length = reply_start(&reply, &address, sizeof(address));
	put_ip(&reply, &length, IFA_ADDRESS, &ip, is4);
	if (is4) {
		put_ip(&reply, &length, IFA_LOCAL, &ip, true);
		if (index >= 0)
			put_ip(&reply, &length, IFA_BROADCAST, &broadcast, true);
		put_name(&reply, &length, IFA_LABEL, address.ifa_index);
	}
	put_u32(&reply, &length, IFA_FLAGS, address.ifa_flags);
	put(&reply, &length, IFA_CACHEINFO, lifetimes, sizeof(lifetimes));
	return reply_send(ctx, request, &reply, length, RTM_NEWADDR, 0);
}

__noinline int send_addresses(struct bpf_cgroup_syscall_netlink *ctx, struct request *request,
			      struct netiso_pod *pod, bool is4)
{
	if (!pod)
		return -EINVAL;
	for_each_address(i, pod) send_address(ctx, request, pod, (int)i, is4);
	return 0;
}

/* A dump for a family that has no handler of its own covers all families. */
static __always_inline bool wants(const struct request *request, bool is4)
{
	return request->family != (is4 ? AF_INET6 : AF_INET) && (is4 || node.has_ipv6);
}

__noinline int get_addresses(struct bpf_cgroup_syscall_netlink *ctx, struct request *request,
			     struct netiso_pod *pod)
{
	struct ifaddrmsg filter = {};

	if (!request || !pod || !request->dump)
		return -EOPNOTSUPP;
	if (request->strict)
		bpf_syscall_data_read(ctx, request->offset + NLMSG_HDRLEN, &filter, sizeof(filter));
	if (filter.ifa_index && !interface_exists(filter.ifa_index))
		return -ENODEV;
	request->filtered = !!filter.ifa_index;
	for (int is4 = 1; is4 >= 0; is4--) {
		if (!wants(request, is4))
			continue;
		if (filter.ifa_index != ETH0)
			send_address(ctx, request, pod, -1, is4);
		if (filter.ifa_index != LO)
			send_addresses(ctx, request, pod, is4);
	}
	return 0;
}

__noinline int send_route(struct bpf_cgroup_syscall_netlink *ctx, struct request *request,
			  struct route *route)
{
	union reply reply = {};
	struct rtmsg header;
	__u64 length;
	bool is4;

	if (!request || !route)
		return -EINVAL;
	is4 = route->is4;
	header = (struct rtmsg){
		.rtm_family = is4 ? AF_INET : AF_INET6,
		.rtm_dst_len = route->length,
		.rtm_table = route->table,
		.rtm_protocol = route->protocol,
		.rtm_scope = route->scope,
		.rtm_type = route->type,
		.rtm_flags = is4 && !request->dump ? RTM_F_CLONED : 0,
	};
	if (header.rtm_flags && route->type == RTN_LOCAL)
		header.rtm_flags |= RTCF_LOCAL;
	length = reply_start(&reply, &header, sizeof(header));
	put_u32(&reply, &length, RTA_TABLE, route->table);
	if (route->length)
		put_ip(&reply, &length, RTA_DST, &route->destination, is4);
	if (route->has_source)
		put_ip(&reply, &length, RTA_PREFSRC, &route->source, is4);
	if (route->has_gateway)
		put_ip(&reply, &length, RTA_GATEWAY, &route->via, is4);
	put_u32(&reply, &length, RTA_OIF, route->interface);
	if (!is4) {
		put_u32(&reply, &length, RTA_PRIORITY, route->metric);
		put_u8(&reply, &length, RTA_PREF, 0);
	}
	return reply_send(ctx, request, &reply, length, RTM_NEWROUTE, 0);
}

/* Zero in any field but the first matches every route. */
struct route_filter {
	__u32 is4;
	__u32 table;
	__u32 interface;
	__u8 protocol;
	__u8 type;
};

static __always_inline bool admits(__u32 wanted, __u32 actual)
{
	return !wanted || wanted == actual;
}

__noinline int dump_route(struct bpf_cgroup_syscall_netlink *ctx, struct request *request,
			  struct netiso_pod *pod, __u32 slot, struct route_filter *filter)
{
	struct route route = {};

	if (filter && route_at(pod, slot, &route) && route.is4 == filter->is4 &&
	    admits(filter->table, route.table) && admits(filter->interface, route.interface) &&
	    admits(filter->protocol, route.protocol) && admits(filter->type, route.type))
		send_route(ctx, request, &route);
	return 0;
}

__noinline int read_route_filter(struct bpf_cgroup_syscall_netlink *ctx, struct request *request,
				 struct route_filter *filter)
{
	struct attribute found = {};
	struct rtmsg header = {};

	if (!request || !filter || !request->strict)
		return 0;
	bpf_syscall_data_read(ctx, request->offset + NLMSG_HDRLEN, &header, sizeof(header));
	filter->table = header.rtm_table;
	filter->protocol = header.rtm_protocol;
	filter->type = header.rtm_type;
	if (find_attribute(ctx, request, sizeof(header), RTA_TABLE, &found))
		filter->table = found.number;
	if (find_attribute(ctx, request, sizeof(header), RTA_OIF, &found))
		filter->interface = found.number;
	request->filtered = filter->table || filter->interface || filter->protocol || filter->type;

	if (filter->interface && !interface_exists(filter->interface))
		return -ENODEV;
	if (filter->table && filter->table != RT_TABLE_MAIN && filter->table != RT_TABLE_LOCAL)
		return request->family ? -ENOENT : 0;
	return 0;
}

__noinline int get_route(struct bpf_cgroup_syscall_netlink *ctx, struct request *request,
			 struct netiso_pod *pod)
{
	struct attribute destination = {};
	struct route route = {};
	int err;

	if (!request)
		return -EINVAL;
	if (request->family != AF_INET && request->family != AF_INET6)
		return -EOPNOTSUPP;
	if (!find_attribute(ctx, request, sizeof(struct rtmsg), RTA_DST, &destination))
		route.destination = ip_loopback(request->family == AF_INET);
	else if (request->family == AF_INET && destination.header.rta_len >= RTA_LENGTH(4))
		route.destination = ip_from4(destination.ip.s6_addr32[0]);
	else if (destination.header.rta_len >= RTA_LENGTH(16) && !ip_is4(&destination.ip))
		route.destination = destination.ip;
	else
		return -EINVAL;

	err = route_to(pod, &route);
	return err ?: send_route(ctx, request, &route);
}

__noinline int dump_routes(struct bpf_cgroup_syscall_netlink *ctx, struct request *request,
			   struct netiso_pod *pod, struct route_filter *filter)
{
	if (!request || !filter || !wants(request, filter->is4))
		return 0;
	for (__u32 slot = 0; slot < ROUTE_SLOTS; slot++)
		dump_route(ctx, request, pod, slot, filter);
	return 0;
}

static __always_inline int get_routes(struct bpf_cgroup_syscall_netlink *ctx,
				      struct request *request, struct netiso_pod *pod)
{
	struct route_filter filter = { .is4 = true };
	int err;

	if (!request->dump)
		return get_route(ctx, request, pod);
	err = read_route_filter(ctx, request, &filter);
	if (err)
		return err;
	dump_routes(ctx, request, pod, &filter);
	filter.is4 = false;
	return dump_routes(ctx, request, pod, &filter);
}

__noinline int send_rule(struct bpf_cgroup_syscall_netlink *ctx, struct request *request,
			 __u32 family, __u32 table, __u32 priority)
{
	struct fib_rule_hdr rule = { .family = family, .table = table, .action = FR_ACT_TO_TBL };
	union reply reply = {};
	__u64 length = reply_start(&reply, &rule, sizeof(rule));

	if (!request || !wants(request, family == AF_INET))
		return 0;
	put_u32(&reply, &length, FRA_TABLE, table);
	put_u8(&reply, &length, FRA_PROTOCOL, RTPROT_KERNEL);
	if (priority)
		put_u32(&reply, &length, FRA_PRIORITY, priority);
	return reply_send(ctx, request, &reply, length, RTM_NEWRULE, 0);
}

/* Those that every namespace starts with. */
__noinline int get_rules(struct bpf_cgroup_syscall_netlink *ctx, struct request *request)
{
	if (!request || !request->dump)
		return -EOPNOTSUPP;
	send_rule(ctx, request, AF_INET, RT_TABLE_LOCAL, 0);
	send_rule(ctx, request, AF_INET, RT_TABLE_MAIN, 32766);
	send_rule(ctx, request, AF_INET, RT_TABLE_DEFAULT, 32767);
	send_rule(ctx, request, AF_INET6, RT_TABLE_LOCAL, 0);
	return send_rule(ctx, request, AF_INET6, RT_TABLE_MAIN, 32766);
}

__noinline int send_qdisc(struct bpf_cgroup_syscall_netlink *ctx, struct request *request,
			  __u32 index)
{
	/* The last is a count of references. */
	struct tcmsg qdisc = { .tcm_ifindex = (int)index, .tcm_parent = TC_H_ROOT, .tcm_info = 2 };
	union interface_name kind = { .text = "noqueue" };
	union reply reply = {};
	__u64 length = reply_start(&reply, &qdisc, sizeof(qdisc));

	if (!request)
		return -EINVAL;
	put(&reply, &length, TCA_KIND, kind.words, sizeof("noqueue"));
	return reply_send(ctx, request, &reply, length, RTM_NEWQDISC, 0);
}

static __always_inline int get_qdiscs(struct bpf_cgroup_syscall_netlink *ctx,
				      struct request *request)
{
	if (!request->dump)
		return -EOPNOTSUPP;
	send_qdisc(ctx, request, LO);
	return send_qdisc(ctx, request, ETH0);
}

#endif /* NETISO_BPF_RTNETLINK_H */
