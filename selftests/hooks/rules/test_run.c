// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* BPF_PROG_TEST_RUN, and through it the checks that follow each program on every hook. */
#include <limits.h>

#include "rig.h"

static bool is(const struct hook *hook, const char *operation)
{
	size_t len = strlen(operation);

	return !strncmp(hook->name, operation, len) &&
	       (!hook->name[len] || !strcmp(hook->name + len, "_exit"));
}

static void run_puppet(const struct hook *hook, struct dry_run *run)
{
	dry_run(puppet_program(hook), hook, run);
}

TEST(test_run_gives_every_context_to_the_program_and_back)
{
	dice_start(0);
	for_each_hook(hook) {
		struct script *script = puppet_script(hook);
		struct dry_run run = {}, given;

		test_context("%s", hook->name);
		for_each_field(field, hook)
			if (!is_derived(field))
				roll_bytes((char *)run.context + field->offset, field->size);
		given = run;
		script_answer(script, -REFUSAL);
		run_puppet(hook, &run);
		ASSERT_EQ(run.verdict, BPF_SYSCALL_EXIT);
		ASSERT_EQ(dry_run_field(hook, &run, "ret"), -REFUSAL);
		ASSERT_EQ(dry_run_field(hook, &run, "answered"), 1);
		for_each_field(field, hook) {
			size_t at = field->offset;

			if (field->kind == FIELD_SOCK) {
				ASSERT_EQ(!!script_seen(script, field->name),
					  field->access == ACCESS_SET);
				ASSERT_EQ(field_get(field, run.context), 0);
			} else if (!is_derived(field)) {
				ASSERT_MEMEQ((char *)script->seen + at, (char *)given.context + at,
					     field->size);
				ASSERT_MEMEQ((char *)run.context + at, (char *)given.context + at,
					     field->size);
			}
		}
		puppet_script(hook);
		run_puppet(hook, &given);
		ASSERT_EQ(given.verdict, BPF_SYSCALL_PASS);
	}
}

TEST(test_run_takes_a_descriptor_for_each_socket)
{
	int fd = udp_socket(), file = ASSERT_OK(open(".", O_RDONLY));

	for_each_hook(hook) {
		for_each_field(field, hook) {
			struct script *script = puppet_script(hook);
			struct dry_run run = {};

			if (field->kind != FIELD_SOCK)
				continue;
			test_context("%s.%s", hook->name, field->name);
			field_put(field, run.context, fd);
			run_puppet(hook, &run);
			ASSERT_EQ(script_seen(script, field->name), cookie_of(fd));
			field_put(field, run.context, file);
			ASSERT_ERRNO(try_dry_run(puppet_program(hook), hook, &run), ENOTSOCK);
			field_put(field, run.context, KEPT_FDS - 1);
			ASSERT_ERRNO(try_dry_run(puppet_program(hook), hook, &run), EBADF);
		}
	}
}

TEST(test_run_extends_a_short_context_and_refuses_bad_options)
{
	struct bpf_cgroup_syscall_listen out;
	char in[sizeof(out) + 8] = {};
	int program = load_pass(HOOK_OF(LISTEN));
	LIBBPF_OPTS(bpf_test_run_opts, opts, .ctx_out = &out, .ctx_size_out = sizeof(out));

	memset(&out, 0xee, sizeof(out));
	ASSERT_OK(bpf_prog_test_run_opts(program, &opts));
	ASSERT_EQ(out.backlog, 0);
	in[offsetof(struct bpf_cgroup_syscall_listen, backlog)] = 1;
	opts.ctx_in = in;
	opts.ctx_size_in = 8;
	ASSERT_OK(bpf_prog_test_run_opts(program, &opts));
	ASSERT_EQ(out.backlog, 0);
	opts.repeat = 2;
	ASSERT_ERRNO(bpf_prog_test_run_opts(program, &opts), EINVAL);
	opts.repeat = 1;
	opts.ctx_size_out = 4;
	ASSERT_ERRNO(bpf_prog_test_run_opts(program, &opts), ENOSPC);
	ASSERT_EQ(opts.ctx_size_out, sizeof(out));
	in[sizeof(out)] = 1;
	opts.ctx_size_in = sizeof(in);
	ASSERT_ERRNO(bpf_prog_test_run_opts(program, &opts), E2BIG);
}

TEST(test_run_does_not_trust_the_data_length_that_it_is_given)
{
	for_each_hook(hook) {
		struct script *script = puppet_script(hook);
		struct dry_run run = { .data = "data", .data_size = 4 };
		struct step *read = script_read(script);

		if (!(hook->kfuncs & BPF_SYSCALL_CAN_READ))
			continue;
		test_context("%s", hook->name);
		field_put(field_named(hook, "data_len"), run.context, 1000);
		run_puppet(hook, &run);
		ASSERT_EQ(SEEN(script, data_len), 4);
		ASSERT_EQ(read->result, 4);
		ASSERT_STREQ(script->out, "data");
		ASSERT_STREQ(run.out, "data");
	}
}

TEST(every_length_is_rechecked_after_a_program)
{
	for_each_hook(hook) {
		for_each_field(field, hook) {
			if (field->kind != FIELD_LEN || field->access != ACCESS_RW)
				continue;
			for (unsigned int excess = 0; excess <= 1; excess++) {
				struct dry_run run = {};

				test_context("%s.%s", hook->name, field->name);
				script_change(puppet_script(hook), field->name, -1,
					      field->limit + excess);
				run_puppet(hook, &run);
				ASSERT_EQ(dry_run_field(hook, &run, "answered"), excess);
				ASSERT_EQ(dry_run_field(hook, &run, "ret"), excess ? -EINVAL : 0);
				ASSERT_LE(field_get(field, run.context), field->limit);
			}
		}
	}
}

#define PAYLOAD 10

static bool may_give(const struct hook *hook, long ret)
{
	if (is(hook, "raw"))
		return ret > -512 || ret < -516;
	if (ret < 0)
		return ret >= -511;
	if (is(hook, "sendmsg") || is(hook, "recvmsg"))
		return ret <= PAYLOAD;
	if (is(hook, "socket") || is(hook, "socketpair") || is(hook, "accept") ||
	    is(hook, "open") || is(hook, "path"))
		return false;
	return ret == 0;
}

TEST(every_result_is_validated_after_a_program)
{
	static const long rets[] = { INT_MIN, -4096, -4095, -516, -514,	   -513,	-512,
				     -511,    -1,    0,	    1,	  PAYLOAD, PAYLOAD + 1, INT_MAX };

	for_each_hook(hook) {
		for (size_t i = 0; i < ARRAY_SIZE(rets); i++) {
			struct dry_run run = {};

			test_context("%s answers %ld", hook->name, rets[i]);
			if (is(hook, "sendmsg") || is(hook, "recvmsg"))
				field_put(field_named(hook, "len"), run.context, PAYLOAD);
			if (hook->is_exit)
				field_put(field_named(hook, "ret"), run.context, -REFUSAL);
			script_answer(puppet_script(hook), rets[i]);
			run_puppet(hook, &run);
			ASSERT_EQ(dry_run_field(hook, &run, "ret"),
				  may_give(hook, rets[i]) ? rets[i] : -EINVAL);
		}
	}
}

TEST(every_exit_hook_may_leave_the_operations_own_result)
{
	static const long rets[] = { -512, -524, 0, 1000 };

	for_each_hook(hook) {
		for (size_t i = 0; hook->is_exit && i < ARRAY_SIZE(rets); i++) {
			struct dry_run run = {};

			test_context("%s leaves %ld", hook->name, rets[i]);
			field_put(field_named(hook, "ret"), run.context, rets[i]);
			puppet_script(hook)->exits = i % 2;
			run_puppet(hook, &run);
			ASSERT_EQ(dry_run_field(hook, &run, "ret"), rets[i]);
		}
	}
}
