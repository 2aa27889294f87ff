/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Keeps the programs' copy of /etc/hosts, to which they add each pod's own name. */
#ifndef NETISO_AGENT_HOSTS_H
#define NETISO_AGENT_HOSTS_H

/* Also makes the first copy. */
int hosts_watch(void);

#endif /* NETISO_AGENT_HOSTS_H */
