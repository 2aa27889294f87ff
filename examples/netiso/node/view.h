/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/*
 * The one real network namespace that a node has for all its pods. No pod is in it. It is a model,
 * whose lo and eth0 stand for theirs in /sys and /proc, in the running kernel's own formats. The
 * other end of its eth0 is on the host, and is the link on which pods send and join multicast.
 */
#ifndef NETISO_NODE_VIEW_H
#define NETISO_NODE_VIEW_H

#include <stdbool.h>

#include "records.h"

bool view_is_whole(void);

/* Keeps a view that is whole, and replaces any other. */
int view_make(void);

/* What is not there is no error. */
int view_remove(void);

/* Tells the programs where the view is. */
int view_describe(struct netiso_node *node);

#endif /* NETISO_NODE_VIEW_H */
