// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* netiso up, netiso down */
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "agent/agent.h"
#include "cluster/cluster.h"
#include "cluster/options.h"
#include "command/commands.h"
#include "command/fail.h"
#include "edge/edge.h"
#include "node/backing.h"
#include "node/host.h"
#include "node/loopback.h"
#include "node/network.h"
#include "node/node.h"
#include "node/programs.h"
#include "node/view.h"
#include "pod/address.h"
#include "policy/policy.h"

#define DEFAULT_RANGE4 "10.244.0.0/16"
#define DEFAULT_RANGE6 "fd00:10:244::/64"

static int add_range(struct state *state, const char *text)
{
	struct netiso_range range;

	if (range_parse(text, &range))
		return -1;
	for (__u32 i = 0; i < state->range_count; i++) {
		const struct netiso_range *other = &state->ranges[i];

		if (range_contains(other, &range) || range_contains(&range, other))
			return fail("%s overlaps %s", text, range_format(other).text);
	}
	if (state->range_count == NETISO_MAX_RANGES)
		return fail("a node can have at most %d ranges", NETISO_MAX_RANGES);
	if (!address_is4(&range.prefix) && !network_has_loopback(AF_INET6))
		return fail("%s: IPv6 is off on lo", text);
	state->ranges[state->range_count++] = range;
	return 0;
}

static bool has_range(const struct state *state, const struct netiso_range *range)
{
	for (__u32 i = 0; i < state->range_count; i++) {
		if (!memcmp(&state->ranges[i], range, sizeof(*range)))
			return true;
	}
	return false;
}

/* Also puts back what the host has lost, such as routes after lo was down. */
static int upgrade(int state_fd, struct state *state, struct state *wanted)
{
	if (state->netns_cookie != wanted->netns_cookie)
		return fail("already up, in another network namespace");
	if (cluster_rejoin(wanted))
		return -1;
	for (__u32 i = 0; i < wanted->range_count; i++) {
		if (wanted->range_count != state->range_count ||
		    !has_range(state, &wanted->ranges[i]))
			return fail(
				"already up with other ranges, such as %s; run \"netiso down\" first",
				range_format(&state->ranges[0]).text);
	}
	if (backing_check_unchanged(state, wanted))
		return -1;
	if (access(PIN_PATH, F_OK))
		return fail("%s is gone; " REBUILD, PIN_PATH);
	if (host_parent_cgroup() != state->parent_cgroup)
		return fail("%s was removed; " REBUILD, CGROUP_PARENT);
	if (host_make_directories() || view_make() || programs_install(state) || policy_upgrade())
		return -1;
	for (__u32 i = 0; i < state->range_count; i++) {
		if (network_add(&state->ranges[i]))
			return -1;
	}
	if (loopback_set_up(state_fd, state) || backing_route(state) || edge_install(state))
		return -1;
	return cluster_give_up_ports(state_fd) ?: cluster_set_up(state) ?: agent_stop(state_fd);
}

static int start_afresh(int state_fd, struct state *wanted)
{
	/* An "up" or a "down" may have been killed half-way. */
	if (node_tear_down(state_fd, false))
		return -1;
	if (!wanted->range_count) {
		add_range(wanted, DEFAULT_RANGE4);
		if (network_has_loopback(AF_INET6))
			add_range(wanted, DEFAULT_RANGE6);
	}
	if (!backing_choose(wanted) && !cluster_join(wanted) && !node_set_up(state_fd, wanted))
		return 0;
	if (!node_tear_down(state_fd, false))
		host_remove_state();
	return -1;
}

int command_up(int argc, char **argv)
{
	static const struct option options[] = {
		{ "pod-cidr", required_argument, NULL, 'c' },
		{ "backing-cidr", required_argument, NULL, 'b' },
		CLUSTER_OPTIONS,
		{ "no-masquerade", required_argument, NULL, 'M' },
		{ "foreground", no_argument, NULL, 'f' },
		{},
	};
	struct state state, wanted = { .format = NETISO_FORMAT, .netns_cookie = network_cookie() };
	bool foreground = false;
	int option, fd;

	while ((option = next_option(argc, argv, options, false)) != -1) {
		if (option == 'c' && add_range(&wanted, optarg))
			return -1;
		if (option == 'b' && backing_parse(&wanted, optarg))
			return -1;
		if (cluster_option(option, optarg))
			return -1;
		if (option == 'M' && edge_exempt(optarg))
			return -1;
		foreground |= option == 'f';
	}
	if (no_operands(argc, argv))
		return -1;
	for (const struct requirement *needed = host_requirements; needed->what; needed++) {
		if (needed->check())
			return -1;
	}

	fd = host_lock_state();
	if (fd < 0 || state_read(fd, &state) ||
	    (state.ready ? upgrade(fd, &state, &wanted) : start_afresh(fd, &wanted)))
		return -1;
	return foreground ? agent_run(fd) : agent_start();
}

int command_down(int argc, char **argv)
{
	static const struct option options[] = { { "force", no_argument, NULL, 'f' }, {} };
	struct state state;
	bool force = false;
	int fd;

	while (next_option(argc, argv, options, false) != -1)
		force = true;
	if (no_operands(argc, argv))
		return -1;
	if (geteuid())
		return fail("this needs root");
	if (force && !access(STATE_FILE, F_OK)) {
		fd = state_open();
		if (fd < 0 || state_read(fd, &state))
			return -1;
		close(fd);
		node_kill_pods();
	}
	fd = host_lock_state();
	return fd < 0 ? -1 : node_tear_down(fd, force) ?: host_remove_state();
}
