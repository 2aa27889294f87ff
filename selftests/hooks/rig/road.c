// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "files.h"
#include "program.h"
#include "puppet.h"
#include "road.h"
#include "uring.h"

#define I386_SOCKETCALL 102
#define X32_BIT 0x40000000
#define RUBBISH 0x5a5aa5a500000000L
#define LOW_STACK_SIZE (1 << 20)

#define CALL_ROW(name, ...) { #name, __VA_ARGS__ },
static const struct {
	const char *name, *arguments;
	int native, i386, x32, socketcall;
	bool uring;
} calls[] = { CALLS(CALL_ROW) };

static const char *const way_names[WAY_COUNT] = {
	"native",
	"wide registers",
	"i386",
	"socketcall",
	"x32",
	"io_uring",
	"io_uring worker",
	"io_uring SQPOLL",
	"io_uring fixed files",
	"i386 io_uring",
	"i386 io_uring worker",
};

struct road road;
static bool has_i386, has_x32, has_uring;

bool on_uring(void)
{
	return road.way >= WAY_URING;
}

bool on_i386(void)
{
	return road.way == WAY_I386 || road.way == WAY_SOCKETCALL || road.way >= WAY_URING_I386;
}

bool on_compat(void)
{
	return on_i386() || road.way == WAY_X32;
}

bool on_a_worker(enum way way)
{
	return way == WAY_URING_WORKER || way == WAY_URING_I386_WORKER;
}

bool road_exists(enum call call, enum way way)
{
	switch (way) {
	case WAY_NATIVE:
	case WAY_WIDE:
		return calls[call].native != NONE;
	case WAY_I386:
		return has_i386 && calls[call].i386 != NONE;
	case WAY_SOCKETCALL:
		return has_i386 && calls[call].socketcall != NONE;
	case WAY_X32:
		return has_x32 && calls[call].x32 != NONE;
	default:
		/* Linux cancels a bundled send that starts on a worker. */
		if (call == CALL_send_bundle && on_a_worker(way))
			return false;
		return has_uring && calls[call].uring && (has_i386 || way < WAY_URING_I386);
	}
}

const char *road_name(void)
{
	static char name[64];

	snprintf(name, sizeof(name), "%s, %s", calls[road.call].name, way_names[road.way]);
	return name;
}

int road_number(void)
{
	if (road.way == WAY_SOCKETCALL)
		return I386_SOCKETCALL;
	return road.way == WAY_I386 ? calls[road.call].i386 : calls[road.call].native;
}

static long with_rubbish(long value)
{
	return (long)(unsigned int)value | RUBBISH;
}

long i386_syscall(long nr, const long args[static 6])
{
	long sixth = with_rubbish(args[5]);

	/* The sixth argument goes in %rbp, which the compiler may be using. */
	asm volatile("xchg %[sixth], %%rbp\n\t"
		     "int $0x80\n\t"
		     "xchg %[sixth], %%rbp"
		     : "+a"(nr), [sixth] "+r"(sixth)
		     : "b"(with_rubbish(args[0])), "c"(with_rubbish(args[1])),
		       "d"(with_rubbish(args[2])), "S"(with_rubbish(args[3])),
		       "D"(with_rubbish(args[4]))
		     : "memory", "r8", "r9", "r10", "r11");
	return (int)nr;
}

static long native_syscall(long nr, const long args[static 6])
{
	long result = syscall(nr, args[0], args[1], args[2], args[3], args[4], args[5]);

	return result == -1 ? -errno : result;
}

static long call_directly(enum call call, const long args[static 6])
{
	unsigned int packed[6];
	long wide[6] = {};

	switch (road.way) {
	case WAY_WIDE:
		for (int i = 0; calls[call].arguments[i]; i++)
			wide[i] = calls[call].arguments[i] == 'i' ? with_rubbish(args[i]) : args[i];
		return native_syscall(calls[call].native, wide);
	case WAY_I386:
		return i386_syscall(calls[call].i386, args);
	case WAY_SOCKETCALL:
		for (int i = 0; i < 6; i++)
			packed[i] = args[i];
		return i386_syscall(I386_SOCKETCALL, ARGS(calls[call].socketcall, packed));
	case WAY_X32:
		return native_syscall(X32_BIT | calls[call].x32, args);
	default:
		return native_syscall(calls[call].native, args);
	}
}

long road_call(enum call call, const long args[static 6])
{
	long result;

	if (!road_exists(call, road.way))
		FAIL("there is no %s on the way \"%s\"", calls[call].name, way_names[road.way]);
	if (on_uring()) {
		uring_start(call, args);
		result = uring_next();
		uring_finish();
		return result;
	}
	puppet_set_live(true);
	result = call_directly(call, args);
	puppet_set_live(false);
	return result;
}

void road_probe(void)
{
	pid_t child = ASSERT_OK(fork());
	int status;

	/* Without the 32-bit entry, the instruction is a fault. */
	if (!child)
		_exit(i386_syscall(calls[CALL_getppid].i386, ARGS(0)) < 0);
	ASSERT_OK(waitpid(child, &status, 0));
	has_i386 = !status;
	has_x32 = syscall(X32_BIT | SYS_getppid) >= 0;
	has_uring = syscall(SYS_io_uring_setup, 1, NULL) < 0 && errno == EFAULT;
}

/* The other tests pass over a way that the kernel lacks. These say so. */
static void way_reaches_the_kernel(const void *way)
{
	road.way = (long)way;
	if (!road_exists(CALL_socket, road.way))
		test_skip("this kernel lacks it");
	ASSERT_EQ(CALL(shutdown, udp_socket(), SHUT_RD), -ENOTCONN);
}

void on_low_stack(void (*fn)(void))
{
	ucontext_t caller, low;

	ASSERT_OK(getcontext(&low));
	low.uc_stack.ss_size = LOW_STACK_SIZE;
	low.uc_stack.ss_sp = mmap(NULL, LOW_STACK_SIZE, PROT_READ | PROT_WRITE,
				  MAP_PRIVATE | MAP_ANONYMOUS | MAP_32BIT, -1, 0);
	ASSERT(low.uc_stack.ss_sp != MAP_FAILED);
	low.uc_link = &caller;
	makecontext(&low, fn, 0);
	ASSERT_OK(swapcontext(&caller, &low));
}

TEST_TABLE(ways)
{
	for (long way = 0; way < WAY_COUNT; way++)
		test_add(way_reaches_the_kernel, (void *)way, (struct test_opts){},
			 "way_reaches_the_kernel (%s)", way_names[way]);
}

struct journey {
	const struct road_test *test;
	int position; /* counts the pairs of call and way */
};

static void travel(void *arg)
{
	struct journey *journey = arg;
	int home = keep_open(ASSERT_OK(open(".", O_PATH)));
	char name[16];

	/* The parent is in the same cgroup, where a raw program would count its wait. */
	WAIT_UNTIL(is_asleep(getppid()));
	mark_descriptors();
	for (; journey->test->calls[journey->position / WAY_COUNT] != CALL_COUNT;
	     journey->position++) {
		road.call = journey->test->calls[journey->position / WAY_COUNT];
		road.way = journey->position % WAY_COUNT;
		if (!road_exists(road.call, road.way))
			continue;
		test_context("%s", road_name());
		snprintf(name, sizeof(name), "%d", journey->position);
		ASSERT_OK(fchdir(home));
		ASSERT_OK(mkdir(name, 0755));
		ASSERT_OK(chdir(name));
		journey->test->run();
		puppet_forget();
		sweep_descriptors();
	}
	test_context("%s", "");
}

void on_every_road(const void *road_test)
{
	struct journey *journey = mmap(NULL, sizeof(*journey), PROT_READ | PROT_WRITE,
				       MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	int status, failures = 0;

	ASSERT(journey != MAP_FAILED);
	journey->test = road_test;
	/* A failure ends only the child, and the next one starts at the following road. */
	for (;; journey->position++) {
		ASSERT_OK(waitpid(test_spawn(travel, journey), &status, 0));
		if (!status)
			break;
		if (WIFSIGNALED(status) || ++failures == 6)
			FAIL("gave up, with wait status %#x", status);
	}
}
