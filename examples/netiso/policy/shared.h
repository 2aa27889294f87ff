/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* What the policy's commands and programs share, beside the compiled policy itself. */
#ifndef NETISO_POLICY_SHARED_H
#define NETISO_POLICY_SHARED_H

#include "events/event.h"
#include "policy/table.h"

/* Of these records and of table.h. */
#define POLICY_FORMAT 1

#define POLICY_MAX_CGROUPS (2 * NETISO_MAX_PODS)

/* For each cgroup. */
#define POLICY_MAX_FLOWS 65536
#define POLICY_MAX_QUERIES 8192
#define POLICY_MAX_DEEDS 32768

/* For each pod. */
#define POLICY_MAX_LEARNT 16384

enum operation {
	OPERATION_EGRESS = EGRESS,
	OPERATION_INGRESS = INGRESS,
	OPERATION_LOOKUP,
	OPERATION_SOCKET,
	OPERATION_CAPABILITY,
	OPERATION_FILE,
	OPERATION_MOUNT,
	OPERATION_TAMPER,
	OPERATIONS,
};

enum verdict {
	VERDICT_ALLOW,
	VERDICT_DENY,
	VERDICT_ALERT,
	VERDICTS
};

/* Why a process counts as no program at all. */
enum doubt {
	DOUBT_NONE,
	DOUBT_TRACED,
	DOUBT_NEW_CODE,
	DOUBT_FILE_SYSTEM
};

/* Beside the ACCESS_* bits of a deed: the pod made this file. */
#define ACCESS_CREATED 0x100

/* Something that a pod did, with no more detail than a rule could have. Unused bytes are zero. */
struct deed {
	__u64 cgroup;
	struct point program; /* zeros if it is unknown */
	struct in6_addr peer;
	__u16 port; /* the server's */
	__u8 operation;
	__u8 protocol;
	__u32 detail; /* the family, the capability or the access */
	__u32 reserved;
	struct prefix subject; /* the name or the path */
};

struct actor {
	__u32 pid;
	__u32 doubt;
	char command[16];
	char binary[PREFIX_BYTES]; /* with a final "/", unless it was cut short */
};

struct verdict_event {
	struct event event;
	struct deed deed;
	struct actor actor;
	struct in6_addr local;
	__u16 client_port;
	__u16 verdict;
	__u32 rule; /* its place in its list, from 1, or 0 if none matched */
	__u32 line;
	__u32 reserved;
};

/* The policy was in force before the cgroup's first program was executed. */
#define GOVERNED_FROM_BIRTH 0x1
/* The cgroup and its sockets are gone, and the record stays for "policy learn". */
#define GOVERNED_ENDED 0x2

/*
 * A cgroup with a policy: a pod's own, or that of one of its containers. Edition 0 is no policy.
 *
 * While a container's edition has POLICY_IS_CHANGING, @next is in force in its place if the pod's
 * own record has the edition @awaited. So one store to that record switches all the containers.
 */
struct governed {
	struct table_key table;
	__u64 next, awaited;
	__u64 netns_cookie; /* the node's */
	__u32 logs_dev; /* as the kernel numbers it */
	__u32 flags;
	__u64 deeds_missed;
	__u64 flows, queries, learnt, deeds; /* how many it has in each of those maps */
	__u64 budgets[2]; /* for events of refusals, and of the rest */
	__u64 counts[OPERATIONS][VERDICTS];
	__u64 reserved[8];
	struct netiso_pod pod;
};

/* Which edition is in force for @record, given the edition of its pod's own record. */
static inline __u64 edition_in_force(const struct governed *record, __u64 edition, __u64 pods)
{
	if (edition & POLICY_IS_CHANGING && pods == record->awaited)
		return record->next;
	return edition & ~POLICY_IS_CHANGING;
}

/* The programs that run for the host's tasks too, and so are loaded only when first needed. */
#define FEATURE_PROGRAMS 0x1
#define FEATURE_CONFINEMENT 0x2

struct policy_node {
	__u32 format;
	__u32 features;
	__u64 levels; /* a bit for each level of the cgroup tree at which one has been governed */
	__u64 switches; /* of editions: those made, times SWITCH_MADE, plus those under way */
};

#define SWITCH_MADE (1ULL << 16)

/* The context of the "identify" program, which fills in the rest from the descriptor. */
struct identify_request {
	__u32 fd;
	__u32 doubt;
	struct point program;
};

/* The text of a pod's policy is kept in pieces, for containers that join later. */
struct source_key {
	__u64 cgroup; /* the pod's own */
	__u64 edition;
	__u64 piece;
};

struct source_piece {
	__u32 size; /* the last piece is the one that is not full */
	char text[1020];
};

#endif /* NETISO_POLICY_SHARED_H */
