/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* A second thread that keeps changing something while the test makes its calls. */
#ifndef SELFTESTS_RIVAL_H
#define SELFTESTS_RIVAL_H

/* Calls step() with a rising count until rival_stop(), and returns once it has begun. */
void rival_start(void (*step)(unsigned long count));
unsigned long rival_steps(void);
void rival_stop(void);

#endif /* SELFTESTS_RIVAL_H */
