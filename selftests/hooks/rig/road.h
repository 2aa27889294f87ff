/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* A road is a call and a way of making it. Tests are written once, and run on each road. */
#ifndef SELFTESTS_ROAD_H
#define SELFTESTS_ROAD_H

#include <stdbool.h>

#include "calls.h"
#include "harness.h"

enum way {
	WAY_NATIVE,
	WAY_WIDE, /* native, with rubbish in the upper half of each 32-bit argument */
	WAY_I386, /* int $0x80, with rubbish in the upper half of every register */
	WAY_SOCKETCALL,
	WAY_X32,
	WAY_URING,
	WAY_URING_WORKER,
	WAY_URING_SQPOLL,
	WAY_URING_FIXED, /* registered files in, direct descriptors out */
	WAY_URING_I386,
	WAY_URING_I386_WORKER,
	WAY_COUNT
};

struct road {
	enum call call;
	enum way way;
};

/* The road that the test is on. Native until something sets it. */
extern struct road road;

/* Finds out which ways this kernel has. */
void road_probe(void);
bool road_exists(enum call call, enum way way);
const char *road_name(void);
int road_number(void);
bool on_uring(void);
/* Whether the kernel expects 32-bit structures. */
bool on_compat(void);
bool on_i386(void);
bool on_a_worker(enum way way);

/* Makes a call with the puppets live. Returns its result or a negative errno. */
long road_call(enum call call, const long args[static 6]);

#define ARGS_(a, b, c, d, e, f, ...) \
	((long[]){ (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f) })
#define ARGS(...) ARGS_(__VA_ARGS__, 0, 0, 0, 0, 0, 0)
/* The road's own call, and some other call made the road's way. */
#define GO(...) road_call(road.call, ARGS(__VA_ARGS__))
#define CALL(name, ...) road_call(CALL_##name, ARGS(__VA_ARGS__))

long i386_syscall(long nr, const long args[static 6]);

/* Runs fn on a stack below 4 GiB, so that every pointer suits a 32-bit call. */
void on_low_stack(void (*fn)(void));

/* A list of calls ends with CALL_COUNT. */
#define CALL_LIST(name, ...) const enum call name[] = { __VA_ARGS__, CALL_COUNT }

struct road_test {
	const enum call *calls;
	void (*run)(void);
};

/* Runs a test once on each road, in an empty directory, and reports every road that fails. */
void on_every_road(const void *road_test);

#define ROAD_TEST_AS(symbol, name, calls)                                                       \
	static void run_##symbol(void);                                                         \
	const struct road_test symbol = { calls, run_##symbol };                                \
	TEST_TABLE(symbol)                                                                      \
	{                                                                                       \
		test_add(on_every_road, &(symbol), (struct test_opts){ .timeout = 120 }, name); \
	}                                                                                       \
	static void run_##symbol(void)

/* ROAD_TEST(bind, states_a_behaviour) { ... } runs on each road of bind_calls. */
#define ROAD_TEST(hook, behaviour) ROAD_TEST_ON(hook##_calls, hook, behaviour)
#define ROAD_TEST_ON(calls, hook, behaviour) \
	ROAD_TEST_AS(hook##_##behaviour, #hook "_" #behaviour, calls)

/* The same for the tests that matrix/coverage.c demands: pass, rewrite, answer and exit. */
#define MATRIX_TEST(hook, kind, behaviour) \
	ROAD_TEST_AS(matrix_##hook##_##kind, #hook "_" #behaviour, hook##_calls)

/* io_uring may attempt an operation more than once, and each attempt runs the hooks. */
#define ASSERT_RAN(script)                            \
	do {                                          \
		if (on_uring())                       \
			ASSERT_GE((script)->hits, 1); \
		else                                  \
			ASSERT_EQ((script)->hits, 1); \
	} while (0)

/* The descriptor that a context shows. */
#define SHOWN_FD(fd) (on_uring() ? -1 : (fd))

#endif /* SELFTESTS_ROAD_H */
