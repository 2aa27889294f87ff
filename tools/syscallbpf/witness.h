/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/*
 * A signal does not say whether it was sent to a process or to its whole group. A witness is a child
 * that blocks every signal, and can be asked whether it was sent one too.
 */
#ifndef WITNESS_H
#define WITNESS_H

#include <stdbool.h>
#include <sys/signalfd.h>
#include <sys/types.h>

struct witness {
	pid_t pid;
	int socket;
};

/* Returns as fork() does, having printed any failure. The child goes on to witness_serve(). */
pid_t witness_fork(struct witness *witness);
/* Answers questions until the parent has gone, or has let go. */
void witness_serve(const struct witness *witness);

/* Whether it has had the same signal from the same sender. Each one counts once. */
bool witness_saw(const struct witness *witness, const struct signalfd_siginfo *info);
void witness_forget(const struct witness *witness);

void witness_kill(const struct witness *witness);

#endif
