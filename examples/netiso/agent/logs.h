/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Keeps one talkative pod from using up the room for all logs. */
#ifndef NETISO_AGENT_LOGS_H
#define NETISO_AGENT_LOGS_H

#define LOG_KEPT_MIB 16

int logs_watch(void);

#endif /* NETISO_AGENT_LOGS_H */
