/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* An event as users see it. Both of its printed forms come from one JSON object. */
#ifndef NETISO_EVENTS_DESCRIBE_H
#define NETISO_EVENTS_DESCRIBE_H

#include <jansson.h>

#include "events/event.h"

/* NULL for a kind that a later release wrote. */
json_t *event_describe(const struct event *event);

/* That @count events of @source are gone, which were older than @time. */
json_t *event_describe_loss(const char *source, __u64 count, __u64 time);

/*
 * Up to @size bytes at @bytes, which a pod may have chosen. A backslash, and each byte that is
 * not printable ASCII, becomes \xNN, so the result is valid JSON and safe on a terminal.
 */
json_t *event_text(const char *bytes, size_t size);

#define event_field(array) event_text(array, sizeof(array))

/* One line: the time, the type, and then KEY=VALUE for the rest. */
void event_print(json_t *description);

#endif /* NETISO_EVENTS_DESCRIBE_H */
