/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/*
 * Keeps the kernel from giving a socket one of the edge's ports unasked, by adding those that are
 * ephemeral to ip_local_reserved_ports. Changes need PORTS_LOCK or the node's lock.
 */
#ifndef NETISO_EDGE_RESERVED_H
#define NETISO_EDGE_RESERVED_H

#include <stdbool.h>

bool port_is_ephemeral(unsigned int port);

/* Each leaves alone the ports that someone else had reserved. */
int reserved_update(void);
int reserved_release(void);

#endif /* NETISO_EDGE_RESERVED_H */
