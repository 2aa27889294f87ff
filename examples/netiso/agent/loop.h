/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* The agent's one thread. Each duty asks to be called back, and must not block for long. */
#ifndef NETISO_AGENT_LOOP_H
#define NETISO_AGENT_LOOP_H

typedef void loop_callback(void *data);

/* From here on, SIGTERM and SIGINT wait for loop_run(). */
int loop_open(void);

/* Calls back whenever @fd is readable, for as long as the process lives. */
int loop_watch(int fd, loop_callback *callback, void *data);

/* Calls back at once when the loop starts, and then every @seconds. */
int loop_every(unsigned int seconds, loop_callback *callback, void *data);

/* Returns when the agent is told to stop. */
void loop_run(void);

#endif /* NETISO_AGENT_LOOP_H */
