/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Reaching the edge's pinned programs and maps, with no libbpf. */
#ifndef NETISO_EDGE_CONTROL_H
#define NETISO_EDGE_CONTROL_H

#include "edge/tables.h"
#include "pod/pod.h"

#define EDGE_PINS BPFFS_ROOT "/netiso-edge"

/* Links are made when they are needed, so they are pinned apart from the object. */
#define EDGE_LINKS BPFFS_ROOT "/netiso-edge-links"

/* Held to change publications or reserved ports. No pod can have this name. */
#define PORTS_LOCK "/ports"

/* These return a descriptor, or -1. */
int edge_program(const char *name);
int edge_map(const char *name);

/* Returns 0, or -1 with errno set. */
int edge_call(int control_fd, enum edge_operation operation, struct edge_request *request);

/* The last has no program. */
extern const struct port_guard {
	const char *program, *pin;
	__u32 type;
} port_guards[];

/* Attaches those. The host does not pay for them until a port is published. */
int edge_guard_ports(void);

typedef int publication_visitor(const struct publication_key *key, const struct publication *value,
				const struct netiso_pod *pod, void *data);

/* Visits until one returns something other than 0. The pod is NULL where it has gone. */
int publications_for_each(publication_visitor *visit, void *data);

#endif /* NETISO_EDGE_CONTROL_H */
