/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Makes calls as io_uring operations, one at a time, in the mode that the road names. */
#ifndef SELFTESTS_URING_H
#define SELFTESTS_URING_H

#include "road.h"

/* Submits a call. The puppets are live until uring_finish(). */
void uring_start(enum call call, const long args[static 6]);
/* Waits for the operation's next result. */
long uring_next(void);
/* Gives a multishot receive its one buffer again. */
void uring_return_buffer(void);
/* Cancels what remains of the operation, and waits for its end. */
void uring_cancel(void);
/* Stills the puppets, cancels, and releases what the operation had registered. */
void uring_finish(void);

/* If set, no operation waits for a socket, and one that takes longer is cancelled. */
extern int uring_impatience_ms;

#endif /* SELFTESTS_URING_H */
