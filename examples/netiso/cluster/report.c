// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* "netiso nodes", and a connection's transport. Both read what the programs do, and need no agent. */
#include <bpf/bpf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cluster/cluster.h"
#include "cluster/maps.h"
#include "cluster/promises.h"
#include "cluster/routes.h"
#include "cluster/settings.h"
#include "command/commands.h"
#include "command/fail.h"
#include "pod/address.h"

static bool is_live(__u32 slot)
{
	struct cluster_promise promise;

	return promise_read(slot, &promise) && cluster_now() < promise.deadline;
}

static bool has_channel(const struct member *self, struct cluster_flow *flow, __u16 port,
			__u16 other)
{
	struct cluster_channel channel;

	flow->port = htons(port);
	return (other < self->first_port || other > self->last_port) && other != CLUSTER_PORT &&
	       !bpf_map_lookup_elem(map_fd(MAP_OUTBOUND), flow, &channel) && is_live(channel.slot);
}

/* This decides as the programs do. */
const char *cluster_transport(const struct cluster_connection *connection)
{
	struct cluster_flow client = { connection->local, connection->remote, connection->tenant,
				       .protocol = connection->protocol };
	struct cluster_prefix prefix = { 128, connection->remote };
	const __u32 *id = connection->tenant.words;
	struct cluster_flow server = client;
	static struct settings settings;
	struct cluster_owner owner;

	if (bpf_map_lookup_elem(map_fd(MAP_OWNERS), &prefix, &owner) ||
	    (!settings.store && settings_load(&settings) <= 0))
		return NULL;
	if (settings.self.transport == TRANSPORT_DIRECT && !(id[0] | id[1] | id[2])) {
		bool routed = owner.flags & OWNER_DIRECT &&
			      routes_device(&connection->remote) == settings.underlay;

		return transport_names[routed ? TRANSPORT_DIRECT : TRANSPORT_VXLAN];
	}
	server.serving = true;
	if (has_channel(&settings.self, &client, connection->remote_port, connection->local_port) ||
	    has_channel(&settings.self, &server, connection->local_port, connection->remote_port))
		return transport_names[TRANSPORT_FAST];
	return transport_names[TRANSPORT_VXLAN];
}

struct row {
	struct member member;
	const char *state;
	json_t *channels;
};

struct table {
	struct row *rows;
	size_t count;
};

static int by_address(const void *a, const void *b)
{
	return memcmp(&((const struct row *)a)->member.ip, &((const struct row *)b)->member.ip,
		      sizeof(struct in6_addr));
}

static void add_peer(const void *ip __attribute__((unused)), void *value, void *data)
{
	const struct cluster_peer *peer = value;
	struct table *table = data;
	struct row *row = &table->rows[table->count];

	if (table->count <= CLUSTER_MAX_PEERS && map_read_member(peer, &row->member)) {
		row->state = is_live(peer->slot) ? "connected" : "known";
		if (peer->absent_since)
			row->state = "absent";
		row->channels = json_array();
		table->count++;
	}
}

static void add_channel(const void *key, void *value, void *data)
{
	const struct cluster_channel *channel = value;
	const struct cluster_flow *flow = key;
	struct row wanted = { .member.ip = channel->dst }, *row;
	const __u32 *id = flow->tenant.words;
	struct table *table = data;

	row = bsearch(&wanted, table->rows, table->count, sizeof(*row), by_address);
	if (!row || !is_live(channel->slot))
		return;
	json_array_append_new(
		row->channels,
		json_pack("{so ss ss ss si si}", "tenant_id",
			  json_sprintf("%08x%08x%08x", ntohl(id[0]), ntohl(id[1]), ntohl(id[2])),
			  "protocol", flow->protocol == IPPROTO_TCP ? "tcp" : "udp", "client",
			  address_format(flow->serving ? &flow->remote : &flow->local).text,
			  "server",
			  address_format(flow->serving ? &flow->local : &flow->remote).text, "port",
			  ntohs(flow->port), "node_port", ntohs(channel->port)));
}

static void print_json(const struct table *table)
{
	json_t *nodes = json_array();

	for (const struct row *row = table->rows; row < table->rows + table->count; row++) {
		json_t *record = member_to_json(&row->member);

		json_array_append_new(nodes,
				      json_pack("{ss sO sO ss ss sO}", "name", row->member.name,
						"address", json_object_get(record, "address"),
						"ranges", json_object_get(record, "ranges"),
						"transport", transport_names[row->member.transport],
						"state", row->state, "channels", row->channels));
		json_decref(record);
	}
	json_dumpf(nodes, stdout, JSON_INDENT(2));
	putchar('\n');
	json_decref(nodes);
}

static int widen(int width, const char *text)
{
	return (int)strlen(text) > width ? (int)strlen(text) : width;
}

static void print_table(const struct table *table)
{
	int name = widen(0, "NAME"), address = widen(0, "ADDRESS");
	const struct row *row, *end = table->rows + table->count;

	for (row = table->rows; row < end; row++) {
		name = widen(name, row->member.name);
		address = widen(address, address_format(&row->member.ip).text);
	}
	printf("%-*s  %-*s  STATE      TRANSPORT  CHANNELS  RANGES\n", name, "NAME", address,
	       "ADDRESS");
	for (row = table->rows; row < end; row++) {
		const struct member *member = &row->member;

		printf("%-*s  %-*s  %-9s  %-9s  %8zu ", name, member->name, address,
		       address_format(&member->ip).text, row->state,
		       transport_names[member->transport], json_array_size(row->channels));
		for (__u32 i = 0; i < member->range_count; i++)
			printf(" %s", range_format(&member->ranges[i]).text);
		putchar('\n');
	}
}

int command_nodes(int argc, char **argv)
{
	static const struct option options[] = { { "json", no_argument, NULL, 'j' }, {} };
	static struct row rows[CLUSTER_MAX_PEERS + 2];
	struct table table = { rows, 1 };
	struct cluster_trouble trouble;
	struct settings settings;
	struct state state;
	bool json = false;
	int fd, found;

	while (next_option(argc, argv, options, false) != -1)
		json = true;
	fd = no_operands(argc, argv) ?: state_open();
	found = fd < 0 || state_read_ready(fd, &state) ? -1 : settings_load(&settings);
	if (found <= 0)
		return found ?: fail("this node is in no cluster; see \"netiso up --help\"");

	rows[0] = (struct row){ settings.self, "self", json_array() };
	map_for_each(MAP_PEERS, add_peer, &table);
	qsort(rows, table.count, sizeof(*rows), by_address);
	map_for_each(MAP_OUTBOUND, add_channel, &table);
	(json ? print_json : print_table)(&table);

	trouble = trouble_get(TROUBLE_STORE);
	if (!agent_pid(fd))
		report_failure("this may be out of date: the agent is not running");
	else if (*trouble.text)
		report_failure("this may be out of date: %s", trouble.text);
	return 0;
}
