/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Telling the administrator of something, through "netiso events". */
#ifndef NETISO_EVENTS_NOTICES_H
#define NETISO_EVENTS_NOTICES_H

#include <bpf/libbpf.h>

#include "records.h"

/*
 * @reason is a word for scripts, such as "peer-lost", and the rest a sentence, which may hold any
 * bytes. @pod may be NULL. On a node that is down, this does nothing.
 */
__attribute__((format(printf, 3, 4))) void notice(const struct netiso_pod *pod, const char *reason,
						  const char *format, ...);

/* Before it is loaded, gives an @object that includes notices.bpf.h the node's ring. */
int notices_share(struct bpf_object *object);

#endif /* NETISO_EVENTS_NOTICES_H */
