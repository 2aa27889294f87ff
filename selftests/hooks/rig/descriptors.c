// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "descriptors.h"
#include "harness.h"

static int mark;

void limit_descriptors(int count)
{
	ASSERT_OK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ count, MOST_FDS }));
}

void mark_descriptors(void)
{
	for (mark = KEPT_FDS; fcntl(mark - 1, F_GETFD) < 0;)
		mark--;
	while (lowest_free_fd() < mark)
		ASSERT_OK(dup(STDOUT_FILENO));
}

void sweep_descriptors(void)
{
	ASSERT_OK(close_range(mark, KEPT_FDS - 1, 0));
}

int keep_open(int fd)
{
	int kept = ASSERT_OK(fcntl(fd, F_DUPFD_CLOEXEC, KEPT_FDS));

	close(fd);
	return kept;
}

int lowest_free_fd(void)
{
	int fd = ASSERT_OK(dup(STDOUT_FILENO));

	close(fd);
	return fd;
}
