/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/*
 * The node's agent. It reaps the pods that no "netiso run" is waiting for, and follows changes to
 * /etc/hosts. It holds no state and is on no pod's path, so its death only delays those two.
 */
#ifndef NETISO_AGENT_H
#define NETISO_AGENT_H

/*
 * Each of these needs the node's lock.
 *
 * agent_start() returns once a new agent is ready in the background. agent_run() drops the node's
 * lock and is the agent, until SIGTERM or SIGINT. No agent is no error to agent_stop().
 */
int agent_start(void);
int agent_run(int state_fd);
int agent_stop(int state_fd);

#endif /* NETISO_AGENT_H */
