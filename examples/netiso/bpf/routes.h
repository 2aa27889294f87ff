/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* A pod's routing tables: those that Linux would make for its addresses, and a default route. */
#ifndef NETISO_BPF_ROUTES_H
#define NETISO_BPF_ROUTES_H

#include <linux/rtnetlink.h>
#include "interfaces.h"

struct route {
	struct in6_addr destination;
	struct in6_addr via; /* if has_gateway */
	struct in6_addr source; /* if has_source */
	__u32 metric;
	__u8 is4;
	__u8 length;
	__u8 table;
	__u8 type;
	__u8 scope;
	__u8 protocol;
	__u8 interface;
	__u8 has_gateway;
	__u8 has_source;
};

/* In the order of a dump. Each kind has a slot for each address. */
enum route_kind {
	ROUTE_DEFAULT4,
	ROUTE_SUBNET,
	ROUTE_DEFAULT6,
	ROUTE_LOOPBACK6,
	ROUTE_LOCAL,
	ROUTE_BROADCAST,
	ROUTE_LOOPBACK4,
	ROUTE_KINDS
};

#define ROUTE_SLOTS (ROUTE_KINDS * NETISO_MAX_ADDRESSES)

#define METRIC_KERNEL6 256
#define METRIC_USER6 1024

static __always_inline int loopback4_route(__u32 index, struct route *route)
{
	__u32 destination = index == 0 ? 0x7f000000 : index == 1 ? LOOPBACK4 : 0x7fffffff;

	route->is4 = route->has_source = true;
	route->destination = ip_from4(bpf_htonl(destination));
	route->source = ip_loopback(true);
	route->length = index ? 32 : 8;
	route->interface = LO;
	route->type = index == 2 ? RTN_BROADCAST : RTN_LOCAL;
	route->scope = index == 2 ? RT_SCOPE_LINK : RT_SCOPE_HOST;
	return index <= 2;
}

/* Fills @route in from @slot. Returns 0 if the slot is empty. */
__noinline int route_at(struct netiso_pod *pod, __u32 slot, struct route *route)
{
	__u32 kind = slot / NETISO_MAX_ADDRESSES, index = slot % NETISO_MAX_ADDRESSES;
	const struct netiso_address *address;
	const struct netiso_range *range;
	bool is4;

	if (!pod || !route)
		return 0;
	*route = (struct route){
		.table = RT_TABLE_LOCAL,
		.type = RTN_LOCAL,
		.protocol = RTPROT_KERNEL,
		.interface = ETH0,
	};
	if (kind == ROUTE_LOOPBACK4)
		return loopback4_route(index, route);
	if (kind == ROUTE_LOOPBACK6) {
		route->destination = ip_loopback(false);
		route->length = 128;
		route->interface = LO;
		return !index && node.has_ipv6;
	}
	if (index >= pod->address_count)
		return 0;

	address = pod_address(pod, index);
	range = node_range(address->range);
	is4 = ip_is4(&address->ip);
	route->is4 = route->has_source = is4;
	route->source = address->ip;

	switch (kind) {
	case ROUTE_LOCAL:
		route->destination = address->ip;
		route->length = is4 ? 32 : 128;
		route->scope = is4 ? RT_SCOPE_HOST : RT_SCOPE_UNIVERSE;
		/* Linux gives a secondary address's route the primary as its source. */
		for (__u32 i = NETISO_MAX_ADDRESSES; i--;) {
			if (i < index && pod_address(pod, i)->range == address->range)
				route->source = pod_address(pod, i)->ip;
		}
		return 1;
	case ROUTE_BROADCAST:
		route->destination = range_broadcast(range);
		route->length = 32;
		route->type = RTN_BROADCAST;
		route->scope = RT_SCOPE_LINK;
		return is4 && !is_secondary(pod, index);
	case ROUTE_SUBNET:
		route->destination = range->prefix;
		route->length = range_length(range);
		route->table = RT_TABLE_MAIN;
		route->type = RTN_UNICAST;
		route->scope = is4 ? RT_SCOPE_LINK : RT_SCOPE_UNIVERSE;
		route->metric = is4 ? 0 : METRIC_KERNEL6;
		return !is_secondary(pod, index);
	default:
		route->via = range_gateway(range);
		route->has_gateway = true;
		route->has_source = false;
		route->table = RT_TABLE_MAIN;
		route->type = RTN_UNICAST;
		route->protocol = RTPROT_BOOT;
		route->metric = is4 ? 0 : METRIC_USER6;
		return first_address(pod, kind == ROUTE_DEFAULT4) == (int)index;
	}
}

static __always_inline int local_route(struct route *route)
{
	route->type = RTN_LOCAL;
	route->interface = LO;
	route->table = route->is4 ? RT_TABLE_MAIN : RT_TABLE_LOCAL;
	return 0;
}

/* Completes @route, of which only the destination is set. Returns 0 or -ENETUNREACH. */
__noinline int route_to(struct netiso_pod *pod, struct route *route)
{
	const struct netiso_address *address;
	int first;

	if (!pod || !route)
		return -EINVAL;
	route->is4 = ip_is4(&route->destination);
	route->length = route->is4 ? 32 : 128;
	route->table = RT_TABLE_MAIN;
	route->type = RTN_UNICAST;
	route->protocol = route->is4 ? RTPROT_UNSPEC : RTPROT_KERNEL;
	route->interface = ETH0;
	route->has_source = true;

	if (ip_is_loopback(&route->destination)) {
		route->source = ip_loopback(route->is4);
		return local_route(route);
	}
	for_each_address(i, pod)
	{
		route->source = route->destination;
		if (ip_equal(&pod_address(pod, i)->ip, &route->destination))
			return local_route(route);
	}
	for_each_address(i, pod)
	{
		address = pod_address(pod, i);
		route->source = address->ip;
		route->metric = route->is4 ? 0 : METRIC_KERNEL6;
		if (range_holds(node_range(address->range), &route->destination))
			return 0;
	}

	first = first_address(pod, route->is4);
	if (first < 0)
		return -ENETUNREACH;
	address = pod_address(pod, first);
	route->source = address->ip;
	route->via = range_gateway(node_range(address->range));
	route->has_gateway = true;
	if (!route->is4) {
		route->protocol = RTPROT_BOOT;
		route->metric = METRIC_USER6;
	}
	return 0;
}

#endif /* NETISO_BPF_ROUTES_H */
