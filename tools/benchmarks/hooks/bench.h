/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
#ifndef BENCH_H
#define BENCH_H

#include <stdbool.h>
#include <stdint.h>

#include "sample.h"

/* One syscall to time. */
struct call {
	const char *name;
	bool typed; /* whether programs.bpf.c has a typed hook for it */
	/* These two are not timed. */
	void (*before)(long request[7]); /* writes the number and the arguments */
	void (*after)(long result); /* checks the result, and undoes the call */
};

/* Ends with a NULL name. */
extern const struct call calls[];

/* Opens the files and sockets that the calls use. */
void calls_prepare(void);

/* Which calls a mechanism must see. It must see no others. */
enum reach {
	REACH_NONE,
	REACH_BIND,
	REACH_OPEN,
	REACH_PATHS,
	REACH_TYPED,
	REACH_ALL
};

/* A way to intercept syscalls. */
struct mechanism {
	const char *name;
	enum reach reach;
	/* BPF programs: the groups in programs.bpf.c, and whether they go to another cgroup. */
	const char *groups;
	bool elsewhere;
	/* Any other mechanism: starts it in the process that makes the calls. */
	void (*enter)(volatile uint64_t *runs);
};

struct syscallbpf_cgroup;

/* Attaches the groups, for as long as the process lives. Returns the counter, if counting. */
volatile uint64_t *bpf_attach(const char *groups, const struct syscallbpf_cgroup *cgroup,
			      bool counting);

void enter_seccomp_filter(volatile uint64_t *runs);
void enter_seccomp_cached(volatile uint64_t *runs);
void enter_user_dispatch(volatile uint64_t *runs);
void enter_seccomp_notify(volatile uint64_t *runs);
void enter_ptrace(volatile uint64_t *runs);

#endif /* BENCH_H */
