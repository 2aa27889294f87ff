// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* Links on typed hooks that select some kinds of call. */
#include <arpa/inet.h>

#include "rig.h"

#define ADDRESS BPF_SYSCALL_MSG_ADDRESS
#define CONTROL BPF_SYSCALL_MSG_CONTROL

static int try_select(const struct hook *hook, int cgroup, __u64 kinds)
{
	return try_attach_set(puppet_program(hook), cgroup, hook, &kinds, sizeof(kinds));
}

static int select_kinds(const struct hook *hook, __u64 kinds)
{
	return ASSERT_OK(try_select(hook, test_cgroup(), kinds));
}

/* Gives @message the @parts that the road can carry, and returns those. */
static int fill(struct message *message, int parts, struct address address)
{
	parts &= (road_carries_address() ? ADDRESS : 0) | (road_carries_control() ? CONTROL : 0);
	message->address = parts & ADDRESS ? address : (struct address){ .len = 0 };
	message->control.len = 0;
	if (parts & CONTROL)
		control_add_int(&message->control, IPPROTO_IP, IP_TTL, 9);
	return parts;
}

/* Returns the parts that the message had. */
static int pass_message(bool receive, int parts)
{
	struct message message = receive ? empty_message() : text_message("text");
	int fd, peer;

	udp_pair(&fd, &peer);
	parts = fill(&message, parts, local_address(peer));
	if (receive)
		ASSERT_EQ(write(peer, "text", 4), 4);
	ASSERT_EQ(receive ? road_receive(fd, &message) : road_send(fd, &message), 4);
	close(fd);
	close(peer);
	return parts;
}

/* The entry link selects addresses, and the exit link control data. */
static void check_messages(const struct hook *entry, const struct hook *exit, bool receive)
{
	int links[] = { select_kinds(entry, ADDRESS), select_kinds(exit, CONTROL) };

	for (__u32 wanted = 0; wanted <= (ADDRESS | CONTROL); wanted++) {
		struct script *on_entry = puppet_script(entry), *on_exit = puppet_script(exit);
		int parts = pass_message(receive, wanted);

		test_context("a message with the parts %d", parts);
		ASSERT_EQ(!!on_entry->runs, !!(parts & ADDRESS));
		ASSERT_EQ(!!on_exit->runs, !!(parts & CONTROL));
	}
	ASSERT_OK(bpf_link_detach(links[0]) | bpf_link_detach(links[1]));
}

ROAD_TEST(sendmsg, runs_a_link_only_for_the_parts_it_selects)
{
	check_messages(HOOK_OF(SENDMSG), HOOK_OF(SENDMSG_EXIT), false);
}

ROAD_TEST(recvmsg, runs_a_link_only_for_the_parts_it_selects)
{
	check_messages(HOOK_OF(RECVMSG), HOOK_OF(RECVMSG_EXIT), true);
}

TEST(a_link_that_selects_addresses_sees_one_that_a_program_supplied)
{
	struct script *exit = puppet_script(HOOK_OF(SENDMSG_EXIT)), *entry = PUPPET(SENDMSG);
	int fd, peer;

	udp_pair(&fd, &peer);
	select_kinds(HOOK_OF(SENDMSG_EXIT), ADDRESS | CONTROL);
	ASSERT_EQ(CALL(write, fd, "text", 4), 4);
	ASSERT_EQ(entry->runs, 1);
	ASSERT_EQ(exit->runs, 0);
	script_set_address(entry, local_address(peer));
	ASSERT_EQ(CALL(write, fd, "text", 4), 4);
	ASSERT_EQ(exit->runs, 1);
}

static bool is_refused(int fd, const char *destination)
{
	struct sockaddr_in6 in6 = { .sin6_family = AF_INET6, .sin6_port = htons(9) };
	struct sockaddr_in in = { .sin_family = AF_INET, .sin_port = htons(9) };

	test_context("%s", destination);
	if (inet_pton(AF_INET, destination, &in.sin_addr) == 1)
		return CALL(sendto, fd, "x", 1, 0, &in, sizeof(in)) == -REFUSAL;
	ASSERT_EQ(inet_pton(AF_INET6, destination, &in6.sin6_addr), 1);
	return CALL(sendto, fd, "x", 1, 0, &in6, sizeof(in6)) == -REFUSAL;
}

TEST(a_link_that_selects_devices_skips_ordinary_destinations)
{
	static const char *const special[] = { "224.0.0.1", "::ffff:239.0.0.1", "ff02::1",
					       "fe80::1" };
	static const char *const ordinary[] = { "127.0.0.1", "::ffff:127.0.0.1", "::1" };
	int fd = (int)ASSERT_OK(socket(AF_INET6, SOCK_DGRAM, 0));

	select_kinds(HOOK_OF(SENDMSG), BPF_SYSCALL_MSG_DEVICE);
	script_answer(puppet_script(HOOK_OF(SENDMSG)), -REFUSAL);
	for (size_t i = 0; i < ARRAY_SIZE(special); i++)
		ASSERT(is_refused(fd, special[i]));
	for (size_t i = 0; i < ARRAY_SIZE(ordinary); i++)
		ASSERT(!is_refused(fd, ordinary[i]));

	ASSERT_OK(setsockopt(fd, SOL_SOCKET, SO_BINDTODEVICE, "lo", sizeof("lo")));
	ASSERT(is_refused(fd, "::1"));
}

TEST(a_selection_reaches_descendants_that_have_links_of_their_own)
{
	int child = test_cgroup_create(test_cgroup(), "child");
	struct script *script = puppet_script(HOOK_OF(SENDMSG));

	ASSERT_OK(try_select(HOOK_OF(SENDMSG_EXIT), child, CONTROL));
	select_kinds(HOOK_OF(SENDMSG), ADDRESS);
	test_cgroup_enter(child);
	road.call = CALL_sendto;
	pass_message(false, ADDRESS);
	ASSERT_EQ(script->runs, 1);
}

TEST(lookup_runs_a_link_only_in_the_file_systems_it_selects)
{
	const struct hook *hook = HOOK_OF(LOOKUP);

	for (__u32 kinds = 1; kinds <= (BPF_SYSCALL_DIR_PROC | BPF_SYSCALL_DIR_SYSFS); kinds++) {
		int link = select_kinds(hook, kinds);

		script_answer(puppet_script(hook), -REFUSAL);
		ASSERT_EQ(CALL(access, "/proc", F_OK), 0);
		ASSERT_EQ(CALL(access, "/proc/version", F_OK),
			  kinds & BPF_SYSCALL_DIR_PROC ? -REFUSAL : 0);
		ASSERT_EQ(CALL(access, "/sys/kernel", F_OK),
			  kinds & BPF_SYSCALL_DIR_SYSFS ? -REFUSAL : 0);
		/* One that selects everything must not bring this one with it. */
		attach(load_pass(hook), test_cgroup(), hook);
		ASSERT_OK(bpf_link_detach(link));
	}
}

TEST(a_selection_must_name_kinds_that_the_hook_has)
{
	const struct hook *hook = HOOK_OF(SENDMSG);
	__u64 set[2] = { ADDRESS };

	ASSERT_ERRNO(try_select(hook, test_cgroup(), 0), EINVAL);
	ASSERT_ERRNO(try_select(hook, test_cgroup(), 8), EINVAL);
	ASSERT_ERRNO(try_select(HOOK_OF(RECVMSG), test_cgroup(), BPF_SYSCALL_MSG_DEVICE), EINVAL);
	ASSERT_ERRNO(try_select(hook, test_cgroup(), ADDRESS | 1ULL << 32), EINVAL);
	ASSERT_ERRNO(try_select(HOOK_OF(BIND), test_cgroup(), ADDRESS), EINVAL);
	ASSERT_ERRNO(try_select(HOOK_OF(RAW), test_cgroup(), ADDRESS), EINVAL);
	ASSERT_ERRNO(try_attach_set(puppet_program(hook), test_cgroup(), hook, set, sizeof(set)),
		     EINVAL);
	ASSERT_ERRNO(try_attach_set(puppet_program(hook), test_cgroup(), hook, (void *)8, 8),
		     EFAULT);
}
