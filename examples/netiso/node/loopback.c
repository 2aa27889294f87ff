// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "node/loopback.h"

#include <fcntl.h>
#include <unistd.h>

#include "command/fail.h"
#include "node/network.h"

#define SETTING "/proc/sys/net/ipv4/conf/lo/accept_local"

/* Writes the digit at @value, or with O_RDONLY reads it. */
static int access_setting(int mode, char *value)
{
	int fd = open(SETTING, mode | O_CLOEXEC), err = 0;

	if (fd < 0 || (mode == O_RDONLY ? read(fd, value, 1) : write(fd, value, 1)) != 1)
		err = fail(SETTING ": %m");
	if (fd >= 0)
		close(fd);
	return err;
}

int loopback_set_up(int state_fd, struct state *state)
{
	char value;

	if (access_setting(O_RDONLY, &value))
		return -1;
	if (value != '0')
		return 0;
	state->set_accept_local = true;
	return state_write(state_fd, state) ?: access_setting(O_WRONLY, &(char){ '1' });
}

int loopback_tear_down(int state_fd, struct state *state)
{
	if (state->set_accept_local && state->netns_cookie == network_cookie() &&
	    access_setting(O_WRONLY, &(char){ '0' }))
		return -1;
	state->set_accept_local = false;
	return state_write(state_fd, state);
}
