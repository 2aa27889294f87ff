// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* Joining and leaving a cluster: its part in "up", "down" and "doctor". */
#include <errno.h>
#include <net/if.h>
#include <string.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

#include "agent/agent.h"
#include "cluster/cluster.h"
#include "cluster/devices.h"
#include "cluster/maps.h"
#include "cluster/options.h"
#include "cluster/ports.h"
#include "cluster/programs.h"
#include "cluster/promises.h"
#include "cluster/routes.h"
#include "command/fail.h"
#include "node/network.h"
#include "pod/address.h"

/* What this "up" is making. The store is NULL unless that is a cluster's node. */
static struct settings planned;

static int take_ranges(const struct state *wanted, struct netiso_range *whole)
{
	bool swap = wanted->range_count == 2 && address_is4(&wanted->ranges[1].prefix);

	if (wanted->range_count > 2 ||
	    (wanted->range_count == 2 && address_is4(&wanted->ranges[0].prefix) == swap))
		return fail("a cluster has at most one --pod-cidr of each family");
	for (__u32 i = 0; i < wanted->range_count; i++)
		whole[i] = wanted->ranges[i ^ swap];
	return 0;
}

/* Completes the plan, and checks all that needs no request. */
static struct store *review(void)
{
	json_t *ranges = json_array();

	if (cluster_options_apply(&planned))
		return NULL;
	for (unsigned int i = 0; i < planned.whole_count; i++)
		json_array_append_new(ranges, json_string(range_format(&planned.whole[i]).text));
	json_object_set_new(planned.store, "ranges", ranges);
	if (underlay_find(&planned) || ports_check_range(&planned.self))
		return NULL;
	return settings_open_store(&planned);
}

static int check_unused(void)
{
	struct survey survey;

	for (unsigned int i = 0; i < planned.whole_count; i++) {
		if (network_survey(&planned.whole[i], &survey))
			return -1;
		if (survey.clashes)
			return fail(
				"%s overlaps the host's %s; choose another range with --pod-cidr",
				range_format(&planned.whole[i]).text, survey.clash);
	}
	return ports_check_free(&planned.self);
}

static int introduce(struct member *self)
{
	self->since = time(NULL);
	gethostname(self->name, MEMBER_MAX_NAME);
	for (char *c = self->name; *c; c++) {
		if (*c <= ' ' || *c > '~')
			*c = '?';
	}
	if (getrandom(self->key, sizeof(self->key), 0) != sizeof(self->key))
		return fail("getrandom: %m");
	return 0;
}

int cluster_join(struct state *wanted)
{
	struct member *self = &planned.self;
	struct store *store;
	int err;

	if (!cluster_options_given())
		return 0;
	planned.whole_count = wanted->range_count;
	store = take_ranges(wanted, planned.whole) ? NULL : review();
	if (!store)
		return -1;
	err = check_unused() ?: introduce(self);
	if (!err && store->ops->join(store, self)) {
		self->range_count = 0;
		err = fail("cannot join the cluster: %s", store->error);
	}
	store->ops->close(store);
	wanted->range_count = self->range_count;
	memcpy(wanted->ranges, self->ranges, sizeof(self->ranges));
	return err;
}

/* The agent publishes what has changed, so a node can be upgraded while its store is away. */
int cluster_rejoin(struct state *wanted)
{
	struct netiso_range whole[MEMBER_MAX_RANGES] = {};
	int found = settings_load(&planned);
	struct member before = planned.self;
	struct store *store;

	if (!found && if_nametoindex(TUNNEL_NAME))
		return fail(CLUSTER_PINS " is gone; " REBUILD);
	if (!found && cluster_options_given())
		return fail("already up, and in no cluster; run \"netiso down\" first");
	if (found <= 0)
		return found;
	if (take_ranges(wanted, whole))
		return -1;
	if (wanted->range_count && memcmp(whole, planned.whole, sizeof(whole)))
		return fail("already up with other ranges, such as %s; run \"netiso down\" first",
			    range_format(&planned.whole[0]).text);
	wanted->range_count = 0;
	store = review();
	if (!store)
		return -1;
	store->ops->close(store);
	return ports_check_added(&planned.self, &before);
}

int cluster_give_up_ports(int state_fd)
{
	struct settings before;

	if (!planned.store || settings_load(&before) <= 0 ||
	    before.self.transport == TRANSPORT_VXLAN ||
	    settings_share_channels(&planned, &before.self))
		return 0;
	if (agent_stop(state_fd))
		return -1;
	promises_end(&before);
	return 0;
}

void cluster_ranges(struct netiso_range ranges[2])
{
	memcpy(ranges, planned.whole, sizeof(planned.whole));
}

bool cluster_is_joined(void)
{
	return planned.store;
}

unsigned int cluster_pod_mtu(void)
{
	if (!planned.store)
		return 0;
	return planned.self.transport == TRANSPORT_DIRECT ? underlay_mtu(&planned) :
							    tunnel_mtu(&planned);
}

static int check_backing(const struct netiso_range *backing)
{
	for (unsigned int i = 0; backing->bits && i < planned.whole_count; i++) {
		const struct netiso_range *whole = &planned.whole[i];

		if (range_contains(whole, backing) || range_contains(backing, whole))
			return fail(
				"%s overlaps the cluster's %s; choose another with --backing-cidr",
				range_format(backing).text, range_format(whole).text);
	}
	return 0;
}

int cluster_set_up(const struct state *state)
{
	int tunnel;

	if (!planned.store)
		return 0;
	if (check_backing(&state->backing[0]) || check_backing(&state->backing[1]))
		return -1;
	tunnel = tunnel_make();
	if (tunnel < 0 || cluster_programs_install(&planned, tunnel))
		return -1;
	return routes_prepare(&planned) ? fail("cannot set " TUNNEL_NAME " up: %m") : 0;
}

static void leave(const struct settings *settings)
{
	struct store *store = settings_open_store(settings);

	if (!store)
		return;
	if (store->ops->leave(store, &settings->self))
		report_failure("%s stays leased until its lease runs out: %s",
			       range_format(&settings->self.ranges[0]).text, store->error);
	store->ops->close(store);
}

int cluster_tear_down(void)
{
	struct settings saved;

	if (planned.self.range_count) {
		leave(&planned);
	} else if (settings_load(&saved) > 0) {
		/* First, since peers do not listen to a node that has left. */
		promises_end(&saved);
		leave(&saved);
	}
	/* The tunnel is made first, and a pin is removed last. */
	if (!if_nametoindex(TUNNEL_NAME) && access(CLUSTER_PINS, F_OK))
		return 0;
	return routes_flush() ?: tunnel_remove() ?: cluster_programs_remove();
}

int cluster_check(int (*pass)(const char *what, const char *detail))
{
	struct cluster_trouble store, peer;
	struct settings settings;
	int err = settings_load(&settings);

	if (!err && if_nametoindex(TUNNEL_NAME))
		return fail(CLUSTER_PINS " is gone; " REBUILD);
	if (err <= 0)
		return err;
	err = cluster_programs_check(&settings) ?: pass("the cluster's programs are attached", "");
	err |= ports_check_range(&settings.self);
	store = trouble_get(TROUBLE_STORE);
	peer = trouble_get(TROUBLE_PEER);
	if (*peer.text)
		err = fail("%s", peer.text);
	return *store.text ? fail("%s", store.text) : pass("the cluster's store answers", "") | err;
}
