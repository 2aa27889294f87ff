// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* Whatever makes a program run needs CAP_SYS_ADMIN in the initial user namespace. */
#include <linux/capability.h>
#include <sched.h>
#include <sys/syscall.h>

#include "extension.h"
#include "rig.h"

static int program, link_fd, target, extension;

static void prepare_with_privilege(void)
{
	program = load_pass(HOOK_OF(LISTEN));
	link_fd = attach(load_answer(HOOK_OF(LISTEN), -REFUSAL), test_cgroup(), HOOK_OF(LISTEN));
	target = load_extensible(HOOK_OF(LISTEN));
	extension = ASSERT_OK(try_load_extension(target, INSNS(RETURN(0))));
}

static void expect_everything_refused(void)
{
	int type = BPF_CGROUP_SYSCALL_LISTEN;
	struct dry_run run = {};

	ASSERT_ERRNO(try_load(type, INSNS(RETURN(1))), EPERM);
	ASSERT_ERRNO(bpf_link_create(program, test_cgroup(), type, NULL), EPERM);
	ASSERT_ERRNO(bpf_link_update(link_fd, program, NULL), EPERM);
	ASSERT_ERRNO(try_load_extension(target, INSNS(RETURN(0))), EPERM);
	ASSERT_ERRNO(try_extend(extension, target), EPERM);
	ASSERT_ERRNO(try_dry_run(program, HOOK_OF(LISTEN), &run), EPERM);
	ASSERT_EQ(CALL(listen, tcp_socket(), 1), -REFUSAL);
}

static void set_capabilities(__u64 effective)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct data[2];

	ASSERT_OK(syscall(SYS_capget, &header, data));
	data[0].effective &= effective;
	data[1].effective &= effective >> 32;
	ASSERT_OK(syscall(SYS_capset, &header, data));
}

TEST(every_other_capability_together_is_not_enough)
{
	prepare_with_privilege();
	set_capabilities(~(1ULL << CAP_SYS_ADMIN));
	expect_everything_refused();
}

TEST(root_of_a_user_namespace_is_not_enough)
{
	prepare_with_privilege();
	ASSERT_OK(unshare(CLONE_NEWUSER));
	expect_everything_refused();
}

TEST(cap_sys_admin_alone_is_enough)
{
	set_capabilities(1ULL << CAP_SYS_ADMIN);
	prepare_with_privilege();
	ASSERT_OK(try_extend(extension, target));
	ASSERT_OK(bpf_link_update(link_fd, program, NULL));
	ASSERT_EQ(CALL(listen, tcp_socket(), 1), 0);
}

TEST(new_namespaces_do_not_escape_the_hooks)
{
	script_answer(PUPPET(LISTEN), -REFUSAL);
	ASSERT_OK(setuid(65534));
	ASSERT_OK(unshare(CLONE_NEWUSER | CLONE_NEWCGROUP | CLONE_NEWNET));
	ASSERT_EQ(CALL(listen, tcp_socket(), 1), -REFUSAL);
}
