/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* What a policy file, its compiled form and the programs all speak of. */
#ifndef NETISO_POLICY_VOCABULARY_H
#define NETISO_POLICY_VOCABULARY_H

#include "records.h"

#define POLICY_MAX_RULES 4096 /* in each list */
#define POLICY_MAX_RESOLVERS 8
#define POLICY_MAX_NAME 253
#define POLICY_MAX_PATH 254

enum direction {
	EGRESS,
	INGRESS,
	DIRECTIONS
};

enum protocol {
	PROTOCOL_TCP,
	PROTOCOL_UDP,
	PROTOCOL_ICMP,
	PROTOCOLS
};

#define ACCESS_READ 0x1
#define ACCESS_WRITE 0x2
#define ACCESS_EXECUTE 0x4
#define ACCESS_LIST 0x8

/* Ordered by high, then by low. */
struct point {
	__u64 high, low;
};

#endif /* NETISO_POLICY_VOCABULARY_H */
