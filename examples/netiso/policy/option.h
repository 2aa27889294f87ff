/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* run --policy. netiso has none of the libraries for it, so there the option hands over to netisod. */
#ifndef NETISO_POLICY_OPTION_H
#define NETISO_POLICY_OPTION_H

#include "pod/pod.h"

/* Reads and checks the file. */
int policy_option(const char *path);

/* Puts it in force, if there was one, on a pod that is about to start. */
int policy_start(struct node *node, const struct netiso_pod *pod, bool for_containers);

#endif /* NETISO_POLICY_OPTION_H */
