/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* What the rest of netisod asks of the edge, where pods' packets are translated. */
#ifndef NETISO_EDGE_EDGE_H
#define NETISO_EDGE_EDGE_H

#include <jansson.h>

#include "pod/state.h"

/* Loads the programs, or replaces them. Needs the node's lock and the core's pins. */
int edge_install(const struct state *state);

/* Undoes as much as was done. */
int edge_remove(const struct state *state);

/* Notes a --no-masquerade. If there are any, edge_install() puts them in place of the last. */
int edge_exempt(const char *cidr);

/* The agent's duties. */
int edge_watch(int state_fd);

/* For "doctor". */
int edge_check(void);

/* A pod's published ports, as an array, or NULL. */
json_t *edge_describe_published(const struct netiso_pod *pod);

#endif /* NETISO_EDGE_EDGE_H */
