// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "kubernetes/enforce.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "command/fail.h"
#include "kubernetes/mirror.h"
#include "kubernetes/rules.h"
#include "pod/containers.h"
#include "policy/editions.h"
#include "policy/policy.h"

enum {
	NAMESPACES,
	PODS,
	SERVICES,
	SLICES,
	PEER_MIRRORS
};

static struct {
	struct api api;
	const char *node_name;
	struct mirror *policies, *local_pods;
	/* These span the cluster, and so start only once a NetworkPolicy selects a pod here. */
	struct mirror *peers[PEER_MIRRORS];
	json_t *service_ranges; /* these seldom change, and are listed again when thorough */
	long long policies_version, pods_version; /* of the copies that are being enforced */
	unsigned long generation;
	struct timespec sandboxes_changed;
	json_t *memory; /* by pod: "applied", the text in force; "named"; and the last "warning" */
} self;

int enforce_start(const char *node_name)
{
	char local_pods[512];

	snprintf(local_pods, sizeof(local_pods), "/api/v1/pods?fieldSelector=spec.nodeName%%3D%s&",
		 node_name);
	api_init(&self.api, KUBERNETES_DIRECTORY);
	self.node_name = node_name;
	self.policies = mirror_start(NETWORKING "/networkpolicies?");
	self.local_pods = mirror_start(local_pods);
	return self.policies && self.local_pods ? 0 : -1;
}

/* Returns false while a first listing is under way, which would briefly take permissions away. */
static bool add_peers(struct world *world)
{
	static const char *const paths[PEER_MIRRORS] = {
		[NAMESPACES] = "/api/v1/namespaces?",
		[PODS] = "/api/v1/pods?",
		[SERVICES] = "/api/v1/services?",
		[SLICES] = "/apis/discovery.k8s.io/v1/endpointslices?",
	};
	json_t **items[PEER_MIRRORS] = { &world->namespaces, &world->pods, &world->services,
					 &world->slices };
	bool ready = true;

	for (int i = 0; i < PEER_MIRRORS; i++) {
		self.peers[i] = self.peers[i] ?: mirror_start(paths[i]);
		if (!self.peers[i])
			continue;
		ready &= mirror_has_tried(self.peers[i]);
		*items[i] = *items[i] ?: mirror_items(self.peers[i]);
	}
	return ready;
}

/* Tells the pod's owner of the last failure, once. */
static void warn(const json_t *object, json_t *memory, const char *consequence)
{
	json_t *message = json_sprintf("%s; %s", last_failure(), consequence), *event;
	char when[sizeof("2000-01-01T00:00:00Z")];
	time_t now = time(NULL);
	struct tm utc;

	if (!json_equal(message, at(memory, "warning"))) {
		strftime(when, sizeof(when), "%FT%TZ", gmtime_r(&now, &utc));
		event = json_pack("{s{ss} s{ss ss ss ss ss} s{ss ss} ss ss sO ss ss}", "metadata",
				  "generateName", "netiso-", "involvedObject", "apiVersion", "v1",
				  "kind", "Pod", "namespace", namespace_of(object), "name",
				  name_of(object), "uid", string_at(object, "metadata", "uid"),
				  "source", "component", "netiso", "host", self.node_name, "type",
				  "Warning", "reason", "PolicyNotApplied", "message", message,
				  "firstTimestamp", when, "lastTimestamp", when);
		if (api_call(&self.api, "POST", event, NULL, "/api/v1/namespaces/%s/events",
			     namespace_of(object)) == API_CREATED)
			json_object_set(memory, "warning", message);
		else
			report_failure("%s", self.api.error);
	}
	json_decref(message);
}

struct subject {
	struct node *node;
	struct netiso_pod pod;
	const json_t *object;
	json_t *memory;
};

static int put_in_force(const struct subject *subject, const struct rules *rules)
{
	const struct netiso_pod *pod = &subject->pod;
	struct node *node = subject->node;
	struct netiso_pod present;
	int result;

	if (lock_name(node->state_fd, pod->name))
		return -1;
	result = pod_find_by_cgroup(node, pod->cgroup, &present);
	if (result > 0 && rules->text)
		result = policy_apply(node, pod, rules->label, rules->text, strlen(rules->text),
				      true);
	else if (result > 0)
		result = policy_lift(node, pod);
	unlock_name(node->state_fd, pod->name);
	return result;
}

static int apply(const struct subject *subject, const struct world *world)
{
	struct rules rules;
	json_t *wanted;
	int err = 0;

	if (rules_find(&rules, &self.api, world, subject->object, subject->node, &subject->pod))
		return -1;
	wanted = rules.text ? json_string(rules.text) : json_false();
	if (!json_equal(wanted, at(subject->memory, "applied")))
		err = put_in_force(subject, &rules);
	if (!err)
		json_object_set(subject->memory, "applied", wanted);
	json_decref(wanted);
	free(rules.text);
	return err;
}

/* Its sandbox goes too, and the CNI plugin then gives the reason each time that it is retried. */
static void stop(const struct subject *subject)
{
	struct syscallbpf_cgroup *own;

	warn(subject->object, subject->memory, "the pod was stopped");
	/* With its forwarder gone too, a container that was just starting has no pod to join. */
	own = syscallbpf_cgroup__open(pod_cgroup_path(subject->pod.name).text, NULL);
	if (own)
		syscallbpf_cgroup__kill(own, NULL);
	syscallbpf_cgroup__close(own);
	containers_end(subject->pod.name, 0);
}

static bool has_policy(const struct netiso_pod *pod)
{
	struct source source = {};
	int found = source_of_pod(pod, &source);

	free(source.text);
	return found > 0;
}

static void enforce_network_policies(const struct subject *subject, struct world *world)
{
	struct world without_peers = { .policies = world->policies,
				       .service_ranges = world->service_ranges };

	if (rules_check_one_kind(world, subject->object)) {
		stop(subject);
		return;
	}
	/* While the cluster is being listed, an open pod is closed and any other is left alone. */
	if (!add_peers(world)) {
		if (!has_policy(&subject->pod) && apply(subject, &without_peers))
			stop(subject);
		return;
	}
	if (!apply(subject, world)) {
		json_object_del(subject->memory, "warning");
		return;
	}
	warn(subject->object, subject->memory,
	     "only its NetworkPolicies' address blocks are allowed");
	if (apply(subject, &without_peers))
		stop(subject);
}

static void enforce_one(const struct subject *subject, struct world *world, bool thorough)
{
	json_t *named = at(subject->object, "metadata", "annotations", POLICY_ANNOTATION);

	if (first_selecting(world->policies, subject->object)) {
		enforce_network_policies(subject, world);
		return;
	}
	if (!thorough && json_equal(named, at(subject->memory, "named")))
		return;
	json_object_set(subject->memory, "named", named ?: json_null());
	if (apply(subject, world))
		warn(subject->object, subject->memory, "the pod keeps the policy that it had");
	else
		json_object_del(subject->memory, "warning");
}

/* The copies are behind what the pod started with, so this asks the API itself. */
static void enforce_afresh(struct subject subject, struct world *world, const char *uid)
{
	json_t *object = api_get(&self.api, "/api/v1/namespaces/%s/pods/%s",
				 namespace_of(subject.object), name_of(subject.object));
	json_t *copies = world->policies;

	world->policies = object ? rules_list_policies(&self.api, namespace_of(object)) : NULL;
	subject.object = object;
	if (world->policies && !strcmp(string_at(object, "metadata", "uid"), uid))
		enforce_one(&subject, world, false);
	json_decref(world->policies);
	json_decref(object);
	world->policies = copies;
}

static void enforce_recorded(struct subject subject, char *record, struct world *world,
			     const json_t *local_pods, bool thorough)
{
	const char *uid = strsep(&record, " ");
	bool behind = !record || strtoll(record, &record, 10) > self.pods_version ||
		      strtoll(record, NULL, 10) > self.policies_version;

	for_each(object, local_pods) {
		if (strcmp(string_at(object, "metadata", "uid"), uid))
			continue;
		subject.object = object;
		if (behind)
			enforce_afresh(subject, world, uid);
		else
			enforce_one(&subject, world, thorough);
	}
}

static void enforce_all(struct node *node, struct world *world, const json_t *local_pods,
			bool thorough)
{
	DIR *sandboxes = opendir(SANDBOXES);
	json_t *memory = json_object();
	struct dirent *entry;

	while (sandboxes && (entry = readdir(sandboxes))) {
		struct subject subject = { .node = node };
		char record[128] = "";

		if (readlinkat(dirfd(sandboxes), entry->d_name, record, sizeof(record) - 1) < 0 ||
		    pod_find(node, entry->d_name, &subject.pod) <= 0)
			continue;
		subject.memory = json_incref(at(self.memory, entry->d_name)) ?: json_object();
		json_object_set_new(memory, entry->d_name, subject.memory);
		enforce_recorded(subject, record, world, local_pods, thorough);
	}
	if (sandboxes)
		closedir(sandboxes);
	json_decref(self.memory);
	self.memory = memory;
}

static json_t *service_ranges(bool refresh)
{
	json_t *ranges;

	if (self.service_ranges && !refresh)
		return self.service_ranges;
	ranges = rules_list_service_ranges(&self.api);
	if (!ranges) {
		report_failure("%s", self.api.error);
		return self.service_ranges;
	}
	json_decref(self.service_ranges);
	self.service_ranges = ranges;
	return ranges;
}

void enforce(struct node *node, bool thorough)
{
	unsigned long generation = mirrors_generation();
	struct stat sandboxes = {};
	struct world world = {};
	json_t *local_pods;

	stat(SANDBOXES, &sandboxes);
	if (!thorough && generation == self.generation &&
	    !memcmp(&sandboxes.st_mtim, &self.sandboxes_changed, sizeof(struct timespec)))
		return;
	self.generation = generation;
	self.sandboxes_changed = sandboxes.st_mtim;

	self.policies_version = mirror_version(self.policies);
	self.pods_version = mirror_version(self.local_pods);
	world.policies = mirror_items(self.policies);
	world.service_ranges = service_ranges(thorough && json_array_size(world.policies));
	local_pods = mirror_items(self.local_pods);
	if (world.policies && local_pods)
		enforce_all(node, &world, local_pods, thorough);
	json_decref(local_pods);
	json_decref(world.policies);
	json_decref(world.namespaces);
	json_decref(world.pods);
	json_decref(world.services);
	json_decref(world.slices);
}
