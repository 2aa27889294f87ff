/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* The host's files of which pods read a copy. Each file that a pod opens is compared with these. */
#ifndef NETISO_AGENT_INODES_H
#define NETISO_AGENT_INODES_H

#include "records.h"

/* Call it once the copy is in place. 0 leaves pods with the file itself. */
int inodes_set(enum netiso_copied_file file, __u64 ino);

#endif /* NETISO_AGENT_INODES_H */
