// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "node/link.h"

#include <net/if.h>
#include <string.h>
#include <sys/socket.h>

#include <libmnl/libmnl.h>
#include <linux/rtnetlink.h>
#include <linux/veth.h>

#include "node/network.h"

union request {
	struct nlmsghdr header;
	char bytes[256];
};

static struct ifinfomsg *start(union request *request, __u16 type, __u16 flags, const char *name)
{
	struct nlmsghdr *message = mnl_nlmsg_put_header(memset(request, 0, sizeof(*request)));
	struct ifinfomsg *link = mnl_nlmsg_put_extra_header(message, sizeof(*link));

	message->nlmsg_type = type;
	message->nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK | flags;
	mnl_attr_put_strz(message, IFLA_IFNAME, name);
	return link;
}

int link_make_pair(const char *name, const char *peer, int elsewhere)
{
	static const __u8 address[] = { 0x02, 0, 0, 0, 0, 0x02 };
	union request request;
	struct nlmsghdr *message = &request.header;
	struct nlattr *info, *data, *other;

	start(&request, RTM_NEWLINK, NLM_F_CREATE | NLM_F_EXCL, name);
	mnl_attr_put(message, IFLA_ADDRESS, sizeof(address), address);
	info = mnl_attr_nest_start(message, IFLA_LINKINFO);
	mnl_attr_put_strz(message, IFLA_INFO_KIND, "veth");
	data = mnl_attr_nest_start(message, IFLA_INFO_DATA);
	other = mnl_attr_nest_start(message, VETH_INFO_PEER);
	mnl_nlmsg_put_extra_header(message, sizeof(struct ifinfomsg));
	mnl_attr_put_strz(message, IFLA_IFNAME, peer);
	mnl_attr_put_u32(message, IFLA_NET_NS_FD, elsewhere);
	mnl_attr_nest_end(message, other);
	mnl_attr_nest_end(message, data);
	mnl_attr_nest_end(message, info);
	return network_exchange(message);
}

static int forgo_link_local(const char *name)
{
	union request request;
	struct nlmsghdr *message = &request.header;
	struct nlattr *families, *ipv6;

	start(&request, RTM_SETLINK, 0, name);
	families = mnl_attr_nest_start(message, IFLA_AF_SPEC);
	ipv6 = mnl_attr_nest_start(message, AF_INET6);
	mnl_attr_put_u8(message, IFLA_INET6_ADDR_GEN_MODE, IN6_ADDR_GEN_MODE_NONE);
	mnl_attr_nest_end(message, ipv6);
	mnl_attr_nest_end(message, families);
	return network_exchange(message);
}

int link_raise(const char *name, bool without_link_local)
{
	union request request;
	struct ifinfomsg *link = start(&request, RTM_SETLINK, 0, name);

	link->ifi_flags = link->ifi_change = IFF_UP;
	return without_link_local && forgo_link_local(name) ? -1 :
							      network_exchange(&request.header);
}

int link_give_alias(const char *name, __u32 address)
{
	union request request = {};
	struct nlmsghdr *message = mnl_nlmsg_put_header(&request);
	struct rtmsg *route = mnl_nlmsg_put_extra_header(message, sizeof(*route));

	message->nlmsg_type = RTM_NEWROUTE;
	message->nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK | NLM_F_CREATE | NLM_F_REPLACE;
	*route = (struct rtmsg){
		.rtm_family = AF_INET,
		.rtm_dst_len = 32,
		.rtm_table = RT_TABLE_LOCAL,
		.rtm_protocol = RTPROT_STATIC,
		.rtm_scope = RT_SCOPE_HOST,
		.rtm_type = RTN_LOCAL,
	};
	mnl_attr_put_u32(message, RTA_DST, htonl(address));
	mnl_attr_put_u32(message, RTA_OIF, if_nametoindex(name));
	return network_exchange(message);
}

int link_delete(const char *name)
{
	union request request;

	start(&request, RTM_DELLINK, 0, name);
	return network_exchange(&request.header);
}
