/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* What the CNI plugin keeps for a Kubernetes pod, beside netiso's own pod. */
#ifndef NETISO_KUBERNETES_SANDBOX_H
#define NETISO_KUBERNETES_SANDBOX_H

/* The descriptor on which netiso-forwarder finds its listener. */
#define FORWARDER_LISTENER 100

/* Starts the forwarder of the namespace at @netns in the pod @name, which lives as long. */
int sandbox_start_forwarder(const char *name, const char *netns);

#endif /* NETISO_KUBERNETES_SANDBOX_H */
