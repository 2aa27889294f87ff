// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* Programs that only pass change nothing: the same calls, with and without them, must agree. */
#include "arena.h"
#include "rig.h"
#include "workload.h"

enum audience {
	NOBODY,
	PASSING_PROGRAMS,
	READING_PROGRAMS
};

static struct outcome plain[WORKLOAD_ROUND];
static int links[SCRIPT_COUNT], link_count;

static void seat(enum audience audience)
{
	while (link_count)
		close(links[--link_count]);
	for_each_hook(hook) {
		struct script *script = puppet_script(hook);
		int program;

		/* Raw programs shut x32 out, so only one of the two audiences has them. */
		if (audience == NOBODY || (audience == READING_PROGRAMS && field_named(hook, "nr")))
			continue;
		/* These look at all that they can, and store each writable field back. */
		script_object_path(script, 0);
		script_read(script);
		program = audience == PASSING_PROGRAMS ? load_pass(hook) :
							 dup(puppet_program(hook));
		links[link_count++] = keep_open(attach(program, test_cgroup(), hook));
		close(program);
	}
}

static bool agree(const struct outcome *a, const struct outcome *b)
{
	ASSERT_MEMEQ(b->args, a->args, sizeof(a->args));
	if (a->result != b->result || a->descriptors_made != b->descriptors_made) {
		test_note("returns %ld and makes %d descriptors, and with programs %ld and %d",
			  a->result, a->descriptors_made, b->result, b->descriptors_made);
		return false;
	}
	if (memcmp(a->at_peer, b->at_peer, sizeof(a->at_peer)) ||
	    memcmp(a->at_sink, b->at_sink, sizeof(a->at_sink))) {
		test_note("returns %ld, and with programs something else arrives", a->result);
		return false;
	}
	if (!memcmp(a->arena, b->arena, ARENA_SIZE))
		return true;
	for (size_t i = 0; i < ARENA_SIZE; i++) {
		if (a->arena[i] != b->arena[i]) {
			test_note("returns %ld and leaves %#x at byte %#zx, and with programs %#x",
				  a->result, a->arena[i], i, b->arena[i]);
			break;
		}
	}
	return false;
}

static bool is_documented(enum audience audience, const struct outcome *outcome)
{
	if (audience == PASSING_PROGRAMS)
		return road.way == WAY_X32;
	/* Once a program has read an option's value, all of the value must be readable. */
	return road.call == CALL_setsockopt && outcome->result == -EFAULT &&
	       !arena_holds(outcome->args[3], outcome->args[4]);
}

static int count_differences(unsigned long first, enum audience audience)
{
	static struct outcome outcome;
	int differences = 0;

	seat(audience);
	workload_start_round();
	for (int i = 0; i < WORKLOAD_ROUND && differences < 10; i++) {
		const long *args = outcome.args;

		workload_run(first + i, &outcome);
		if (is_documented(audience, &outcome) || agree(&plain[i], &outcome))
			continue;
		test_note("  in case %lu, audience %d: %s (%#lx, %#lx, %#lx, %#lx, %#lx, %#lx)",
			  first + i, audience, road_name(), args[0], args[1], args[2], args[3],
			  args[4], args[5]);
		differences++;
	}
	return differences;
}

static void compare_rounds(int rounds)
{
	int differences = 0, successes = 0;

	uring_impatience_ms = 20000;
	workload_prepare();
	for (unsigned long first = 0; first < rounds * 1UL * WORKLOAD_ROUND;
	     first += WORKLOAD_ROUND) {
		seat(NOBODY);
		workload_start_round();
		for (int i = 0; i < WORKLOAD_ROUND; i++) {
			workload_run(first + i, &plain[i]);
			successes += plain[i].result >= 0;
		}
		differences += count_differences(first, PASSING_PROGRAMS);
		differences += count_differences(first, READING_PROGRAMS);
	}
	test_context("seed %lu", test_seed());
	test_note("%d calls, of which %d succeed", rounds * WORKLOAD_ROUND, successes);
	ASSERT_EQ(differences, 0);
	/* A workload that always fails, or never does, would prove little. */
	ASSERT_GT(successes, rounds * WORKLOAD_ROUND / 4);
	ASSERT_LT(successes, rounds * WORKLOAD_ROUND * 3 / 4);
}

TEST(passing_programs_change_no_result_error_or_byte, .timeout = 600)
{
	compare_rounds(1);
}

TEST(passing_programs_change_nothing_in_many_more_calls, .timeout = 3600, .slow = true)
{
	compare_rounds(10);
}
