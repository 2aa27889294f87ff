/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Requests to the kernel's routing tables, over one socket, since a large cluster makes many. */
#ifndef NETISO_CLUSTER_RTNL_H
#define NETISO_CLUSTER_RTNL_H

#include <libmnl/libmnl.h>
#include <linux/rtnetlink.h>

#include "records.h"

/* Begins the next request, in a buffer that the one after it will reuse. */
struct nlmsghdr *rtnl_start(__u16 type, __u16 flags);
void rtnl_put_ip(struct nlmsghdr *message, __u16 type, const struct in6_addr *ip);

/* Returns 0, or -1 with errno set. @callback must make no request. */
int rtnl_send(const struct nlmsghdr *message, mnl_cb_t callback, void *data);

/* Whether a notification is of a change that this process made. */
bool rtnl_is_own(const struct nlmsghdr *message);

#endif /* NETISO_CLUSTER_RTNL_H */
