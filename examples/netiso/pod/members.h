/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* The processes of a pod. */
#ifndef NETISO_POD_MEMBERS_H
#define NETISO_POD_MEMBERS_H

#include <limits.h>
#include <stdbool.h>
#include <sys/types.h>

/* Calls @visit for each process in the pod's cgroup and its containers'. An ended pod has none. */
void pod_for_each_process(const char *name, void (*visit)(pid_t pid, void *data), void *data);

bool pod_has_process(const char *name, pid_t pid);

/* Finds the directory of a process's cgroup, unless the process is gone. */
bool process_cgroup(pid_t pid, char path[PATH_MAX]);

#endif /* NETISO_POD_MEMBERS_H */
