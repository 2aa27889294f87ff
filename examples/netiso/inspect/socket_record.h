/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* What the iterators write for each socket. It is never stored. */
#ifndef NETISO_INSPECT_SOCKET_RECORD_H
#define NETISO_INSPECT_SOCKET_RECORD_H

#include "records.h"

struct netiso_endpoint {
	struct in6_addr ip;
	__u16 port; /* in host order */
};

struct netiso_socket {
	struct netiso_endpoint local, peer;
	__u8 protocol;
	__u8 state; /* TCP_*, for UDP too */
	__u8 dual_stack; /* an IPv6 socket that also takes IPv4 */
};

#endif /* NETISO_INSPECT_SOCKET_RECORD_H */
