// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <linux/audit.h>
#include <sched.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "rig.h"

static CALL_LIST(raw_calls, CALL_sendto);

#define I386_GETPPID 64
#define I386_UMASK 60

/* Raw hooks see io_uring_enter() and socketcall(), not what they carry, and they refuse x32. */
static bool has_registers(void)
{
	return road.way <= WAY_I386;
}

static __u64 seen_argument(const struct script *script, int index)
{
	return ((__u64 *)SEEN_BYTES(script, args))[index];
}

MATRIX_TEST(raw, pass, shows_the_number_and_all_six_arguments)
{
	struct script *entry = PUPPET(RAW), *exit = PUPPET(RAW_EXIT);
	int sink = bound_socket(SOCK_DGRAM, inet("127.0.0.1", 0));
	struct address to = local_address(sink);
	long *args = ARGS(udp_socket(), "text", 4, MSG_DONTROUTE, &to, to.len);

	if (!has_registers())
		return;
	ASSERT_EQ(road_call(CALL_sendto, args), 4);
	ASSERT_RECEIVES(sink, "text");
	ASSERT_RAN(entry);
	ASSERT_RAN(exit);
	ASSERT_EQ(SEEN(entry, nr), road_number());
	ASSERT_EQ(SEEN(entry, arch), on_i386() ? AUDIT_ARCH_I386 : AUDIT_ARCH_X86_64);
	ASSERT_EQ(SEEN(entry, ret), 0);
	ASSERT_EQ(SEEN(exit, nr), road_number());
	ASSERT_EQ(SEEN(exit, ret), 4);
	ASSERT_EQ(SEEN(exit, answered), 0);
	for (int i = 0; i < 6 && road.way != WAY_WIDE; i++) {
		ASSERT_EQ(seen_argument(entry, i), args[i]);
		ASSERT_EQ(seen_argument(exit, i), args[i]);
	}
}

MATRIX_TEST(raw, rewrite, rewrites_all_six_arguments)
{
	struct script *entry = PUPPET(RAW), *exit = PUPPET(RAW_EXIT);
	int sink = bound_socket(SOCK_DGRAM, inet("127.0.0.1", 0));
	struct address to = local_address(sink);
	long *args = ARGS(udp_socket(), "rewritten", 9, 0, &to, to.len);

	if (!has_registers())
		return;
	script_set_bytes(entry, "args", args, 6 * sizeof(long));
	ASSERT_EQ(GO(-1, NULL, 1, MSG_OOB, NULL, 0), 9);
	ASSERT_RECEIVES(sink, "rewritten");
	ASSERT_MEMEQ(SEEN_BYTES(exit, args), args, 6 * sizeof(long));
}

MATRIX_TEST(raw, answer, answers_with_any_value_and_skips_the_call)
{
	static const long answers[] = { -REFUSAL, 0, 12345, -511, -4095, -70000 };
	int sender, sink;

	if (!has_registers() && road.way != WAY_SOCKETCALL)
		return;
	udp_pair(&sender, &sink);
	for (size_t i = 0; i < ARRAY_SIZE(answers); i++) {
		struct script *entry = PUPPET(RAW), *exit = PUPPET(RAW_EXIT);

		script_answer(entry, answers[i]);
		ASSERT_EQ(GO(sender, "text", 4), answers[i]);
		ASSERT_EQ(SEEN(entry, nr), road_number());
		ASSERT_EQ(SEEN(exit, answered), 1);
		ASSERT_EQ(SEEN(exit, ret), answers[i]);
	}
	ASSERT(!is_readable(sink));
}

MATRIX_TEST(raw, exit, rewrites_the_result_and_undoes_nothing)
{
	struct script *exit = PUPPET(RAW_EXIT);
	int sender, sink;

	if (!has_registers() && road.way != WAY_SOCKETCALL)
		return;
	udp_pair(&sender, &sink);
	SET(exit, ret, -REFUSAL);
	ASSERT_EQ(GO(sender, "text", 4), -REFUSAL);
	ASSERT_RECEIVES(sink, "text");
	SET(exit, ret, 77);
	ASSERT_EQ(GO(-1, "text", 4), 77);
	ASSERT_EQ(SEEN(exit, ret), -EBADF);
}

TEST(raw_answer_keeps_all_64_bits)
{
	script_answer(PUPPET(RAW), 0x123456789abcdef);
	ASSERT_EQ(CALL(getppid, 0), 0x123456789abcdef);
}

TEST(raw_hooks_see_io_uring_enter_and_not_its_operations)
{
	struct script *entry = PUPPET(RAW);

	road.way = WAY_URING;
	if (!road_exists(CALL_socket, road.way))
		test_skip("this kernel has no io_uring");
	WHEN(entry, nr, SYS_socket);
	ASSERT_GE(CALL(socket, AF_INET, SOCK_DGRAM, 0), 0);
	ASSERT_EQ(entry->hits, 0);
	WHEN(entry, nr, SYS_io_uring_enter);
	ASSERT_GE(CALL(socket, AF_INET, SOCK_DGRAM, 0), 0);
	ASSERT_GE(entry->hits, 1);
}

static void select_one(const struct hook *hook, int program, bool i386, int nr, int *link)
{
	__u64 set[BPF_SYSCALL_RAW_SET_SIZE / 8] = {};

	raw_set_add(set, i386, nr);
	*link = ASSERT_OK(try_attach_set(program, test_cgroup(), hook, set, sizeof(set)));
}

TEST(raw_hooks_refuse_x32_only_while_attached)
{
	int link;

	road.way = WAY_X32;
	if (!road_exists(CALL_getppid, road.way))
		test_skip("this kernel has no x32");
	for (int type = BPF_CGROUP_SYSCALL_RAW; type <= BPF_CGROUP_SYSCALL_RAW_EXIT; type++) {
		select_one(hook_of(type), load_pass(hook_of(type)), false, SYS_umask, &link);
		ASSERT_EQ(CALL(umask, 0), -ENOSYS);
		close(link);
		ASSERT_EQ(CALL(umask, 0), 0);
	}
}

TEST(raw_set_runs_each_program_for_its_own_syscalls_alone)
{
	for (int type = BPF_CGROUP_SYSCALL_RAW; type <= BPF_CGROUP_SYSCALL_RAW_EXIT; type++) {
		const struct hook *hook = hook_of(type);
		int links[3];

		test_context("%s", hook->name);
		road.way = WAY_NATIVE;
		select_one(hook, load_answer(hook, 1001), false, SYS_getppid, &links[0]);
		select_one(hook, load_answer(hook, 1002), false, SYS_getpgid, &links[1]);
		select_one(hook, load_answer(hook, 1003), true, I386_UMASK, &links[2]);
		ASSERT_EQ(CALL(getppid, 0), 1001);
		ASSERT_EQ(CALL(getpgid, 0), 1002);
		ASSERT_EQ(CALL(umask, 0), 0);
		if (road_exists(CALL_umask, WAY_I386)) {
			ASSERT_EQ(i386_syscall(I386_UMASK, ARGS(0)), 1003);
			ASSERT_NE(i386_syscall(I386_GETPPID, ARGS(0)), 1001);
		}
		close(links[0]);
		ASSERT_NE(CALL(getppid, 0), 1001);
		ASSERT_EQ(CALL(getpgid, 0), 1002);
		close(links[1]);
		close(links[2]);
	}
}

TEST(raw_set_survives_a_link_update)
{
	const struct hook *hook = HOOK_OF(RAW);
	int link;

	select_one(hook, load_answer(hook, 1001), false, SYS_getppid, &link);
	ASSERT_OK(bpf_link_update(link, load_answer(hook, 1002), NULL));
	ASSERT_EQ(CALL(getppid, 0), 1002);
	ASSERT_EQ(CALL(umask, 0), 0);
}

TEST(raw_set_covers_all_higher_numbers_with_its_last_bit)
{
	static const long numbers[] = { BPF_SYSCALL_RAW_NRS - 1, BPF_SYSCALL_RAW_NRS, 100000 };
	int link;

	select_one(HOOK_OF(RAW), load_answer(HOOK_OF(RAW), 7), false, BPF_SYSCALL_RAW_NRS - 1,
		   &link);
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		ASSERT_EQ(syscall(numbers[i]), 7);
	ASSERT_ERRNO(syscall(BPF_SYSCALL_RAW_NRS - 2), ENOSYS);
}

TEST(raw_set_is_not_dodged_by_the_upper_half_of_the_number)
{
	int link;

	select_one(HOOK_OF(RAW), load_answer(HOOK_OF(RAW), -7000), false, SYS_getppid, &link);
	ASSERT_EQ(syscall(SYS_getppid | 1L << 32), -7000);
}

TEST(raw_set_must_be_readable_and_on_a_raw_hook)
{
	static __u64 set[BPF_SYSCALL_RAW_SET_SIZE] = { 1 };
	const struct hook *raw = HOOK_OF(RAW), *bind = HOOK_OF(BIND);
	int program = load_pass(raw);

	ASSERT_ERRNO(try_attach_set(program, test_cgroup(), raw, (void *)8,
				    BPF_SYSCALL_RAW_SET_SIZE),
		     EFAULT);
	ASSERT_ERRNO(try_attach_set(program, test_cgroup(), raw, set, 0), EINVAL);
	ASSERT_LT(try_attach_set(program, test_cgroup(), raw, NULL, BPF_SYSCALL_RAW_SET_SIZE), 0);
	set[BPF_SYSCALL_RAW_SET_SIZE / 8] = 1;
	ASSERT_LT(try_attach_set(program, test_cgroup(), raw, set, sizeof(set)), 0);
	ASSERT_ERRNO(try_attach_set(load_pass(bind), test_cgroup(), bind, set,
				    BPF_SYSCALL_RAW_SET_SIZE),
		     EINVAL);
}

static volatile sig_atomic_t signals;

static void count_signal(int number)
{
	signals++;
}

/* These calls read or replace the caller's registers, which a private copy could hide from them. */
TEST(raw_rewrites_leave_fork_sigreturn_and_execve_working)
{
	struct script *entry = PUPPET(RAW), *exit = PUPPET(RAW_EXIT);
	int status;
	pid_t child;

	WHEN(entry, nr, SYS_exit_group);
	((__u64 *)((char *)entry->add + script_field(entry, "args")->offset))[0] = 5;
	signal(SIGUSR1, count_signal);
	puppet_set_live(true);
	ASSERT_OK(raise(SIGUSR1));
	ASSERT_EQ(signals, 1);
	child = ASSERT_OK(fork());
	if (!child) {
		execl("/bin/true", "true", NULL);
		_exit(100);
	}
	ASSERT_OK(waitpid(child, &status, 0));
	puppet_set_live(false);
	ASSERT_EQ(status, W_EXITCODE(5, 0));
	ASSERT_GT(exit->hits, 0);
}

TEST(raw_hooks_see_a_real_32_bit_program)
{
	struct script *entry = PUPPET(RAW);
	char *program;
	int status;
	pid_t child;

	if (!road_exists(CALL_getppid, WAY_I386))
		test_skip("this kernel has no 32-bit entry");
	ASSERT_OK(asprintf(&program, "%s-i386", absolute("/proc/self/exe")));
	WHEN(entry, arch, AUDIT_ARCH_I386);
	WHEN(entry, nr, I386_GETPPID);
	script_answer(entry, 42);
	puppet_set_live(true);
	child = ASSERT_OK(fork());
	if (!child) {
		execl(program, program, NULL);
		FAIL("%s: %s", program, strerror(errno));
	}
	ASSERT_OK(waitpid(child, &status, 0));
	puppet_set_live(false);
	ASSERT_EQ(status, W_EXITCODE(42, 0));
}
