/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* From a policy to what the programs read. table.h has the layout. */
#ifndef NETISO_POLICY_COMPILE_H
#define NETISO_POLICY_COMPILE_H

#include "policy/file/policy.h"
#include "policy/table.h"

struct compiled {
	__u32 flags;
	union page *pages;
	size_t page_count;
	struct trie_entry {
		struct prefix prefix;
		struct meaning meaning;
	} * entries;
	size_t entry_count;
};

/* @policy has its programs and resolvers filled in. The caller sets the header's time. */
void policy_compile(const struct policy *policy, struct compiled *out);
void compiled_free(struct compiled *compiled);

#endif /* NETISO_POLICY_COMPILE_H */
