/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Addresses and ranges, as users write them. */
#ifndef NETISO_POD_ADDRESS_H
#define NETISO_POD_ADDRESS_H

#include <stdbool.h>

#include "records.h"

struct address_text {
	char text[INET6_ADDRSTRLEN + sizeof("/128")];
};

bool address_is4(const struct in6_addr *ip);

/* @bytes is an address of @family, which is AF_INET or AF_INET6. */
struct in6_addr address_from(int family, const void *bytes);

int address_parse(const char *text, struct in6_addr *ip);
struct address_text address_format(const struct in6_addr *ip);

/* The range of @bits that holds @ip. @bits counts as in records.h. */
struct netiso_range range_around(const struct in6_addr *ip, unsigned int bits);

/* Takes only ranges that can hold pods. */
int range_parse(const char *text, struct netiso_range *range);
struct address_text range_format(const struct netiso_range *range);

/* The prefix length, as the range's own family counts it. */
unsigned int range_length(const struct netiso_range *range);
struct in6_addr range_gateway(const struct netiso_range *range);
bool range_contains(const struct netiso_range *outer, const struct netiso_range *inner);

#endif /* NETISO_POD_ADDRESS_H */
