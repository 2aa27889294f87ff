/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/*
 * One small network, built in several ways. A host has two guests, A and B, and routes for a
 * machine outside. Only what the guests are made of differs.
 */
#ifndef PORTSPACE_WORLD_H
#define PORTSPACE_WORLD_H

enum world {
	NAMESPACES, /* network namespaces, each with a veth on the host's bridge */
	PORT_SPACES,
	UNISOLATED, /* plain sockets of the host: the control */
	WORLDS
};

/* In the world of port spaces, the first three are also the tags. */
enum node {
	HOST,
	A,
	B,
	OUTSIDE,
	NODES
};

enum place {
	ANY,
	LOOPBACK,
	AT_HOST,
	AT_UPLINK, /* the host's address towards the outside */
	AT_A,
	AT_A_TOO, /* A's second address */
	AT_B,
	AT_OUTSIDE,
	VACANT, /* in the guests' range, and nobody's */
	PLACES
};

extern const char *const node_names[NODES];
extern const enum place node_homes[NODES];

const char *place_address(enum place place, int family);

/* Building is slow, so tests share these worlds, and each takes ports of its own. */
void worlds_build(void);
void world_enter(enum world world);
/* Builds and enters a world of port spaces that the test may change. */
void world_enter_private(void);

/* Runs a command of ip(8) on the host. */
void host_ip(const char *command);
/* Adds a rule to the host's firewall, in a chain of its own. */
void host_rule(const char *chain_type, const char *hook, const char *rule);
int node_socket(enum node node, int family, int type, int protocol);
/* Sets /proc/sys/net/NAME for every node. */
void world_sysctl(const char *name, const char *value);

#endif /* PORTSPACE_WORLD_H */
