/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Failures in the library's syscalls and allocations, and sudden death between its steps. */
#ifndef INJECTOR_H
#define INJECTOR_H

#include <stdbool.h>

enum fault_kind {
	FAIL_SYSCALL,
	FAIL_ALLOCATION,
	FAIL_PIN,
	DIE,
};

#define DIED_STATUS 77

void injector_start(void);
void injector_stop(void);

/* Makes the kernel refuse programs for @hook, as one that lacks it would; 0 for none. */
void injector_hide_hook(int hook);

/* Strikes at the calling thread's step number @step, counting from 1. */
void injector_arm(enum fault_kind kind, unsigned int step);

/* Returns whether it has struck. */
bool injector_disarm(void);

#endif
