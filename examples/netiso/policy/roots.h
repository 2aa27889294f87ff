/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Finding a container's root folder, through its processes. Each returns a descriptor, or -1. */
#ifndef NETISO_POLICY_ROOTS_H
#define NETISO_POLICY_ROOTS_H

/* For a runtime's process that is about to make @folder its root. Sets errno. */
int root_before_start(const char *cgroup_path, const char *folder);

/* For a container that runs. Fails if each process could have chosen a root of its own. */
int root_while_running(const char *cgroup_path);

#endif /* NETISO_POLICY_ROOTS_H */
