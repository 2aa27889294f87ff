// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "cluster/ahead.h"

#include <bpf/bpf.h>
#include <stdlib.h>
#include <string.h>

#include "cluster/sessions.h"
#include "pod/address.h"

#define MAX_ADDRESSES 512

/* Nothing tells of a pod's end, which can wait. */
#define SURVEY_NS (30 * SECOND)

/* Addresses of pods, or with a port, of listeners. Only the local half of each flow is set. */
struct clients {
	unsigned int count;
	struct cluster_flow flows[MAX_ADDRESSES];
};

static struct clients pods, listeners;
static unsigned int pods_version = 1, version = 1;

static void append(struct clients *list, const struct cluster_flow *flow)
{
	if (list->count < MAX_ADDRESSES)
		list->flows[list->count++] = *flow;
}

static void add_addresses(struct clients *list, const struct netiso_pod *pod,
			  struct cluster_flow flow)
{
	flow.tenant = pod->tenant.id;
	for (__u32 i = 0; i < pod->address_count && i < NETISO_MAX_ADDRESSES; i++) {
		flow.local = pod->addresses[i].ip;
		append(list, &flow);
	}
}

static void add_pod(const void *tag __attribute__((unused)), void *pod, void *list)
{
	add_addresses(list, pod, (struct cluster_flow){});
}

static void add_listener(const void *key, void *value __attribute__((unused)), void *list)
{
	const struct cluster_listener *listener = key;
	struct cluster_flow flow = { .port = listener->port,
				     .protocol = listener->protocol,
				     .serving = true };
	struct netiso_pod pod;

	if (bpf_map_lookup_elem(map_fd(MAP_PODS), &listener->tag, &pod))
		bpf_map_delete_elem(map_fd(MAP_LISTENERS), key);
	else
		add_addresses(list, &pod, flow);
}

/* Both the count of pods ever started and that of listeners come first in their maps' values. */
static void add_count(const void *key __attribute__((unused)), void *value, void *sum)
{
	*(__u64 *)sum += *(__u64 *)value;
}

/* Returns whether @list has changed. */
static bool refresh(struct clients *list, enum cluster_map map,
		    void (*add)(const void *key, void *value, void *list))
{
	struct clients fresh = {};

	map_for_each(map, add, &fresh);
	if (!memcmp(list, &fresh, sizeof(fresh)))
		return false;
	*list = fresh;
	return true;
}

void ahead_survey(void)
{
	static __u64 last_count, surveyed;
	__u64 count = 0, now = cluster_now();
	bool new_pods;

	map_for_each(MAP_COUNTERS, add_count, &count);
	map_for_each(MAP_STATUS, add_count, &count);
	if (count == last_count && now < surveyed + SURVEY_NS)
		return;
	last_count = count;
	surveyed = now;
	new_pods = refresh(&pods, MAP_PODS, add_pod);
	pods_version += new_pods;
	if (refresh(&listeners, MAP_LISTENERS, add_listener) || new_pods)
		version++;
}

void ahead_hear(struct ahead *ahead, const struct message *message)
{
	if (message->type == MESSAGE_PODS_END) {
		free(ahead->known);
		ahead->known = ahead->arriving;
		ahead->arriving = NULL;
		ahead->planned = 0;
		return;
	}
	if (!ahead->arriving)
		ahead->arriving = calloc(1, sizeof(*ahead->arriving));
	if (ahead->arriving)
		append(ahead->arriving, &message->flow);
}

static void plan(struct session *session)
{
	const struct clients *clients = session->ahead.known;

	channels_begin_plan(session);
	for (unsigned int i = 0; clients && i < clients->count; i++) {
		const struct cluster_flow *client = &clients->flows[i];

		for (unsigned int k = 0; k < listeners.count; k++) {
			struct cluster_flow flow = listeners.flows[k];

			flow.remote = client->local;
			if (address_is4(&flow.local) == address_is4(&flow.remote) &&
			    !memcmp(&flow.tenant, &client->tenant, sizeof(flow.tenant)))
				channels_offer(session, &flow, true);
		}
	}
	channels_end_plan(session);
}

void ahead_tend(struct session *session)
{
	struct ahead *ahead = &session->ahead;

	if (ahead->told != pods_version) {
		for (unsigned int i = 0; i < pods.count; i++)
			session_send(session, (struct message){ .type = MESSAGE_POD,
								.flow = pods.flows[i] });
		session_send(session, (struct message){ .type = MESSAGE_PODS_END });
		ahead->told = pods_version;
	}
	if (ahead->planned != version)
		plan(session);
	ahead->planned = version;
}

void ahead_close(struct ahead *ahead)
{
	free(ahead->known);
	free(ahead->arriving);
}
