// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "cluster/routes.h"

#include <errno.h>
#include <net/if.h>
#include <stdlib.h>
#include <string.h>

#include "cluster/devices.h"
#include "cluster/rtnl.h"
#include "command/fail.h"
#include "pod/address.h"

#define PROTOCOL 110 /* marks netiso's routes */
#define HEADER_GROWTH 20 /* from IPv4 to IPv6 */

enum {
	METRIC_UNDERLAY = 100,
	METRIC_TUNNEL = 200,
	METRIC_CLOSED = 300
};

struct route {
	struct netiso_range range;
	struct in6_addr gateway; /* or zeros */
	__u32 device, metric, protocol;
};

static int tunnel, full_mtu, reduced_mtu;
static struct mnl_socket *monitor;

static int family(const struct in6_addr *ip)
{
	return address_is4(ip) ? AF_INET : AF_INET6;
}

static int read_route(const struct nlmsghdr *message, void *data)
{
	const struct rtmsg *header = mnl_nlmsg_get_payload(message);
	struct in6_addr destination = address_from(header->rtm_family, &in6addr_any);
	const struct nlattr *attribute;
	struct route *route = data;

	*route = (struct route){ .protocol = header->rtm_protocol };
	mnl_attr_for_each(attribute, message, sizeof(*header)) {
		const void *value = mnl_attr_get_payload(attribute);
		const struct rtvia *via = value;

		switch (mnl_attr_get_type(attribute)) {
		case RTA_DST:
			destination = address_from(header->rtm_family, value);
			break;
		case RTA_GATEWAY:
			route->gateway = address_from(header->rtm_family, value);
			break;
		case RTA_VIA:
			route->gateway = address_from(via->rtvia_family, via->rtvia_addr);
			break;
		case RTA_OIF:
			route->device = mnl_attr_get_u32(attribute);
			break;
		case RTA_PRIORITY:
			route->metric = mnl_attr_get_u32(attribute);
			break;
		}
	}
	route->range =
		range_around(&destination,
			     header->rtm_dst_len +
				     (header->rtm_family == AF_INET ? NETISO_MAPPED_BITS : 0));
	return MNL_CB_OK;
}

static struct route look_up(const struct in6_addr *ip)
{
	struct nlmsghdr *message = rtnl_start(RTM_GETROUTE, 0);
	struct rtmsg *header = mnl_nlmsg_put_extra_header(message, sizeof(*header));
	struct route route = {};

	header->rtm_family = family(ip);
	header->rtm_dst_len = address_is4(ip) ? 32 : 128;
	rtnl_put_ip(message, RTA_DST, ip);
	rtnl_send(message, read_route, &route);
	return route;
}

int routes_device(const struct in6_addr *ip)
{
	return (int)look_up(ip).device;
}

static struct nlmsghdr *begin(__u16 type, const struct netiso_range *range, __u32 metric)
{
	bool adding = type == RTM_NEWROUTE;
	struct nlmsghdr *message = rtnl_start(type, adding ? NLM_F_CREATE | NLM_F_REPLACE : 0);
	struct rtmsg *header = mnl_nlmsg_put_extra_header(message, sizeof(*header));

	header->rtm_family = family(&range->prefix);
	header->rtm_dst_len = range_length(range);
	header->rtm_table = RT_TABLE_MAIN;
	header->rtm_protocol = PROTOCOL;
	if (adding)
		header->rtm_type = metric == METRIC_CLOSED ? RTN_UNREACHABLE : RTN_UNICAST;
	else
		header->rtm_scope = RT_SCOPE_NOWHERE;
	rtnl_put_ip(message, RTA_DST, &range->prefix);
	mnl_attr_put_u32(message, RTA_PRIORITY, metric);
	return message;
}

static int drop(const struct netiso_range *range, __u32 metric)
{
	return rtnl_send(begin(RTM_DELROUTE, range, metric), NULL, NULL) && errno != ESRCH ? -1 : 0;
}

/* The host calls pods from its address in its own range, as it does on one node. */
static struct nlmsghdr *begin_towards(const struct member *self, const struct netiso_range *range,
				      __u32 metric, int device)
{
	struct nlmsghdr *message = begin(RTM_NEWROUTE, range, metric);

	mnl_attr_put_u32(message, RTA_OIF, device);
	for (__u32 i = 0; i < self->range_count; i++) {
		struct in6_addr source = range_gateway(&self->ranges[i]);

		if (family(&source) == family(&range->prefix))
			rtnl_put_ip(message, RTA_PREFSRC, &source);
	}
	return message;
}

int routes_prepare(const struct settings *settings)
{
	for (unsigned int i = 0; i < settings->whole_count; i++) {
		if (rtnl_send(begin(RTM_NEWROUTE, &settings->whole[i], METRIC_CLOSED), NULL, NULL))
			return -1;
	}
	tunnel = (int)if_nametoindex(TUNNEL_NAME);
	full_mtu = underlay_mtu(settings);
	reduced_mtu = tunnel_mtu(settings);
	return tunnel_configure(settings);
}

/* Where @range can be sent on the underlay, or zeros. */
static struct in6_addr gateway_for(const struct settings *settings, const struct member *peer,
				   const struct netiso_range *range, const struct in6_addr *hop)
{
	/* Nobody routes this address specially, so it finds the default route. */
	static const struct in6_addr elsewhere = { .s6_addr = { 0x20, 0x01, 0x0d, 0xb8, 0xff } };
	bool direct = settings_share_routes(settings, peer);
	struct route route;

	if (!direct && !settings_share_channels(settings, peer))
		return in6addr_any;
	if (address_is4(&range->prefix) || !address_is4(hop))
		return *hop;
	/* IPv6 has no routes through an IPv4 neighbour, which only plain routing would miss. */
	if (!direct)
		return in6addr_any;
	if (IN6_ARE_ADDR_EQUAL(hop, &peer->ip))
		return peer->link;
	route = look_up(&elsewhere);
	return (int)route.device == settings->underlay ? route.gateway : in6addr_any;
}

static int add_shortcut(const struct settings *settings, const struct member *peer,
			const struct netiso_range *range, const struct in6_addr *gateway)
{
	struct nlmsghdr *message = begin_towards(&settings->self, range, METRIC_UNDERLAY,
						 settings->underlay);
	struct rtmsg *header = mnl_nlmsg_get_payload(message);
	struct {
		__u16 family;
		__u8 address[sizeof(*gateway)];
	} via = { .family = AF_INET6 };
	struct nlattr *metrics;
	int mtu = reduced_mtu;

	/* A channel's packet must fit the tunnel, which it may have to take at any moment. */
	if (settings_share_routes(settings, peer))
		mtu = full_mtu -
		      (address_is4(&range->prefix) && !address_is4(&peer->ip) ? HEADER_GROWTH : 0);
	metrics = mnl_attr_nest_start(message, RTA_METRICS);
	mnl_attr_put_u32(message, RTAX_MTU, mtu);
	mnl_attr_nest_end(message, metrics);

	memcpy(via.address, gateway, sizeof(via.address));
	if (family(gateway) == family(&range->prefix))
		rtnl_put_ip(message, RTA_GATEWAY, gateway);
	else
		mnl_attr_put(message, RTA_VIA, sizeof(via), &via);
	if (address_is4(gateway))
		header->rtm_flags = RTNH_F_ONLINK;
	return rtnl_send(message, NULL, NULL);
}

int routes_add(const struct settings *settings, const struct member *peer, struct in6_addr *hop)
{
	struct route way = look_up(&peer->ip);

	*hop = IN6_IS_ADDR_UNSPECIFIED(&way.gateway) ? peer->ip : way.gateway;
	if ((int)way.device != settings->underlay)
		*hop = in6addr_any;
	for (__u32 i = 0; i < peer->range_count; i++) {
		const struct netiso_range *range = &peer->ranges[i];
		struct in6_addr gateway = gateway_for(settings, peer, range, hop);

		if (rtnl_send(begin_towards(&settings->self, range, METRIC_TUNNEL, tunnel), NULL,
			      NULL))
			return -1;
		if (IN6_IS_ADDR_UNSPECIFIED(&gateway) ?
			    drop(range, METRIC_UNDERLAY) :
			    add_shortcut(settings, peer, range, &gateway))
			return -1;
	}
	return 0;
}

void routes_remove(const struct member *peer)
{
	for (__u32 i = 0; i < peer->range_count; i++) {
		drop(&peer->ranges[i], METRIC_UNDERLAY);
		drop(&peer->ranges[i], METRIC_TUNNEL);
	}
}

static bool is_netisos(const struct nlmsghdr *message, struct route *route)
{
	const struct rtmsg *header = mnl_nlmsg_get_payload(message);

	if (header->rtm_family != AF_INET && header->rtm_family != AF_INET6)
		return false;
	read_route(message, route);
	return route->protocol == PROTOCOL && header->rtm_table == RT_TABLE_MAIN;
}

static int collect(const struct nlmsghdr *message, void *file)
{
	struct route route;

	if (is_netisos(message, &route))
		fwrite(&route, sizeof(route), 1, file);
	return MNL_CB_OK;
}

int routes_flush(void)
{
	struct route *routes = NULL;
	size_t size = 0;
	FILE *file = open_memstream((char **)&routes, &size);
	int err;

	if (!file)
		return fail("out of memory");
	do {
		struct nlmsghdr *message = rtnl_start(RTM_GETROUTE, NLM_F_DUMP);

		mnl_nlmsg_put_extra_header(message, sizeof(struct rtmsg));
		err = rtnl_send(message, collect, file);
	} while (err && errno == EINTR);
	err |= fclose(file);
	for (size_t i = 0; !err && i < size / sizeof(*routes); i++)
		err = drop(&routes[i].range, routes[i].metric);
	free(routes);
	return err ? fail("cannot remove the routes to other nodes: %m") : 0;
}

int routes_monitor(void)
{
	monitor = mnl_socket_open2(NETLINK_ROUTE, SOCK_CLOEXEC | SOCK_NONBLOCK);
	if (!monitor ||
	    mnl_socket_bind(monitor, RTMGRP_LINK | RTMGRP_IPV4_ROUTE | RTMGRP_IPV6_ROUTE, 0))
		return -1;
	return mnl_socket_get_fd(monitor);
}

static bool matters(const struct nlmsghdr *message, const struct settings *settings)
{
	const struct ifinfomsg *link = mnl_nlmsg_get_payload(message);
	struct route route = {};

	if (message->nlmsg_type == RTM_NEWLINK || message->nlmsg_type == RTM_DELLINK)
		return link->ifi_index == settings->underlay || link->ifi_index == tunnel;
	return !rtnl_is_own(message) &&
	       (is_netisos(message, &route) || (int)route.device == settings->underlay);
}

bool routes_disturbed(const struct settings *settings)
{
	_Alignas(struct nlmsghdr) char buffer[8192];
	bool disturbed = false;
	ssize_t size;

	/* Each notification comes alone. Lost ones are mostly this process's own, so they are let go. */
	while ((size = mnl_socket_recvfrom(monitor, buffer, sizeof(buffer))) > 0 || errno != EAGAIN)
		disturbed |= size > 0 && matters((struct nlmsghdr *)buffer, settings);
	return disturbed;
}
