// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* Which programs load: verdicts, attach types, kfuncs and helpers. */
#include "kernel_btf.h"
#include "rig.h"

#define LICENCE "Dual BSD/GPL"

TEST(verifier_accepts_only_the_two_verdicts)
{
	for_each_hook(hook) {
		test_context("%s", hook->name);
		close(LOAD_PROGRAM(hook, RETURN(BPF_SYSCALL_PASS)));
		close(LOAD_PROGRAM(hook, RETURN(BPF_SYSCALL_EXIT)));
		ASSERT_ERRNO(try_load(hook->type, INSNS(RETURN(2))), EINVAL);
		ASSERT_ERRNO(try_load(hook->type, INSNS(RETURN(3))), EINVAL);
		ASSERT_ERRNO(try_load(hook->type, INSNS(RETURN(-EPERM))), EINVAL);
		ASSERT_ERRNO(try_load(hook->type, INSNS(LOAD(4, 0, 1, 0), EXIT_INSN)), EINVAL);
	}
}

TEST(load_refuses_an_attach_type_outside_the_table)
{
	for (int type = -1; type < 70; type++)
		ASSERT_ERRNO(try_load(type, INSNS(RETURN(1))), EINVAL);
	for (int type = BPF_CGROUP_SYSCALL_BASE - 2; type < __MAX_BPF_CGROUP_SYSCALL + 70; type++) {
		test_context("%#x", type);
		if (!hook_of(type))
			ASSERT_ERRNO(try_load(type, INSNS(RETURN(1))), EINVAL);
	}
}

TEST(load_refuses_a_sleepable_program)
{
	LIBBPF_OPTS(bpf_prog_load_opts, opts, .prog_flags = BPF_F_SLEEPABLE,
		    .expected_attach_type = (int)BPF_CGROUP_SYSCALL_BIND);

	ASSERT_ERRNO(bpf_prog_load(kernel_syscall_prog_type(), NULL, LICENCE, INSNS(RETURN(1)),
				   &opts),
		     EINVAL);
}

static const struct {
	const char *name;
	unsigned int needs;
	int memory; /* the register that points at memory, with its size in the next */
	bool writes;
} kfuncs[] = {
	{ "bpf_syscall_bytes", 0, 0, false },
	{ "bpf_syscall_bytes_ro", 0, 0, false },
	{ "bpf_syscall_data_read", BPF_SYSCALL_CAN_READ, 3, true },
	{ "bpf_syscall_data_replace", BPF_SYSCALL_CAN_REPLACE, 4, false },
	{ "bpf_syscall_reply", BPF_SYSCALL_CAN_REPLY, 2, false },
	{ "bpf_syscall_bind_first", BPF_SYSCALL_CAN_BIND, 2, false },
	{ "bpf_syscall_object_path", BPF_SYSCALL_CAN_OBJECT, 2, true },
	{ "bpf_syscall_add_dirent", BPF_SYSCALL_CAN_ADD, 2, false },
};

/* Passes `size` bytes of a map's eight-byte value as the kfunc's memory. */
static const struct listing *call_of(size_t index, int map, int size)
{
	static struct listing listing;
	int memory = kfuncs[index].memory;

	listing.count = 0;
	EMIT(&listing, MOV_IMM(2, 0), MOV_IMM(3, 4), MOV_IMM(4, 0), MOV_IMM(5, 0));
	if (memory)
		EMIT(&listing, MAP_VALUE(memory, map), MOV_IMM(memory + 1, size));
	EMIT(&listing, KFUNC(kfuncs[index].name), RETURN(1));
	return &listing;
}

static bool loads(const struct hook *hook, const struct listing *listing)
{
	int program = try_load(hook->type, listing->insns, listing->count);

	return program >= 0 && !close(program);
}

static int value_map(unsigned int flags)
{
	LIBBPF_OPTS(bpf_map_create_opts, opts, .map_flags = flags);

	return ASSERT_OK(bpf_map_create(BPF_MAP_TYPE_ARRAY, NULL, 4, 8, 1, &opts));
}

TEST(verifier_offers_each_kfunc_on_exactly_the_hooks_that_list_it, .timeout = 300)
{
	int map = value_map(0);

	for (size_t i = 0; i < ARRAY_SIZE(kfuncs); i++) {
		for_each_hook(hook) {
			test_context("%s on %s", kfuncs[i].name, hook->name);
			ASSERT_EQ(loads(hook, call_of(i, map, 8)),
				  (hook->kfuncs & kfuncs[i].needs) == kfuncs[i].needs);
		}
	}
}

TEST(verifier_checks_the_memory_that_a_kfunc_is_given)
{
	int map = value_map(0), read_only = value_map(BPF_F_RDONLY_PROG);

	for (size_t i = 0; i < ARRAY_SIZE(kfuncs); i++) {
		const struct hook *hook = hooks;

		if (!kfuncs[i].memory)
			continue;
		while (!(hook->kfuncs & kfuncs[i].needs))
			hook++;
		test_context("%s", kfuncs[i].name);
		ASSERT(!loads(hook, call_of(i, map, 9)));
		ASSERT(!loads(hook, call_of(i, map, -1)));
		ASSERT_EQ(loads(hook, call_of(i, read_only, 8)), !kfuncs[i].writes);
	}
}

/* Their context would be taken for ours. */
TEST(verifier_refuses_our_kfuncs_to_other_program_types)
{
	static const struct {
		enum bpf_prog_type type;
		enum bpf_attach_type attach_type;
		unsigned int flags;
	} others[] = {
		{ BPF_PROG_TYPE_CGROUP_SKB, BPF_CGROUP_INET_INGRESS, 0 },
		{ BPF_PROG_TYPE_CGROUP_SOCK_ADDR, BPF_CGROUP_INET4_BIND, 0 },
		{ BPF_PROG_TYPE_CGROUP_SOCKOPT, BPF_CGROUP_SETSOCKOPT, 0 },
		{ BPF_PROG_TYPE_SCHED_CLS, 0, 0 },
		{ BPF_PROG_TYPE_SYSCALL, 0, BPF_F_SLEEPABLE },
	};
	int map = value_map(0);

	for (size_t i = 0; i < ARRAY_SIZE(others); i++) {
		LIBBPF_OPTS(bpf_prog_load_opts, opts, .expected_attach_type = others[i].attach_type,
			    .prog_flags = others[i].flags);

		test_context("program type %d", others[i].type);
		ASSERT_OK(bpf_prog_load(others[i].type, NULL, LICENCE, INSNS(RETURN(1)), &opts));
		for (size_t k = 0; k < ARRAY_SIZE(kfuncs); k++) {
			const struct listing *call = call_of(k, map, 8);

			ASSERT_LT(bpf_prog_load(others[i].type, NULL, LICENCE, call->insns,
						call->count, &opts),
				  0);
		}
	}
}

/* These need state that only the stock cgroup hooks set up. */
TEST(verifier_refuses_legacy_cgroup_storage_and_retval_helpers)
{
	int storage = ASSERT_OK(bpf_map_create(BPF_MAP_TYPE_CGROUP_STORAGE, NULL, 8, 8, 0, NULL));
	int type = BPF_CGROUP_SYSCALL_BIND;

	ASSERT_LT(try_load(type, INSNS(MAP_FD(1, storage), MOV_IMM(2, 0), HELPER(get_local_storage),
				       RETURN(1))),
		  0);
	ASSERT_LT(try_load(type, INSNS(HELPER(get_retval), RETURN(1))), 0);
	ASSERT_LT(try_load(type, INSNS(MOV_IMM(1, 0), HELPER(set_retval), RETURN(1))), 0);
}

TEST(verifier_refuses_to_release_the_callers_socket)
{
	ASSERT_LT(try_load(BPF_CGROUP_SYSCALL_BIND,
			   INSNS(LOAD(8, 1, 1, offsetof(struct bpf_cgroup_syscall_bind, sk)),
				 HELPER(sk_release), RETURN(1))),
		  0);
}
