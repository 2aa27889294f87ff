/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Each test is a process in a cgroup of its own, with a private bpffs and cgroup below that. */
#ifndef FIXTURE_H
#define FIXTURE_H

#include <time.h>

#include "expect.h"

#define BPFFS "/sys/fs/bpf"
#define PIN BPFFS "/pins/service"

/* What the probing syscalls return with no hook. */
#define UNHOOKED 99
#define UNHOOKED_MIN 1

extern struct syscallbpf_cgroup *outer;
extern struct syscallbpf_cgroup *cgroup; /* in outer, and the test is in it */

void fixture_start(void);
void fixture_end(void);

#define KERNEL_SUITE(name) \
	TestSuite(name, .init = fixture_start, .fini = fixture_end, .timeout = 3000)

#define WAIT_UNTIL(condition)                                            \
	for (time_t __end = time(NULL) + 60; !(condition); usleep(2000)) \
	cr_assert_lt(time(NULL), __end, "timed out waiting for %s", #condition)

struct syscallbpf_object *load_object(const char *path);
/* To the test's cgroup. @pin may be NULL. */
struct syscallbpf_attachment *attach(struct syscallbpf_object *obj, const char *pin);
void enter(const struct syscallbpf_cgroup *target);

/* sched_get_priority_max() and _min(), which the test objects answer. */
long probe(void);
long probe_min(void);
/* The errno of opening a netlink socket, and of listening with @backlog; 0 for success. */
int netlink_error(void);
int listen_error(int backlog);

int count_entries(const char *directory);
int count_links(const struct syscallbpf_cgroup *target);

#endif
