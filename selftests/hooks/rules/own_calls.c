// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* The kernel makes sockets and opens files on a task's behalf. None of that runs a program. */
#include <linux/if_link.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <sched.h>
#include <sys/mount.h>

#include "rig.h"

static struct script *scripts[SCRIPT_COUNT];

/* All but lookup, which like a mount is part of every walk that the task makes. */
static void watch_typed_hooks(void)
{
	for_each_hook(hook)
		if (!field_named(hook, "nr") && !hook->is_exit && hook != HOOK_OF(LOOKUP))
			scripts[hook - hooks] = puppet_attach(hook);
}

/* The hooks that ran since the last call, each as often as it did. */
static const char *hooks_that_ran(void)
{
	static char text[1024];
	size_t len = 0;

	puppet_set_live(false);
	text[0] = '\0';
	for_each_hook(hook)
		for (__u32 i = 0; scripts[hook - hooks] && i < scripts[hook - hooks]->runs; i++)
			if (len < sizeof(text) / 2)
				len += sprintf(text + len, "%s%s", len ? " " : "", hook->name);
	puppet_forget();
	return text;
}

TEST(no_hook_runs_for_the_sockets_of_a_new_namespace)
{
	watch_typed_hooks();
	puppet_set_live(true);
	ASSERT_OK(unshare(CLONE_NEWNET));
	ASSERT_STREQ(hooks_that_ran(), "");
}

TEST(no_hook_runs_for_the_socket_of_a_tunnel)
{
	struct {
		struct nlmsghdr header;
		struct ifinfomsg link;
		struct rtattr info, kind;
		char name[8];
		struct rtattr data, id;
		__u32 vni;
	} request = {
		{ sizeof(request), RTM_NEWLINK, NLM_F_REQUEST | NLM_F_CREATE | NLM_F_ACK, 0, 0 },
		{ .ifi_flags = IFF_UP, .ifi_change = IFF_UP },
		{ 28, IFLA_LINKINFO },
		{ 10, IFLA_INFO_KIND },
		"vxlan",
		{ 12, IFLA_INFO_DATA },
		{ 8, IFLA_VXLAN_ID },
		1,
	};
	struct {
		struct nlmsghdr header;
		struct nlmsgerr ack;
	} reply;
	int fd = ASSERT_OK(socket(AF_NETLINK, SOCK_RAW, NETLINK_ROUTE));
	struct address tunnel = inet("0.0.0.0", 8472);

	watch_typed_hooks();
	ASSERT_EQ(CALL(write, fd, &request, sizeof(request)), sizeof(request));
	ASSERT_OK(read(fd, &reply, sizeof(reply)));
	if (reply.ack.error == -EOPNOTSUPP)
		test_skip("this kernel has no VXLAN");
	ASSERT_EQ(reply.ack.error, 0);
	ASSERT_ERRNO(bind(udp_socket(), &tunnel.sa, tunnel.len), EADDRINUSE);
	ASSERT_STREQ(hooks_that_ran(), "sendmsg netlink");
}

TEST(no_hook_runs_for_the_subflows_of_mptcp)
{
	struct address address = inet("127.0.0.1", 80);
	int listener = socket(AF_INET, SOCK_STREAM, IPPROTO_MPTCP), client, on = 1;

	if (listener < 0)
		test_skip("this kernel has no MPTCP");
	watch_typed_hooks();
	client = CALL(socket, AF_INET, SOCK_STREAM, IPPROTO_MPTCP);
	ASSERT_EQ(CALL(setsockopt, listener, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)), 0);
	ASSERT_EQ(CALL(bind, listener, &address, address.len), 0);
	ASSERT_EQ(CALL(listen, listener, 1), 0);
	ASSERT_EQ(CALL(connect, client, &address, address.len), 0);
	ASSERT_GE(CALL(accept, listener, NULL, NULL), 0);
	ASSERT_EQ(CALL(write, client, "text", 4), 4);
	ASSERT_EQ(CALL(shutdown, client, SHUT_RDWR), 0);
	ASSERT_STREQ(hooks_that_ran(),
		     "socket bind connect listen shutdown accept sendmsg setsockopt");
}

TEST(no_hook_runs_for_the_layers_under_an_overlay)
{
	static const char *const directories[] = { "lower", "upper", "work", "merged",
						   "lower/dir" };
	static struct directory listing;
	struct stat st;
	int fd;

	for (size_t i = 0; i < ARRAY_SIZE(directories); i++)
		ASSERT_OK(mkdir(directories[i], 0755));
	write_file("lower/file", "text");
	if (mount("overlay", "merged", "overlay", 0, "lowerdir=lower,upperdir=upper,workdir=work"))
		test_skip("cannot mount an overlay: %s", strerror(errno));
	watch_typed_hooks();
	ASSERT_GE(CALL(open, "merged/file", O_RDWR), 0);
	ASSERT(exists("upper/file"));
	ASSERT_STREQ(hooks_that_ran(), "path open open_resolved");
	ASSERT_EQ(CALL(stat, "merged/file", &st), 0);
	ASSERT_STREQ(hooks_that_ran(), "path stat");
	ASSERT_EQ(CALL(rmdir, "merged/dir"), 0);
	ASSERT_STREQ(hooks_that_ran(), "path");
	fd = ASSERT_OK(open("merged", O_RDONLY));
	road.call = CALL_getdents64;
	ASSERT_GT(road_list_once(fd, 4096, &listing), 0);
	ASSERT_STREQ(hooks_that_ran(), "getdents getdents_dirent getdents_dirent getdents_dirent");
}

TEST(no_hook_runs_for_the_files_that_execve_opens)
{
	/* An interpreter that is found, opened and refused, so that no new program starts. */
	write_file("script", "#!interpreter\n");
	write_file("interpreter", "not a program");
	ASSERT_OK(chmod("script", 0755) | chmod("interpreter", 0755));
	watch_typed_hooks();
	ASSERT_EQ(CALL(execve, "script", ((char *[]){ "script", NULL }), NULL), -ENOEXEC);
	ASSERT_STREQ(hooks_that_ran(), "path");
}

TEST(no_typed_hook_runs_for_reads_and_writes_of_files)
{
	int fd = ASSERT_OK(open("file", O_RDWR | O_CREAT, 0644));
	char text[4];

	watch_typed_hooks();
	ASSERT_EQ(CALL(write, fd, "text", 4), 4);
	ASSERT_EQ(CALL(read, fd, text, 4), 0);
	ASSERT_STREQ(hooks_that_ran(), "");
}
