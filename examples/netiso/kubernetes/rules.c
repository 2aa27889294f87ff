// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "kubernetes/rules.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "command/fail.h"
#include "pod/address.h"

#define POLICY_KEY "policy.yaml"
#define MAX_OBJECT_NAME 253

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
	const char *name = named_policy(object);
	size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789.-");
	json_t *map;

	/* It becomes a part of a URL. */
	if (!length || name[length] || length > MAX_OBJECT_NAME || *name == '.')
		return fail(POLICY_ANNOTATION " must be the name of a ConfigMap, not \"%.80s\"",
			    name);
	map = api_get(api, "/api/v1/namespaces/%s/configmaps/%s", namespace_of(object), name);
	if (!map)
		return fail("%s", api->error);
	snprintf(rules->label, sizeof(rules->label), "%s/" POLICY_KEY, name);
	if (at(map, "data", POLICY_KEY))
		rules->text = strdup(string_at(map, "data", POLICY_KEY));
	json_decref(map);
	return rules->text ? 0 : fail("ConfigMap %s has no key " POLICY_KEY, name);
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
