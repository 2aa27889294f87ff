// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <fcntl.h>
#include <sched.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "kernel_btf.h"
#include "spaces.h"
#include "world.h"

#define RANGE4 "10.244.0.0"
#define RANGE6 "fd00:244::"

const char *const node_names[NODES] = { "host", "A", "B", "outside" };
const enum place node_homes[NODES] = { AT_HOST, AT_A, AT_B, AT_OUTSIDE };

static const char *const addresses[PLACES][2] = {
	[ANY] = { "0.0.0.0", "::" },
	[LOOPBACK] = { "127.0.0.1", "::1" },
	[AT_HOST] = { "10.244.0.1", "fd00:244::1" },
	[AT_UPLINK] = { "192.0.2.1", "2001:db8::1" },
	[AT_A] = { "10.244.0.10", "fd00:244::10" },
	[AT_A_TOO] = { "10.244.0.12", "fd00:244::12" },
	[AT_B] = { "10.244.0.11", "fd00:244::11" },
	[AT_OUTSIDE] = { "192.0.2.2", "2001:db8::2" },
	[VACANT] = { "10.244.0.99", "fd00:244::99" },
};

static int namespaces[WORLDS][NODES];
static enum world current;

const char *place_address(enum place place, int family)
{
	return addresses[place][family == AF_INET6];
}

static void visit(enum node node)
{
	ASSERT_OK(setns(namespaces[current][node], CLONE_NEWNET));
}

static void sysctl_set(const char *name, const char *value)
{
	char path[128];
	int fd;

	snprintf(path, sizeof(path), "/proc/sys/net/%s", name);
	fd = (int)ASSERT_OK(open(path, O_WRONLY));
	ASSERT_OK(write(fd, value, strlen(value)));
	close(fd);
}

void world_sysctl(const char *name, const char *value)
{
	for (int node = NODES - 1; node >= HOST; node--) {
		visit(node);
		sysctl_set(name, value);
	}
}

static int namespace_create(void)
{
	ASSERT_OK(unshare(CLONE_NEWNET));
	sysctl_set("ipv6/conf/default/accept_dad", "0");
	sysctl_set("ipv4/icmp_ratemask", "0");
	sysctl_set("ipv6/icmp/ratemask", "\n");
	sysctl_set("ipv4/ping_group_range", "0 0");
	sysctl_set("ipv4/tcp_fastopen", "3");
	return (int)ASSERT_OK(open("/proc/self/ns/net", O_RDONLY));
}

/* The commands of one node go to one run of ip(8). */
static int script;

static void TEST_PRINTF(1, 2) ip(const char *format, ...)
{
	va_list args;

	if (!script)
		script = (int)ASSERT_OK(memfd_create("script", 0));
	va_start(args, format);
	vdprintf(script, format, args);
	va_end(args);
	dprintf(script, "\n");
}

static void ip_run(enum node node)
{
	char path[32];
	char *argv[] = { "ip", "-batch", path, NULL };
	pid_t child;

	/* A small MTU makes loopback fragment and segment as a link does. */
	ip("link set lo up mtu 1500");
	visit(node);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", script);
	ASSERT_EQ(posix_spawnp(&child, "ip", NULL, NULL, argv, environ), 0);
	test_join(child);
	close(script);
	script = 0;
}

void host_ip(const char *command)
{
	ip("%s", command);
	ip_run(HOST);
}

void host_rule(const char *chain_type, const char *hook, const char *rule)
{
	char script[512];
	char *argv[] = { "nft", script, NULL };
	pid_t child;

	if (!kernel_has_function("nft_do_chain") || !kernel_has_function("nf_conntrack_in"))
		test_skip("needs nf_tables and conntrack");

	snprintf(script, sizeof(script),
		 "add table inet test; add chain inet test %s { type %s hook %s priority 0; };"
		 "add rule inet test %s %s",
		 hook, chain_type, hook, hook, rule);
	ASSERT_EQ(posix_spawnp(&child, "nft", NULL, NULL, argv, environ), 0);
	test_join(child);
}

static void add_veth(const char *name, enum node peer)
{
	ip("link add %s up type veth peer name eth0 netns /proc/self/fd/%d", name,
	   namespaces[current][peer]);
}

static void add_addresses(const char *device, enum place place)
{
	ip("address add %s/24 dev %s", addresses[place][0], device);
	/* A deprecated address is never the default source, like a secondary one in IPv4. */
	ip("address add %s/64 dev %s nodad%s", addresses[place][1], device,
	   place == AT_A_TOO ? " preferred_lft 0" : "");
}

static void build_leaf(enum node node, enum place gateway)
{
	ip("link set eth0 up");
	add_addresses("eth0", node_homes[node]);
	if (node == A)
		add_addresses("eth0", AT_A_TOO);
	for (int v6 = 0; v6 < 2; v6++)
		ip("route add default via %s", addresses[gateway][v6]);
	ip_run(node);
}

static void add_bridge(void)
{
	ip("link add bridge0 up address 02:00:00:00:00:01 type bridge");
	add_addresses("bridge0", AT_HOST);
	for (int node = A; node <= B; node++) {
		char name[16];

		snprintf(name, sizeof(name), "veth%d", node);
		add_veth(name, node);
		ip("link set %s master bridge0", name);
	}
}

static void add_local_routes(void)
{
	ip("link set lo up");
	for (int v6 = 0; v6 < 2; v6++) {
		ip("address add %s dev lo%s", addresses[AT_HOST][v6], v6 ? " nodad" : "");
		ip("route add local %s dev lo src %s", v6 ? RANGE6 "/64" : RANGE4 "/24",
		   addresses[AT_HOST][v6]);
	}
}

static void fill_table(void)
{
	ASSERT_EQ(table_change(TABLE_RESERVE, RANGE4, 24), 0);
	ASSERT_EQ(table_change(TABLE_RESERVE, RANGE6, 64), 0);
	for (int v6 = 0; v6 < 2; v6++) {
		for (int node = HOST; node <= B; node++)
			ASSERT_EQ(table_change(TABLE_ASSIGN, addresses[node_homes[node]][v6], node),
				  0);
		ASSERT_EQ(table_change(TABLE_ASSIGN, addresses[AT_A_TOO][v6], A), 0);
	}
}

static void world_build(enum world world)
{
	int *own = namespaces[world];

	current = world;
	own[OUTSIDE] = namespace_create();
	own[HOST] = namespace_create();
	sysctl_set("ipv4/ip_forward", "1");
	sysctl_set("ipv6/conf/all/forwarding", "1");
	if (world == PORT_SPACES)
		fill_table();
	for (int node = A; node <= B; node++)
		own[node] = world == NAMESPACES ? namespace_create() : own[HOST];

	add_veth("uplink", OUTSIDE);
	add_addresses("uplink", AT_UPLINK);
	ip("route add 224.0.0.0/4 dev uplink");
	if (world == NAMESPACES)
		add_bridge();
	else
		add_local_routes();
	ip_run(HOST);

	build_leaf(OUTSIDE, AT_UPLINK);
	for (int node = A; world == NAMESPACES && node <= B; node++)
		build_leaf(node, AT_HOST);
	visit(HOST);
}

void worlds_build(void)
{
	for (int world = 0; world < WORLDS; world++)
		world_build(world);
}

void world_enter(enum world world)
{
	current = world;
	visit(HOST);
}

void world_enter_private(void)
{
	world_build(PORT_SPACES);
}

int node_socket(enum node node, int family, int type, int protocol)
{
	int fd;

	if (current == PORT_SPACES && (node == A || node == B))
		return socket_tagged(node, family, type, protocol);

	visit(node);
	fd = (int)ASSERT_OK(socket(family, type, protocol));
	visit(HOST);
	return fd;
}
