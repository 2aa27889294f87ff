// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <sched.h>
#include <sys/prctl.h>

#include "rig.h"

#include "helpers.h"
#include "helpers.skel.h"

static struct helper_event event;

static int keep_event(void *unused, void *data, size_t size)
{
	memcpy(&event, data, sizeof(event));
	return 0;
}

static __u64 netns_of(int fd)
{
	socklen_t len = sizeof(__u64);
	__u64 cookie;

	ASSERT_OK(getsockopt(fd, SOL_SOCKET, SO_NETNS_COOKIE, &cookie, &len));
	return cookie;
}

TEST(the_usual_helpers_work_from_a_global_function)
{
	int first = bound_socket(SOCK_STREAM, inet("127.0.0.1", 80)), second;
	struct helpers_bpf *skeleton = helpers_bpf__open();
	struct ring_buffer *events;
	struct stat cgroup;

	ASSERT(skeleton);
	object_load(skeleton->skeleton);
	attach(bpf_program__fd(skeleton->progs.on_listen), test_cgroup(), HOOK_OF(LISTEN));
	events = ring_buffer__new(bpf_map__fd(skeleton->maps.events), keep_event, NULL, NULL);
	ASSERT_OK(fstat(test_cgroup(), &cgroup));
	ASSERT_OK(prctl(PR_SET_NAME, "named"));
	ASSERT_OK(unshare(CLONE_NEWNET));
	second = tcp_socket();
	ASSERT_OK(setgid(22));
	ASSERT_OK(setuid(11));

	ASSERT_OK(listen(second, 1));
	ASSERT_OK(listen(first, 1));
	ASSERT_OK(listen(first, 0));
	ASSERT_EQ(ring_buffer__consume(events), 3);
	ASSERT_EQ(event.pid_tgid >> 32, getpid());
	ASSERT_EQ(event.uid_gid, 22ULL << 32 | 11);
	ASSERT_EQ(event.cgroup_id, cgroup.st_ino);
	ASSERT_EQ(event.netns_cookie, netns_of(first));
	ASSERT_GT(event.time, 0);
	ASSERT_STREQ(event.comm, "named");
	ASSERT_EQ(event.port, 80);
	ASSERT_EQ(event.socket_calls, 2);
	ASSERT_EQ(event.task_calls, 3);
	ASSERT_EQ(event.cgroup_calls, 3);

	ASSERT_OK(listen(first, 1));
	ASSERT_EQ(ring_buffer__consume(events), 1);
	ASSERT_EQ(event.socket_calls, 1);
}

TEST(netns_cookie_is_the_callers_on_a_hook_with_no_socket)
{
	__u64 *cookie, want = netns_of(udp_socket());
	int map = shared_value(sizeof(*cookie), (void **)&cookie);

	for_each_hook(hook) {
		struct dry_run run = {};

		test_context("%s", hook->name);
		*cookie = 0;
		dry_run(LOAD_PROGRAM(hook, HELPER(get_netns_cookie), MAP_VALUE(1, map),
				     STORE(8, 1, 0, 0), RETURN(1)),
			hook, &run);
		ASSERT_EQ(*cookie, want);
	}
}
