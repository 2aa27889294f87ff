/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* A pod's sockets, as the pod sees them and as the node does. */
#ifndef NETISO_INSPECT_SOCKETS_H
#define NETISO_INSPECT_SOCKETS_H

#include <jansson.h>

#include "records.h"

/* Returns an array, or NULL. */
json_t *sockets_describe(const struct netiso_pod *pod);

void sockets_print(const json_t *sockets);

#endif /* NETISO_INSPECT_SOCKETS_H */
