// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "pod/state.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "command/fail.h"

#define AGENT_BYTE 0
#define FIRST_NAME_BYTE 1
#define TO_THE_END 0

#define NOT_UP "not up; run \"netiso up\" first"

int state_open(void)
{
	int fd = open(STATE_FILE, O_RDWR | O_CLOEXEC);

	if (fd >= 0)
		return fd;
	if (errno == ENOENT)
		return fail(NOT_UP);
	if (errno == EACCES)
		return fail("%s: %m; netiso needs root, outside any pod", STATE_FILE);
	return fail("%s: %m", STATE_FILE);
}

int state_read(int fd, struct state *state)
{
	ssize_t size;

	*state = (struct state){ .format = NETISO_FORMAT };
	size = pread(fd, state, sizeof(*state), 0);
	if (size < 0)
		return fail("%s: %m", STATE_FILE);
	if (state->format != NETISO_FORMAT)
		return fail("%s has format %u, and this netiso knows only %u; use the newer netiso",
			    STATE_FILE, state->format, NETISO_FORMAT);
	if ((size && size != sizeof(*state)) || state->range_count > NETISO_MAX_RANGES)
		return fail("%s is damaged", STATE_FILE);
	return 0;
}

int state_read_ready(int fd, struct state *state)
{
	if (state_read(fd, state))
		return -1;
	return state->ready ? 0 : fail(NOT_UP);
}

int state_write(int fd, const struct state *state)
{
	if (pwrite(fd, state, sizeof(*state), 0) != sizeof(*state))
		return fail("%s: %m", STATE_FILE);
	return 0;
}

static int set_lock(int fd, int command, short type, off_t start, off_t length)
{
	struct flock lock = { .l_type = type, .l_start = start, .l_len = length };

	return TEMP_FAILURE_RETRY(fcntl(fd, command, &lock));
}

/* FNV-1a. Two names with one byte would only wait for each other. */
static off_t name_byte(const char *name)
{
	__u64 hash = 0xcbf29ce484222325;

	while (*name)
		hash = (hash ^ (__u8)*name++) * 0x100000001b3;
	return FIRST_NAME_BYTE + (off_t)(hash >> 2);
}

int lock_name(int fd, const char *name)
{
	if (set_lock(fd, F_SETLKW, F_WRLCK, name_byte(name), 1))
		return fail("cannot lock %s: %m", STATE_FILE);
	return 0;
}

bool try_lock_name(int fd, const char *name)
{
	return !set_lock(fd, F_SETLK, F_WRLCK, name_byte(name), 1);
}

void unlock_name(int fd, const char *name)
{
	set_lock(fd, F_SETLK, F_UNLCK, name_byte(name), 1);
}

void unlock_only_name(int fd)
{
	set_lock(fd, F_SETLK, F_UNLCK, 0, TO_THE_END);
}

int lock_node(int fd)
{
	if (set_lock(fd, F_SETLKW, F_WRLCK, FIRST_NAME_BYTE, TO_THE_END))
		return fail("cannot lock %s: %m", STATE_FILE);
	return 0;
}

void unlock_node(int fd)
{
	set_lock(fd, F_SETLK, F_UNLCK, FIRST_NAME_BYTE, TO_THE_END);
}

int lock_agent(int fd)
{
	if (set_lock(fd, F_SETLK, F_WRLCK, AGENT_BYTE, 1))
		return fail("another agent is running");
	return 0;
}

pid_t agent_pid(int fd)
{
	struct flock lock = { .l_type = F_WRLCK, .l_start = AGENT_BYTE, .l_len = 1 };

	if (fcntl(fd, F_GETLK, &lock) || lock.l_type == F_UNLCK)
		return 0;
	return lock.l_pid > 0 ? lock.l_pid : -1;
}
