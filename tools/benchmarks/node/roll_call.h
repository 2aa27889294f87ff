/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* A pod counts as started once it has connected to the node and sent its number. */
#ifndef BENCH_ROLL_CALL_H
#define BENCH_ROLL_CALL_H

#include <netinet/in.h>
#include <stdbool.h>

int roll_call_open(void);

/* Returns the next pod's number. If it is @isolated, it must not have the node's address. */
int roll_call_hear(int listener, bool isolated);

void roll_call_answer(struct in_addr node, int pod);

#endif /* BENCH_ROLL_CALL_H */
