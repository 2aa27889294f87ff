// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "kubernetes/rules.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "command/fail.h"
#include "pod/address.h"

/* The one ConfigMap of a namespace that the manifest lets a node read. */
#define POLICIES "netiso-policies"

json_t *rules_list_policies(struct api *api, const char *namespace)
{
	char path[256];

	snprintf(path, sizeof(path), NETWORKING "/namespaces/%s/networkpolicies?", namespace);
	return api_list(api, path, NULL);
}

json_t *rules_list_service_ranges(struct api *api)
{
	return api_list(api, NETWORKING "/servicecidrs?", NULL);
}

static const char *named_policy(const json_t *object)
{
	return json_string_value(at(object, "metadata", "annotations", POLICY_ANNOTATION));
}

int rules_check_one_kind(const struct world *world, const json_t *object)
{
	const json_t *policy = first_selecting(world->policies, object);

	if (!policy || !named_policy(object))
		return 0;
	return fail("the pod has the annotation " POLICY_ANNOTATION
		    ", and NetworkPolicy %s selects it; it can have only one of the two",
		    name_of(policy));
}

static int fetch_named(struct rules *rules, struct api *api, const json_t *object)
{
	const char *key = named_policy(object);
	json_t *map = api_get(api, "/api/v1/namespaces/%s/configmaps/" POLICIES,
			      namespace_of(object));

	if (!map)
		return fail("%s", api->error);
	snprintf(rules->label, sizeof(rules->label), POLICIES "/%s", key);
	if (at(map, "data", key))
		rules->text = strdup(string_at(map, "data", key));
	/* That is where kubectl puts a file that is not UTF-8. */
	else if (at(map, "binaryData", key))
		report_failure("%s is not in UTF-8", rules->label);
	else
		report_failure("the ConfigMap " POLICIES " has no key \"%.80s\"", key);
	json_decref(map);
	return rules->text ? 0 : -1;
}

/* A pod can always call itself, and the node calls it from the first address of its range. */
static json_t *local_addresses(const struct node *node, const struct netiso_pod *pod)
{
	json_t *ingress = json_array(), *egress = json_array();

	for (__u32 i = 0; i < pod->address_count; i++) {
		const struct netiso_address *address = &pod->addresses[i];
		struct in6_addr gateway = range_gateway(&node->state.ranges[address->range]);

		json_array_append_new(ingress, json_string(address_format(&gateway).text));
		json_array_append_new(ingress, json_string(address_format(&address->ip).text));
		json_array_append_new(egress, json_string(address_format(&address->ip).text));
	}
	return json_pack("{so so}", "ingress", ingress, "egress", egress);
}

int rules_find(struct rules *rules, struct api *api, const struct world *world,
	       const json_t *object, const struct node *node, const struct netiso_pod *pod)
{
	json_t *local, *policy;

	*rules = (struct rules){ .label = "NetworkPolicy" };
	if (rules_check_one_kind(world, object))
		return -1;
	if (named_policy(object))
		return fetch_named(rules, api, object);
	if (!first_selecting(world->policies, object))
		return 0;
	local = local_addresses(node, pod);
	policy = translate(world, object, local);
	rules->text = json_dumps(policy, JSON_INDENT(1));
	json_decref(policy);
	json_decref(local);
	return rules->text ? 0 : fail("out of memory");
}
