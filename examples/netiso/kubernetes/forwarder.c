// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/*
 * netiso-forwarder, the one process of a Kubernetes pod that is in none of its containers.
 * For "kubectl port-forward", containerd dials localhost in the namespace that it made for the
 * sandbox. This inherits a listener that hears every port there, and each connection is
 * relayed to the same port of the pod's own loopback.
 */
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "kubernetes/sandbox.h"

static int dial(const void *address, socklen_t size)
{
	int fd = socket(((const struct sockaddr *)address)->sa_family, SOCK_STREAM, 0);

	if (fd < 0 || !connect(fd, address, size))
		return fd;
	close(fd);
	return -1;
}

/* An error ends both directions, and the end of the data only this one. */
static void relay(int from, int to)
{
	static char buffer[1 << 16];
	ssize_t size;

	setsockopt(to, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	while ((size = read(from, buffer, sizeof(buffer))) > 0 &&
	       send(to, buffer, size, MSG_NOSIGNAL) == size)
		;
	shutdown(to, size ? SHUT_RDWR : SHUT_WR);
	if (size)
		shutdown(from, SHUT_RDWR);
}

static void serve(int client)
{
	struct sockaddr_in6 dialled6 = { .sin6_family = AF_INET6, .sin6_addr = in6addr_loopback };
	struct sockaddr_in dialled = {};
	pid_t other = -1;
	int server;

	getsockname(client, (struct sockaddr *)&dialled, &(socklen_t){ sizeof(dialled) });
	dialled6.sin6_port = dialled.sin_port;
	server = dial(&dialled, sizeof(dialled));
	if (server < 0)
		server = dial(&dialled6, sizeof(dialled6));
	if (server >= 0)
		other = fork();
	if (other < 0)
		setsockopt(client, SOL_SOCKET, SO_LINGER, &(struct linger){ .l_onoff = 1 },
			   sizeof(struct linger));
	else
		relay(other ? client : server, other ? server : client);
}

int main(void)
{
	int listening = 0;

	if (getsockopt(FORWARDER_LISTENER, SOL_SOCKET, SO_ACCEPTCONN, &listening,
		       &(socklen_t){ sizeof(listening) }) ||
	    !listening)
		return EXIT_FAILURE;
	signal(SIGCHLD, SIG_IGN);
	for (;;) {
		int client = accept(FORWARDER_LISTENER, NULL, NULL);

		if (client < 0) {
			sleep(1);
			continue;
		}
		if (!fork()) {
			serve(client);
			_exit(EXIT_SUCCESS);
		}
		close(client);
	}
}
