// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* netiso ps, netiso inspect */
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "agent/reaper.h"
#include "command/commands.h"
#include "command/fail.h"
#include "edge/edge.h"
#include "inspect/sockets.h"
#include "pod/address.h"
#include "pod/containers.h"
#include "pod/members.h"
#include "pod/tenant.h"

static bool parse_json_option(int argc, char **argv)
{
	static const struct option options[] = { { "json", no_argument, NULL, 'j' }, {} };
	bool json = false;

	while (next_option(argc, argv, options, false) != -1)
		json = true;
	return json;
}

static void add_pid(pid_t pid, void *pids)
{
	json_array_append_new(pids, json_integer(pid));
}

static int add_container(const struct container *container, void *cgroups)
{
	if (container->path[0] && cgroup_is_populated(container->path))
		json_array_append_new(cgroups, json_string(container->path));
	return 0;
}

static json_t *containers_of(const struct netiso_pod *pod)
{
	json_t *cgroups = json_array();

	containers_for_each(pod->name, add_container, cgroups);
	return cgroups;
}

static json_t *describe(const struct netiso_pod *pod)
{
	json_t *addresses = json_array(), *backing = json_array(), *pids = json_array();
	time_t created = (time_t)pod->created;
	char time[sizeof("2000-01-01T00:00:00Z")];
	struct tm utc;

	for (__u32 i = 0; i < pod->address_count; i++)
		json_array_append_new(addresses,
				      json_string(address_format(&pod->addresses[i].ip).text));
	for (__u32 i = 0; pod->tenant.realm && i < pod->address_count; i++)
		json_array_append_new(backing,
				      json_string(address_format(&pod->addresses[i].backing).text));
	pod_for_each_process(pod->name, add_pid, pids);
	strftime(time, sizeof(time), "%FT%TZ", gmtime_r(&created, &utc));
	return json_pack("{ss ss ss so so ss sb so ss sI so}", "name", pod->name, "tenant",
			 tenant_name(&pod->tenant), "hostname", pod->hostname, "addresses",
			 addresses, "backing", backing, "created", time, "detached",
			 pod->log_ino != 0, "pids", pids, "cgroup", pod_cgroup_path(pod->name).text,
			 "port_space", (json_int_t)pod->tag, "containers", containers_of(pod));
}

static void print_value(const json_t *value)
{
	const json_t *element;
	size_t i;

	if (json_is_string(value))
		fputs(json_string_value(value), stdout);
	else if (!json_is_array(value))
		json_dumpf(value, stdout, JSON_ENCODE_ANY);
	json_array_foreach(value, i, element) {
		fputs(i ? " " : "", stdout);
		if (json_is_string(element))
			fputs(json_string_value(element), stdout);
		else
			json_dumpf(element, stdout, JSON_ENCODE_ANY);
	}
}

static void print_json(const json_t *value)
{
	json_dumpf(value, stdout, JSON_INDENT(2));
	putchar('\n');
}

struct listing {
	struct netiso_pod *pods;
	size_t count;
};

static int collect(void *data, const void *tag __attribute__((unused)), const void *value)
{
	const struct netiso_pod *pod = value;
	struct listing *listing = data;

	if (listing->count < NETISO_MAX_PODS && pod->name[0] && pod_is_running(pod->name))
		listing->pods[listing->count++] = *pod;
	return 0;
}

static int by_name(const void *a, const void *b)
{
	return strverscmp(((const struct netiso_pod *)a)->name,
			  ((const struct netiso_pod *)b)->name);
}

static int column_width(const json_t *pods, const char *key)
{
	int width = (int)strlen(key);
	const json_t *pod;
	size_t i;

	json_array_foreach(pods, i, pod) {
		int length = (int)json_string_length(json_object_get(pod, key));

		width = length > width ? length : width;
	}
	return width;
}

static void print_table(const json_t *pods)
{
	int width = column_width(pods, "name"), tenants = column_width(pods, "tenant");
	const json_t *pod;
	size_t i;

	printf("%-*s  %-*s  %-20s  PROCESSES  ADDRESSES\n", width, "NAME", tenants, "TENANT",
	       "CREATED");
	json_array_foreach(pods, i, pod) {
		printf("%-*s  %-*s  %-20s  %9zu  ", width,
		       json_string_value(json_object_get(pod, "name")), tenants,
		       json_string_value(json_object_get(pod, "tenant")),
		       json_string_value(json_object_get(pod, "created")),
		       json_array_size(json_object_get(pod, "pids")));
		print_value(json_object_get(pod, "addresses"));
		putchar('\n');
	}
}

int command_ps(int argc, char **argv)
{
	static struct netiso_pod room[NETISO_MAX_PODS];
	bool json = parse_json_option(argc, argv);
	struct listing listing = { .pods = room };
	struct syscallbpf_error error;
	struct reaper reaper = {};
	json_t *pods;

	if (no_operands(argc, argv) || node_open(&reaper.node, NULL))
		return -1;
	reaper.pods = syscallbpf_map__open_pinned(PIN_PATH, "pods", &error);
	if (!reaper.pods)
		return fail("%s", error.message);
	reaper_sweep(&reaper);
	if (syscallbpf_map__for_each(reaper.pods, sizeof(__u32), sizeof(struct netiso_pod), collect,
				     &listing, &error))
		return fail("%s", error.message);

	qsort(listing.pods, listing.count, sizeof(*listing.pods), by_name);
	pods = json_array();
	for (size_t i = 0; i < listing.count; i++)
		json_array_append_new(pods, describe(&listing.pods[i]));
	if (json)
		print_json(pods);
	else
		print_table(pods);
	json_decref(pods);
	return 0;
}

int command_inspect(int argc, char **argv)
{
	bool json = parse_json_option(argc, argv);
	const char *name = name_operand(argc, argv), *key;
	json_t *description, *sockets, *value;
	struct netiso_pod pod;
	struct node node;

	if (!name || node_open(&node, name))
		return -1;
	if (pod_find_running(&node, name, &pod))
		return -1;
	description = describe(&pod);
	if (json_object_set_new(description, "published", edge_describe_published(&pod)))
		return -1;
	unlock_name(node.state_fd, name);
	sockets = sockets_describe(&pod);
	if (!sockets)
		return -1;

	if (json) {
		json_object_set(description, "sockets", sockets);
		print_json(description);
	} else {
		json_object_foreach(description, key, value) {
			printf("%-12s", key);
			print_value(value);
			putchar('\n');
		}
		sockets_print(sockets);
	}
	json_decref(sockets);
	json_decref(description);
	return 0;
}
