// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* What "doctor" and "inspect" say of the edge. */
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "command/fail.h"
#include "edge/duties.h"
#include "edge/edge.h"
#include "pod/address.h"

/* How long "doctor" complains of a shortage. */
#define RECENT_NS (600 * 1000000000ULL)

__u64 edge_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

static bool happened_since(const struct shortage *shortage, __u64 since)
{
	return shortage->count && (__s64)(shortage->last - since) >= 0;
}

static int shortage_check(const struct edge_status *status, __u64 since)
{
	int err = 0;

	if (happened_since(&status->of_room, since))
		err = fail(
			"%llu packets that began a flow were dropped at the node's limit of %d translated flows, or at a pod's share of it",
			status->of_room.count, EDGE_MAX_FLOWS);
	if (happened_since(&status->of_ports, since))
		err = fail(
			"%llu packets that began a flow were dropped at the limit of %d translated flows to one address and port",
			status->of_ports.count, PORT_COUNT - EDGE_FIRST_PORT);
	return err;
}

int edge_check(void)
{
	int fd = edge_program("edge_control"), err;
	struct edge_request request = {};

	if (fd < 0)
		return -1;
	err = edge_call(fd, EDGE_GET_STATUS, &request) ? fail("cannot ask the edge: %m") : 0;
	close(fd);
	if (err || (border_check() | guards_check() |
		    shortage_check(&request.status, edge_now() - RECENT_NS)))
		return -1;
	printf("ok: the edge is attached, and has %llu of %d flows\n", request.status.entries / 2,
	       EDGE_MAX_FLOWS);
	fflush(stdout);
	return 0;
}

struct listing {
	__u32 tag;
	json_t *ports;
};

/* In the form that --publish takes. */
static int list_port(const struct publication_key *key, const struct publication *value,
		     const struct netiso_pod *pod, void *data)
{
	bool is4 = address_is4(&key->ip);
	struct listing *listing = data;

	if (pod && pod->tag == listing->tag)
		json_array_append_new(listing->ports,
				      json_sprintf(is4 ? "%s:%u:%u/%s" : "[%s]:%u:%u/%s",
						   address_format(&key->ip).text, ntohs(key->port),
						   ntohs(value->port),
						   key->protocol == IPPROTO_TCP ? "tcp" : "udp"));
	return 0;
}

json_t *edge_describe_published(const struct netiso_pod *pod)
{
	struct listing listing = { .tag = pod->tag, .ports = json_array() };

	if (!publications_for_each(list_port, &listing))
		return listing.ports;
	json_decref(listing.ports);
	return NULL;
}
