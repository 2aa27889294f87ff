// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* Preloaded into netiso, this kills it just before its run of a program numbered $TRIP_AT, from 0. */
#include <dlfcn.h>
#include <signal.h>
#include <stdlib.h>

int bpf_prog_test_run_opts(int fd, void *options)
{
	int (*run)(int, void *) = dlsym(RTLD_NEXT, "bpf_prog_test_run_opts");
	static long runs;

	if (runs++ == strtol(getenv("TRIP_AT") ?: "-1", NULL, 10))
		raise(SIGKILL);
	return run(fd, options);
}
