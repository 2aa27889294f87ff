// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/*
 * netiso-road-KIND PEER PORT: greets a server by TCP and UDP, tries what a pod must not get from the
 * host, and prints every result. Built statically, for i386, and to make its calls through io_uring.
 */
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#ifdef WITH_IO_URING
#include "ring.h"
#endif

#define GROUP 0xef010203
#define ETH0 2

static int show(const char *what, long result)
{
	printf("%s: %s\n", what, result < 0 ? strerrorname_np(errno) : "ok");
	return (int)result;
}

static struct sockaddr_in address_of(in_addr_t ip, in_port_t port)
{
	return (struct sockaddr_in){ AF_INET, port, { ip }, {} };
}

static void use_tcp(struct sockaddr_in peer)
{
	struct sockaddr_in any = address_of(INADDR_ANY, peer.sin_port);
	struct sockaddr_in loopback = address_of(htonl(INADDR_LOOPBACK), peer.sin_port);
	int server = socket(AF_INET, SOCK_STREAM, 0);

	show("connect to loopback",
	     connect(socket(AF_INET, SOCK_STREAM, 0), (void *)&loopback, sizeof(loopback)));
	show("bind to the peer's", bind(server, (void *)&peer, sizeof(peer)));
	show("bind to any", bind(server, (void *)&any, sizeof(any)));
	show("connect", connect(socket(AF_INET, SOCK_STREAM, 0), (void *)&peer, sizeof(peer)));
	show("raw socket", socket(AF_INET, SOCK_RAW, IPPROTO_UDP));
}

union control {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(sizeof(struct in_pktinfo))];
};

static long send_on(int fd, struct sockaddr_in to, int interface)
{
	struct in_pktinfo info = { .ipi_ifindex = interface };
	union control control = { { CMSG_LEN(sizeof(info)), SOL_IP, IP_PKTINFO } };
	struct iovec data = { "x", 1 };
	struct msghdr message = { &to, sizeof(to), &data, 1, &control, sizeof(control), 0 };

	memcpy(CMSG_DATA(&control.header), &info, sizeof(info));
	return sendmsg(fd, &message, 0);
}

static void show_arrival(int fd)
{
	union control control = {};
	struct msghdr message = { .msg_control = &control, .msg_controllen = sizeof(control) };
	struct in_pktinfo info = {};

	show("receive", recvmsg(fd, &message, MSG_DONTWAIT));
	memcpy(&info, CMSG_DATA(&control.header), sizeof(info));
	printf("on %d at %s\n", info.ipi_ifindex, inet_ntoa(info.ipi_spec_dst));
}

static void use_udp(struct sockaddr_in peer)
{
	struct sockaddr_in any = address_of(INADDR_ANY, peer.sin_port);
	struct sockaddr_in group = address_of(htonl(GROUP), peer.sin_port);
	struct group_req join = { .gr_interface = ETH0 };
	int fd = socket(AF_INET, SOCK_DGRAM, 0), on = 1;

	memcpy(&join.gr_group, &group, sizeof(group));
	show("bind", bind(fd, (void *)&any, sizeof(any)));
	show("ask for pktinfo", setsockopt(fd, SOL_IP, IP_PKTINFO, &on, sizeof(on)));
	show("join", setsockopt(fd, SOL_IP, MCAST_JOIN_GROUP, &join, sizeof(join)));
	show("send on eth0", send_on(fd, peer, ETH0));
	show("send on a third device", send_on(fd, peer, ETH0 + 1));
	show("send to the group", send_on(fd, group, ETH0));
	show_arrival(fd);
}

static void list_interfaces(void)
{
	struct ifreq requests[8] = {};
	struct ifconf list = { .ifc_len = sizeof(requests), .ifc_req = requests };
	struct ifaddrs *all = NULL;

	show("SIOCGIFCONF", ioctl(socket(AF_INET, SOCK_DGRAM, 0), SIOCGIFCONF, &list));
	for (size_t i = 0; i < list.ifc_len / sizeof(*requests); i++)
		printf("%s %s\n", requests[i].ifr_name,
		       inet_ntoa(((struct sockaddr_in *)&requests[i].ifr_addr)->sin_addr));
	show("getifaddrs", getifaddrs(&all));
	for (const struct ifaddrs *one = all; one; one = one->ifa_next)
		printf("%s %d %d\n", one->ifa_name, one->ifa_addr->sa_family, !!one->ifa_data);
	freeifaddrs(all);
}

static void show_file(const char *path)
{
	int fd = show(path, openat(AT_FDCWD, path, O_RDONLY, 0));
	char text[1024] = "";

	if (fd >= 0 && read(fd, text, sizeof(text) - 1) > 0)
		fputs(text, stdout);
}

int main(int argc, char **argv)
{
	struct sockaddr_in peer;
	struct utsname names;

	if (argc != 3 || uname(&names))
		return EXIT_FAILURE;
	peer = address_of(inet_addr(argv[1]), htons(strtol(argv[2], NULL, 10)));
	puts(names.nodename);
	use_tcp(peer);
	use_udp(peer);
	list_interfaces();
	show_file("/proc/net/route");
	show_file("/sys/class/net/eth0/address");
	return EXIT_SUCCESS;
}
