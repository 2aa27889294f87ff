/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Keeping the policies of a node's Kubernetes pods current. */
#ifndef NETISO_KUBERNETES_ENFORCE_H
#define NETISO_KUBERNETES_ENFORCE_H

#include "pod/pod.h"

/* Starts following the API for the Node @node_name. */
int enforce_start(const char *node_name);

/* Applies what has changed. Cheap if nothing has. With @thorough, also rereads ConfigMaps. */
void enforce(struct node *node, bool thorough);

#endif /* NETISO_KUBERNETES_ENFORCE_H */
