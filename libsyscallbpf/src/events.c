// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* Reading a ring buffer. */
#include "bundle.h"
#include "error.h"
#include "map.h"
#include "scope.h"

struct syscallbpf_events {
	struct ring_buffer *ring;
	int map_fd; /* epoll forgets a descriptor that is closed */
};

void syscallbpf_events__close(struct syscallbpf_events *events)
{
	if (!events)
		return;
	ring_buffer__free(events->ring);
	sbpf_close(&events->map_fd);
	free(events);
}

struct syscallbpf_events *syscallbpf_events__open(const struct syscallbpf_map *map,
						  ring_buffer_sample_fn fn, void *ctx,
						  struct syscallbpf_error *err)
{
	struct syscallbpf_events *events;
	int ret;

	if (map->info.type != BPF_MAP_TYPE_RINGBUF) {
		sbpf_report(err, -EINVAL, "map \"%s\": events need a BPF_MAP_TYPE_RINGBUF",
			    map->name);
		return NULL;
	}
	events = calloc(1, sizeof(*events));
	if (!events) {
		sbpf_no_memory(err);
		return NULL;
	}
	ret = sbpf_dup(map->fd, err);
	events->map_fd = ret;
	if (ret >= 0) {
		events->ring = ring_buffer__new(events->map_fd, fn, ctx, NULL);
		if (events->ring)
			return events;
		ret = sbpf_fail_errno(err, "map \"%s\": cannot read its events: %m", map->name);
	}
	syscallbpf_events__close(events);
	sbpf_return(ret);
	return NULL;
}

int syscallbpf_events__poll(struct syscallbpf_events *events, int timeout_ms,
			    struct syscallbpf_error *err)
{
	int ret = ring_buffer__poll(events->ring, timeout_ms);

	return ret < 0 ? sbpf_fail(err, ret, "polling for events: %m") : ret;
}

int syscallbpf_events__fd(const struct syscallbpf_events *events)
{
	return ring_buffer__epoll_fd(events->ring);
}
