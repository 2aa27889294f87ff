// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <sys/socket.h>

#include "builds.h"

static int option(int fd, int name)
{
	socklen_t len = sizeof(int);
	int value;

	ASSERT_OK(getsockopt(fd, SOL_SOCKET, name, &value, &len));
	return value;
}

HELPER_TEST(the_family_and_type_are_those_that_the_socket_gets)
{
	static const int cases[][2] = {
		{ AF_INET, SOCK_STREAM | SOCK_NONBLOCK },
		{ AF_UNIX, SOCK_SEQPACKET },
		{ AF_INET, SOCK_PACKET | SOCK_CLOEXEC },
	};

	attach_probe("read_socket_arguments");
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		int fd = ASSERT_OK(socket(cases[i][0], cases[i][1], 0));

		ASSERT_EQ(address->result, option(fd, SO_DOMAIN));
		ASSERT_EQ(address->second, option(fd, SO_TYPE));
	}
}
