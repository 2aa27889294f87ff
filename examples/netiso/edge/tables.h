/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* What the edge's programs and the commands share. The rules of records.h apply. */
#ifndef NETISO_EDGE_TABLES_H
#define NETISO_EDGE_TABLES_H

#include "edge/tuple.h"

#define EDGE_MAX_FLOWS 262144
#define EDGE_MAX_PUBLICATIONS 65536
#define EDGE_MAX_EXEMPT 256

/* Translated flows get their ports from here up, which is above Linux's ephemeral ports. */
#define EDGE_FIRST_PORT 61000
#define PORT_COUNT 65536
#define DNS_PORT 53

enum edge_side {
	EDGE_LOCAL, /* on lo */
	EDGE_LEAVING,
	EDGE_ARRIVING,
};

struct flow_key {
	struct netiso_tuple tuple;
	__u16 realm;
	__u8 protocol;
	__u8 side;
};

/* What a direction of a flow has carried. */
#define FLOW_USED 0x1 /* for TCP, an acknowledgement */
#define FLOW_FIN 0x2
#define FLOW_RESET 0x4
#define FLOW_HEARD_RESET 0x8 /* from outside, so the socket may have ignored it */

/* One direction of a flow. The key of the other is the inverse of what this one's packets become. */
struct flow {
	struct netiso_tuple to;
	__u32 claimed; /* by whoever is judging whether to remove it */
	__u64 space; /* that packets are given */
	__u64 seen; /* CLOCK_MONOTONIC, in nanoseconds */
	__u64 socket; /* the cookie of the local TCP socket that sends this way, or 0 */
	__u32 pods[2]; /* the tags of the caller and the callee; 0 for what is not a pod */
	__u8 carried;
	__u8 misses; /* how many sweeps in a row have not found the socket */
	__u8 borrowed; /* its destination is a port that the host might yet bind */
	__u8 datagrams; /* modulo 256 */
	__u32 device; /* whose address it is masqueraded to, or 0 */
};

/* The address of a wildcard is 0.0.0.0 or ::, and each covers its own family. */
struct publication_key {
	struct in6_addr ip;
	__be16 port;
	__u8 protocol;
	__u8 reserved;
};

/* It counts only while its pod exists, so that it goes in the same instant. */
struct publication {
	struct in6_addr ip;
	__u64 space;
	__be16 port;
	__u16 reserved[3];
};

struct exempt_key {
	__u32 bits;
	struct in6_addr prefix;
};

/* New flows that were dropped. */
struct shortage {
	__u64 count;
	__u64 last; /* CLOCK_MONOTONIC, in nanoseconds */
};

struct edge_status {
	__u64 entries; /* two for each flow */
	struct shortage of_room;
	struct shortage of_ports;
	__u64 reserved[3];
};

/* Spares the programs a search of the node's ranges. One for each family. */
struct edge_shortcuts {
	struct netiso_range first; /* the family's first pod range */
	struct in6_addr gateway; /* the node's address in it */
};

/* As the kernel's enum port_space_side. */
enum border_side {
	BORDER_ARRIVING,
	BORDER_LEAVING,
	BORDER_LOOPING,
	BORDER_SIDES,
};

enum edge_operation {
	EDGE_PUBLISH = 1,
	EDGE_SWEEP_FLOW,
	EDGE_SET_RESOLVERS,
	EDGE_GET_STATUS,
	EDGE_SET_BORDER,
};

/* The context of the "edge_control" program, which returns 0 or a negative errno. */
struct edge_request {
	__u32 format;
	__u32 operation;
	union {
		struct {
			struct publication_key key;
			struct publication value;
		} publish;
		struct {
			struct flow_key key;
			__u64 missing_socket; /* the flow's, if the kernel did not list it */
		} sweep;
		struct in6_addr resolvers[2]; /* of IPv4, then IPv6; :: for none */
		struct edge_status status;
		struct {
			__u32 side;
			__s32 program_fd;
		} border;
	};
};

#endif /* NETISO_EDGE_TABLES_H */
