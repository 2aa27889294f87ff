/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* From what a pod did, to rules that would have allowed it, and its next run too. */
#ifndef NETISO_POLICY_LEARN_LEARN_H
#define NETISO_POLICY_LEARN_LEARN_H

#include "policy/describe.h"
#include "policy/file/policy.h"

struct lesson {
	struct deed deed;
	char binary[PREFIX_BYTES];
};

/* Each adds rules to @policy, for the lessons that are of its kind. */
void learn_network(struct policy *policy, const struct lesson *lessons, size_t count);
void learn_files(struct policy *policy, const struct lesson *lessons, size_t count);

/* Prints the policy for the last pod called @name that ran in alert mode. Returns an exit status. */
int learn_pod(const char *name);

#endif /* NETISO_POLICY_LEARN_LEARN_H */
