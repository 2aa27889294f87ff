// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "cluster/ports.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "cluster/tables.h"
#include "command/fail.h"
#include "edge/tables.h"

#define EPHEMERAL_PORTS "/proc/sys/net/ipv4/ip_local_port_range"
#define STATE_LISTEN 0x0a
#define STATE_UNCONNECTED 0x07

int ports_check_range(const struct member *self)
{
	unsigned int first, last;
	FILE *file;
	int count;

	if (self->last_port >= EDGE_FIRST_PORT)
		return fail("--fast-ports: ports from %d up are for pods' calls to the outside",
			    EDGE_FIRST_PORT);
	if (self->transport == TRANSPORT_VXLAN)
		return 0;
	file = fopen(EPHEMERAL_PORTS, "re");
	if (!file)
		return fail(EPHEMERAL_PORTS ": %m");
	count = fscanf(file, "%u %u", &first, &last);
	fclose(file);
	if (count == 2 && first <= self->last_port && self->first_port <= last)
		return fail(
			"the reserved ports %u-%u overlap net.ipv4.ip_local_port_range, %u-%u; change that, or --fast-ports",
			self->first_port, self->last_port, first, last);
	return 0;
}

static int refuse(const struct member *self, unsigned int port)
{
	return fail("port %u is in use; reserve others than %u-%u with --fast-ports", port,
		    self->first_port, self->last_port);
}

static int check_table(const struct member *self, const char *path)
{
	FILE *file = fopen(path, "re");
	unsigned int port, state;
	char line[256];
	int err = 0;

	/* A kernel without IPv6 has no such tables. */
	if (!file)
		return 0;
	while (!err && fgets(line, sizeof(line), file)) {
		if (sscanf(line, "%*s %*[^:]:%x %*s %x", &port, &state) != 2 ||
		    (state != STATE_LISTEN && state != STATE_UNCONNECTED))
			continue;
		if (port == CLUSTER_PORT)
			err = fail("port %u is in use, and nodes talk on it", port);
		else if (self->transport != TRANSPORT_VXLAN && port >= self->first_port &&
			 port <= self->last_port)
			err = refuse(self, port);
	}
	fclose(file);
	return err;
}

int ports_check_free(const struct member *self)
{
	static const char *const tables[] = { "/proc/net/tcp", "/proc/net/tcp6", "/proc/net/udp",
					      "/proc/net/udp6" };

	for (size_t i = 0; i < sizeof(tables) / sizeof(*tables); i++) {
		if (check_table(self, tables[i]))
			return -1;
	}
	return 0;
}

static bool is_taken(int type, unsigned int port)
{
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_port = htons(port) };
	int fd = socket(AF_INET, type | SOCK_CLOEXEC, 0);
	bool taken = bind(fd, (struct sockaddr *)&address, sizeof(address)) && errno == EADDRINUSE;

	close(fd);
	return taken;
}

int ports_check_added(const struct member *self, const struct member *before)
{
	if (self->transport == TRANSPORT_VXLAN)
		return 0;
	for (unsigned int port = self->first_port; port <= self->last_port; port++) {
		if (before->transport != TRANSPORT_VXLAN && port >= before->first_port &&
		    port <= before->last_port)
			continue;
		if (is_taken(SOCK_STREAM, port) || is_taken(SOCK_DGRAM, port))
			return refuse(self, port);
	}
	return 0;
}
