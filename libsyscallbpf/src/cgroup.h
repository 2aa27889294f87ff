/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
#ifndef SBPF_CGROUP_H
#define SBPF_CGROUP_H

#include <syscallbpf.h>

struct syscallbpf_cgroup {
	int fd; /* -1 in a reopened attachment */
	__u64 id;
	char path[];
};

/* Fails unless @fd is a v2 cgroup. Errors call it @label. */
int sbpf_cgroup_id(int fd, const char *label, __u64 *id, struct syscallbpf_error *err);

/* Takes @fd, after a failure too. */
int sbpf_cgroup_new(struct syscallbpf_cgroup **cgroup, int fd, __u64 id, const char *path,
		    struct syscallbpf_error *err);

/* Copies @fd. */
int sbpf_cgroup_from_fd(struct syscallbpf_cgroup **cgroup, int fd, struct syscallbpf_error *err);

/* cgroup_self.c: the cgroup of @pid, or with 0 our own. */
struct syscallbpf_cgroup *sbpf_cgroup_of(pid_t pid, struct syscallbpf_error *err);

#endif
