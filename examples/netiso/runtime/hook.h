/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* The OCI createRuntime hook. A runtime that sees it fail does not start the container. */
#ifndef NETISO_RUNTIME_HOOK_H
#define NETISO_RUNTIME_HOOK_H

/* Reads the container's state from stdin, and becomes @netisod. Returns only if it fails. */
void hook_run(const char *netisod);

#endif /* NETISO_RUNTIME_HOOK_H */
