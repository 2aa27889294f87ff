/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* What netiso adds to the host's network: for each range, one address and one route, both on lo. */
#ifndef NETISO_NODE_NETWORK_H
#define NETISO_NODE_NETWORK_H

#include <stdbool.h>

#include "records.h"

/* Of the caller's network namespace. 0 if that cannot be told. */
__u64 network_cookie(void);

struct nlmsghdr;

/* Makes a request of rtnetlink that asks for an acknowledgement. Returns 0, or -1 with errno set. */
int network_exchange(const struct nlmsghdr *request);

/* What is known of the host's routes and @range. */
struct survey {
	bool has_route; /* netiso's own, here and below */
	bool has_address;
	bool clashes;
	char clash[128]; /* names the route or address */
};

int network_survey(const struct netiso_range *range, struct survey *survey);

/* Whether lo is up with a loopback address of @family. */
bool network_has_loopback(int family);

int network_add(const struct netiso_range *range);

/* What is not there is no error. */
int network_remove(const struct netiso_range *range);

/* A backing range has a route alone, and the host calls into it from the node's address in @pods. */
int network_add_backing(const struct netiso_range *range, const struct netiso_range *pods);
int network_remove_backing(const struct netiso_range *range);

#endif /* NETISO_NODE_NETWORK_H */
