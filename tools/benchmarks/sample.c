// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "sample.h"

#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>

#include "profile.h"

long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000L + time.tv_nsec;
}

long parse_count(const char *text, long limit)
{
	char *end;
	long count = strtol(text, &end, 10);

	if (end == text || *end || count < 0 || count > limit)
		errx(1, "\"%s\" is not a number from 0 to %ld", text, limit);
	return count;
}

long *unforked_array(size_t count)
{
	long *array = mmap(NULL, count * sizeof(*array), PROT_READ | PROT_WRITE,
			   MAP_SHARED | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);

	if (array == MAP_FAILED)
		err(1, "mmap");
	return array;
}

bool profile_instead(const char *label, const char *name, void (*round)(void *), void *data)
{
	char column[256];
	regex_t only;

	if (!is_profiled())
		return false;
	snprintf(column, sizeof(column), "%s/%s", name, label);
	if (regcomp(&only, getenv("ONLY") ?: "", REG_EXTENDED | REG_NOSUB))
		errx(1, "$ONLY is not a regular expression");
	if (!regexec(&only, column, 0, NULL, 0))
		profile(column, round, data);
	regfree(&only);
	return true;
}

static int by_size(const void *a, const void *b)
{
	return (*(const long *)a > *(const long *)b) - (*(const long *)a < *(const long *)b);
}

void print_sample(const char *label, const char *name, long *values, size_t count)
{
	long sum = 0;

	if (!count)
		errx(1, "%s/%s was never measured", label, name);
	qsort(values, count, sizeof(*values), by_size);
	for (size_t i = 0; i < count; i++)
		sum += values[i];
	printf("sample %s/%s %zu %ld %ld %ld %ld %ld\n", label, name, count, values[count / 4],
	       values[count / 2], values[count * 3 / 4], values[count * 99 / 100],
	       sum / (long)count);
	MUST(fflush(stdout));
}
