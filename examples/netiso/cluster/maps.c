// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "cluster/maps.h"

#include <bpf/bpf.h>
#include <stdarg.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "pod/state.h"

static const char *const paths[MAP_COUNT] = {
	[MAP_SETTINGS] = CLUSTER_PINS "/settings",   [MAP_STATUS] = CLUSTER_PINS "/status",
	[MAP_TROUBLES] = CLUSTER_PINS "/troubles",   [MAP_PEERS] = CLUSTER_PINS "/peers",
	[MAP_OWNERS] = CLUSTER_PINS "/owners",	     [MAP_SESSIONS] = CLUSTER_PINS "/sessions",
	[MAP_OUTBOUND] = CLUSTER_PINS "/outbound",   [MAP_INBOUND] = CLUSTER_PINS "/inbound",
	[MAP_LISTENERS] = CLUSTER_PINS "/listeners", [MAP_WISHES] = CLUSTER_PINS "/wishes",
	[MAP_DISMISSED] = CLUSTER_PINS "/dismissed", [MAP_PODS] = PIN_PATH "/maps/pods",
	[MAP_COUNTERS] = PIN_PATH "/maps/counters",
};

static int descriptors[MAP_COUNT];

int map_fd(enum cluster_map map)
{
	if (descriptors[map] <= 0)
		descriptors[map] = bpf_obj_get(paths[map]);
	return descriptors[map];
}

void maps_forget(void)
{
	for (int map = 0; map < MAP_COUNT; map++) {
		if (descriptors[map] > 0)
			close(descriptors[map]);
		descriptors[map] = 0;
	}
}

void map_for_each(enum cluster_map map, void (*visit)(const void *key, void *value, void *data),
		  void *data)
{
	union {
		struct cluster_channel channel;
		struct cluster_peer peer;
		struct netiso_pod pod;
	} value;
	struct cluster_flow key, next; /* the largest */
	int fd = map_fd(map);
	bool more = !bpf_map_get_next_key(fd, NULL, &next);

	while (more) {
		key = next;
		more = !bpf_map_get_next_key(fd, &key, &next);
		if (!bpf_map_lookup_elem(fd, &key, &value))
			visit(&key, &value, data);
	}
}

bool map_read_member(const struct cluster_peer *peer, struct member *member)
{
	json_t *record = json_loads(peer->record, 0, NULL);
	bool readable = !member_from_json(record, member);

	json_decref(record);
	return readable;
}

void trouble_set(__u32 which, const char *format, ...)
{
	struct cluster_trouble trouble = {};
	va_list args;

	va_start(args, format);
	vsnprintf(trouble.text, sizeof(trouble.text), format, args);
	va_end(args);
	/* Parts of it come from the store. */
	for (char *c = trouble.text; *c; c++) {
		if (*c < ' ' || *c > '~')
			*c = '?';
	}
	bpf_map_update_elem(map_fd(MAP_TROUBLES), &which, &trouble, BPF_ANY);
}

struct cluster_trouble trouble_get(__u32 which)
{
	struct cluster_trouble trouble = {};

	bpf_map_lookup_elem(map_fd(MAP_TROUBLES), &which, &trouble);
	return trouble;
}

__u64 cluster_now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * SECOND + time.tv_nsec;
}
