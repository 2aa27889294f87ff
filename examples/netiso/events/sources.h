/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Where the rings are pinned. Those of the policy exist once a pod has had one. */
#ifndef NETISO_EVENTS_SOURCES_H
#define NETISO_EVENTS_SOURCES_H

#include "events/ring.h"
#include "policy/load.h"

static const struct event_source {
	const char *name, *pin, *map;
} event_sources[] = {
	{ "pods", PIN_PATH, "lives" },
	{ "notices", PIN_PATH, "notices" },
	{ "verdicts", POLICY_PIN, "verdicts" },
	{ "floods", POLICY_PIN, "floods" },
	{},
};

#define EVENT_SOURCES (sizeof(event_sources) / sizeof(*event_sources) - 1)

#endif /* NETISO_EVENTS_SOURCES_H */
