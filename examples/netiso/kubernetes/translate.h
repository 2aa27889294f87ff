/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* What a pod's NetworkPolicies mean, as a policy of netiso's. */
#ifndef NETISO_KUBERNETES_TRANSLATE_H
#define NETISO_KUBERNETES_TRANSLATE_H

#include "kubernetes/object.h"

/* Arrays of the API's objects. Those after the first two may be left out, at a cost in access. */
struct world {
	json_t *policies;
	json_t *service_ranges; /* ServiceCIDRs */
	json_t *namespaces;
	json_t *pods;
	json_t *services;
	json_t *slices; /* EndpointSlices */
};

/* The first of @policies that selects @pod, or NULL. */
const json_t *first_selecting(const json_t *policies, const json_t *pod);

/*
 * Returns the policy, for the caller to free. @local lists, under "ingress" and "egress", the
 * addresses that no NetworkPolicy can shut out.
 */
json_t *translate(const struct world *world, const json_t *pod, const json_t *local);

#endif /* NETISO_KUBERNETES_TRANSLATE_H */
