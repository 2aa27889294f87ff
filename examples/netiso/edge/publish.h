/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* netiso run --publish */
#ifndef NETISO_EDGE_PUBLISH_H
#define NETISO_EDGE_PUBLISH_H

#include "edge/control.h"

#define MAX_PUBLISHED 256 /* by one pod */

struct published_ports {
	unsigned int count;
	struct published_port {
		struct publication_key host;
		__be16 pod_port;
		bool has_address; /* or else it is on the wildcard of each family that the pod has */
	} ports[MAX_PUBLISHED];
};

struct publication_text {
	char text[sizeof("[]:65535/tcp") + INET6_ADDRSTRLEN];
};

struct publication_text publication_format(const struct publication_key *key);

/* Adds [ADDR:]HOST:POD[/tcp|/udp] to @wanted. */
int publish_parse(const char *text, struct published_ports *wanted);

/* For an enrolled @pod, whose name's lock is held. What a failure leaves goes with the pod. */
int publish_ports(struct node *node, const struct netiso_pod *pod,
		  const struct published_ports *wanted);

#endif /* NETISO_EDGE_PUBLISH_H */
