// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "node/node.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "agent/agent.h"
#include "cluster/cluster.h"
#include "command/fail.h"
#include "edge/edge.h"
#include "node/backing.h"
#include "node/host.h"
#include "node/loopback.h"
#include "node/network.h"
#include "node/programs.h"
#include "node/view.h"
#include "pod/address.h"
#include "pod/containers.h"
#include "pod/pod.h"
#include "policy/policy.h"

#define KILL_TIMEOUT_MS 60000

static int check_free(const struct netiso_range *range)
{
	struct survey survey;

	if (network_survey(range, &survey))
		return -1;
	if (!survey.clashes && !survey.has_route && !survey.has_address)
		return 0;
	return fail("%s overlaps the host's %s; choose another range with --pod-cidr",
		    range_format(range).text, survey.clashes ? survey.clash : "addresses on lo");
}

int node_set_up(int state_fd, const struct state *state)
{
	struct state done = *state;

	for (__u32 i = 0; i < state->range_count; i++) {
		if (check_free(&state->ranges[i]))
			return -1;
	}
	if (host_make_directories() || view_make() || programs_install(state))
		return -1;
	done.parent_cgroup = host_parent_cgroup();
	memset(done.backing, 0, sizeof(done.backing));

	/* Each range is on file before it is touched, and reserved before it is routed. */
	for (done.range_count = 0; done.range_count < state->range_count;) {
		const struct netiso_range *range = &state->ranges[done.range_count++];

		if (state_write(state_fd, &done))
			return -1;
		if (programs_reserve(range)) {
			done.range_count--;
			state_write(state_fd, &done);
			return -1;
		}
		if (network_add(range))
			return -1;
	}
	if (backing_set_up(state_fd, &done, state) || loopback_set_up(state_fd, &done))
		return -1;
	if (edge_install(&done) || cluster_set_up(state))
		return -1;
	done.ready = true;
	return state_write(state_fd, &done);
}

struct census {
	int running;
	char example[NETISO_MAX_NAME + 1];
};

static int count_running(const char *name, void *data)
{
	struct census *census = data;

	if (pod_is_running(name) && !census->running++)
		snprintf(census->example, sizeof(census->example), "%s", name);
	return 0;
}

static int check_no_pods(void)
{
	struct census census = {};

	if (pods_for_each(count_running, &census))
		return -1;
	if (census.running == 1)
		return fail("pod %s is running; remove it, or use \"netiso down --force\"",
			    census.example);
	if (census.running)
		return fail(
			"%d pods are running, such as %s; remove them, or use \"netiso down --force\"",
			census.running, census.example);
	return 0;
}

void node_kill_pods(void)
{
	struct syscallbpf_cgroup *parent = syscallbpf_cgroup__open(CGROUP_PARENT, NULL);

	if (parent)
		syscallbpf_cgroup__kill(parent, NULL);
	syscallbpf_cgroup__close(parent);
}

/* Nothing else is undone while a pod's process may live. */
static int end_pods(void)
{
	struct syscallbpf_cgroup *parent;
	struct syscallbpf_error error;
	bool failed;

	if (containers_end(NULL, 0) || containers_remove_all())
		return -1;
	if (access(CGROUP_PARENT, F_OK))
		return 0;
	parent = syscallbpf_cgroup__open(CGROUP_PARENT, &error);
	failed = !parent || syscallbpf_cgroup__kill(parent, &error) ||
		 syscallbpf_cgroup__wait_empty(parent, KILL_TIMEOUT_MS, &error) ||
		 syscallbpf_cgroup__remove(parent, &error);
	syscallbpf_cgroup__close(parent);
	return failed ? fail("%s", error.message) : 0;
}

int node_tear_down(int state_fd, bool force)
{
	struct state state;

	if (state_read(state_fd, &state) || (!force && check_no_pods()))
		return -1;
	if (state.range_count && state.netns_cookie != network_cookie() && !force)
		return fail(
			"netiso is up in another network namespace; run this there, or use \"netiso down --force\" if it is gone");

	state.ready = false;
	if (agent_stop(state_fd) || state_write(state_fd, &state) || end_pods())
		return -1;
	if (cluster_tear_down())
		return -1;
	if (policy_tear_down())
		return -1;
	if (edge_remove(&state) || backing_tear_down(state_fd, &state) ||
	    loopback_tear_down(state_fd, &state))
		return -1;
	while (state.range_count) {
		const struct netiso_range *range = &state.ranges[--state.range_count];

		/* Unrouted first, or the host's wildcard sockets would hear the range. */
		if ((state.netns_cookie == network_cookie() &&
		     (network_remove(range) || programs_release(range))) ||
		    state_write(state_fd, &state))
			return -1;
	}
	return programs_remove() ?: view_remove() ?: host_remove_directories();
}
