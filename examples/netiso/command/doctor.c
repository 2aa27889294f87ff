// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* netiso doctor: what is right goes to stdout, and what is wrong, with its cure, to stderr. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "cluster/cluster.h"
#include "command/commands.h"
#include "command/fail.h"
#include "edge/edge.h"
#include "node/backing.h"
#include "node/host.h"
#include "node/network.h"
#include "node/view.h"
#include "pod/address.h"
#include "pod/pod.h"
#include "policy/policy.h"
#include "runtime/adopt.h"

static int pass(const char *what, const char *detail)
{
	printf("ok: %s%s\n", what, detail);
	fflush(stdout);
	return 0;
}

static int check_range(const struct netiso_range *range)
{
	struct address_text text = range_format(range);
	struct survey survey;

	if (network_survey(range, &survey))
		return -1;
	if (survey.clashes)
		return fail("%s overlaps the host's %s; remove one of the two", text.text,
			    survey.clash);
	if (!survey.has_route || !survey.has_address)
		return fail("%s is not routed to lo; run \"netiso up\"", text.text);
	return pass(text.text, " is routed, and clashes with nothing");
}

static int find_detached(void *parent, const struct syscallbpf_link_info *link)
{
	if (!link->hook || link->cgroup_id == syscallbpf_cgroup__id(parent))
		return 0;
	report_failure("the program %s is detached; " REBUILD, link->program);
	return 1;
}

static int check_programs(void)
{
	struct syscallbpf_attachment *attachment = NULL;
	struct syscallbpf_cgroup *parent;
	struct syscallbpf_error error;
	int result = -1;

	parent = syscallbpf_cgroup__open(CGROUP_PARENT, &error);
	if (parent)
		attachment = syscallbpf_attachment__open(PIN_PATH, &error);
	if (attachment)
		result = syscallbpf_attachment__for_each_link(attachment, find_detached, parent,
							      &error);
	syscallbpf_attachment__close(attachment);
	syscallbpf_cgroup__close(parent);
	if (result < 0)
		return fail("%s; " REBUILD, error.message);
	return result ? -1 : pass("the programs are attached", "");
}

static int check_view(void)
{
	if (!view_is_whole())
		return fail(NETISO_VIEW " or " NETISO_LINK " is damaged; run \"netiso up\"");
	return pass("pods have their view of devices", "");
}

static int check_node(void)
{
	struct state state;
	int fd, err;

	if (access(STATE_FILE, F_OK))
		return pass("netiso is down", "");
	fd = state_open();
	if (fd < 0 || state_read(fd, &state))
		return -1;
	if (!state.ready)
		return fail("an \"up\" or a \"down\" has not finished; run it again");
	if (state.netns_cookie != network_cookie())
		return fail("netiso is up in another network namespace than this one");

	err = check_programs() | check_view() | adopted_check() | policy_check();
	for (__u32 i = 0; i < state.range_count; i++)
		err |= check_range(&state.ranges[i]);
	err |= cluster_check(pass);
	err |= backing_check(&state);
	err |= edge_check();
	if (!agent_pid(fd))
		return fail("the agent is not running; run \"netiso up\"");
	return pass("the agent is running", "") | err;
}

int command_doctor(int argc, char **argv)
{
	static const struct option none[] = { {} };
	int err = 0;

	next_option(argc, argv, none, false);
	if (no_operands(argc, argv))
		return -1;
	for (const struct requirement *needed = host_requirements; needed->what; needed++)
		err |= needed->check() ?: pass(needed->what, "");
	if (!geteuid())
		err |= check_node();
	return err ? EXIT_FAILURE : EXIT_SUCCESS;
}
