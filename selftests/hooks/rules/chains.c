// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* Several programs in several cgroups. Each test runs on the typed and on the raw hooks. */
#include <pthread.h>
#include <sys/syscall.h>

#include "rig.h"

static struct {
	__u64 count, padding;
	struct visit {
		int letter, answered, ret, backlog;
	} visits[32];
} * trail;

static const struct hook *entry, *exit_hook;
static int trail_map, top, middle, bottom;

enum action {
	WATCH,
	DOUBLE_BACKLOG,
	SET_RET,
	ANSWER
};

static int actor(const struct hook *hook, char letter, enum action action, int ret)
{
	const struct field *result = field_named(hook, "ret"), *args = field_named(hook, "args");
	size_t backlog = args ? args->offset + 8 : field_named(hook, "backlog")->offset;
	static struct listing listing;

	listing.count = 0;
	EMIT(&listing, MAP_VALUE(2, trail_map), LOAD(8, 3, 2, 0), ALU_IMM(BPF_ADD, 3, 1),
	     STORE(8, 2, 0, 3), ALU_IMM(BPF_AND, 3, 31), ALU_IMM(BPF_LSH, 3, 4),
	     ALU_REG(BPF_ADD, 2, 3), STORE_IMM(4, 2, 0, letter), LOAD(4, 3, 1, 0),
	     STORE(4, 2, 4, 3), LOAD(4, 3, 1, result->offset), STORE(4, 2, 8, 3),
	     LOAD(4, 3, 1, backlog), STORE(4, 2, 12, 3));
	if (action == DOUBLE_BACKLOG)
		EMIT(&listing, ALU_REG(BPF_ADD, 3, 3), STORE(4, 1, backlog, 3));
	if (action == SET_RET || action == ANSWER)
		EMIT(&listing, STORE_IMM(result->size, 1, result->offset, ret));
	EMIT(&listing, RETURN(action == ANSWER ? BPF_SYSCALL_EXIT : BPF_SYSCALL_PASS));
	return load(hook, listing.insns, listing.count);
}

/* A lower-case letter goes on the entry hook, and an upper-case one on the exit hook. */
static int add(int cgroup, char letter, enum action action, int ret)
{
	const struct hook *hook = letter >= 'a' ? entry : exit_hook;
	int program = actor(hook, letter, action, ret);
	__u64 set[BPF_SYSCALL_RAW_SET_SIZE / 8] = {};

	if (entry != HOOK_OF(RAW))
		return attach(program, cgroup, hook);
	raw_set_add(set, false, SYS_listen);
	return ASSERT_OK(try_attach_set(program, cgroup, hook, set, sizeof(set)));
}

static bool listened;

static int call_on(int fd)
{
	int result;

	memset(trail, 0, sizeof(*trail));
	result = listen(fd, 1) ? -errno : 0;
	listened = int_option(fd, SOL_SOCKET, SO_ACCEPTCONN);
	return result;
}

static int call(void)
{
	return call_on(tcp_socket());
}

static const char *letters(void)
{
	static char text[ARRAY_SIZE(trail->visits) + 1];

	for (size_t i = 0; i < ARRAY_SIZE(trail->visits); i++)
		text[i] = trail->visits[i].letter;
	return text;
}

static const struct visit *visit(char letter)
{
	ASSERT(strchr(letters(), letter));
	return &trail->visits[strchr(letters(), letter) - letters()];
}

static void run_in_hierarchy(const void *test, const struct hook *hook)
{
	entry = hook;
	exit_hook = hook + 1;
	trail_map = shared_value(sizeof(*trail), (void **)&trail);
	top = test_cgroup();
	middle = test_cgroup_create(top, "middle");
	bottom = test_cgroup_create(middle, "bottom");
	test_cgroup_enter(bottom);
	((void (*)(void))test)();
}

static void run_typed(const void *test)
{
	run_in_hierarchy(test, HOOK_OF(LISTEN));
}

static void run_raw(const void *test)
{
	run_in_hierarchy(test, HOOK_OF(RAW));
}

#define CHAIN_TEST(name)                                                           \
	static void name(void);                                                    \
	TEST_TABLE(name)                                                           \
	{                                                                          \
		test_add(run_typed, name, (struct test_opts){}, #name " (typed)"); \
		test_add(run_raw, name, (struct test_opts){}, #name " (raw)");     \
	}                                                                          \
	static void name(void)

CHAIN_TEST(chain_runs_in_attach_order_and_shares_its_writes)
{
	int link = add(bottom, 'a', DOUBLE_BACKLOG, 0);

	add(bottom, 'A', SET_RET, -REFUSAL);
	add(bottom, 'b', DOUBLE_BACKLOG, 0);
	add(bottom, 'B', WATCH, 0);
	add(bottom, 'c', WATCH, 0);
	ASSERT_EQ(call(), -REFUSAL);
	ASSERT_STREQ(letters(), "abcAB");
	ASSERT_EQ(visit('c')->backlog, 4);
	ASSERT_EQ(visit('A')->backlog, 4);
	ASSERT_EQ(visit('B')->ret, -REFUSAL);
	ASSERT_EQ(visit('B')->answered, 0);

	ASSERT_OK(bpf_link_update(link, actor(entry, 'd', WATCH, 0), NULL));
	call();
	ASSERT_STREQ(letters(), "dbcAB");
	close(link);
	add(bottom, 'a', WATCH, 0);
	call();
	ASSERT_STREQ(letters(), "bcaAB");
}

CHAIN_TEST(chain_runs_descendants_first_on_entry_and_on_exit)
{
	add(middle, 'm', WATCH, 0);
	add(top, 't', WATCH, 0);
	add(bottom, 'b', DOUBLE_BACKLOG, 0);
	add(top, 'T', WATCH, 0);
	add(bottom, 'B', WATCH, 0);
	add(middle, 'M', WATCH, 0);
	ASSERT_EQ(call(), 0);
	ASSERT_STREQ(letters(), "bmtBMT");
	ASSERT_EQ(visit('t')->backlog, 2);
}

CHAIN_TEST(chain_answer_skips_its_own_cgroup_but_not_ancestors_or_exit_hooks)
{
	add(bottom, 'a', ANSWER, -REFUSAL);
	add(bottom, 'b', WATCH, 0);
	add(bottom, 'B', WATCH, 0);
	add(top, 's', WATCH, 0);
	add(top, 't', WATCH, 0);
	add(top, 'T', WATCH, 0);
	ASSERT_EQ(call(), -REFUSAL);
	ASSERT(!listened);
	ASSERT_STREQ(letters(), "astBT");
	for (const char *letter = "stBT"; *letter; letter++) {
		ASSERT_EQ(visit(*letter)->answered, 1);
		ASSERT_EQ(visit(*letter)->ret, -REFUSAL);
	}
}

CHAIN_TEST(chain_lets_an_ancestor_have_the_last_word)
{
	int link = add(top, 't', ANSWER, -EPERM);

	add(bottom, 'b', ANSWER, 0);
	ASSERT_EQ(call(), -EPERM);
	close(link);
	ASSERT_EQ(call(), 0);
	add(top, 't', SET_RET, -REFUSAL);
	ASSERT_EQ(call(), -REFUSAL);
	ASSERT(!listened);
}

/* Exit programs run after an ancestor's entry programs, so this is where a child could override. */
CHAIN_TEST(chain_never_runs_an_operation_that_an_ancestor_refused)
{
	add(top, 't', ANSWER, -EPERM);
	add(bottom, 'B', ANSWER, 0);
	add(top, 'T', WATCH, 0);
	call();
	ASSERT(!listened);
	ASSERT_EQ(visit('T')->answered, 1);
}

CHAIN_TEST(chain_exit_verdict_skips_only_its_own_cgroup)
{
	add(bottom, 'A', ANSWER, -REFUSAL);
	add(bottom, 'B', WATCH, 0);
	add(top, 'T', WATCH, 0);
	ASSERT_EQ(call(), -REFUSAL);
	ASSERT(listened);
	ASSERT_STREQ(letters(), "AT");
	ASSERT_EQ(visit('T')->answered, 1);
}

CHAIN_TEST(chain_ignores_the_result_of_an_entry_program_that_passes)
{
	add(bottom, 'a', SET_RET, -REFUSAL);
	add(bottom, 'A', WATCH, 0);
	ASSERT_EQ(call(), 0);
	ASSERT(listened);
	ASSERT_EQ(visit('A')->ret, 0);
}

CHAIN_TEST(chain_checks_each_program_before_the_next_runs)
{
	add(bottom, 'a', ANSWER, -512);
	add(top, 't', WATCH, 0);
	ASSERT_EQ(call(), -EINVAL);
	ASSERT_EQ(visit('t')->ret, -EINVAL);
	ASSERT_EQ(visit('t')->answered, 1);
}

CHAIN_TEST(chain_follows_the_calling_task_and_not_the_socket)
{
	int sibling = test_cgroup_create(middle, "sibling"), made_below = tcp_socket();

	add(bottom, 'b', WATCH, 0);
	add(sibling, 's', WATCH, 0);
	add(middle, 'm', WATCH, 0);
	call();
	ASSERT_STREQ(letters(), "bm");
	test_cgroup_enter(sibling);
	call_on(made_below);
	ASSERT_STREQ(letters(), "sm");
	test_cgroup_enter(top);
	call_on(made_below);
	ASSERT_STREQ(letters(), "");
}

CHAIN_TEST(chain_reaches_cgroups_made_later_and_ends_there_on_detach)
{
	int link = add(top, 't', WATCH, 0), late = test_cgroup_create(bottom, "late");

	add(late, 'l', WATCH, 0);
	test_cgroup_enter(test_cgroup_create(late, "later"));
	call();
	ASSERT_STREQ(letters(), "lt");
	ASSERT_OK(bpf_link_update(link, actor(entry, 'u', WATCH, 0), NULL));
	call();
	ASSERT_STREQ(letters(), "lu");
	close(link);
	call();
	ASSERT_STREQ(letters(), "l");
}

/* The ring's threads were started in another cgroup, and move with their process. */
static CALL_LIST(listen_calls, CALL_listen);

ROAD_TEST(listen, follows_a_process_into_another_cgroup)
{
	char name[16];
	int cgroup;

	snprintf(name, sizeof(name), "%d", road.way);
	cgroup = test_cgroup_create(test_cgroup(), name);
	attach(load_answer(HOOK_OF(LISTEN), -REFUSAL), cgroup, HOOK_OF(LISTEN));
	ASSERT_EQ(GO(tcp_socket(), 1), 0);
	test_cgroup_enter(cgroup);
	ASSERT_EQ(GO(tcp_socket(), 1), -REFUSAL);
	test_cgroup_enter(test_cgroup());
	ASSERT_EQ(GO(tcp_socket(), 1), 0);
}

static void *call_from_a_threaded_cgroup(void *unused)
{
	int fd = ASSERT_OK(openat(bottom, "thread/cgroup.threads", O_WRONLY));

	ASSERT_OK(write(fd, "0", 1));
	call();
	return NULL;
}

CHAIN_TEST(chain_follows_each_thread_of_a_process)
{
	int threaded = test_cgroup_create(bottom, "thread");
	pthread_t thread;

	ASSERT_OK(write(openat(threaded, "cgroup.type", O_WRONLY), "threaded", 8));
	add(threaded, 't', WATCH, 0);
	add(bottom, 'b', WATCH, 0);
	ASSERT_EQ(pthread_create(&thread, NULL, call_from_a_threaded_cgroup, NULL), 0);
	ASSERT_EQ(pthread_join(thread, NULL), 0);
	ASSERT_STREQ(letters(), "tb");
	call();
	ASSERT_STREQ(letters(), "b");
}

CHAIN_TEST(chain_ends_at_the_root)
{
	add(ASSERT_OK(openat(top, "..", O_RDONLY)), 'r', WATCH, 0);
	add(bottom, 'b', WATCH, 0);
	call();
	/* The rest of the machine may be listening too. */
	ASSERT(strstr(letters(), "br"));
}
