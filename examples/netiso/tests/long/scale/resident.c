// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* A very small pod: it holds sockets, and tells callers on port 80 its host name. */
#include <err.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#define PORT 80

static int bound(int type, int port)
{
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_port = htons(port) };
	int fd = socket(AF_INET, type, 0);

	if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof(address)))
		err(1, "port %d", port);
	return fd;
}

int main(int argc, char **argv)
{
	long sockets = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
	struct utsname names;
	int listener;

	for (int i = 1; i < sockets; i++)
		bound(i % 2 ? SOCK_DGRAM : SOCK_STREAM, PORT + i);
	listener = bound(SOCK_STREAM, PORT);
	if (listen(listener, 1) || uname(&names))
		err(1, "listen");
	for (;;) {
		int fd = accept(listener, NULL, NULL);

		if (fd < 0 || write(fd, names.nodename, strlen(names.nodename)) < 0)
			err(1, "serve");
		close(fd);
	}
}
