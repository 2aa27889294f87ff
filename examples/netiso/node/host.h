/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* What netiso needs of the host, and the directories that it makes there. */
#ifndef NETISO_NODE_HOST_H
#define NETISO_NODE_HOST_H

#include <linux/types.h>

struct requirement {
	const char *what;
	int (*check)(void); /* reports what is wrong, and the cure */
};

/* Ends with an empty one. */
extern const struct requirement host_requirements[];

/* Creates the state file if need be, and returns its descriptor with the node's lock taken. */
int host_lock_state(void);

/* The pods' parent cgroup and the file system of their logs. Each may exist already, or be gone. */
int host_make_directories(void);
int host_remove_directories(void);

/* The id of the parent cgroup, or 0. */
__u64 host_parent_cgroup(void);

/* Comes last. */
int host_remove_state(void);

#endif /* NETISO_NODE_HOST_H */
