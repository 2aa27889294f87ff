/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* The underlay, which is the device that has the node's address, and the tunnel's device. */
#ifndef NETISO_CLUSTER_DEVICES_H
#define NETISO_CLUSTER_DEVICES_H

#include "cluster/settings.h"

#define TUNNEL_NAME "netiso-peers"

/* Sets the underlay and the node's link-local address from the node's address. */
int underlay_find(struct settings *settings);

/* The largest IP packet between nodes, or 0 if the underlay is gone. */
int underlay_mtu(const struct settings *settings);

/* What VXLAN leaves of that. */
int tunnel_mtu(const struct settings *settings);

/* Returns the tunnel's index. A new one is down, so that its programs can come first. */
int tunnel_make(void);

/* Brings it up and keeps its settings right. Returns 0, or -1 with errno set. */
int tunnel_configure(const struct settings *settings);

/* No device is no error. */
int tunnel_remove(void);

#endif /* NETISO_CLUSTER_DEVICES_H */
