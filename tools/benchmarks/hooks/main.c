// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/*
 * bench-hooks [MECHANISM...]: time each call under each mechanism, for tools/bench. It prints
 *
 *	time MECHANISM CALL LOWER-QUARTILE MEDIAN UPPER-QUARTILE	in nanoseconds
 *	size STRUCT BYTES
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include <bpf/btf.h>
#include <syscallbpf.h>

#include "bench.h"
#include "profile.h"

#define SAMPLES 1001
#define CHECKS 3

static const struct mechanism mechanisms[] = {
	/* First, while no hook has ever been switched on. */
	{ .name = "none" },
	{ "other-syscall", REACH_NONE, .groups = " unrelated " },
	{ "other-cgroup", REACH_NONE, .groups = " entry raw ", .elsewhere = true },
	{ "other-cgroup-all", REACH_NONE, .groups = " entry exit path raw rawexit ",
	  .elsewhere = true },
	{ "typed", REACH_TYPED, .groups = " entry " },
	{ "typed-both", REACH_TYPED, .groups = " entry exit " },
	{ "selective", REACH_NONE, .groups = " selective " },
	{ "resolved", REACH_OPEN, .groups = " resolved " },
	{ "lookup", REACH_PATHS, .groups = " lookup " },
	{ "raw", REACH_ALL, .groups = " raw " },
	{ "raw-both", REACH_ALL, .groups = " raw rawexit " },
	{ "bind4", REACH_BIND, .groups = " bind4 " },
	{ "lsm", REACH_BIND, .groups = " lsm " },
	{ "seccomp", REACH_NONE, .enter = enter_seccomp_filter },
	{ "seccomp-cached", REACH_NONE, .enter = enter_seccomp_cached },
	{ "user-dispatch", REACH_ALL, .enter = enter_user_dispatch },
	{ "seccomp-notify", REACH_ALL, .enter = enter_seccomp_notify },
	{ "ptrace", REACH_ALL, .enter = enter_ptrace },
	{},
};

static struct syscallbpf_cgroup *own, *other;

static bool reaches(const struct mechanism *mechanism, const struct call *call)
{
	switch (mechanism->reach) {
	case REACH_BIND:
		return !strcmp(call->name, "bind");
	case REACH_OPEN:
		return !strcmp(call->name, "open");
	case REACH_PATHS:
		return !strcmp(call->name, "open") || !strcmp(call->name, "stat");
	case REACH_TYPED:
		return call->typed;
	default:
		return mechanism->reach == REACH_ALL;
	}
}

static void check(const struct mechanism *mechanism, const struct call *call,
		  const volatile uint64_t *runs)
{
	for (int i = 0; i < CHECKS; i++) {
		long r[7], result;
		uint64_t seen;

		call->before(r);
		seen = *runs;
		result = syscall(r[0], r[1], r[2], r[3], r[4], r[5], r[6]);
		seen = *runs - seen;
		call->after(result);
		if (!!seen != reaches(mechanism, call))
			errx(1, "%s saw one %s %lu times", mechanism->name, call->name, seen);
	}
}

static int compare(const void *a, const void *b)
{
	return (*(const long *)a > *(const long *)b) - (*(const long *)a < *(const long *)b);
}

static void measure(const struct mechanism *mechanism, const struct call *call)
{
	static long times[SAMPLES];

	for (int i = 0; i < SAMPLES; i++) {
		struct timespec start, end;
		long r[7], result;

		call->before(r);
		clock_gettime(CLOCK_MONOTONIC, &start);
		result = syscall(r[0], r[1], r[2], r[3], r[4], r[5], r[6]);
		clock_gettime(CLOCK_MONOTONIC, &end);
		call->after(result);
		times[i] = (end.tv_sec - start.tv_sec) * 1000000000 + end.tv_nsec - start.tv_nsec;
	}
	qsort(times, SAMPLES, sizeof(times[0]), compare);
	dprintf(STDOUT_FILENO, "time %s %s %ld %ld %ld\n", mechanism->name, call->name,
		times[SAMPLES / 4], times[SAMPLES / 2], times[3 * SAMPLES / 4]);
}

static void profile_call(const struct mechanism *mechanism, const struct call *call)
{
	char name[64];

	snprintf(name, sizeof(name), "%s/%s", call->name, mechanism->name);
	profile_begin(name);
	for (int i = 0; i < PROFILED_ROUNDS; i++) {
		long r[7], result;

		call->before(r);
		profile_round_begin();
		result = syscall(r[0], r[1], r[2], r[3], r[4], r[5], r[6]);
		profile_round_end();
		call->after(result);
	}
	profile_end(name);
}

/* Runs in a process of its own, since most mechanisms cannot be undone. */
static void run(const struct mechanism *mechanism, bool checking)
{
	volatile uint64_t *runs = (void *)MUST(mmap(NULL, sizeof(*runs), PROT_READ | PROT_WRITE,
						    MAP_SHARED | MAP_ANONYMOUS, -1, 0));

	MUST(write(MUST(openat(syscallbpf_cgroup__fd(own), "cgroup.procs", O_WRONLY)), "0", 1));
	if (mechanism->groups)
		runs = bpf_attach(mechanism->groups, mechanism->elsewhere ? other : own, checking);
	if (mechanism->enter)
		mechanism->enter(runs);
	for (const struct call *call = calls; call->name; call++) {
		if (checking)
			check(mechanism, call, runs);
		else if (mechanism->reach == REACH_NONE || reaches(mechanism, call))
			(is_profiled() ? profile_call : measure)(mechanism, call);
	}
}

static void run_in_child(const struct mechanism *mechanism, bool checking)
{
	pid_t child = MUST(fork());
	int status;

	if (!child) {
		run(mechanism, checking);
		_exit(0);
	}
	MUST(waitpid(child, &status, 0));
	if (status)
		errx(1, "%s failed, with wait status %#x", mechanism->name, status);
}

static void print_sizes(void)
{
	static const char *const names[] = { "cgroup",	 "task_struct", "sock", "tcp_sock",
					     "udp_sock", "sk_buff",	"file", NULL };
	struct btf *btf = btf__load_vmlinux_btf();

	if (!btf)
		err(1, "cannot read the kernel's BTF");
	for (const char *const *name = names; *name; name++) {
		long id = MUST(btf__find_by_name_kind(btf, *name, BTF_KIND_STRUCT));

		dprintf(STDOUT_FILENO, "size %s %ld\n", *name, MUST(btf__resolve_size(btf, id)));
	}
	btf__free(btf);
}

static struct syscallbpf_cgroup *create_cgroup(const char *role)
{
	struct syscallbpf_cgroup *cgroup;
	struct syscallbpf_error error;
	char name[64];

	snprintf(name, sizeof(name), "bench-%d-%s", getpid(), role);
	cgroup = syscallbpf_cgroup__create(NULL, name, &error);
	if (!cgroup)
		errx(1, "%s", error.message);
	return cgroup;
}

static void remove_cgroup(struct syscallbpf_cgroup *cgroup)
{
	struct syscallbpf_error error;

	if (syscallbpf_cgroup__wait_empty(cgroup, 10000, &error) ||
	    syscallbpf_cgroup__remove(cgroup, &error))
		errx(1, "%s", error.message);
	syscallbpf_cgroup__close(cgroup);
}

int main(int argc, char **argv)
{
	print_sizes();
	calls_prepare();
	own = create_cgroup("own");
	other = create_cgroup("other");
	for (const struct mechanism *mechanism = mechanisms; mechanism->name; mechanism++) {
		bool chosen = argc == 1;

		for (int i = 1; i < argc; i++)
			chosen |= !strcmp(argv[i], mechanism->name);
		if (chosen) {
			run_in_child(mechanism, true);
			run_in_child(mechanism, false);
		}
	}
	remove_cgroup(own);
	remove_cgroup(other);
	return 0;
}
