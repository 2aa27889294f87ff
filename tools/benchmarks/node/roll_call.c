// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "roll_call.h"

#include <unistd.h>

#include "sample.h"

#define PORT 7001
#define PATIENCE_SECONDS 120

/* Connections inherit the options. They end with a reset, and so leave nothing behind. */
int roll_call_open(void)
{
	struct sockaddr_in any = { .sin_family = AF_INET, .sin_port = htons(PORT) };
	struct timeval patience = { .tv_sec = PATIENCE_SECONDS };
	struct linger reset = { .l_onoff = 1 };
	int fd = MUST(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));

	MUST(setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience)));
	MUST(setsockopt(fd, SOL_SOCKET, SO_LINGER, &reset, sizeof(reset)));
	MUST(bind(fd, (struct sockaddr *)&any, sizeof(any)));
	MUST(listen(fd, SOMAXCONN));
	return fd;
}

int roll_call_hear(int listener, bool isolated)
{
	struct sockaddr_in peer = {}, own = {};
	socklen_t size = sizeof(peer);
	int pod, fd = MUST(accept(listener, (struct sockaddr *)&peer, &size));

	if (MUST(recv(fd, &pod, sizeof(pod), MSG_WAITALL)) != sizeof(pod))
		errx(1, "a pod did not send its number");
	MUST(getsockname(fd, (struct sockaddr *)&own, &size));
	if ((peer.sin_addr.s_addr != own.sin_addr.s_addr) != isolated)
		errx(1, "pod %d called from the wrong address", pod);
	close(fd);
	return pod;
}

void roll_call_answer(struct in_addr node, int pod)
{
	struct sockaddr_in address = { AF_INET, htons(PORT), node, {} };
	int fd = MUST(socket(AF_INET, SOCK_STREAM, 0));

	MUST(connect(fd, (struct sockaddr *)&address, sizeof(address)));
	MUST(send(fd, &pod, sizeof(pod), 0));
	close(fd);
}
