/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* The plain part of YAML, as a tree that remembers its lines. */
#ifndef NETISO_POLICY_FILE_DOCUMENT_H
#define NETISO_POLICY_FILE_DOCUMENT_H

#include "policy/file/policy.h"

struct item {
	enum {
		ITEM_NOTHING,
		ITEM_TEXT,
		ITEM_LIST,
		ITEM_MAP
	} kind;
	unsigned int line;
	char *text;
	struct item *children; /* of a map, keys and values in turn */
	size_t count;
};

/* Where complaints go. */
struct critic {
	policy_complaint *complain;
	void *data;
	unsigned int mistakes;
};

/* Returns false, for callers that have nothing more to do. */
__attribute__((format(printf, 3, 4))) bool mistake(struct critic *critic, unsigned int line,
						   const char *format, ...);

/* The caller frees @root, also after a mistake. */
bool document_read(struct item *root, const char *text, size_t size, struct critic *critic);
void document_free(struct item *root);

#endif /* NETISO_POLICY_FILE_DOCUMENT_H */
