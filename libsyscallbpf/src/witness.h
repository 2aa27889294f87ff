/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/*
 * A signal does not say whether it was sent to a process or to its whole group. A witness is a child
 * that blocks every signal, and can be asked whether it was sent one too.
 */
#ifndef SBPF_WITNESS_H
#define SBPF_WITNESS_H

#include <sys/signalfd.h>

#include <syscallbpf.h>

struct sbpf_witness {
	pid_t pid; /* 0 if it is not running */
	int socket;
	int far_end; /* in the witness's own table */
	/* It shares our memory, which spares a fork. The dynamic linker may save registers here. */
	_Alignas(16) char stack[32768];
};

/* Starts it in our process group or, with @apart, in one of its own. */
int sbpf_witness_start(struct sbpf_witness *witness, bool apart, struct syscallbpf_error *err);
void sbpf_witness_stop(struct sbpf_witness *witness);

/* Whether it has had the same signal from the same sender. Each one counts once. */
bool sbpf_witness_saw(const struct sbpf_witness *witness, const struct signalfd_siginfo *info);
/* Async-signal-safe. */
void sbpf_witness_forget(const struct sbpf_witness *witness);

#endif
