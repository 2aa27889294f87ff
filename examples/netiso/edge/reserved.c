// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "edge/reserved.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "command/fail.h"
#include "edge/control.h"
#include "edge/links.h"

#define RANGE_SETTING "/proc/sys/net/ipv4/ip_local_port_range"
#define RESERVED_SETTING "/proc/sys/net/ipv4/ip_local_reserved_ports"

struct ports {
	__u8 bits[PORT_COUNT / 8];
};

/* Has room for every other port. */
static char text[PORT_COUNT / 2 * sizeof("65535")];

static bool has(const struct ports *set, unsigned int port)
{
	return port < PORT_COUNT && set->bits[port / 8] >> port % 8 & 1;
}

static void add(struct ports *set, unsigned long first, unsigned long last)
{
	for (unsigned long port = first; port <= last && port < PORT_COUNT; port++)
		set->bits[port / 8] |= 1 << port % 8;
}

/* A setting has to be read in one call. */
static int read_setting(const char *path, size_t room)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t size = fd < 0 ? -1 : read(fd, text, room - 1);

	if (size < 0)
		report_failure("%s: %m", path);
	else
		text[size] = '\0';
	if (fd >= 0)
		close(fd);
	return size < 0 ? -1 : 0;
}

struct wish {
	unsigned long first, last; /* of the ephemeral ports */
	struct ports ports;
};

static int read_ephemeral(struct wish *wish)
{
	char *rest;

	if (read_setting(RANGE_SETTING, sizeof("65535 65535\n")))
		return -1;
	wish->first = strtoul(text, &rest, 10);
	wish->last = strtoul(rest, NULL, 10);
	return 0;
}

bool port_is_ephemeral(unsigned int port)
{
	struct wish wish;

	return read_ephemeral(&wish) || (wish.first <= port && port <= wish.last);
}

static int read_reserved(struct ports *set)
{
	if (read_setting(RESERVED_SETTING, sizeof(text)))
		return -1;
	for (char *at = text; *at >= '0' && *at <= '9'; at += *at == ',') {
		unsigned long first = strtoul(at, &at, 10);

		add(set, first, *at == '-' ? strtoul(at + 1, &at, 10) : first);
	}
	return 0;
}

static int write_reserved(const struct ports *set)
{
	char *end = text;
	int fd, err = 0;

	for (unsigned int port = 0; port < PORT_COUNT; port++) {
		if (has(set, port) && !has(set, port - 1))
			end += sprintf(end, "%s%u", end == text ? "" : ",", port);
		else if (has(set, port) && !has(set, port + 1))
			end += sprintf(end, "-%u", port);
	}
	*end++ = '\n';

	fd = open(RESERVED_SETTING, O_WRONLY | O_CLOEXEC);
	if (fd < 0)
		return fail("%s: %m", RESERVED_SETTING);
	/* The kernel takes a page at a time. */
	for (ssize_t size, at = 0; !err && text + at < end; at += size) {
		size = write(fd, text + at, end - text - at);
		if (size <= 0)
			err = fail("%s: %m", RESERVED_SETTING);
	}
	close(fd);
	return err;
}

static int remember(int map, struct ports *ours)
{
	if (map_call(BPF_MAP_UPDATE_ELEM, map, &(__u32){ 0 }, ours))
		return fail("cannot record the reserved ports: %m");
	return 0;
}

static int change(int map, const struct ports *wanted)
{
	struct ports before = {}, after, ours, either;

	if (map_call(BPF_MAP_LOOKUP_ELEM, map, &(__u32){ 0 }, &either))
		return fail("cannot recall the reserved ports: %m");
	if (read_reserved(&before))
		return -1;
	for (size_t i = 0; i < sizeof(before.bits); i++) {
		__u8 theirs = before.bits[i] & ~either.bits[i];

		after.bits[i] = theirs | wanted->bits[i];
		ours.bits[i] = wanted->bits[i] & ~theirs;
		either.bits[i] |= ours.bits[i];
	}
	/* Wherever this is killed, the record covers all that was added. */
	if (memcmp(&before, &after, sizeof(after)) &&
	    (remember(map, &either) || write_reserved(&after)))
		return -1;
	return remember(map, &ours);
}

static int reserve_exactly(const struct ports *wanted)
{
	int map = edge_map("reserved_ports"), err;

	if (map < 0)
		return -1;
	err = change(map, wanted);
	close(map);
	return err;
}

static int wish_for(const struct publication_key *key,
		    const struct publication *value __attribute__((unused)),
		    const struct netiso_pod *pod, void *data)
{
	unsigned int port = ntohs(key->port);
	struct wish *wish = data;

	if (pod && wish->first <= port && port <= wish->last)
		add(&wish->ports, port, port);
	return 0;
}

int reserved_update(void)
{
	struct wish wish = {};

	if (read_ephemeral(&wish) || publications_for_each(wish_for, &wish))
		return -1;
	/* A host that has no other ephemeral ports keeps these, and wins each clash. */
	if (wish.first < EDGE_FIRST_PORT)
		add(&wish.ports, EDGE_FIRST_PORT, wish.last);
	return reserve_exactly(&wish.ports);
}

int reserved_release(void)
{
	return reserve_exactly(&(struct ports){});
}
