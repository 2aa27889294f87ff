/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* The underlay's two programs, which the kernel's port spaces hold at their border. */
#ifndef NETISO_CLUSTER_BORDER_H
#define NETISO_CLUSTER_BORDER_H

#include "cluster/settings.h"

/* Descriptors of programs. */
struct border_programs {
	int control, sending, receiving;
};

/* Each returns 0, or -1 after a message. */
int underlay_attach(const struct border_programs *programs, const struct member *self);
int underlay_check(const struct settings *settings);
int underlay_detach(void);

#endif /* NETISO_CLUSTER_BORDER_H */
