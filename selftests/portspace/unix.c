// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* Abstract names belong to a node. Paths do not. */
#include <sys/un.h>

#include "differential.h"

#define PATH_START ((socklen_t)offsetof(struct sockaddr_un, sun_path))

static int unix_server(enum node node, const struct kind *kind, const struct sockaddr_un *name,
		       socklen_t size)
{
	int fd = endpoint(node, kind);

	ASSERT_OK(bind(fd, (const struct sockaddr *)name, size));
	if (kind->type == SOCK_STREAM)
		ASSERT_OK(listen(fd, 8));
	return fd;
}

/* Returns which server heard, or -1 if the name was refused. */
static int call(enum node node, const struct kind *kind, const struct sockaddr_un *name,
		socklen_t size, const int *servers, int count)
{
	int fd = endpoint(node, kind), heard = -1;

	if (connect(fd, (const struct sockaddr *)name, size)) {
		ASSERT_EQ(errno, ECONNREFUSED);
	} else if (kind->type == SOCK_STREAM) {
		heard = await_one(servers, count);
		close((int)ASSERT_OK(accept(servers[heard], NULL, NULL)));
	} else {
		send_text(fd, "connected");
		heard = await_one(servers, count);
		expect_text(servers[heard], "connected");
		ASSERT_OK(sendto(fd, "named", 5, 0, (const struct sockaddr *)name, size));
		expect_text(servers[heard], "named");
	}
	close(fd);
	return heard;
}

DIFFERENTIAL(abstract_names_are_private_at_every_length, UNIX)
{
	struct sockaddr_un name = { .sun_family = AF_UNIX };

	memset(name.sun_path + 1, 'n', sizeof(name.sun_path) - 1);
	for (socklen_t size = PATH_START + 1; size <= sizeof(name); size++) {
		int fds[3] = { unix_server(HOST, kind, &name, size),
			       unix_server(A, kind, &name, size), endpoint(A, kind) };

		ASSERT_ERRNO(bind(fds[2], (struct sockaddr *)&name, size), EADDRINUSE);
		ASSERT_EQ(call(HOST, kind, &name, size, fds, 2), HOST);
		ASSERT_EQ(call(A, kind, &name, size, fds, 2), A);
		ASSERT_EQ(call(B, kind, &name, size, fds, 2), -1);
		close_all(fds, 3);
	}
}

DIFFERENTIAL(an_autobound_name_is_private, UNIX)
{
	struct sockaddr_un name = { .sun_family = AF_UNIX };
	int fd = unix_server(A, kind, &name, PATH_START);
	socklen_t size = sizeof(name);

	ASSERT_OK(getsockname(fd, (struct sockaddr *)&name, &size));
	ASSERT_EQ(call(A, kind, &name, size, &fd, 1), 0);
	ASSERT_EQ(call(B, kind, &name, size, &fd, 1), -1);
	ASSERT_EQ(call(HOST, kind, &name, size, &fd, 1), -1);
}

DIFFERENTIAL(a_path_is_reached_from_every_node, UNIX)
{
	struct sockaddr_un name = { AF_UNIX, "socket" };
	int fd = unix_server(A, kind, &name, sizeof(name));

	for (int node = HOST; node <= B; node++)
		ASSERT_EQ(call(node, kind, &name, sizeof(name), &fd, 1), 0);
	ASSERT_OK(unlink(name.sun_path));
}
