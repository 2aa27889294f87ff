/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Tests that run many cases in one process close each case's descriptors in one sweep. */
#ifndef SELFTESTS_DESCRIPTORS_H
#define SELFTESTS_DESCRIPTORS_H

#define KEPT_FDS 700
#define MOST_FDS 4096

void limit_descriptors(int count);

/* From here on, descriptors are handed out in order and sweep_descriptors() closes them. */
void mark_descriptors(void);
void sweep_descriptors(void);
/* Moves a descriptor to KEPT_FDS or above, out of the sweep's reach. */
int keep_open(int fd);
/* Changes if a call leaks a descriptor. */
int lowest_free_fd(void);

#endif /* SELFTESTS_DESCRIPTORS_H */
