/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Verdicts, in the words that users see. */
#ifndef NETISO_POLICY_DESCRIBE_H
#define NETISO_POLICY_DESCRIBE_H

#include <jansson.h>
#include <stdbool.h>

#include "policy/shared.h"

extern const char *const operation_names[OPERATIONS], *const verdict_names[VERDICTS];

struct subject {
	char text[PREFIX_BYTES + 1];
	bool is_cut;
};

/* A domain the right way round, or "" if @prefix is none; and a path with no final "/". */
struct subject subject_name(const struct prefix *prefix);
struct subject subject_path(const char text[PREFIX_BYTES]);

/* Adds to @out what every event does not have. */
void verdict_describe(const struct verdict_event *event, json_t *out);

#endif /* NETISO_POLICY_DESCRIBE_H */
