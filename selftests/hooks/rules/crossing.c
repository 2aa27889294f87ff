// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* A program verified for one hook must never run on another's context. */
#include "extension.h"
#include "rig.h"

#define BACKLOG offsetof(struct bpf_cgroup_syscall_listen, backlog)
#define SET_BACKLOG(value) STORE_IMM(4, 1, BACKLOG, value)

static int program_array(void)
{
	return ASSERT_OK(bpf_map_create(BPF_MAP_TYPE_PROG_ARRAY, NULL, 4, 4, 1, NULL));
}

static int try_insert(int array, int program)
{
	return bpf_map_update_elem(array, &(int){ 0 }, &program, BPF_ANY);
}

#define TAIL_CALL(array) INSNS(MAP_FD(2, array), MOV_IMM(3, 0), HELPER(tail_call), RETURN(1))

TEST(tail_call_works_within_a_hook_and_its_result_is_checked)
{
	const struct hook *hook = HOOK_OF(LISTEN);
	int array = program_array();

	attach(load(hook, TAIL_CALL(array)), test_cgroup(), hook);
	ASSERT_EQ(CALL(listen, tcp_socket(), 1), 0);
	ASSERT_OK(try_insert(array, load_answer(hook, -REFUSAL)));
	ASSERT_EQ(CALL(listen, tcp_socket(), 1), -REFUSAL);
	ASSERT_OK(try_insert(array, load_answer(hook, 5)));
	ASSERT_EQ(CALL(listen, tcp_socket(), 1), -EINVAL);
}

TEST(tail_call_cannot_cross_to_another_hook)
{
	int called = program_array(), filled = program_array();

	load(HOOK_OF(LISTEN), TAIL_CALL(called));
	ASSERT_OK(try_insert(filled, load_pass(HOOK_OF(LISTEN))));
	for_each_hook(hook) {
		test_context("%s", hook->name);
		if (hook == HOOK_OF(LISTEN))
			continue;
		ASSERT_ERRNO(try_insert(called, puppet_program(hook)), EINVAL);
		ASSERT_ERRNO(try_load(hook->type, TAIL_CALL(filled)), EINVAL);
	}
}

TEST(extension_rewrites_the_context_of_its_target)
{
	int target = load_extensible(HOOK_OF(LISTEN));
	int extension = ASSERT_OK(try_load_extension(target, INSNS(SET_BACKLOG(9), RETURN(0))));
	struct script *exit = PUPPET(LISTEN_EXIT);
	int link = ASSERT_OK(try_extend(extension, target));

	attach(target, test_cgroup(), HOOK_OF(LISTEN));
	ASSERT_EQ(CALL(listen, tcp_socket(), 1), 0);
	ASSERT_EQ(SEEN(exit, backlog), 9);
	close(link);
	ASSERT_EQ(CALL(listen, tcp_socket(), 1), 0);
	ASSERT_EQ(SEEN(exit, backlog), 1);
}

TEST(extension_is_held_to_its_targets_fields_and_kfuncs)
{
	int listen = load_extensible(HOOK_OF(LISTEN)), exit = load_extensible(HOOK_OF(LISTEN_EXIT));
	struct bpf_insn bind_first[] = {
		MOV_REG(2, 10), ALU_IMM(BPF_ADD, 2, -8),	 STORE_IMM(8, 2, 0, 0),
		MOV_IMM(3, 8),	KFUNC("bpf_syscall_bind_first"), RETURN(0)
	};

	ASSERT_LT(try_load_extension(exit, INSNS(SET_BACKLOG(9), RETURN(0))), 0);
	ASSERT_LT(try_load_extension(listen, INSNS(LOAD(4, 0, 1, 100), EXIT_INSN)), 0);
	ASSERT_OK(try_load_extension(listen, bind_first, ARRAY_SIZE(bind_first)));
	ASSERT_LT(try_load_extension(exit, bind_first, ARRAY_SIZE(bind_first)), 0);
}

TEST(extension_can_be_reused_only_on_the_hook_that_it_was_verified_for)
{
	int first = load_extensible(HOOK_OF(LISTEN));
	int extension = ASSERT_OK(try_load_extension(first, INSNS(SET_BACKLOG(9), RETURN(0))));

	ASSERT_LT(try_extend(extension, load_extensible(HOOK_OF(LISTEN_EXIT))), 0);
	ASSERT_OK(try_extend(extension, first));
	ASSERT_LT(try_extend(extension, load_extensible(HOOK_OF(PATH))), 0);
	ASSERT_OK(try_extend(extension, load_extensible(HOOK_OF(LISTEN))));
}

TEST(extension_cannot_tail_call_into_another_hook)
{
	int array = program_array(), target = load_extensible(HOOK_OF(LISTEN));

	ASSERT_OK(try_insert(array, load_pass(HOOK_OF(UNAME))));
	ASSERT_LT(try_load_extension(target, TAIL_CALL(array)), 0);
	array = program_array();
	ASSERT_OK(try_load_extension(target, TAIL_CALL(array)));
	ASSERT_LT(try_insert(array, load_pass(HOOK_OF(UNAME))), 0);
}

TEST(extension_cannot_be_the_target_of_a_tail_call)
{
	int array = program_array(), target = load_extensible(HOOK_OF(UNAME));
	int extension = ASSERT_OK(try_load_extension(target, INSNS(RETURN(0))));

	load(HOOK_OF(LISTEN), TAIL_CALL(array));
	ASSERT_LT(try_insert(array, extension), 0);
}
