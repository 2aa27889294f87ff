/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* What the rest of netiso calls. On a node that is in no cluster, each of these does nothing. */
#ifndef NETISO_CLUSTER_CLUSTER_H
#define NETISO_CLUSTER_CLUSTER_H

#include "pod/state.h"

/*
 * "up" calls one of these first. @wanted comes with the ranges that the user asked for, which are
 * the cluster's. Joining replaces them with the node's own, and rejoining checks and drops them.
 */
int cluster_join(struct state *wanted);
int cluster_rejoin(struct state *wanted);

/* After either of those. */
bool cluster_is_joined(void);

/* The MTU between pods on different nodes, or 0. */
unsigned int cluster_pod_mtu(void);

/* Fills in the whole cluster's ranges. One that it lacks has no bits. */
void cluster_ranges(struct netiso_range ranges[2]);

/* After rejoining, and all checks: if the reserved ports change, this stops the agent and tells peers. */
int cluster_give_up_ports(int state_fd);

/* Then this, once the node's ranges are local and the core's and the edge's programs are pinned. */
int cluster_set_up(const struct state *state);

/*
 * Leaves the cluster, and undoes whatever is left of a set-up. The agent must have ended. A silent
 * store does not stop it, and a silent peer delays it by half a minute.
 */
int cluster_tear_down(void);

/* The agent's duty. */
int cluster_watch(void);

/* For "doctor". Calls @pass for what is right, and reports what is wrong. */
int cluster_check(int (*pass)(const char *what, const char *detail));

/* A connection of a pod's, in the pod's view. Ports are in host order. */
struct cluster_connection {
	struct netiso_tenant_id tenant;
	struct in6_addr local, remote;
	__u16 local_port, remote_port;
	__u8 protocol;
};

/* The name of the transport that its next packet will take, or NULL unless it leads to a peer. */
const char *cluster_transport(const struct cluster_connection *connection);

#endif /* NETISO_CLUSTER_CLUSTER_H */
