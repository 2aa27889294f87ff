/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Fitting a policy to the files that a pod sees: its programs, its links and its resolvers. */
#ifndef NETISO_POLICY_SITE_H
#define NETISO_POLICY_SITE_H

#include "pod/state.h"
#include "policy/file/policy.h"

struct site {
	const char *label; /* of the policy, for messages */
	const struct state *state;
	int root_fd; /* or -1, and then there are no files */
	int identify_fd;
	/* A container need not have each program, and can spoil one. Elsewhere that is a typo. */
	bool is_container;
};

/* Fills in each rule's program. */
int site_find_programs(const struct site *site, struct policy *policy);

/* Resolves the paths in the rules for files. @former is the policy in force, or NULL. */
int site_follow_links(const struct site *site, struct policy *policy, const struct policy *former);

/* The text of /etc/resolv.conf, which the caller frees, or NULL if there is none. */
char *site_read_resolv_conf(const struct site *site);

/*
 * Fills in the resolvers from @text, which may be NULL, and allows the lookups that its search list
 * makes of allowed names.
 */
int site_find_resolvers(const struct site *site, struct policy *policy, const char *text);

/* Opens @path as the pod would; with O_NOFOLLOW, through no link at all. Sets errno. */
int site_open(const struct site *site, const char *path, int flags);

/* For a file that the pod may have replaced with a pipe or a device. */
int site_open_regular(const struct site *site, const char *path);

#endif /* NETISO_POLICY_SITE_H */
