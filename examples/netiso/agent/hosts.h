/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Keeps the programs' copy of /etc/hosts, to which they add each pod's own name. */
#ifndef NETISO_AGENT_HOSTS_H
#define NETISO_AGENT_HOSTS_H

#include "records.h"

#define HOSTS_FILE "/etc/hosts"

struct hosts {
	struct netiso_hosts *table;
	int watch_fd; /* readable when a refresh may be due */
};

/* Also makes the first copy. What it opens lasts as long as the process. */
int hosts_open(struct hosts *hosts);
void hosts_refresh(struct hosts *hosts);

#endif /* NETISO_AGENT_HOSTS_H */
