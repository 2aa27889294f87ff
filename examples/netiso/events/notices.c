// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "events/notices.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "events/ring.h"
#include "pod/state.h"

void notice(const struct netiso_pod *pod, const char *reason, const char *format, ...)
{
	struct notice_event notice = { .event.kind = EVENT_NOTICE };
	struct ring ring;
	va_list args;

	va_start(args, format);
	vsnprintf(notice.message, sizeof(notice.message), format, args);
	va_end(args);
	snprintf(notice.reason, sizeof(notice.reason), "%s", reason);
	if (pod) {
		memcpy(notice.event.pod, pod->name, sizeof(pod->name));
		memcpy(notice.event.tenant, pod->tenant.name, sizeof(pod->tenant.name));
	}
	if (ring_open(&ring, PIN_PATH, "notices") <= 0)
		return;
	if (ring.slot_size == sizeof(notice))
		ring_write(&ring, &notice.event);
	ring_close(&ring);
}
