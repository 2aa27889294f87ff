/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Loading the cluster's BPF programs. */
#ifndef NETISO_CLUSTER_PROGRAMS_H
#define NETISO_CLUSTER_PROGRAMS_H

#include "cluster/settings.h"

/* Attaches and pins them, or puts them in the place of those that are pinned. Saves @settings. */
int cluster_programs_install(const struct settings *settings, int tunnel);

/* Whether each is attached where @settings says. */
int cluster_programs_check(const struct settings *settings);

/* No pin is no error. */
int cluster_programs_remove(void);

#endif /* NETISO_CLUSTER_PROGRAMS_H */
