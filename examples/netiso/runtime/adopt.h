/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Putting containers under the node's programs, and keeping them there. */
#ifndef NETISO_RUNTIME_ADOPT_H
#define NETISO_RUNTIME_ADOPT_H

#include <syscallbpf.h>

/* Gives every running container the programs of @object, which has replaced the node's. */
int adopted_upgrade(struct syscallbpf_object *object);

/* For "doctor": reports each running container that has lost a program. */
int adopted_check(void);

#endif /* NETISO_RUNTIME_ADOPT_H */
