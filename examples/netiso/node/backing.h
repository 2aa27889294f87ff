/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* The ranges of the addresses by which the host knows tenants' pods. These need the node's lock. */
#ifndef NETISO_NODE_BACKING_H
#define NETISO_NODE_BACKING_H

#include "pod/state.h"

/* Takes the value of a --backing-cidr. */
int backing_parse(struct state *wanted, const char *text);

/* Fails if @wanted names a range that the running node does not have. */
int backing_check_unchanged(const struct state *state, const struct state *wanted);

/* Checks the ranges that were given, and picks free ones for the pods' other families. */
int backing_choose(struct state *wanted);

/* Moves the ranges of @wanted into @done, whose pod ranges are set up, as it makes them. */
int backing_set_up(int state_fd, struct state *done, const struct state *wanted);

/* Puts back routes that the host has lost. */
int backing_route(const struct state *state);

/* For "doctor", with no lock. */
int backing_check(const struct state *state);

int backing_tear_down(int state_fd, struct state *state);

#endif /* NETISO_NODE_BACKING_H */
