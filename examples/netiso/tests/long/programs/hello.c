// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/*
 * Lists the interfaces, then tells one client on port 7000 its address and echoes what it sends.
 * Built statically for musl, for i386, and with WITH_IO_URING to make its socket calls through a ring.
 */
#include <arpa/inet.h>
#include <err.h>
#include <ifaddrs.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

#ifdef WITH_IO_URING
#include "../../differential/roads/ring.h"
#endif

int main(void)
{
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_port = htons(7000) };
	socklen_t size = sizeof(address);
	struct ifaddrs *all;
	int listener, client;
	ssize_t sent, received;
	const char *text;
	char buffer[64];

	if (getifaddrs(&all))
		err(1, "getifaddrs");
	for (const struct ifaddrs *one = all; one; one = one->ifa_next) {
		if (one->ifa_addr && one->ifa_addr->sa_family == AF_INET)
			printf("%s %s\n", one->ifa_name,
			       inet_ntoa(((struct sockaddr_in *)one->ifa_addr)->sin_addr));
	}
	listener = socket(AF_INET, SOCK_STREAM, 0);
	if (bind(listener, (struct sockaddr *)&address, size) || listen(listener, 1))
		err(1, "listen");
	puts("ready");
	fflush(stdout);

	client = accept(listener, (struct sockaddr *)&address, &size);
	text = inet_ntoa(address.sin_addr);
	sent = send(client, text, strlen(text), 0);
	while (sent > 0 && (received = recv(client, buffer, sizeof(buffer), 0)) > 0)
		sent = send(client, buffer, received, 0);
	return sent < 0;
}
