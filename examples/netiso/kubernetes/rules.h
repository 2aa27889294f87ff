/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Which policy a Kubernetes pod gets: the one that it names, or that of its NetworkPolicies. */
#ifndef NETISO_KUBERNETES_RULES_H
#define NETISO_KUBERNETES_RULES_H

#include "kubernetes/api.h"
#include "kubernetes/translate.h"
#include "pod/pod.h"

/*
 * For each of netiso's pods, a link of that name to "UID POD_VERSION POLICIES_VERSION". These are
 * the newest resourceVersions that its first policy was made from, and no older may replace it.
 */
#define SANDBOXES KUBERNETES_DIRECTORY "/pods"

#define NETWORKING "/apis/networking.k8s.io/v1"

struct rules {
	char label[384];
	char *text; /* the caller's to free; NULL if the pod is not restricted */
};

/* These return an array from the API, for the caller to free, or NULL. */
json_t *rules_list_policies(struct api *api, const char *namespace);
json_t *rules_list_service_ranges(struct api *api);

/* A pod has one policy, so it cannot have both kinds. */
int rules_check_one_kind(const struct world *world, const json_t *object);

/* @object is the API's for @pod. */
int rules_find(struct rules *rules, struct api *api, const struct world *world,
	       const json_t *object, const struct node *node, const struct netiso_pod *pod);

#endif /* NETISO_KUBERNETES_RULES_H */
