/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/*
 * A tenant's answer to the host meets the host's conntrack only as it arrives on lo. If NAT changes
 * its destination there, as after kube-proxy's masquerade, IPv4 routes it anew, and takes its local
 * source for a forged one unless lo has accept_local. Only the host's own packets arrive on lo.
 */
#ifndef NETISO_NODE_LOOPBACK_H
#define NETISO_NODE_LOOPBACK_H

#include "pod/state.h"

/* Turns the setting on. If it was off, that is first put on file. */
int loopback_set_up(int state_fd, struct state *state);

/* Turns it off, if it was netiso that turned it on. */
int loopback_tear_down(int state_fd, struct state *state);

#endif /* NETISO_NODE_LOOPBACK_H */
