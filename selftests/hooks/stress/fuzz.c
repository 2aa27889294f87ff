// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/*
 * Programs write arbitrary values to every writable field and call every kfunc with arbitrary
 * arguments, while the workload runs. The test has only its own tmpfs and loopback to reach. A
 * debugging kernel's reports are the main check.
 */
#include <limits.h>

#include "rig.h"
#include "subjects.h"
#include "workload.h"

#define POOL_ITEMS 64
#define ITEM_SIZE 256

static unsigned int item_sizes[POOL_ITEMS];

static long any_number(void)
{
	long number;

	roll_bytes(&number, sizeof(number));
	return ONE_OF(roll(4), roll(20), roll(140), roll(5000), -roll(140), -505 - roll(20),
		      1L << roll(63), INT_MAX, INT_MIN, number);
}

/* Random bytes alone would seldom get past the first check on an address, a path or a message. */
static void fill_pool(void)
{
	roll_bytes(puppet_pool(), SCRIPT_POOL_SIZE);
	for (int i = 0; i < POOL_ITEMS; i++) {
		struct address address = inet(one_in(2) ? "127.0.0.1" : "::1", ONE_OF(0, 5000));
		char *item = puppet_pool() + i * ITEM_SIZE;
		struct control control = {};

		switch (i % 4) {
		case 0:
			memcpy(item, &address, item_sizes[i] = address.len);
			break;
		case 1:
			control_add_int(&control, ONE_OF(SOL_SOCKET, IPPROTO_IP, IPPROTO_IPV6),
					roll(12), ONE_OF(1, 9, 1000, -1));
			memcpy(item, control.bytes, item_sizes[i] = control.len);
			break;
		case 2:
			item_sizes[i] = sprintf(item, "%s", one_in(2) ? "/" : "name");
			break;
		default:
			item_sizes[i] = ONE_OF(4, 40, 255);
		}
	}
}

static void add_any_step(struct script *script)
{
	unsigned int item = roll(POOL_ITEMS);
	struct step step = {
		.kind = 1 + roll(STEP_KINDS - 1),
		.offset = one_in(2) ? 0 : any_number(),
		.len = one_in(2) ? 0 : any_number(),
		.size = one_in(4) ? any_number() : item_sizes[item],
		.source = one_in(8) ? roll(SCRIPT_POOL_SIZE) : item * ITEM_SIZE,
		.number = any_number(),
	};

	script_step(script, step, NULL);
}

static void write_any_script(const struct hook *hook)
{
	struct script *script = puppet_script(hook);

	/* A hook that always interfered would hide the ones after it. */
	if (one_in(3))
		return;
	for_each_field(field, hook) {
		char *add = (char *)script->add + field->offset;

		if (field->access != ACCESS_RW || !one_in(3))
			continue;
		if (field->kind != FIELD_ARRAY)
			script_change(script, field->name, one_in(4) ? 0 : -1, any_number());
		else if (one_in(2))
			add[roll(field->size) % ONE_OF(8, 1000)] = roll(256);
		else
			roll_bytes(add, field->size);
	}
	for (int steps = roll(SCRIPT_STEPS + 1); steps; steps--)
		add_any_step(script);
	script->repeat_last = script->step_count && one_in(32) ? roll(300) : 0;
	script->exits = one_in(4);
}

static bool is_restart_code(long result)
{
	return result <= -512 && result >= -516;
}

static bool makes_a_descriptor(enum call call)
{
	return call == CALL_socket || call == CALL_accept || call == CALL_accept4 ||
	       (call >= CALL_open && call <= CALL_open_by_handle_at);
}

static void check_outcome(const struct outcome *outcome)
{
	enum call call = outcome->road.call;

	ASSERT(!is_restart_code(outcome->result));
	ASSERT_GE(outcome->result, -4095);
	if (makes_a_descriptor(call) && outcome->result != -ECANCELED)
		ASSERT_EQ(outcome->descriptors_made, outcome->result >= 0);
	if (call == CALL_socketpair)
		ASSERT_EQ(outcome->descriptors_made, outcome->result ? 0 : 2);
	if (call == CALL_sendto || call == CALL_write || call == CALL_read)
		ASSERT_LE(outcome->result, outcome->args[2]);
}

static void fuzz_typed_hooks(unsigned long calls)
{
	static struct outcome outcome;
	unsigned long hits[SCRIPT_COUNT] = {};
	const struct hook *typed = HOOK_OF(RAW_EXIT) + 1;

	uring_impatience_ms = 500;
	workload_prepare();
	for (const struct hook *hook = typed; hook->name; hook++)
		puppet_attach(hook);
	for (unsigned long number = 0; number < calls; number++) {
		dice_start(number | 1UL << 31);
		if (number % WORKLOAD_ROUND == 0) {
			fill_pool();
			workload_start_round();
		}
		/* Scripts last a few calls, since writing them all costs more than a call does. */
		for (const struct hook *hook = typed; number % 4 == 0 && hook->name; hook++) {
			hits[hook - hooks] += puppet_report(hook)->hits;
			write_any_script(hook);
		}
		workload_run(number, &outcome);
		check_outcome(&outcome);
	}
	for (const struct hook *hook = typed; hook->name; hook++) {
		test_context("%s", hook->name);
		ASSERT_GT(hits[hook - hooks], 0);
	}
}

TEST(fuzzed_typed_programs_break_nothing, .timeout = 600)
{
	fuzz_typed_hooks(WORKLOAD_ROUND);
}

TEST(fuzzed_typed_programs_break_nothing_in_many_more_calls, .timeout = 3600, .slow = true)
{
	fuzz_typed_hooks(15 * WORKLOAD_ROUND);
}

/* The workload leaves out the calls that need set-up of their own: multishot, bundles, AIO. */
static void fuzz_a_transfer(const struct hook *entry, long (*transfer)(int, struct message *),
			    struct message message)
{
	static unsigned long number;
	long result;

	uring_impatience_ms = 100;
	if (!number)
		fill_pool();
	for (int i = 0; i < 3; i++) {
		struct message copy = message;

		dice_start(++number);
		subjects_reset(number);
		for (const struct hook *hook = entry; hook <= entry + 1; hook++) {
			puppet_attach(hook);
			write_any_script(hook);
		}
		result = transfer(make_subject(ONE_OF(TCP_STREAM, UDP_PAIR, UNIX_STREAM)), &copy);
		ASSERT(!is_restart_code(result));
		ASSERT_LE(result, message.len);
	}
}

ROAD_TEST(sendmsg, survives_fuzzed_programs)
{
	fuzz_a_transfer(HOOK_OF(SENDMSG), road_send, text_message("some text"));
}

ROAD_TEST(recvmsg, survives_fuzzed_programs)
{
	fuzz_a_transfer(HOOK_OF(RECVMSG), road_receive, empty_message());
}

/* Arbitrary registers are safe only in calls that take no pointer and change nothing. */
TEST(fuzzed_raw_programs_break_nothing)
{
	__u64 set[BPF_SYSCALL_RAW_SET_SIZE / 8] = {};
	const struct hook *entry = HOOK_OF(RAW), *exit = HOOK_OF(RAW_EXIT);

	road.call = CALL_getpgid;
	raw_set_add(set, false, road_number());
	road.way = WAY_I386;
	raw_set_add(set, true, road_number());
	ASSERT_OK(try_attach_set(puppet_program(entry), test_cgroup(), entry, set, sizeof(set)));
	ASSERT_OK(try_attach_set(puppet_program(exit), test_cgroup(), exit, set, sizeof(set)));
	for (int number = 0; number < 1000; number++) {
		dice_start(number);
		test_context("seed %lu, case %d", test_seed(), number);
		road.way = road_exists(road.call, WAY_I386) ? roll(WAY_I386 + 1) : WAY_NATIVE;
		write_any_script(entry);
		write_any_script(exit);
		ASSERT(!is_restart_code(GO(0)));
		ASSERT_EQ(SEEN(puppet_report(exit), nr), road_number());
	}
}

TEST(fuzzed_test_runs_break_nothing, .timeout = 300)
{
	write_file("name", "");
	dice_start(0);
	fill_pool();
	for (int number = 0; number < 25; number++) {
		for_each_hook(hook) {
			unsigned int item = roll(POOL_ITEMS);
			struct dry_run run = { .data = puppet_pool() + item * ITEM_SIZE,
					       .data_size = one_in(8) ? roll(9000) :
									item_sizes[item] };

			test_context("seed %lu, round %d, %s", test_seed(), number, hook->name);
			for_each_field(field, hook)
				if (field->kind != FIELD_ARRAY && field->kind != FIELD_SOCK &&
				    one_in(2))
					field_put(field, run.context, any_number());
			if (one_in(3))
				run = (struct dry_run){};
			write_any_script(hook);
			if (try_dry_run(puppet_program(hook), hook, &run))
				continue;
			ASSERT_LE(run.verdict, BPF_SYSCALL_PASS);
			for_each_field(field, hook)
				if (field->kind == FIELD_LEN && field->access == ACCESS_RW)
					ASSERT_LE(field_get(field, run.context), field->limit);
		}
	}
}
