/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/*
 * Where netiso keeps things, and how commands take turns.
 *
 * Pods are recorded only in BPF maps. The state file lists the ranges, so that they can be undone
 * whatever else is lost, and its bytes carry the locks, which end with their process.
 */
#ifndef NETISO_POD_STATE_H
#define NETISO_POD_STATE_H

#include <stdbool.h>
#include <sys/types.h>

#include "records.h"

#define CGROUP_ROOT "/sys/fs/cgroup"
#define CGROUP_PARENT CGROUP_ROOT "/netiso"
#define BPFFS_ROOT "/sys/fs/bpf"
#define PIN_PATH BPFFS_ROOT "/netiso"
#define STATE_DIRECTORY "/run/netiso"
#define STATE_FILE STATE_DIRECTORY "/state"
#define LOGS_DIRECTORY STATE_DIRECTORY "/logs"

#define REBUILD "run \"netiso down --force\", then \"netiso up\""

struct state {
	__u32 format;
	__u32 ready; /* set last by "up", and cleared first by "down" */
	__u64 netns_cookie;
	__u32 range_count;
	__u32 set_accept_local; /* on lo, where it was off */
	__u32 reserved[8];
	__u64 parent_cgroup; /* the id of the one that the programs are attached to */
	struct netiso_range ranges[NETISO_MAX_RANGES];
	/* Of IPv4, then IPv6. Where there is none, bits is 0 and tenants' pods are self-backed. */
	struct netiso_range backing[2];
};

/*
 * Returns the state file's descriptor. A process opens it once, since closing any descriptor of
 * the file would drop all of that process's locks.
 */
int state_open(void);

/* A file that is still empty, or that "down" has removed, reads as a node that is not ready. */
int state_read(int fd, struct state *state);
int state_write(int fd, const struct state *state);

/* Like state_read(), but a node that is not ready is an error. */
int state_read_ready(int fd, struct state *state);

/* Whoever creates, enters or removes a pod holds its name's lock. */
int lock_name(int fd, const char *name);
bool try_lock_name(int fd, const char *name);
void unlock_name(int fd, const char *name);

/* For a caller that has one name and no other lock. The kernel does this with less work. */
void unlock_only_name(int fd);

/* Every name at once, for "up" and "down". */
int lock_node(int fd);
void unlock_node(int fd);

/* The agent holds this lock for as long as it lives. */
int lock_agent(int fd);

/* 0 if there is no agent, and -1 if it is in a PID namespace that the caller cannot see. */
pid_t agent_pid(int fd);

#endif /* NETISO_POD_STATE_H */
