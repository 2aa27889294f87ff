/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/*
 * How any program tells the administrator of something, such as a full table. An object other
 * than the node's own shares the ring through share_core_maps().
 */
#ifndef NETISO_EVENTS_NOTICES_BPF_H
#define NETISO_EVENTS_NOTICES_BPF_H

#include "events/ring.bpf.h"

EVENT_RING(notices, struct notice_event, 1024);

#define NOTICE_INTERVAL (10 * NS_PER_SECOND)

struct notice_source {
	__u64 quiet_until;
	__u64 skipped;
};

/*
 * @reason is a word for scripts, such as "nat-full", and @message a sentence; both are literals.
 * @pod may be NULL. Each use speaks at most once an interval, and counts the other times.
 */
/* NOLINTBEGIN(bugprone-macro-parentheses): a literal in parentheses cannot initialise an array */
#define notice(pod, reason, message)                                                        \
	({                                                                                  \
		static struct notice_source __source;                                       \
		static const char __reason[] = reason, __message[] = message;               \
		_Static_assert(sizeof(reason) <= 32 && sizeof(message) <= 192, "too long"); \
		notice_from(&__source, pod, __reason, __message);                           \
	})
/* NOLINTEND(bugprone-macro-parentheses) */

static __always_inline void notice_from(struct notice_source *source, const struct netiso_pod *pod,
					const char *reason, const char *message)
{
	__u64 now = bpf_ktime_get_ns(), number;
	struct notice_event *notice;

	if (now < source->quiet_until) {
		__sync_fetch_and_add(&source->skipped, 1);
		return;
	}
	source->quiet_until = now + NOTICE_INTERVAL;
	notice = event_open(notices, EVENT_NOTICE, &number);
	if (!notice)
		return;
	event_about(&notice->event, pod);
	notice->skipped = __sync_lock_test_and_set(&source->skipped, 0);
	bpf_probe_read_kernel_str(notice->reason, sizeof(notice->reason), reason);
	bpf_probe_read_kernel_str(notice->message, sizeof(notice->message), message);
	event_close(&notice->event, number);
}

#endif /* NETISO_EVENTS_NOTICES_BPF_H */
