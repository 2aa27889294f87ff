/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
#ifndef SELFTESTS_HELPERS_H
#define SELFTESTS_HELPERS_H

struct helper_event {
	__u64 pid_tgid, uid_gid, cgroup_id, netns_cookie, time;
	__u32 port, socket_calls, task_calls, cgroup_calls;
	char comm[16];
};

#endif /* SELFTESTS_HELPERS_H */
