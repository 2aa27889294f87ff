/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Devices in the caller's network namespace. Each function returns 0, or -1 with errno set. */
#ifndef NETISO_NODE_LINK_H
#define NETISO_NODE_LINK_H

#include <linux/types.h>
#include <stdbool.h>

/* A veth pair. @name has a fixed address, and its @peer is in the namespace @elsewhere. */
int link_make_pair(const char *name, const char *peer, int elsewhere);

int link_raise(const char *name, bool without_link_local);

/* Makes an IPv4 address, in host order, name the device, but not show among its addresses. */
int link_give_alias(const char *name, __u32 address);

int link_delete(const char *name);

#endif /* NETISO_NODE_LINK_H */
