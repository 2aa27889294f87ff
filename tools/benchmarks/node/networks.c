// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "networks.h"

#include <fcntl.h>
#include <linux/bpf.h>
#include <linux/sched.h>
#include <linux/sockios.h>
#include <linux/veth.h>
#include <net/if.h>
#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "netkit.h"
#include "rtnl.h"
#include "sample.h"

/* Debian 12's headers predate netkit. */
#define NETKIT_PEER_INFO 1
#define ATTACH_NETKIT_PEER 55

/* As large as the loopback's, so that no contender sends smaller segments than the host. */
#define MTU 65535
#define LOOPBACK_INDEX 1
#define CREATE (NLM_F_CREATE | NLM_F_EXCL)

/* A bridge has at most 1,024 ports. */
#define PODS_PER_BRIDGE 1000
#define BRIDGE_BITS 10

/* A link to the namespace that a tenant's pods share, in the current folder. */
#define SHARED_NAMESPACE "shared-namespace"

/* rtnetlink sockets in the node's namespace and in the pod's. */
static int outside, inside;

static struct in_addr address_at(const struct network *network, int offset)
{
	return (struct in_addr){ htonl(10 << 24 | network->subnet << 16 | offset) };
}

static int pod_offset(int pod)
{
	return (pod / PODS_PER_BRIDGE << BRIDGE_BITS) + pod % PODS_PER_BRIDGE + GATEWAY_OFFSET + 1;
}

static struct in_addr pod_address(const struct network *network, int pod)
{
	return address_at(network, pod_offset(pod));
}

struct in_addr network_gateway(const struct network *network, int pod)
{
	if (!network->join)
		return (struct in_addr){ htonl(INADDR_LOOPBACK) };
	return address_at(network,
			  (pod / network->pods_per_gateway << BRIDGE_BITS) + GATEWAY_OFFSET);
}

static int index_of(int fd, const char *name)
{
	struct ifreq request = {};

	snprintf(request.ifr_name, sizeof(request.ifr_name), "%s", name);
	MUST(ioctl(fd, SIOCGIFINDEX, &request));
	return request.ifr_ifindex;
}

static void begin_link(int type, int flags, int index, unsigned int up)
{
	struct ifinfomsg link = { .ifi_index = index, .ifi_flags = up, .ifi_change = up };

	rtnl_begin(type, flags, &link, sizeof(link));
}

/* Hardware addresses follow from IP addresses, so that nobody has to ask for them. */
static void add_hardware_address(int type, struct in_addr address)
{
	__u8 bytes[6] = { 2 };

	memcpy(&bytes[2], &address, sizeof(address));
	rtnl_add(type, bytes, sizeof(bytes));
}

static void describe_eth0(void)
{
	rtnl_add(IFLA_IFNAME, "eth0", sizeof("eth0"));
	RTNL_ADD(IFLA_NET_NS_PID, getpid());
	RTNL_ADD(IFLA_MTU, MTU);
}

static void leave_node(void)
{
	outside = rtnl_open();
	MUST(unshare(CLONE_NEWNET));
	inside = rtnl_open();
}

static void add_address(int index, struct in_addr address, int length)
{
	struct ifaddrmsg header = { AF_INET, length, .ifa_index = index };

	rtnl_begin(RTM_NEWADDR, CREATE, &header, sizeof(header));
	RTNL_ADD(IFA_LOCAL, address.s_addr);
	rtnl_send(inside, "add the address");
}

/* With no link-local address, whose announcements would flood the other pods. */
static int bring_up(struct in_addr address, int length)
{
	int index = index_of(inside, "eth0");
	struct rtattr *families, *ipv6;

	begin_link(RTM_SETLINK, 0, LOOPBACK_INDEX, IFF_UP);
	rtnl_send(inside, "bring lo up");
	begin_link(RTM_SETLINK, 0, index, 0);
	families = rtnl_add(IFLA_AF_SPEC, NULL, 0);
	ipv6 = rtnl_add(AF_INET6, NULL, 0);
	RTNL_ADD(IFLA_INET6_ADDR_GEN_MODE, (__u8)IN6_ADDR_GEN_MODE_NONE);
	rtnl_end(ipv6);
	rtnl_end(families);
	rtnl_send(inside, "do without a link-local address");
	begin_link(RTM_SETLINK, 0, index, IFF_UP);
	rtnl_send(inside, "bring eth0 up");
	add_address(index, address, length);
	return index;
}

/* Makes a pair of devices whose outer end is up. Returns that end's index. */
static int add_pair(const char *kind, int peer_attribute, int bridge, struct in_addr address)
{
	int index = FIRST_INDEX + (ntohl(address.s_addr) & 0xffff);
	struct rtattr *info, *data, *peer;
	char name[IFNAMSIZ];

	snprintf(name, sizeof(name), "pod%d", index);
	begin_link(RTM_NEWLINK, CREATE, index, IFF_UP);
	rtnl_add(IFLA_IFNAME, name, strlen(name) + 1);
	RTNL_ADD(IFLA_MTU, MTU);
	if (bridge)
		RTNL_ADD(IFLA_MASTER, bridge);
	info = rtnl_add(IFLA_LINKINFO, NULL, 0);
	rtnl_add(IFLA_INFO_KIND, kind, strlen(kind) + 1);
	data = rtnl_add(IFLA_INFO_DATA, NULL, 0);
	peer = rtnl_add(peer_attribute, &(struct ifinfomsg){}, sizeof(struct ifinfomsg));
	describe_eth0();
	if (bridge)
		add_hardware_address(IFLA_ADDRESS, address);
	rtnl_end(peer);
	rtnl_end(data);
	rtnl_end(info);
	rtnl_send(outside, "make the devices");
	return index;
}

/* A device drops packets until a worker has noticed its carrier. A query does that work at once. */
static void notice_carrier(int index)
{
	begin_link(RTM_GETLINK, 0, index, 0);
	RTNL_ADD(IFLA_EXT_MASK, RTEXT_FILTER_SKIP_STATS);
	rtnl_send(outside, "query the device");
}

static void add_neighbour(int fd, int index, struct in_addr address)
{
	struct ndmsg header = { AF_INET, .ndm_ifindex = index, .ndm_state = NUD_PERMANENT };

	rtnl_begin(RTM_NEWNEIGH, NLM_F_CREATE | NLM_F_REPLACE, &header, sizeof(header));
	RTNL_ADD(NDA_DST, address.s_addr);
	add_hardware_address(NDA_LLADDR, address);
	rtnl_send(fd, "add a neighbour");
}

static void join_veth(const struct network *network, int pod)
{
	struct in_addr address = pod_address(network, pod);
	int bridge, port;
	char name[32];

	leave_node();
	snprintf(name, sizeof(name), "bridge%d", pod / PODS_PER_BRIDGE);
	bridge = index_of(outside, name);
	port = add_pair("veth", VETH_INFO_PEER, bridge, address);
	add_neighbour(inside, bring_up(address, 32 - BRIDGE_BITS), network_gateway(network, pod));
	add_neighbour(outside, bridge, address);
	notice_carrier(port);
}

static void join_netkit(const struct network *network, int pod)
{
	struct rtmsg route = { AF_INET,
			       32,
			       .rtm_table = RT_TABLE_MAIN,
			       .rtm_protocol = RTPROT_STATIC,
			       .rtm_scope = RT_SCOPE_LINK,
			       .rtm_type = RTN_UNICAST };
	struct in_addr address = pod_address(network, pod);
	union bpf_attr attr;
	int index, program, namespace;

	leave_node();
	index = add_pair("netkit", NETKIT_PEER_INFO, 0, address);
	bring_up(address, 16);
	rtnl_begin(RTM_NEWROUTE, CREATE, &route, sizeof(route));
	RTNL_ADD(RTA_DST, address.s_addr);
	RTNL_ADD(RTA_OIF, index);
	rtnl_send(outside, "add the route");
	notice_carrier(index);

	/* A program is attached through the outer device, from that device's namespace. */
	namespace = MUST(ioctl(inside, SIOCGSKNS));
	MUST(setns(MUST(ioctl(outside, SIOCGSKNS)), CLONE_NEWNET));
	memset(&attr, 0, sizeof(attr));
	attr.pathname = (uintptr_t)NETKIT_PIN;
	program = MUST(syscall(SYS_bpf, BPF_OBJ_GET, &attr, sizeof(attr)));
	memset(&attr, 0, sizeof(attr));
	attr.target_fd = index;
	attr.attach_bpf_fd = program;
	attr.attach_type = ATTACH_NETKIT_PEER;
	MUST(syscall(SYS_bpf, BPF_PROG_ATTACH, &attr, sizeof(attr)));
	MUST(setns(namespace, CLONE_NEWNET));
}

static void join_ipvlan(const struct network *network, int pod)
{
	struct rtattr *info, *data;

	leave_node();
	begin_link(RTM_NEWLINK, CREATE, 0, 0);
	describe_eth0();
	RTNL_ADD(IFLA_LINK, index_of(outside, "uplink"));
	info = rtnl_add(IFLA_LINKINFO, NULL, 0);
	rtnl_add(IFLA_INFO_KIND, "ipvlan", sizeof("ipvlan"));
	data = rtnl_add(IFLA_INFO_DATA, NULL, 0);
	RTNL_ADD(IFLA_IPVLAN_MODE, (__u16)IPVLAN_MODE_L3);
	rtnl_end(data);
	rtnl_end(info);
	rtnl_send(outside, "make the device");
	bring_up(pod_address(network, pod), 16);
}

/* As in Particle, a tenant's first pod makes a namespace, and each later one adds an address. */
static void join_shared(const struct network *network, int pod)
{
	char path[32];

	if (pod) {
		MUST(setns(MUST(open(SHARED_NAMESPACE, O_RDONLY | O_CLOEXEC)), CLONE_NEWNET));
		inside = rtnl_open();
		add_address(index_of(inside, "eth0"), pod_address(network, pod), 32);
		return;
	}
	join_veth(network, pod);
	snprintf(path, sizeof(path), "/proc/%d/ns/net", getpid());
	unlink(SHARED_NAMESPACE);
	MUST(symlink(path, SHARED_NAMESPACE));
}

const struct network *find_network(const char *name)
{
	static const struct network networks[] = {
		{ "host", 0, MAX_PODS, NULL },		 { "netkit", 71, MAX_PODS, join_netkit },
		{ "ipvlan", 72, MAX_PODS, join_ipvlan }, { "veth", 73, PODS_PER_BRIDGE, join_veth },
		{ "shared", 73, MAX_PODS, join_shared },
	};

	for (size_t i = 0; i < sizeof(networks) / sizeof(*networks); i++) {
		if (!strcmp(networks[i].name, name))
			return &networks[i];
	}
	errx(1, "there is no network named \"%s\"", name);
}

pid_t fork_into(const struct syscallbpf_cgroup *cgroup)
{
	struct clone_args args = {
		.flags = CLONE_INTO_CGROUP,
		.exit_signal = SIGCHLD,
		.cgroup = syscallbpf_cgroup__fd(cgroup),
	};

	return MUST(syscall(SYS_clone3, &args, sizeof(args)));
}

struct pod_name pod_name(int pod)
{
	struct pod_name name;

	snprintf(name.text, sizeof(name.text), "pod%d", pod);
	return name;
}

pid_t fork_pod(const struct syscallbpf_cgroup *parent, const struct network *network, int pod)
{
	struct syscallbpf_error error;
	struct syscallbpf_cgroup *cgroup = syscallbpf_cgroup__create(parent, pod_name(pod).text,
								     &error);
	pid_t pid;

	if (!cgroup)
		errx(1, "%s", error.message);
	pid = fork_into(cgroup);
	if (pid) {
		syscallbpf_cgroup__close(cgroup);
	} else if (network->join) {
		network->join(network, pod);
		MUST(close_range(STDERR_FILENO + 1, ~0U, 0));
	}
	return pid;
}

struct syscallbpf_cgroup *open_cgroup(const char *name)
{
	struct syscallbpf_cgroup *cgroup;
	struct syscallbpf_error error;
	char path[128];

	snprintf(path, sizeof(path), PODS_CGROUP "/%s", name);
	cgroup = syscallbpf_cgroup__open(path, &error);
	if (!cgroup)
		errx(1, "%s", error.message);
	return cgroup;
}

bool remove_cgroup(int pod)
{
	char path[128];

	snprintf(path, sizeof(path), PODS_CGROUP "/%s", pod_name(pod).text);
	return !rmdir(path);
}
