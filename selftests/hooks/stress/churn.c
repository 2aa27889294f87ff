// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* Attaching, updating and detaching while calls are in flight. */
#include <sys/syscall.h>

#include "rig.h"
#include "rival.h"

#define CHANGES 300

static const struct hook *hook;
static int permanent, refusals[2], passing, middle, bottom, transient[4];

static int attach_here(int program, int cgroup)
{
	__u64 set[BPF_SYSCALL_RAW_SET_SIZE / 8] = {};

	if (hook != HOOK_OF(RAW))
		return attach(program, cgroup, hook);
	raw_set_add(set, false, SYS_listen);
	return ASSERT_OK(try_attach_set(program, cgroup, hook, set, sizeof(set)));
}

static void change_something(unsigned long count)
{
	int *link = &transient[roll(ARRAY_SIZE(transient))], cgroup;

	switch (roll(5)) {
	case 0:
		ASSERT_OK(bpf_link_update(permanent, refusals[count % 2], NULL));
		break;
	case 1:
		test_cgroup_enter(ONE_OF(middle, bottom));
		break;
	case 2:
		cgroup = test_cgroup_create(bottom, "brief");
		close(*link);
		*link = attach_here(passing, cgroup);
		ASSERT_OK(unlinkat(bottom, "brief", AT_REMOVEDIR));
		close(cgroup);
		break;
	default:
		/* Each is a program of its own, which is freed while calls may be inside it. */
		cgroup = ONE_OF(test_cgroup(), middle, bottom);
		close(*link);
		close(passing);
		passing = load_pass(hook);
		*link = attach_here(passing, cgroup);
	}
}

static void refusal_never_lapses(const void *arg)
{
	int fd = tcp_socket();

	hook = hook_named(arg);
	middle = test_cgroup_create(test_cgroup(), "middle");
	bottom = test_cgroup_create(middle, "bottom");
	test_cgroup_enter(bottom);
	passing = load_pass(hook);
	refusals[0] = load_answer(hook, -REFUSAL);
	refusals[1] = load_answer(hook, -REFUSAL);
	permanent = attach_here(refusals[0], middle);
	for (size_t i = 0; i < ARRAY_SIZE(transient); i++)
		transient[i] = attach_here(passing, bottom);
	dice_start(0);
	rival_start(change_something);
	while (rival_steps() < CHANGES)
		ASSERT_ERRNO(listen(fd, 1), REFUSAL);
	rival_stop();
}

TEST_TABLE(churn)
{
	static const char *const names[] = { "listen", "raw" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		test_add(refusal_never_lapses, names[i], (struct test_opts){ .timeout = 300 },
			 "refusal_never_lapses_while_links_and_cgroups_change (%s)", names[i]);
}

/* A hook that comes or goes between a call's entry and its exit must not unbalance the two. */
static void toggle_one_hook(unsigned long count)
{
	static int links[SCRIPT_COUNT];
	const struct hook *each = hook_of(ONE_OF(BPF_CGROUP_SYSCALL_SENDMSG,
						 BPF_CGROUP_SYSCALL_RECVMSG,
						 BPF_CGROUP_SYSCALL_OPEN, BPF_CGROUP_SYSCALL_RAW) +
					  roll(2));
	int *link = &links[each - hooks];

	if (*link)
		*link = close(*link);
	else
		*link = attach(puppet_program(each), test_cgroup(), each);
}

TEST(calls_work_while_their_hooks_come_and_go, .timeout = 300)
{
	int fd, peer;

	for_each_hook(each)
		script_read(puppet_script(each));
	udp_pair(&fd, &peer);
	write_file("file", "text");
	puppet_set_live(true);
	dice_start(0);
	rival_start(toggle_one_hook);
	while (rival_steps() < CHANGES / 3) {
		ASSERT_EQ(write(fd, "text", 4), 4);
		ASSERT_RECEIVES(peer, "text");
		ASSERT_STREQ(read_file("file"), "text");
	}
	rival_stop();
}

static void receive_text(void *fd)
{
	puppet_set_live(true);
	ASSERT_EQ(read(*(int *)fd, (char[8]){}, 8), 4);
}

TEST(call_survives_the_loss_of_its_links_and_cgroup_while_it_sleeps)
{
	int cgroup = test_cgroup_create(test_cgroup(), "doomed"), fd, peer, links[4];
	const struct hook *used[] = { HOOK_OF(RAW), HOOK_OF(RAW_EXIT), HOOK_OF(RECVMSG),
				      HOOK_OF(RECVMSG_EXIT) };
	char pid[16], path[512];
	pid_t child;

	udp_pair(&fd, &peer);
	for (size_t i = 0; i < ARRAY_SIZE(used); i++) {
		puppet_script(used[i]);
		links[i] = attach(puppet_program(used[i]), cgroup, used[i]);
	}
	test_cgroup_enter(cgroup);
	child = test_spawn(receive_text, &fd);
	test_cgroup_enter(test_cgroup());
	WAIT_UNTIL(__atomic_load_n(&puppet_report(HOOK_OF(RECVMSG))->hits, __ATOMIC_SEQ_CST));
	snprintf(pid, sizeof(pid), "%d", child);
	snprintf(path, sizeof(path), "%s/cgroup.procs", test_cgroup_path());
	write_file(path, pid);
	close(cgroup);
	ASSERT_OK(unlinkat(test_cgroup(), "doomed", AT_REMOVEDIR));
	for (size_t i = 0; i < ARRAY_SIZE(used); i++)
		ASSERT_OK(bpf_link_detach(links[i]));
	ASSERT_OK(write(peer, "text", 4));
	test_join(child);
}
