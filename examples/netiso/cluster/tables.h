/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* What the agent and the cluster's programs share. As in records.h, these outlive an upgrade. */
#ifndef NETISO_CLUSTER_TABLES_H
#define NETISO_CLUSTER_TABLES_H

#include "records.h"

#define CLUSTER_FORMAT 1
#define CLUSTER_MAX_PEERS 65536
#define CLUSTER_MAX_SESSIONS 4096
#define CLUSTER_MAX_CHANNELS 262144
#define CLUSTER_MAX_LISTENERS 1024
#define CLUSTER_ID_BYTES 160

/* UDP for VXLAN, and TCP for the agents. It is not VXLAN's usual one, which another may have. */
#define CLUSTER_PORT 8473

/* How long past a session's deadline its channels still receive. protocol.h gives the reason. */
#define CLUSTER_LINGER_NS 17000000000ULL

/* How long a CPU goes on using a channel that it has looked up, and the most that this can be. */
#define CLUSTER_RECENT_JIFFIES 32
#define CLUSTER_RECENT_MS 320

/* Constants of the loaded programs. Ranges are indexed by whether they are IPv4. */
struct cluster_node {
	struct in6_addr ip;
	struct netiso_range whole[2]; /* the cluster's */
	struct netiso_range own[2];
	__u64 netns_cookie;
	__u32 key[3];
	__u32 underlay; /* a device's index, as is the next */
	__u32 tunnel;
	__u32 first_port;
	__u32 port_count;
	__u32 direct;
	__u32 forwards; /* peers pass on packets from outside the cluster's ranges */
};

/* The key of "owners". */
struct cluster_prefix {
	__u32 bits;
	struct in6_addr ip;
};

#define OWNER_DIRECT 0x1 /* the default tenant's packets are simply routed to it */
#define OWNER_CHANNELS 0x2

/* The node that has a range. */
struct cluster_owner {
	struct in6_addr ip;
	__u32 key[3];
	__u32 flags;
};

/* The value of "peers", whose key is the node's address. The programs ask only if one exists. */
struct cluster_peer {
	__u64 absent_since; /* when the store lost it, in seconds since boot, or 0 */
	__u32 slot; /* in "sessions", or 0 */
	__u32 reserved[5];
	char id[CLUSTER_ID_BYTES]; /* the store's */
	char record[736]; /* its JSON */
};

/* An entry of "sessions". Times are in nanoseconds since boot, or 0. */
struct cluster_promise {
	__u64 deadline; /* until when the peer has promised to keep its side of the channels */
	__u64 given; /* when this node last promised the same */
	struct in6_addr peer; /* zeros if neither this entry nor a later one was ever used */
};

/*
 * The packets between two pod addresses that have one port in common: usually, all that one client
 * sends to one server, and the answers.
 */
struct cluster_flow {
	struct in6_addr local;
	struct in6_addr remote;
	struct netiso_tenant_id tenant;
	__be16 port;
	__u8 protocol;
	__u8 serving; /* the port is on the local side */
};

/* What stands for a flow between two nodes. */
struct cluster_label {
	struct in6_addr peer;
	__be16 port; /* a reserved one, on the serving side */
	__u16 serving;
};

/* How a flow's packets are rewritten, in one direction. */
struct cluster_channel {
	struct in6_addr src;
	struct in6_addr dst;
	__u32 address_change; /* what a checksum gains, here and below */
	__u32 port_change;
	__be16 port;
	__u8 protocol;
	__u8 is4; /* afterwards */
	__u32 slot;
	union {
		struct in6_addr hop; /* outbound: the neighbour that leads to the peer */
		struct {
			struct netiso_tenant_id tenant;
			__u32 realm; /* a guess, which the program checks */
		};
	};
	__u64 session; /* when it began, in nanoseconds since boot */
	__u64 used; /* inbound: the session's deadline when a packet last came */
};

enum cluster_operation {
	CLUSTER_CLAIM,
	CLUSTER_UNCLAIM,
	CLUSTER_ATTACH,
	CLUSTER_DETACH,
};

/* The context of the "change_border" program, which returns 0 or a negative errno. */
struct cluster_request {
	__u32 operation;
	__u32 first, last; /* ports */
	int sending, receiving; /* programs */
};

/* A flow that took the tunnel. */
struct cluster_wish {
	struct cluster_flow flow;
	struct in6_addr peer;
};

struct cluster_listener {
	__u32 tag;
	__be16 port;
	__u16 protocol;
};

/* The one entry of "settings". Pods cannot read a map, and this holds the node's key. */
struct cluster_saved {
	__u32 format;
	char json[16380];
};

/* The one entry of "status". */
struct cluster_status {
	__u64 binds; /* how many listeners the programs have noted */
	__u64 reserved[3];
};

/* The entries of "troubles": what the agent has to say, or "". */
enum {
	TROUBLE_STORE,
	TROUBLE_PEER,
	TROUBLE_COUNT
};

struct cluster_trouble {
	char text[640];
};

#endif /* NETISO_CLUSTER_TABLES_H */
