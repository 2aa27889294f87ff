/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* The names of containers' pods. */
#ifndef NETISO_RUNTIME_NAMES_H
#define NETISO_RUNTIME_NAMES_H

#include "records.h"

struct pod_name {
	char text[NETISO_MAX_NAME + 1];
};

/* The container's id, or the usual short form of one that is too long. */
struct pod_name name_for_container(const char *id);

/* NAMESPACE_NAME_ID, on which the CNI plugin and the hook agree. A pod can have many sandboxes. */
struct pod_name name_for_sandbox(const char *namespace, const char *name, const char *id);

#endif /* NETISO_RUNTIME_NAMES_H */
