// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* netiso metrics. The names of pods and tenants have nothing in them that a label must escape. */
#include <stdlib.h>

#include "command/commands.h"
#include "command/fail.h"
#include "events/sources.h"
#include "pod/pod.h"
#include "policy/describe.h"
#include "policy/editions.h"
#include "policy/links.h"

static void print_heading(const char *name, const char *type, const char *help)
{
	printf("# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

static void print_pod(const char *name, const struct netiso_pod *pod)
{
	printf("%s{pod=\"%s\",tenant=\"%s\"", name, pod->name, pod->tenant.name);
}

/* Adds the counts of each container to its pod's, and leaves only the pods that exist. */
static size_t sum_pods(struct governed *records, size_t count)
{
	size_t kept = 0;

	for (size_t i = 0; i < count; i++) {
		struct governed *pod = &records[i];

		for (size_t j = 0; pod->table.cgroup == pod->pod.cgroup && j < count; j++) {
			if (j == i || records[j].pod.tag != pod->pod.tag)
				continue;
			for (int operation = 0; operation < OPERATIONS; operation++) {
				for (int verdict = 0; verdict < VERDICTS; verdict++)
					pod->counts[operation][verdict] +=
						records[j].counts[operation][verdict];
			}
			pod->flows += records[j].flows;
			pod->learnt += records[j].learnt;
		}
	}
	for (size_t i = 0; i < count; i++) {
		if (records[i].table.cgroup == records[i].pod.cgroup &&
		    !cgroup_is_gone(records[i].pod.cgroup))
			records[kept++] = records[i];
	}
	return kept;
}

static void print_verdicts(const struct governed *pod)
{
	for (int operation = 0; operation < OPERATIONS; operation++) {
		for (int verdict = 0; verdict < VERDICTS; verdict++) {
			print_pod("netiso_policy_verdicts_total", &pod->pod);
			printf(",operation=\"%s\",verdict=\"%s\"} %llu\n",
			       operation_names[operation], verdict_names[verdict],
			       pod->counts[operation][verdict]);
		}
	}
}

static void print_policies(const struct governed *pods, size_t count)
{
	print_heading("netiso_policy_verdicts_total", "counter", "Decisions of a pod's policy.");
	for (size_t i = 0; i < count; i++)
		print_verdicts(&pods[i]);
	print_heading("netiso_policy_flows", "gauge", "UDP and ICMP flows that a pod has open.");
	for (size_t i = 0; i < count; i++) {
		print_pod("netiso_policy_flows", &pods[i].pod);
		printf("} %llu\n", pods[i].flows);
	}
	print_heading("netiso_policy_addresses", "gauge", "Addresses learnt from a pod's lookups.");
	for (size_t i = 0; i < count; i++) {
		print_pod("netiso_policy_addresses", &pods[i].pod);
		printf("} %llu\n", pods[i].learnt);
	}
}

static int print_events(const char *name, const char *help, bool overwritten)
{
	print_heading(name, "counter", help);
	for (const struct event_source *source = event_sources; source->name; source++) {
		struct ring ring = {};
		int found = ring_open(&ring, source->pin, source->map);
		__u64 count = found > 0 ? ring_count(&ring) : 0;

		if (found < 0)
			return -1;
		if (overwritten)
			count = count > ring.slot_count ? count - ring.slot_count : 0;
		printf("%s{source=\"%s\"} %llu\n", name, source->name, count);
		ring_close(&ring);
	}
	return 0;
}

int command_metrics(int argc, char **argv)
{
	static const struct option none[] = { {} };
	struct governed *records = NULL;
	struct policy_maps maps;
	struct node node;
	size_t count = 0;
	int err;

	next_option(argc, argv, none, false);
	if (no_operands(argc, argv) || node_open(&node, NULL))
		return -1;
	err = policy_maps_open(&maps);
	err = err > 0 ? governed_list(&maps, &records, &count) : err;
	if (!err)
		print_policies(records, sum_pods(records, count));
	free(records);
	policy_maps_close(&maps);
	if (err || print_events("netiso_events_total", "Events recorded.", false))
		return -1;
	return print_events("netiso_events_overwritten_total", "Events that are no longer held.",
			    true);
}
