/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/*
 * A compiled policy: a table and a trie, which never change once they are in force.
 *
 * The table is an array of pages. A rule's peer, ports and program are each a dimension, which is
 * cut into intervals wherever some rule starts or stops matching. Each interval has a row, with a
 * bit for each rule that matches there. So the rule that decides is the first bit that a call's
 * three rows share, and each row is found by bisection.
 *
 * The trie holds what is matched by its beginning: paths, and names written backwards.
 */
#ifndef NETISO_POLICY_TABLE_H
#define NETISO_POLICY_TABLE_H

#include "policy/vocabulary.h"
#include "records.h"

#define PAGE_WORDS 256
#define PAGE_KEYS 128

struct dimension {
	__u32 index; /* a page with the first point of each of the pages after it */
	__u32 count; /* of the intervals, whose first points fill those pages */
	__u32 rows; /* in words from the table's start, like every offset below */
};

/* A row starts with a word that says which of its other words have any bit set. */
struct rule_table {
	struct dimension peers, programs, ports[PROTOCOLS];
	__u32 row_words;
	__u32 rules; /* a word for each: its line, times two, plus one if it denies */
};

struct table_header {
	struct rule_table directions[DIRECTIONS];
	__u64 sockets;
	__u64 capabilities;
	__u64 applied; /* in nanoseconds since 1970 */
	__u32 min_ttl;
	__u32 resolver_count;
	struct in6_addr resolvers[POLICY_MAX_RESOLVERS];
	__u32 range_count;
	struct netiso_range ranges[NETISO_MAX_RANGES]; /* the node's */
	struct netiso_range backing[2];
};

union page {
	struct table_header header; /* page 0 */
	struct point points[PAGE_KEYS];
	__u64 words[PAGE_WORDS];
};

_Static_assert(sizeof(union page) == PAGE_WORDS * sizeof(__u64), "the header must fit a page");

#define PREFIX_BYTES 256

/* What a prefix starts with. A path starts with its own "/", and ends with one too. */
#define PREFIX_NAME 'n' /* the name backwards; with the NUL, unless it is a wildcard */
#define PREFIX_PROGRAM 'p' /* a struct point */

struct prefix {
	__u32 bits;
	char text[PREFIX_BYTES];
};

/* A folder above a rule has an entry of its own, with what rules give below it in these bits. */
#define ACCESS_BELOW_SHIFT 16

#define NAME_MAY_BE_LOOKED_UP 0x1

/* Each takes in what all shorter prefixes of it say. */
struct meaning {
	__u32 access; /* ACCESS_* for a path, and the flag above for a name */
	__u32 row; /* the egress rules that match a name, or 0 for none */
	__u32 rule; /* as in struct verdict_event: what decides on a lookup, or the nearest path */
	__u32 line;
};

/* What a program needs to know of a policy before it looks at the table. */
#define POLICY_DENIES(direction) (1U << (direction)) /* by default */
#define POLICY_ALERTS 0x004
#define POLICY_AUDITS_ALL 0x008
#define POLICY_CHECKS_LOOKUPS 0x010
#define POLICY_HAS_NAMES 0x020
#define POLICY_HAS_PROGRAMS 0x040
#define POLICY_HAS_SOCKETS 0x080
#define POLICY_HAS_CAPABILITIES 0x100
#define POLICY_HAS_FILES 0x200

/* Only in a container's record, and no part of the edition: see struct governed. */
#define POLICY_IS_CHANGING 0x80000000ULL

/* An edition is a serial number, above those flags. One store puts a new one in force. */
#define EDITION_SERIAL_SHIFT 32

struct table_key {
	__u64 cgroup;
	__u64 edition;
};

#endif /* NETISO_POLICY_TABLE_H */
