// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "cluster/devices.h"

#include <errno.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <stdio.h>
#include <string.h>

#include "cluster/rtnl.h"
#include "cluster/tables.h"
#include "command/fail.h"
#include "pod/address.h"

#define VXLAN_OVER_IPV4 50
#define VXLAN_OVER_IPV6 70
#define LEAST_MTU4 576
#define LEAST_MTU6 1280

struct device {
	int mtu;
	unsigned short type;
};

static int read_device(const struct nlmsghdr *message, void *data)
{
	const struct ifinfomsg *link = mnl_nlmsg_get_payload(message);
	const struct nlattr *attribute;
	struct device *device = data;

	device->type = link->ifi_type;
	mnl_attr_for_each(attribute, message, sizeof(*link)) {
		if (mnl_attr_get_type(attribute) == IFLA_MTU)
			device->mtu = (int)mnl_attr_get_u32(attribute);
	}
	return MNL_CB_OK;
}

static struct device describe(int index)
{
	struct nlmsghdr *message = rtnl_start(RTM_GETLINK, 0);
	struct ifinfomsg *link = mnl_nlmsg_put_extra_header(message, sizeof(*link));
	struct device device = {};

	link->ifi_index = index;
	rtnl_send(message, read_device, &device);
	return device;
}

static struct in6_addr address_of(const struct ifaddrs *entry)
{
	const struct sockaddr *address = entry->ifa_addr;

	if (address && address->sa_family == AF_INET)
		return address_from(AF_INET, &((const struct sockaddr_in *)address)->sin_addr);
	if (address && address->sa_family == AF_INET6)
		return ((const struct sockaddr_in6 *)address)->sin6_addr;
	return in6addr_any;
}

int underlay_find(struct settings *settings)
{
	struct member *self = &settings->self;
	bool has_ipv6 = !address_is4(&settings->whole[settings->whole_count - 1].prefix);
	int least = has_ipv6 ? LEAST_MTU6 : LEAST_MTU4;
	struct ifaddrs *all, *entry;
	char name[IF_NAMESIZE] = "";
	struct device device;

	if (getifaddrs(&all))
		return fail("cannot list the host's addresses: %m");
	settings->underlay = 0;
	self->link = in6addr_any;
	for (entry = all; entry; entry = entry->ifa_next) {
		struct in6_addr ip = address_of(entry);

		if (IN6_ARE_ADDR_EQUAL(&ip, &self->ip))
			settings->underlay = (int)if_nametoindex(entry->ifa_name);
	}
	if_indextoname(settings->underlay, name);
	for (entry = all; entry; entry = entry->ifa_next) {
		struct in6_addr ip = address_of(entry);

		if (IN6_IS_ADDR_LINKLOCAL(&ip) && !strcmp(entry->ifa_name, name))
			self->link = ip;
	}
	freeifaddrs(all);

	if (!settings->underlay)
		return fail("--node-ip: no device has the address %s",
			    address_format(&self->ip).text);
	device = describe(settings->underlay);
	if (device.type != ARPHRD_ETHER)
		return fail("--node-ip: %s is on %s, which is not an Ethernet device",
			    address_format(&self->ip).text, name);
	if (settings->mtu > device.mtu)
		return fail("--mtu %d is more than the %d of %s", settings->mtu, device.mtu, name);
	if (tunnel_mtu(settings) < least)
		return fail("an MTU of %d leaves pods %d bytes, and IPv%d needs %d",
			    underlay_mtu(settings), tunnel_mtu(settings), has_ipv6 ? 6 : 4, least);
	return 0;
}

int underlay_mtu(const struct settings *settings)
{
	int mtu = describe(settings->underlay).mtu;

	return settings->mtu && settings->mtu < mtu ? settings->mtu : mtu;
}

int tunnel_mtu(const struct settings *settings)
{
	return underlay_mtu(settings) -
	       (address_is4(&settings->self.ip) ? VXLAN_OVER_IPV4 : VXLAN_OVER_IPV6);
}

static struct nlmsghdr *address_tunnel(__u16 type, __u16 flags, __u32 device_flags)
{
	struct nlmsghdr *message = rtnl_start(type, flags);
	struct ifinfomsg *link = mnl_nlmsg_put_extra_header(message, sizeof(*link));

	link->ifi_flags = link->ifi_change = device_flags;
	mnl_attr_put_strz(message, IFLA_IFNAME, TUNNEL_NAME);
	return message;
}

int tunnel_make(void)
{
	struct nlmsghdr *message = address_tunnel(RTM_NEWLINK, NLM_F_CREATE | NLM_F_EXCL,
						  IFF_NOARP);
	struct nlattr *kind = mnl_attr_nest_start(message, IFLA_LINKINFO), *options;

	mnl_attr_put_strz(message, IFLA_INFO_KIND, "vxlan");
	options = mnl_attr_nest_start(message, IFLA_INFO_DATA);
	mnl_attr_put_u8(message, IFLA_VXLAN_COLLECT_METADATA, 1);
	mnl_attr_put_u8(message, IFLA_VXLAN_LEARNING, 0);
	mnl_attr_put_u16(message, IFLA_VXLAN_PORT, htons(CLUSTER_PORT));
	mnl_attr_nest_end(message, options);
	mnl_attr_nest_end(message, kind);
	if (rtnl_send(message, NULL, NULL) && errno != EEXIST)
		return fail("cannot make the device " TUNNEL_NAME ": %m%s",
			    errno == EOPNOTSUPP ? "; the kernel needs CONFIG_VXLAN" : "");
	return (int)if_nametoindex(TUNNEL_NAME) ?: fail(TUNNEL_NAME ": %m");
}

static int set_option(const char *family, const char *name, int value)
{
	char path[128];
	FILE *file;

	snprintf(path, sizeof(path), "/proc/sys/net/%s/conf/" TUNNEL_NAME "/%s", family, name);
	file = fopen(path, "we");
	if (!file)
		return -1;
	fprintf(file, "%d\n", value);
	return fclose(file);
}

/*
 * Masquerade takes its source from the device, and only answers to the node's own range come back
 * through the tunnel. Besides, even a loose reverse path filter refuses a device with no address.
 */
static int add_gateway(const struct netiso_range *range)
{
	struct nlmsghdr *message = rtnl_start(RTM_NEWADDR, NLM_F_CREATE | NLM_F_EXCL);
	struct ifaddrmsg *address = mnl_nlmsg_put_extra_header(message, sizeof(*address));
	struct in6_addr gateway = range_gateway(range);
	bool is4 = address_is4(&gateway);

	*address = (struct ifaddrmsg){ is4 ? AF_INET : AF_INET6, is4 ? 32 : 128, 0,
				       RT_SCOPE_UNIVERSE, if_nametoindex(TUNNEL_NAME) };
	rtnl_put_ip(message, IFA_LOCAL, &gateway);
	mnl_attr_put_u32(message, IFA_FLAGS, IFA_F_NODAD | IFA_F_NOPREFIXROUTE);
	return rtnl_send(message, NULL, NULL) && errno != EEXIST ? -1 : 0;
}

int tunnel_configure(const struct settings *settings)
{
	bool has_ipv6 = !address_is4(&settings->whole[settings->whole_count - 1].prefix);
	int mtu = tunnel_mtu(settings);
	struct nlmsghdr *message = address_tunnel(RTM_SETLINK, 0, IFF_UP);

	mnl_attr_put_u32(message, IFLA_MTU, mtu);
	/* A peer's packets may come here while those to it take the underlay, so filter loosely. */
	if (rtnl_send(message, NULL, NULL) || set_option("ipv4", "rp_filter", 2) ||
	    (has_ipv6 && set_option("ipv6", "disable_ipv6", 0)))
		return -1;
	for (__u32 i = 0; i < settings->self.range_count; i++) {
		if (add_gateway(&settings->self.ranges[i]))
			return -1;
	}
	return 0;
}

int tunnel_remove(void)
{
	if (rtnl_send(address_tunnel(RTM_DELLINK, 0, 0), NULL, NULL) && errno != ENODEV)
		return fail("cannot remove the device " TUNNEL_NAME ": %m");
	return 0;
}
