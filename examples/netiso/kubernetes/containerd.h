/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Teaching a node's containerd the handler of the RuntimeClass. */
#ifndef NETISO_KUBERNETES_CONTAINERD_H
#define NETISO_KUBERNETES_CONTAINERD_H

#include <sys/types.h>

#define INSTALL_ROOT "/opt/netiso"

/* The process that listens on containerd's socket, or -1. */
pid_t containerd_find(void);

/*
 * Installs the CNI plugin and adds the handler to the configuration. If containerd has not read
 * that yet, ends it and waits for its supervisor to start it again; containers keep running.
 */
int containerd_configure(pid_t pid);

#endif /* NETISO_KUBERNETES_CONTAINERD_H */
