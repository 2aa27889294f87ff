// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* Attaching, updating, querying, pinning and detaching. */
#include <sys/mount.h>
#include <sys/syscall.h>

#include "rig.h"

#define LISTEN hook_of(BPF_CGROUP_SYSCALL_LISTEN)
#define TYPE ((int)BPF_CGROUP_SYSCALL_LISTEN)

static int call(void)
{
	int fd = tcp_socket(), result = listen(fd, 1) ? -errno : 0;

	close(fd);
	return result;
}

static struct bpf_link_info link_info(int link)
{
	struct bpf_link_info info = {};
	__u32 len = sizeof(info);

	ASSERT_OK(bpf_obj_get_info_by_fd(link, &info, &len));
	return info;
}

static __u32 program_id(int program)
{
	struct bpf_prog_info info = {};
	__u32 len = sizeof(info);

	ASSERT_OK(bpf_obj_get_info_by_fd(program, &info, &len));
	return info.id;
}

/* Debian 12's bpf_attr has no link_ids yet. */
static struct query {
	__u32 target_fd, attach_type, query_flags, attach_flags;
	__u64 prog_ids;
	__u32 count, padding;
	__u64 prog_attach_flags, link_ids, link_attach_flags, revision;
} answer;
static __u32 program_ids[8], link_ids[8];

static int query(int cgroup, int type, unsigned int flags, unsigned int room)
{
	answer = (struct query){ cgroup, type, flags, .count = room };
	answer.prog_ids = room ? (long)program_ids : 0;
	answer.link_ids = room && !flags ? (long)link_ids : 0;
	return syscall(SYS_bpf, BPF_PROG_QUERY, &answer, sizeof(answer));
}

static int count_on(int cgroup, int type, unsigned int flags)
{
	ASSERT_OK(query(cgroup, type, flags, 0));
	return answer.count;
}

TEST(link_of_every_hook_can_be_inspected_queried_and_closed)
{
	int cgroup = test_cgroup_create(test_cgroup(), "empty");
	struct stat st;

	ASSERT_OK(fstat(cgroup, &st));
	for_each_hook(hook) {
		int program = load_pass(hook), link = attach(program, cgroup, hook);
		struct bpf_link_info info = link_info(link);

		test_context("%s", hook->name);
		ASSERT_EQ(info.type, BPF_LINK_TYPE_CGROUP);
		ASSERT_EQ(info.prog_id, program_id(program));
		ASSERT_EQ(info.cgroup.cgroup_id, st.st_ino);
		ASSERT_EQ(info.cgroup.attach_type, hook->type);
		for_each_hook(other)
			ASSERT_EQ(count_on(cgroup, other->type, 0), other == hook);
		close(link);
		ASSERT_EQ(count_on(cgroup, hook->type, 0), 0);
	}
}

TEST(link_create_refuses_what_does_not_fit)
{
	int program = load_answer(LISTEN, -REFUSAL), cgroup = test_cgroup();
	LIBBPF_OPTS(bpf_prog_load_opts, stock_opts, .expected_attach_type = BPF_CGROUP_INET_EGRESS);
	int stock = ASSERT_OK(bpf_prog_load(BPF_PROG_TYPE_CGROUP_SKB, NULL, "GPL", INSNS(RETURN(1)),
					    &stock_opts));

	for_each_hook(hook)
		if (hook != LISTEN)
			ASSERT_ERRNO(bpf_link_create(program, cgroup, hook->type, NULL), EINVAL);
	ASSERT_ERRNO(bpf_link_create(program, cgroup, BPF_CGROUP_INET4_BIND, NULL), EINVAL);
	ASSERT_ERRNO(bpf_link_create(stock, cgroup, TYPE, NULL), EINVAL);
	ASSERT_ERRNO(bpf_link_create(program, ASSERT_OK(open(".", O_RDONLY)), TYPE, NULL), EBADF);
	for (unsigned int flag = 1; flag; flag <<= 1) {
		LIBBPF_OPTS(bpf_link_create_opts, opts, .flags = flag);

		ASSERT_ERRNO(bpf_link_create(program, cgroup, TYPE, &opts), EINVAL);
	}
	ASSERT_ERRNO(bpf_prog_attach(program, cgroup, TYPE, 0), EINVAL);
	ASSERT_ERRNO(bpf_prog_attach(program, cgroup, TYPE, BPF_F_ALLOW_OVERRIDE), EINVAL);
	ASSERT_EQ(call(), 0);
}

TEST(link_cannot_be_removed_by_prog_detach)
{
	int program = load_answer(LISTEN, -REFUSAL);

	attach(program, test_cgroup(), LISTEN);
	ASSERT_LT(bpf_prog_detach2(program, test_cgroup(), TYPE), 0);
	ASSERT_LT(bpf_prog_detach(test_cgroup(), TYPE), 0);
	ASSERT_EQ(call(), -REFUSAL);
}

TEST(link_update_replaces_only_with_a_program_for_the_same_hook)
{
	int first = load_answer(LISTEN, -EDOM), second = load_answer(LISTEN, -ERANGE);
	int link = attach(first, test_cgroup(), LISTEN);
	LIBBPF_OPTS(bpf_link_update_opts, opts, .flags = BPF_F_REPLACE, .old_prog_fd = second);

	for_each_hook(hook)
		if (hook != LISTEN)
			ASSERT_ERRNO(bpf_link_update(link, puppet_program(hook), NULL), EINVAL);
	ASSERT_ERRNO(bpf_link_update(link, second, &opts), EPERM);
	ASSERT_EQ(call(), -EDOM);
	opts.old_prog_fd = first;
	ASSERT_OK(bpf_link_update(link, second, &opts));
	ASSERT_EQ(call(), -ERANGE);
	ASSERT_EQ(link_info(link).prog_id, program_id(second));
}

TEST(link_keeps_its_program_and_frees_it_when_replaced)
{
	int first = load_answer(LISTEN, -REFUSAL), link = attach(first, test_cgroup(), LISTEN);
	__u32 id = program_id(first);

	close(first);
	ASSERT_EQ(call(), -REFUSAL);
	ASSERT_OK(bpf_link_update(link, load_pass(LISTEN), NULL));
	WAIT_UNTIL((first = bpf_prog_get_fd_by_id(id)) < 0 || close(first));
}

TEST(link_detach_leaves_a_defunct_link)
{
	int program = load_answer(LISTEN, -REFUSAL), link = attach(program, test_cgroup(), LISTEN);

	ASSERT_OK(bpf_link_detach(link));
	ASSERT_EQ(call(), 0);
	ASSERT_EQ(link_info(link).cgroup.cgroup_id, 0);
	ASSERT_ERRNO(bpf_link_update(link, program, NULL), ENOLINK);
	ASSERT_OK(bpf_link_detach(link));
}

TEST(link_outlives_its_descriptor_while_pinned)
{
	int link = attach(load_answer(LISTEN, -REFUSAL), test_cgroup(), LISTEN);
	char path[64];

	snprintf(path, sizeof(path), "/proc/self/fdinfo/%d", link);
	ASSERT(strstr(read_file(path), "cgroup_id:"));
	ASSERT_OK(mkdir("pins", 0700));
	ASSERT_OK(mount("bpf", "pins", "bpf", 0, NULL));
	ASSERT_OK(bpf_obj_pin(link, "pins/link"));
	close(link);
	ASSERT_EQ(call(), -REFUSAL);
	link = ASSERT_OK(bpf_obj_get("pins/link"));
	ASSERT_OK(bpf_link_update(link, load_answer(LISTEN, -ERANGE), NULL));
	close(link);
	ASSERT_EQ(call(), -ERANGE);
	ASSERT_OK(unlink("pins/link"));
	WAIT_UNTIL(!call());
}

TEST(link_is_detached_when_its_cgroup_is_removed)
{
	int cgroup = test_cgroup_create(test_cgroup(), "doomed"), program = load_pass(LISTEN);
	int links[] = { attach(program, cgroup, LISTEN), attach(program, cgroup, LISTEN),
			attach(load_pass(HOOK_OF(RAW)), cgroup, HOOK_OF(RAW)) };
	int above = attach(load_answer(LISTEN, -REFUSAL), test_cgroup(), LISTEN), late;

	ASSERT_OK(unlinkat(test_cgroup(), "doomed", AT_REMOVEDIR));
	/* The descriptor still names the dying cgroup. */
	late = bpf_link_create(program, cgroup, TYPE, NULL);
	close(cgroup);
	for (size_t i = 0; i < ARRAY_SIZE(links); i++)
		WAIT_UNTIL(!link_info(links[i]).cgroup.cgroup_id);
	WAIT_UNTIL(late < 0 || !link_info(late).cgroup.cgroup_id);
	ASSERT_ERRNO(bpf_link_update(links[0], program, NULL), ENOLINK);
	ASSERT_EQ(call(), -REFUSAL);
	close(above);
	ASSERT_EQ(call(), 0);
}

TEST(query_lists_own_and_effective_programs_in_the_order_they_run)
{
	int child = test_cgroup_create(test_cgroup(), "child");
	int inherited = count_on(child, TYPE, BPF_F_QUERY_EFFECTIVE);
	int programs[3], links[3];

	for (int i = 2; i >= 0; i--)
		programs[i] = load_pass(LISTEN);
	links[2] = attach(programs[2], test_cgroup(), LISTEN);
	links[0] = attach(programs[0], child, LISTEN);
	links[1] = attach(programs[1], child, LISTEN);

	ASSERT_OK(query(child, TYPE, 0, 8));
	ASSERT_EQ(answer.count, 2);
	for (int i = 0; i < 2; i++) {
		ASSERT_EQ(program_ids[i], program_id(programs[i]));
		ASSERT_EQ(link_ids[i], link_info(links[i]).id);
	}
	ASSERT_OK(query(child, TYPE, BPF_F_QUERY_EFFECTIVE, 8));
	ASSERT_EQ(answer.count, 3 + inherited);
	for (int i = 0; i < 3; i++)
		ASSERT_EQ(program_ids[i], program_id(programs[i]));

	program_ids[1] = 0;
	ASSERT_ERRNO(query(child, TYPE, 0, 1), ENOSPC);
	ASSERT_EQ(answer.count, 2);
	ASSERT_EQ(program_ids[1], 0);
	ASSERT_ERRNO(query(child, __MAX_BPF_CGROUP_SYSCALL, 0, 0), EINVAL);
	ASSERT_ERRNO(query(child, BPF_CGROUP_SYSCALL_OPEN_RESOLVED + 1, 0, 0), EINVAL);
}

TEST(chain_holds_its_limit_in_each_cgroup, .timeout = 300)
{
	int child = test_cgroup_create(test_cgroup(), "child"), link = -1;
	struct script *script = puppet_script(LISTEN);
	int program = puppet_program(LISTEN);

	for (int i = 0; i < BPF_SYSCALL_MAX_PROGS; i++)
		link = attach(program, child, LISTEN);
	ASSERT_ERRNO(bpf_link_create(program, child, TYPE, NULL), E2BIG);
	attach(program, test_cgroup(), LISTEN);
	attach(load_pass(HOOK_OF(BIND)), child, HOOK_OF(BIND));
	test_cgroup_enter(child);
	ASSERT_EQ(CALL(listen, tcp_socket(), 1), 0);
	ASSERT_EQ(script->hits, BPF_SYSCALL_MAX_PROGS + 1);
	close(link);
	attach(program, child, LISTEN);
}

TEST(runs_are_counted_while_statistics_are_on)
{
	int program = load_pass(LISTEN), statistics;
	struct bpf_prog_info info = {};
	__u32 len = sizeof(info);

	attach(program, test_cgroup(), LISTEN);
	statistics = ASSERT_OK(bpf_enable_stats(BPF_STATS_RUN_TIME));
	ASSERT_EQ(call(), 0);
	ASSERT_EQ(call(), 0);
	close(statistics);
	ASSERT_OK(bpf_obj_get_info_by_fd(program, &info, &len));
	ASSERT_EQ(info.run_cnt, 2);
}
