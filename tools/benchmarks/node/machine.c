// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "machine.h"

#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "sample.h"

#define QUIET_NS 2000000 /* in a second */
#define MAX_SECONDS 20

/* The sum of the numbers that follow @key in the file's lines. */
static long sum_of(const char *path, const char *key)
{
	FILE *file = fopen(path, "re");
	char line[512];
	long sum = 0;

	if (!file)
		err(1, "%s", path);
	while (fgets(line, sizeof(line), file)) {
		const char *start = line + strspn(line, " ");

		if (!strncmp(start, key, strlen(key)))
			sum += strtol(start + strlen(key), NULL, 10);
	}
	fclose(file);
	return sum;
}

/* A CPU's count of idle time is exact only while it is awake, so the reader visits each. */
long busy_time(void)
{
	static cpu_set_t all, one;
	long cpus = 0;

	MUST(sched_getaffinity(0, sizeof(all), &all));
	for (int cpu = 0; cpus < CPU_COUNT(&all); cpu++) {
		if (!CPU_ISSET(cpu, &all))
			continue;
		CPU_ZERO(&one);
		CPU_SET(cpu, &one);
		MUST(sched_setaffinity(0, sizeof(one), &one));
		cpus++;
	}
	MUST(sched_setaffinity(0, sizeof(all), &all));
	return sysconf(_SC_NPROCESSORS_ONLN) * now() -
	       sum_of("/proc/timer_list", ".idle_sleeptime :");
}

long settle(long start)
{
	long before = 0, after = start;
	int seconds = 0;

	/* The last second shows what a second costs with nothing to do. */
	while (seconds < 2 || (after - before > QUIET_NS && seconds < MAX_SECONDS)) {
		sleep(1);
		seconds++;
		before = after;
		after = busy_time();
	}
	return after - start - seconds * (after - before);
}

long kernel_memory(void)
{
	int refresh = MUST(open("/proc/sys/vm/stat_refresh", O_WRONLY | O_CLOEXEC));
	const char *info = "/proc/meminfo";
	long kib;

	MUST(write(refresh, "1", 1));
	close(refresh);
	kib = sum_of(info, "MemTotal:") - sum_of(info, "MemFree:") - sum_of(info, "AnonPages:") -
	      sum_of(info, "Cached:") - sum_of(info, "Buffers:");
	/* Where a process's mappings happen to lie gives it a page table more or less. */
	kib -= sum_of(info, "PageTables:");
	/* Each CPU keeps some free pages to itself. */
	return kib * 1024 - sum_of("/proc/zoneinfo", "count:") * sysconf(_SC_PAGESIZE);
}
