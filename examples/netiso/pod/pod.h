/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/*
 * A pod's life. It is a cgroup, made first and removed last, and a record. A command that is
 * killed can thus leave only an empty cgroup, which anyone who holds its name's lock may reap.
 */
#ifndef NETISO_POD_POD_H
#define NETISO_POD_POD_H

#include <syscallbpf.h>
#include <time.h>

#include "pod/state.h"

/* A node that is up. */
struct node {
	int state_fd;
	int control_fd;
	struct syscallbpf_cgroup *parent;
	struct state state;
};

/* With a @name, also takes its lock, which keeps the node from going down. */
int node_open(struct node *node, const char *name);

/* For a caller that has set state_fd and state itself. */
int node_connect(struct node *node);

int pod_check_name(const char *name);

struct pod_path {
	char text[sizeof(CGROUP_PARENT LOGS_DIRECTORY) + NETISO_MAX_NAME +
		  sizeof("/cgroup.events")];
};

struct pod_path pod_cgroup_path(const char *name);
struct pod_path pod_log_path(const char *name);

/* The rest need the name's lock, unless they only read. */

/* Claims @pod's name, by making its cgroup. */
struct syscallbpf_cgroup *pod_claim(struct node *node, struct netiso_pod *pod);

/* Gives a claimed @pod its tag and addresses. */
int pod_enrol(struct node *node, struct netiso_pod *pod);

/* These return 1, 0 if there is no such pod, or -1. */
int pod_find(struct node *node, const char *name, struct netiso_pod *pod);
int pod_find_by_cgroup(struct node *node, __u64 cgroup, struct netiso_pod *pod);

/* Like pod_find(), but returns 0, and a pod that is absent or has ended is an error. */
int pod_find_running(struct node *node, const char *name, struct netiso_pod *pod);

/* Drops the record of a cgroup, if it has one. */
int pod_release(struct node *node, __u64 cgroup);

/* 0 if there is no such cgroup. */
__u64 pod_cgroup_id(const char *name);

bool pod_is_running(const char *name);

/* Removes the pod unless it is running. Returns 1 if the name is now free, 0 if not, or -1. */
int pod_reap(struct node *node, const char *name);

/* Calls @visit for each pod's cgroup, until it returns something other than 0. */
int pods_for_each(int (*visit)(const char *name, void *data), void *data);

/*
 * Reaps every pod that has ended, but for @held, whose lock the caller has, or NULL. Returns how
 * many were left because another command had their lock, or -1.
 */
int pods_sweep(struct node *node, const char *held);

struct reclaim {
	time_t deadline;
	bool settled;
};

/*
 * For a caller that lacks what an ended pod may hold. Reaps those pods, and returns whether to try
 * again: once, and for a few seconds more while another process is at work on one.
 */
bool pods_reclaim(struct node *node, const char *held, struct reclaim *reclaim);

#endif /* NETISO_POD_POD_H */
