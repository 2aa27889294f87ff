/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* A policy file, as its author meant it. Nothing here needs the kernel, or looks at other files. */
#ifndef NETISO_POLICY_FILE_POLICY_H
#define NETISO_POLICY_FILE_POLICY_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "policy/vocabulary.h"

#define POLICY_VERSION 1
#define POLICY_MAX_BYTES (1 << 20)
#define POLICY_MAX_PORT_RANGES 8000 /* in each direction */
#define POLICY_DEFAULT_MIN_TTL 60
#define POLICY_MAX_TTL 86400

struct port_range {
	__u16 first, last;
};

/* Whatever is absent matches everything. */
struct rule {
	unsigned int line;
	bool deny;
	bool has_cidr;
	bool has_protocol;
	enum protocol protocol;
	struct netiso_range cidr;
	char *fqdn; /* in lower case, with no final dot */
	char *binary;
	struct point program; /* which file that is, once it has been found; zeros match nothing */
	struct port_range *ports;
	size_t port_count;
};

struct file_rule {
	unsigned int line;
	unsigned int access;
	char *path; /* absolute, with no ".", ".." or spare "/" */
};

struct policy {
	bool alert;
	bool audit_all;
	struct rule_list {
		bool default_allow;
		struct rule *rules;
		size_t count;
	} network[DIRECTIONS];

	bool has_resolvers;
	struct in6_addr resolvers[POLICY_MAX_RESOLVERS];
	size_t resolver_count;
	char **lookups;
	size_t lookup_count;
	unsigned int min_ttl;

	bool has_sockets, has_capabilities, has_files;
	__u64 sockets; /* a bit for each AF_* */
	__u64 capabilities;
	struct file_rule *files;
	size_t file_count;
};

/* Hears of one mistake. @line counts from 1. */
typedef void policy_complaint(void *data, unsigned int line, const char *cause);

/* Returns 0, or -1 after complaining. The caller frees @policy in both cases. */
int policy_parse(struct policy *policy, const char *text, size_t size, policy_complaint *complain,
		 void *data);

/* Writes @policy so that it parses to the same, with every default spelt out. */
int policy_write(const struct policy *policy, FILE *out);

void policy_free(struct policy *policy);

/* Whether @pattern, as in struct rule, covers all the names that the pattern @other does. */
bool pattern_covers(const char *pattern, const char *other);

/* Whether @path is @folder or lies below it. */
bool path_covers(const char *folder, const char *path);

#endif /* NETISO_POLICY_FILE_POLICY_H */
