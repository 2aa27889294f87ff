/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* An OCI bundle's config.json. json-c reads it, since its limits can be as large as 2^64 - 1. */
#ifndef NETISO_RUNTIME_BUNDLE_H
#define NETISO_RUNTIME_BUNDLE_H

#include <json.h>

#define ANNOTATION_PREFIX "netiso."
#define LOW_PORTS_ANNOTATION ANNOTATION_PREFIX "low-ports"
#define SANDBOX_ID_ANNOTATION "io.kubernetes.cri.sandbox-id"

/* The first argument that makes netiso-runc the hook. */
#define HOOK_COMMAND "netiso-hook"

json_object *bundle_read(const char *bundle);

/* The string under @key, or NULL. @object may be NULL. */
const char *text_at(const json_object *object, const char *key);

/* Takes the network namespace out, and puts the program @hook in. Doing so again changes nothing. */
int bundle_convert(const char *bundle, const char *hook);

/* Refuses what would let the container out of its pod, or fail in it with a less clear error. */
int bundle_check(json_object *config);

#endif /* NETISO_RUNTIME_BUNDLE_H */
