/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Fitting a policy to the files that a pod sees: its programs, its links and its resolvers. */
#ifndef NETISO_POLICY_SITE_H
#define NETISO_POLICY_SITE_H

#include "pod/state.h"
#include "policy/file/policy.h"

struct site {
	const char *label; /* of the policy, for messages */
	const struct state *state;
	int root_fd;
	int identify_fd;
	/* Of a pod's containers, only some may have a program. Elsewhere a missing one is a typo. */
	bool is_container;
};

/* Fills in each rule's program, and resolves the links in paths. */
int site_find_files(const struct site *site, struct policy *policy);

/* Fills in the resolvers, and allows the lookups that a search list makes of allowed names. */
int site_find_resolvers(const struct site *site, struct policy *policy);

/* Opens @path as the pod would. Returns a descriptor, or -1 with errno set. */
int site_open(const struct site *site, const char *path, int flags);

/* For a file that the pod may have replaced with a pipe or a device. */
int site_open_regular(const struct site *site, const char *path);

#endif /* NETISO_POLICY_SITE_H */
