// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "node/network.h"

#include <errno.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include <libmnl/libmnl.h>
#include <linux/rtnetlink.h>

#include "cluster/devices.h"
#include "command/fail.h"
#include "pod/address.h"

#define LOOPBACK_INDEX 1
#define REQUEST_SIZE 256
#define DUMP_SIZE 32768

__u64 network_cookie(void)
{
	int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	socklen_t size = sizeof(__u64);
	__u64 cookie = 0;

	if (fd >= 0) {
		getsockopt(fd, SOL_SOCKET, SO_NETNS_COOKIE, &cookie, &size);
		close(fd);
	}
	return cookie;
}

bool network_has_loopback(int family)
{
	struct ifaddrs *all;
	bool found = false;

	if (getifaddrs(&all))
		return false;
	for (const struct ifaddrs *one = all; one; one = one->ifa_next) {
		found |= one->ifa_addr && one->ifa_addr->sa_family == family &&
			 one->ifa_flags & IFF_LOOPBACK && one->ifa_flags & IFF_UP;
	}
	freeifaddrs(all);
	return found;
}

/* Returns 0, or -1 with errno set. */
static int exchange(const struct nlmsghdr *request, mnl_cb_t callback, void *data)
{
	struct mnl_socket *socket = mnl_socket_open2(NETLINK_ROUTE, SOCK_CLOEXEC);
	_Alignas(struct nlmsghdr) char buffer[DUMP_SIZE];
	ssize_t result;
	int saved;

	if (!socket)
		return -1;
	result = mnl_socket_sendto(socket, request, request->nlmsg_len);
	while (result > 0) {
		result = mnl_socket_recvfrom(socket, buffer, sizeof(buffer));
		if (result > 0)
			result = mnl_cb_run(buffer, result, 0, 0, callback, data);
	}
	saved = errno;
	mnl_socket_close(socket);
	errno = saved;
	return result < 0 ? -1 : 0;
}

int network_exchange(const struct nlmsghdr *request)
{
	return exchange(request, NULL, NULL);
}

static int family_of(const struct netiso_range *range)
{
	return address_is4(&range->prefix) ? AF_INET : AF_INET6;
}

static void put_ip(struct nlmsghdr *message, __u16 type, const struct in6_addr *ip)
{
	if (address_is4(ip))
		mnl_attr_put_u32(message, type, ip->s6_addr32[3]);
	else
		mnl_attr_put(message, type, sizeof(*ip), ip);
}

static struct nlmsghdr *start(void *buffer, __u16 type, __u16 flags)
{
	struct nlmsghdr *message = mnl_nlmsg_put_header(buffer);

	message->nlmsg_type = type;
	message->nlmsg_flags = NLM_F_REQUEST | flags;
	return message;
}

static int change_address(const struct netiso_range *range, __u16 type, __u16 flags)
{
	_Alignas(struct nlmsghdr) char buffer[REQUEST_SIZE] = {};
	struct nlmsghdr *message = start(buffer, type, NLM_F_ACK | flags);
	struct ifaddrmsg *address = mnl_nlmsg_put_extra_header(message, sizeof(*address));
	struct in6_addr gateway = range_gateway(range);
	struct ifa_cacheinfo deprecated = { .ifa_valid = ~0U };

	/* Host scope and deprecation keep it from becoming the source of the host's other traffic. */
	address->ifa_family = family_of(range);
	address->ifa_prefixlen = address_is4(&gateway) ? 32 : 128;
	address->ifa_scope = RT_SCOPE_HOST;
	address->ifa_index = LOOPBACK_INDEX;
	put_ip(message, IFA_LOCAL, &gateway);
	if (!address_is4(&gateway)) {
		mnl_attr_put_u32(message, IFA_FLAGS, IFA_F_NODAD | IFA_F_NOPREFIXROUTE);
		mnl_attr_put(message, IFA_CACHEINFO, sizeof(deprecated), &deprecated);
	}
	return exchange(message, NULL, NULL);
}

static int route_from(const struct netiso_range *range, struct in6_addr source, __u16 type,
		      __u16 flags)
{
	_Alignas(struct nlmsghdr) char buffer[REQUEST_SIZE] = {};
	struct nlmsghdr *message = start(buffer, type, NLM_F_ACK | flags);
	struct rtmsg *route = mnl_nlmsg_put_extra_header(message, sizeof(*route));

	route->rtm_family = family_of(range);
	route->rtm_dst_len = range_length(range);
	route->rtm_table = RT_TABLE_LOCAL;
	route->rtm_protocol = RTPROT_STATIC;
	route->rtm_scope = RT_SCOPE_HOST;
	route->rtm_type = RTN_LOCAL;
	put_ip(message, RTA_DST, &range->prefix);
	mnl_attr_put_u32(message, RTA_OIF, LOOPBACK_INDEX);
	/* Or the host would call each pod from that pod's own address. */
	if (type == RTM_NEWROUTE)
		put_ip(message, RTA_PREFSRC, &source);
	return exchange(message, NULL, NULL);
}

static int change_route(const struct netiso_range *range, __u16 type, __u16 flags)
{
	return route_from(range, range_gateway(range), type, flags);
}

int network_add_backing(const struct netiso_range *range, const struct netiso_range *pods)
{
	if (route_from(range, range_gateway(pods), RTM_NEWROUTE, NLM_F_CREATE | NLM_F_REPLACE))
		return fail("cannot route %s: %m", range_format(range).text);
	return 0;
}

int network_remove_backing(const struct netiso_range *range)
{
	if (change_route(range, RTM_DELROUTE, 0) && errno != ESRCH && errno != ENODEV)
		return fail("cannot remove the route to %s: %m", range_format(range).text);
	return 0;
}

/* A broadcast reaches only the sockets of the pod that sent it. */
static int change_broadcast(const struct netiso_range *range, __u16 type, __u16 flags)
{
	_Alignas(struct nlmsghdr) char buffer[REQUEST_SIZE] = {};
	struct nlmsghdr *message = start(buffer, type, NLM_F_ACK | flags);
	struct rtmsg *route = mnl_nlmsg_put_extra_header(message, sizeof(*route));

	if (family_of(range) != AF_INET)
		return 0;
	route->rtm_family = AF_INET;
	route->rtm_dst_len = 32;
	route->rtm_table = RT_TABLE_LOCAL;
	route->rtm_protocol = RTPROT_STATIC;
	route->rtm_scope = RT_SCOPE_LINK;
	route->rtm_type = RTN_BROADCAST;
	mnl_attr_put_u32(message, RTA_DST, range->prefix.s6_addr32[3] | ~range->mask.s6_addr32[3]);
	mnl_attr_put_u32(message, RTA_OIF, LOOPBACK_INDEX);
	return exchange(message, NULL, NULL);
}

int network_add(const struct netiso_range *range)
{
	if ((change_address(range, RTM_NEWADDR, NLM_F_CREATE | NLM_F_EXCL) && errno != EEXIST) ||
	    change_route(range, RTM_NEWROUTE, NLM_F_CREATE | NLM_F_REPLACE) ||
	    change_broadcast(range, RTM_NEWROUTE, NLM_F_CREATE | NLM_F_REPLACE))
		return fail("cannot route %s to lo: %m", range_format(range).text);
	return 0;
}

int network_remove(const struct netiso_range *range)
{
	if ((change_route(range, RTM_DELROUTE, 0) && errno != ESRCH) ||
	    (change_broadcast(range, RTM_DELROUTE, 0) && errno != ESRCH) ||
	    (change_address(range, RTM_DELADDR, 0) && errno != EADDRNOTAVAIL && errno != ENXIO))
		return fail("cannot take %s off lo: %m", range_format(range).text);
	return 0;
}

struct inspection {
	const struct netiso_range *range;
	struct survey *survey;
};

/* Every address of the host has a local route, so routes tell of addresses too. */
static int inspect_route(const struct nlmsghdr *message, void *data)
{
	const struct rtmsg *route = mnl_nlmsg_get_payload(message);
	const struct netiso_range *range = ((struct inspection *)data)->range;
	struct survey *survey = ((struct inspection *)data)->survey;
	struct in6_addr destination = {}, gateway = range_gateway(range);
	bool on_link = route->rtm_type == RTN_UNICAST || route->rtm_type == RTN_LOCAL;
	char device[IF_NAMESIZE] = "no device";
	const struct nlattr *attribute;
	struct netiso_range covered;
	__u32 interface = 0;

	if (route->rtm_family != family_of(range) || !route->rtm_dst_len ||
	    route->rtm_flags & RTM_F_CLONED)
		return MNL_CB_OK;
	mnl_attr_for_each(attribute, message, sizeof(*route)) {
		__u16 type = mnl_attr_get_type(attribute);

		if (type == RTA_DST)
			destination = address_from(route->rtm_family,
						   mnl_attr_get_payload(attribute));
		else if (type == RTA_OIF)
			interface = mnl_attr_get_u32(attribute);
		else if (type == RTA_GATEWAY || type == RTA_VIA || type == RTA_MULTIPATH)
			on_link = false;
	}
	covered = range_around(&destination,
			       route->rtm_dst_len + range->bits - range_length(range));

	if (route->rtm_type == RTN_BROADCAST && route->rtm_protocol == RTPROT_STATIC &&
	    interface == LOOPBACK_INDEX)
		return MNL_CB_OK;
	/* A wider route through a gateway, such as one to all of 10/8, is only a default. */
	if (!range_contains(range, &covered) && !(on_link && range_contains(&covered, range)))
		return MNL_CB_OK;
	if (route->rtm_type == RTN_LOCAL && interface == LOOPBACK_INDEX &&
	    covered.bits == range->bits && route->rtm_protocol == RTPROT_STATIC) {
		survey->has_route = true;
	} else if (route->rtm_type == RTN_LOCAL && interface == LOOPBACK_INDEX &&
		   IN6_ARE_ADDR_EQUAL(&destination, &gateway)) {
		survey->has_address = true;
	} else if (!survey->clashes) {
		if_indextoname(interface, device);
		/* The cluster's tunnel has the gateway's address too. */
		survey->clashes = strcmp(device, TUNNEL_NAME) != 0;
		snprintf(survey->clash, sizeof(survey->clash), "%s on %s",
			 range_format(&covered).text, device);
	}
	return MNL_CB_OK;
}

int network_survey(const struct netiso_range *range, struct survey *survey)
{
	_Alignas(struct nlmsghdr) char buffer[REQUEST_SIZE] = {};
	struct nlmsghdr *message = start(buffer, RTM_GETROUTE, NLM_F_DUMP);
	struct rtmsg *route = mnl_nlmsg_put_extra_header(message, sizeof(*route));
	struct inspection inspection = { .range = range, .survey = survey };
	int err;

	route->rtm_family = family_of(range);
	/* EINTR says that the table changed during the dump. */
	do {
		*survey = (struct survey){};
		err = exchange(message, inspect_route, &inspection);
	} while (err && errno == EINTR);
	return err ? fail("cannot list the host's routes: %m") : 0;
}
