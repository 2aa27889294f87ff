/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Telling the administrator of something, through "netiso events". */
#ifndef NETISO_EVENTS_NOTICES_H
#define NETISO_EVENTS_NOTICES_H

#include "records.h"

/*
 * @reason is a word for scripts, such as "peer-lost", and the rest a sentence, which may hold any
 * bytes. @pod may be NULL. On a node that is down, this does nothing.
 */
__attribute__((format(printf, 3, 4))) void notice(const struct netiso_pod *pod, const char *reason,
						  const char *format, ...);

#endif /* NETISO_EVENTS_NOTICES_H */
