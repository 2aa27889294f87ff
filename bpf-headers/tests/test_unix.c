// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "builds.h"

struct name {
	sa_family_t family;
	char path[126];
};

/* Binds a new socket to @name, and leaves what getsockname() says there. Returns 0 or an errno. */
static int bind_and_ask(struct name *name, socklen_t *len)
{
	int fd = ASSERT_OK(socket(AF_UNIX, SOCK_DGRAM, 0));
	int error = bind(fd, (struct sockaddr *)name, *len) ? errno : 0;

	if (!error) {
		*name = (struct name){};
		*len = sizeof(*name);
		ASSERT_OK(getsockname(fd, (struct sockaddr *)name, len));
		if (name->path[0])
			ASSERT_OK(unlink(name->path));
	}
	close(fd);
	return error;
}

HELPER_TEST(unix_addresses_are_read_and_written_back_as_linux_takes_them)
{
	static struct {
		struct name given, got;
		socklen_t given_len, got_len;
		int error;
	} cases[CASES / 4];

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct name *name = &cases[i].given;

		name->family = below(16) ? AF_UNIX : AF_INET;
		for (size_t j = 0; j < sizeof(name->path); j++)
			name->path[j] = (char)('a' + below(26));
		name->path[below(2) ? 0 : 120] = 0;
		name->path[below(2) ? below(112) : 120] = 0;
		cases[i].given_len = below(2) ? 3 + below(110) : 107 + below(6);
		cases[i].got = *name;
		cases[i].got_len = cases[i].given_len;
		cases[i].error = bind_and_ask(&cases[i].got, &cases[i].got_len);
	}

	attach_probe("copy_unix_argument");
	attach_probe("copy_unix_result");
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct name *name = &cases[i].given;
		bool abstract = !name->path[0];

		test_context("%u bytes, \"%s\"", cases[i].given_len, name->path + abstract);
		ASSERT_EQ(bind_and_ask(name, &cases[i].given_len), cases[i].error);
		if (cases[i].error) {
			ASSERT_EQ(address->result,
				  name->family == AF_UNIX ? -EINVAL : -EAFNOSUPPORT);
			continue;
		}
		ASSERT_EQ(address->result, 0);
		ASSERT_EQ(address->second, 0);
		ASSERT_EQ(cases[i].given_len, cases[i].got_len);
		ASSERT_MEMEQ(name, &cases[i].got, sizeof(*name));
		ASSERT(address->equal);
		ASSERT_EQ(address->un.kind,
			  abstract ? SYSCALLBPF_UNIX_ABSTRACT : SYSCALLBPF_UNIX_PATH);
		ASSERT_EQ(address->un.len, cases[i].got_len - 3);
		ASSERT_MEMEQ(address->un.name, name->path + abstract, sizeof(address->un.name));
	}
}

HELPER_TEST(the_unnamed_unix_address_still_asks_for_an_automatic_name)
{
	struct name name = { AF_UNIX, "ignored" };
	socklen_t len = sizeof(name.family);

	attach_probe("copy_unix_argument");
	address->un.kind = SYSCALLBPF_UNIX_PATH;
	ASSERT_EQ(bind_and_ask(&name, &len), 0);
	ASSERT_EQ(address->un.kind, SYSCALLBPF_UNIX_UNNAMED);
	ASSERT_EQ(len, 8);
}

HELPER_TEST(unix_addresses_are_built_up_to_their_limits)
{
	for (int len = 0; len <= (int)sizeof(address->name); len++) {
		struct bpf_cgroup_syscall_connect ctx = {};
		struct bpf_cgroup_syscall_sendmsg send = {};
		struct syscallbpf_unix want = {};

		test_context("%d bytes", len);
		memset(address->name, 0, sizeof(address->name));
		memset(address->name, 'x', len);
		address->number = len;
		RUN("build_unix", &ctx, NULL);
		ASSERT_EQ(address->result, !len ? -EINVAL : len > 108 ? -ENAMETOOLONG : 0);
		ASSERT_EQ(address->second, len > 107 ? -ENAMETOOLONG : 0);
		if (!len || len > 107)
			continue;

		want.kind = SYSCALLBPF_UNIX_PATH;
		want.len = len;
		memset(want.name, 'x', len);
		ASSERT_MEMEQ(&address->un, &want, sizeof(want));
		want.kind = SYSCALLBPF_UNIX_ABSTRACT;
		ASSERT_MEMEQ(&address->other_un, &want, sizeof(want));

		RUN("write_unix", &send, NULL);
		ASSERT(!address->equal);
		address->un = want;
		address->un.name[len - 1] = 'y';
		RUN("write_unix", &send, NULL);
		ASSERT(!address->equal);
	}
}

HELPER_TEST(an_impossible_unix_address_is_not_written)
{
	static const struct {
		struct syscallbpf_unix un;
		int result;
	} cases[] = {
		{ { .kind = SYSCALLBPF_UNIX_PATH, .len = 109, .name = "x" }, -ENAMETOOLONG },
		{ { .kind = SYSCALLBPF_UNIX_ABSTRACT, .len = 108 }, -ENAMETOOLONG },
		{ { .kind = SYSCALLBPF_UNIX_PATH, .len = 0, .name = "x" }, -EINVAL },
		{ { .kind = SYSCALLBPF_UNIX_PATH, .len = 1 }, -EINVAL },
		{ { .kind = 3, .len = 1, .name = "x" }, -EINVAL },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct bpf_cgroup_syscall_sendmsg ctx = {}, before = {};

		address->un = cases[i].un;
		RUN("write_unix", &ctx, NULL);
		ASSERT_EQ(address->result, cases[i].result);
		ASSERT_MEMEQ(&ctx, &before, sizeof(ctx));
	}
}
