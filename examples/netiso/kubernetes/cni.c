// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "kubernetes/cni.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "command/commands.h"
#include "command/fail.h"
#include "kubernetes/rules.h"
#include "kubernetes/sandbox.h"
#include "pod/address.h"
#include "policy/policy.h"
#include "runtime/names.h"

#define MAX_ARGUMENTS 256
#define TRY_AGAIN_LATER 11

struct call {
	json_t *config;
	char namespace[64], name[256], uid[64];
	struct pod_name pod;
	struct api api;
	json_t *object; /* the Pod */
	struct world world;
	json_t *result;
};

struct command_line {
	char *words[MAX_ARGUMENTS + 1];
	int count;
};

/* CNI_ARGS reads "KEY=VALUE;KEY=VALUE". */
static void read_argument(const char *key, char *value, size_t size)
{
	for (const char *pair = getenv("CNI_ARGS"); pair; pair = strchr(pair, ';')) {
		pair += *pair == ';';
		if (!strncmp(pair, key, strlen(key)))
			snprintf(value, size, "%.*s", (int)strcspn(pair + strlen(key), ";"),
				 pair + strlen(key));
	}
}

static int identify(struct call *call)
{
	const char *id = getenv("CNI_CONTAINERID");

	read_argument("K8S_POD_NAMESPACE=", call->namespace, sizeof(call->namespace));
	read_argument("K8S_POD_NAME=", call->name, sizeof(call->name));
	read_argument("K8S_POD_UID=", call->uid, sizeof(call->uid));
	if (!id || !*call->namespace || !*call->name)
		return fail(CNI_PLUGIN " serves only the pods of Kubernetes");
	call->pod = name_for_sandbox(call->namespace, call->name, id);
	return 0;
}

struct record_path {
	char text[sizeof(SANDBOXES "/") + NETISO_MAX_NAME];
};

static struct record_path record_path(const struct call *call)
{
	struct record_path path;

	snprintf(path.text, sizeof(path.text), SANDBOXES "/%s", call->pod.text);
	return path;
}

static long long version_of(const json_t *object)
{
	return strtoll(string_at(object, "metadata", "resourceVersion"), NULL, 10);
}

/* From here on, the pod's policy is kept current. */
static int record(const struct call *call)
{
	struct record_path path = record_path(call);
	long long newest = 0;
	char text[128];

	for_each(policy, call->world.policies)
		newest = version_of(policy) > newest ? version_of(policy) : newest;
	snprintf(text, sizeof(text), "%.63s %lld %lld", string_at(call->object, "metadata", "uid"),
		 version_of(call->object), newest);
	unlink(path.text);
	return symlink(text, path.text) ? fail("%s: %m", path.text) : 0;
}

static json_t *describe(const struct call *call, const struct node *node,
			const struct netiso_pod *pod)
{
	json_t *addresses = json_array();

	for (__u32 i = 0; i < pod->address_count; i++) {
		const struct netiso_range *range = &node->state.ranges[pod->addresses[i].range];
		struct in6_addr gateway = range_gateway(range);

		json_array_append_new(
			addresses,
			json_pack("{so ss si}", "address",
				  json_sprintf("%s/%u", address_format(&pod->addresses[i].ip).text,
					       range_length(range)),
				  "gateway", address_format(&gateway).text, "interface", 0));
	}
	return json_pack("{ss s[{ss ss}] so}", "cniVersion", string_at(call->config, "cniVersion"),
			 "interfaces", "name", getenv("CNI_IFNAME") ?: "eth0", "sandbox",
			 getenv("CNI_NETNS"), "ips", addresses);
}

/* The forwarder starts ahead of the policy, which need not allow it to. */
static int fill(struct node *node, const struct netiso_pod *pod, void *data)
{
	struct call *call = data;
	struct rules rules;
	int err;

	err = rules_find(&rules, &call->api, &call->world, call->object, node, pod) ?:
		      sandbox_start_forwarder(pod->name, getenv("CNI_NETNS"));
	if (!err && rules.text)
		err = policy_apply(node, pod, rules.label, rules.text, strlen(rules.text), true);
	free(rules.text);
	call->result = describe(call, node, pod);
	return err ?: record(call);
}

__attribute__((format(printf, 2, 3))) static int add_word(struct command_line *line,
							  const char *format, ...)
{
	va_list args;
	int length;

	if (line->count == MAX_ARGUMENTS)
		return fail("the pod has too many host ports");
	va_start(args, format);
	length = vasprintf(&line->words[line->count++], format, args);
	va_end(args);
	return length < 0 ? fail("out of memory") : 0;
}

/* The CNI's conventions say "hostPort", and containerd writes "HostPort". */
static json_t *field(json_t *mapping, const char *name)
{
	const char *key;
	json_t *value;

	json_object_foreach(mapping, key, value) {
		if (!strcasecmp(key, name))
			return value;
	}
	return NULL;
}

static int add_host_port(struct command_line *line, json_t *mapping)
{
	const char *ip = json_string_value(field(mapping, "hostIP")) ?: "";
	bool is6 = strchr(ip, ':');

	return add_word(line, "--publish=%s%s%s%s%lld:%lld/%s", is6 ? "[" : "", ip, is6 ? "]" : "",
			*ip ? ":" : "", json_integer_value(field(mapping, "hostPort")),
			json_integer_value(field(mapping, "containerPort")),
			json_string_value(field(mapping, "protocol")) ?: "tcp");
}

static int choose_options(struct call *call, struct command_line *line)
{
	json_t *namespace = api_get(&call->api, "/api/v1/namespaces/%s", call->namespace);
	const char *tenant = json_string_value(at(namespace, "metadata", "labels", TENANT_LABEL));

	if (!namespace)
		return fail("%s", call->api.error);
	if (add_word(line, CNI_PLUGIN) || add_word(line, "--name=%s", call->pod.text) ||
	    (tenant && add_word(line, "--tenant=%s", tenant)))
		return -1;
	for_each(mapping, at(call->config, "runtimeConfig", "portMappings")) {
		if (add_host_port(line, mapping))
			return -1;
	}
	return 0;
}

/* Other pods and Services are looked up later, for all pods at once, and are closed until then. */
static int look_up(struct call *call)
{
	struct world *world = &call->world;

	api_init(&call->api, KUBERNETES_DIRECTORY);
	call->object = api_get(&call->api, "/api/v1/namespaces/%s/pods/%s", call->namespace,
			       call->name);
	world->policies = call->object ? rules_list_policies(&call->api, call->namespace) : NULL;
	if (!world->policies)
		return fail("%s", call->api.error);
	if (first_selecting(world->policies, call->object)) {
		world->service_ranges = rules_list_service_ranges(&call->api);
		if (!world->service_ranges)
			return fail("%s", call->api.error);
	}
	if (*call->uid && strcmp(call->uid, string_at(call->object, "metadata", "uid")))
		return fail("the API has another pod named %s", call->name);
	return 0;
}

static int delete_pod(struct call *call)
{
	char *argv[] = { "rm", "--timeout=0", call->pod.text, NULL };

	optind = 0;
	if (pod_cgroup_id(call->pod.text) && command_rm(3, argv) && pod_cgroup_id(call->pod.text))
		return -1;
	if (unlink(record_path(call).text) && errno != ENOENT)
		return fail("%s: %m", record_path(call).text);
	return 0;
}

static int add_pod(struct call *call)
{
	struct stand_in sandbox = { .start = fill,
				    .data = call,
				    .pod_flags = NETISO_POD_SELF_BACKED };
	static struct command_line line;

	if (!getenv("CNI_NETNS"))
		return fail("CNI_NETNS is not set");
	if (look_up(call) || choose_options(call, &line))
		return -1;
	return run_with(line.count, line.words, &sandbox);
}

static int serve(struct call *call, const char *command)
{
	if (!strcmp(command, "VERSION")) {
		call->result = json_pack("{ss s[s]}", "cniVersion", CNI_VERSION,
					 "supportedVersions", CNI_VERSION);
		return 0;
	}
	call->config = json_loadf(stdin, 0, NULL);
	if (!call->config)
		return fail(CNI_PLUGIN " needs a network configuration on its standard input");
	if (identify(call))
		return -1;
	if (!strcmp(command, "ADD"))
		return add_pod(call);
	if (!strcmp(command, "DEL"))
		return delete_pod(call);
	if (strcmp(command, "CHECK"))
		return fail("unknown CNI_COMMAND \"%s\"", command);
	return pod_is_running(call->pod.text) ? 0 :
						fail("there is no pod named %s", call->pod.text);
}

int cni_main(void)
{
	static struct call call;
	int err = serve(&call, getenv("CNI_COMMAND") ?: "");

	if (err)
		call.result = json_pack("{ss si ss}", "cniVersion", CNI_VERSION, "code",
					TRY_AGAIN_LATER, "msg", last_failure());
	if (call.result)
		json_dumpf(call.result, stdout, 0);
	return err || fflush(stdout) ? EXIT_FAILURE : EXIT_SUCCESS;
}
