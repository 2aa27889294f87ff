// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* Signals, restarted calls, io_uring's retries, and the caller's registers. */
#include <pthread.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "rig.h"

#define ERESTARTSYS 512
#define ERESTARTNOINTR 513
#define ERESTART_RESTARTBLOCK 516

static CALL_LIST(blocking_calls, CALL_connect, CALL_sendto, CALL_sendmsg, CALL_sendmmsg);

static struct interrupter {
	pthread_t victim, thread;
	pid_t victim_id;
	const struct script *entry;
	int blocker;
	void (*release)(int blocker);
} job;

static void ignore(int number)
{
}

static bool blocked_after(unsigned int hits)
{
	return __atomic_load_n(&job.entry->hits, __ATOMIC_SEQ_CST) >= hits &&
	       is_asleep(job.victim_id);
}

/* Lets the call block, interrupts it, lets it block again, and only then makes way for it. */
static void *interrupt(void *unused)
{
	WAIT_UNTIL(blocked_after(1));
	ASSERT_EQ(pthread_kill(job.victim, SIGUSR1), 0);
	if (!job.release)
		return NULL;
	WAIT_UNTIL(blocked_after(on_uring() ? 1 : 2));
	job.release(job.blocker);
	return NULL;
}

static void start_interrupter(const struct script *entry, int flags, int blocker,
			      void (*release)(int))
{
	struct sigaction action = { .sa_handler = ignore, .sa_flags = flags };

	ASSERT_OK(sigaction(SIGUSR1, &action, NULL));
	job = (struct interrupter){ pthread_self(), 0, gettid(), entry, blocker, release };
	ASSERT_EQ(pthread_create(&job.thread, NULL, interrupt, NULL), 0);
}

static void join_interrupter(void)
{
	ASSERT_EQ(pthread_join(job.thread, NULL), 0);
}

static void drain(int fd)
{
	if (int_option(fd, SOL_SOCKET, SO_ACCEPTCONN))
		ASSERT_OK(accept(fd, NULL, NULL));
	else
		ASSERT_OK(recv(fd, NULL, 0, 0));
}

static int full_unix_socket(int type, struct address address)
{
	int fd = bound_socket(type, address), filler;

	if (type == SOCK_STREAM) {
		ASSERT_OK(listen(fd, 0));
		connected_socket(type, address);
		return fd;
	}
	filler = connected_socket(type | SOCK_NONBLOCK, address);
	while (write(filler, "", 0) == 0)
		continue;
	return fd;
}

/* No socket has the name that was asked for, nor the one that a second rewrite would give. */
ROAD_TEST_ON(blocking_calls, restart, rewrites_the_original_address_afresh)
{
	int type = road.call == CALL_connect ? SOCK_STREAM : SOCK_DGRAM;
	struct script *entry = road.call == CALL_connect ? PUPPET(CONNECT) : PUPPET(SENDMSG);
	/* On a full unix socket, io_uring in Linux 6.12 retries without its payload. */
	struct message message = text_message(on_uring() ? "" : "text");
	int fd = ASSERT_OK(socket(AF_UNIX, type, 0));
	struct address next;
	char name[64];

	snprintf(name, sizeof(name), "name0 %s", road_name());
	message.address = next = abstract(name);
	next.bytes[7]++;
	script_next_host(entry);
	start_interrupter(entry, SA_RESTART, full_unix_socket(type, next), drain);
	if (road.call == CALL_connect)
		ASSERT_EQ(GO(fd, &message.address, message.address.len), 0);
	else
		ASSERT_EQ(road_send(fd, &message), message.len);
	join_interrupter();
	ASSERT_ADDRESS(script_seen_address(entry), message.address);
	if (!on_uring())
		ASSERT_EQ(entry->hits, 2);
}

static int idle_listener(struct script **entry, struct script **exit)
{
	int fd = bound_socket(SOCK_STREAM, inet("127.0.0.1", 0));

	ASSERT_OK(listen(fd, 1));
	*entry = PUPPET(ACCEPT);
	*exit = PUPPET(ACCEPT_EXIT);
	WHEN(*exit, ret, -ERESTARTSYS);
	return fd;
}

static void connect_to(int listener)
{
	connected_socket(SOCK_STREAM, local_address(listener));
}

TEST(exit_hook_sees_an_interruption_and_leaves_it_to_restart_or_not)
{
	struct script *entry, *exit;
	int listener = idle_listener(&entry, &exit);

	start_interrupter(entry, SA_RESTART, listener, connect_to);
	ASSERT_GE(CALL(accept, listener, NULL, NULL), 0);
	join_interrupter();
	ASSERT_EQ(exit->hits, 1);

	listener = idle_listener(&entry, &exit);
	start_interrupter(entry, 0, listener, NULL);
	ASSERT_EQ(CALL(accept, listener, NULL, NULL), -EINTR);
	join_interrupter();
}

TEST(exit_hook_can_end_an_interrupted_call_but_not_change_how_it_restarts)
{
	static const int rets[] = { -REFUSAL, -ERESTARTNOINTR, -ERESTART_RESTARTBLOCK };

	for (size_t i = 0; i < ARRAY_SIZE(rets); i++) {
		struct script *entry, *exit;
		int listener = idle_listener(&entry, &exit);

		SET(exit, ret, rets[i]);
		start_interrupter(entry, SA_RESTART, listener, NULL);
		ASSERT_EQ(CALL(accept, listener, NULL, NULL), i ? -EINVAL : -REFUSAL);
		join_interrupter();
	}
}

static void send_digits(int fd)
{
	ASSERT_OK(write(fd, "0123456789", 10));
}

static CALL_LIST(recvfrom_calls, CALL_recvfrom);

ROAD_TEST_ON(recvfrom_calls, restart, rewrites_the_original_registers_afresh)
{
	struct script *raw = PUPPET(RAW);
	int fd, sender;
	char text[16];

	if (road.way > WAY_I386)
		return;
	udp_pair(&fd, &sender);
	WHEN(raw, nr, road_number());
	((long *)((char *)raw->add + script_field(raw, "args")->offset))[2] = 1;
	start_interrupter(raw, SA_RESTART, sender, send_digits);
	ASSERT_EQ(GO(fd, text, 4, 0, NULL, NULL), 5);
	join_interrupter();
	ASSERT_EQ(raw->hits, 2);
}

ROAD_TEST_ON(recvfrom_calls, restart, cannot_be_invented_by_a_raw_hook)
{
	static const long codes[] = { -512, -513, -514, -516 };

	if (road.way > WAY_I386)
		return;
	for (int type = BPF_CGROUP_SYSCALL_RAW; type <= BPF_CGROUP_SYSCALL_RAW_EXIT; type++) {
		for (size_t i = 0; i < ARRAY_SIZE(codes); i++) {
			script_answer(puppet_attach(hook_of(type)), codes[i]);
			ASSERT_EQ(GO(-1), -EINVAL);
			/* The signal code looks at only the lower half of a 32-bit call's result. */
			script_answer(puppet_attach(hook_of(type)), (unsigned int)codes[i]);
			ASSERT_EQ(GO(-1), on_i386() ? -EINVAL : (long)(unsigned int)codes[i]);
		}
		puppet_forget();
	}
}

static void sleep_under_raw_hooks(void *unused)
{
	struct timespec time = { .tv_sec = 1000 };

	puppet_set_live(true);
	syscall(SYS_nanosleep, &time, NULL);
	FAIL("the sleep ended: %s", strerror(errno));
}

TEST(raw_hooks_see_restart_syscall_after_a_stop)
{
	struct script *entry = PUPPET(RAW), *exit = PUPPET(RAW_EXIT);
	int status;

	WHEN(entry, nr, SYS_restart_syscall);
	WHEN(exit, ret, -ERESTART_RESTARTBLOCK);
	job.entry = entry;
	job.victim_id = test_spawn(sleep_under_raw_hooks, NULL);
	WAIT_UNTIL(blocked_after(0));
	ASSERT_OK(kill(job.victim_id, SIGSTOP));
	ASSERT_OK(waitpid(job.victim_id, &status, WUNTRACED));
	ASSERT_OK(kill(job.victim_id, SIGCONT));
	WAIT_UNTIL(blocked_after(1));
	ASSERT_EQ(exit->hits, 1);
}

/* Compilers rely on a syscall leaving its argument registers as they were. */
static void check_registers_survive(void)
{
	register long r10 asm("r10") = 4, r8 asm("r8") = 5, r9 asm("r9") = 6;
	long ax = SYS_getppid, di = 1, si = 2, dx = 3, bx = 7, cx = 8;

	asm volatile("syscall"
		     : "+a"(ax), "+D"(di), "+S"(si), "+d"(dx), "+r"(r10), "+r"(r8), "+r"(r9),
		       "+b"(bx)
		     :
		     : "rcx", "r11", "memory");
	ASSERT(di == 1 && si == 2 && dx == 3 && r10 == 4 && r8 == 5 && r9 == 6 && bx == 7);
	if (!road_exists(CALL_getppid, WAY_I386))
		return;
	ax = 64;
	bx |= 1L << 40;
	asm volatile("int $0x80"
		     : "+a"(ax), "+b"(bx), "+c"(cx), "+d"(dx), "+S"(si), "+D"(di)
		     :
		     : "r8", "r9", "r10", "r11", "memory");
	ASSERT(bx == (7 | 1L << 40) && cx == 8 && dx == 3 && si == 2 && di == 1);
}

TEST(raw_hooks_leave_the_callers_registers_alone)
{
	struct script *entry = PUPPET(RAW);
	long rewritten[6] = { 11, 12, 13, 14, 15, 16 };

	for (int stage = 0; stage < 3; stage++) {
		if (stage == 1)
			script_set_bytes(entry, "args", rewritten, sizeof(rewritten));
		if (stage == 2)
			script_answer(entry, 1);
		puppet_set_live(true);
		check_registers_survive();
		puppet_set_live(false);
	}
	ASSERT_GE(entry->hits, 3);
}

/* Here the syscall itself restores the registers, and nothing may then put others back. */
TEST(raw_rewrite_of_sigreturn_leaves_the_interrupted_registers_alone)
{
	struct script *entry = PUPPET(RAW), *exit = PUPPET(RAW_EXIT);
	long rewritten[6] = { 11, 12, 13, 14, 15, 16 };
	long ax = SYS_kill, di = getpid(), si = SIGUSR1, dx = 3;

	WHEN(entry, nr, SYS_rt_sigreturn);
	script_set_bytes(entry, "args", rewritten, sizeof(rewritten));
	signal(SIGUSR1, ignore);
	puppet_set_live(true);
	asm volatile("syscall" : "+a"(ax), "+D"(di), "+S"(si), "+d"(dx) : : "rcx", "r11", "memory");
	puppet_set_live(false);
	ASSERT(ax == 0 && di == getpid() && si == SIGUSR1 && dx == 3);
	ASSERT_EQ(entry->hits, 1);
	ASSERT_EQ(exit->hits, 2);
}

static CALL_LIST(pollable_calls, CALL_connect, CALL_accept4, CALL_accept_multishot, CALL_sendto,
		 CALL_send_zc, CALL_write, CALL_recv, CALL_recv_multishot, CALL_read,
		 CALL_read_multishot);

/* io_uring takes EAGAIN to mean "try again when ready", and this socket is always ready. */
ROAD_TEST_ON(pollable_calls, retry, stays_cancellable_when_every_answer_is_eagain)
{
	struct script *scripts[] = { PUPPET(CONNECT), PUPPET(ACCEPT), PUPPET(SENDMSG),
				     PUPPET(RECVMSG) };
	struct address to = inet("127.0.0.1", 1);
	bool accepts = road.call == CALL_accept4 || road.call == CALL_accept_multishot;
	int fd, peer;

	if (!on_uring())
		return;
	udp_pair(&fd, &peer);
	ASSERT_OK(write(peer, "text", 4));
	for (size_t i = 0; i < ARRAY_SIZE(scripts); i++)
		script_answer(scripts[i], -EAGAIN);
	uring_start(road.call, accepts ? ARGS(fd) : ARGS(fd, &to, to.len));
	WAIT_UNTIL(scripts[0]->hits + scripts[1]->hits + scripts[2]->hits + scripts[3]->hits);
	uring_cancel();
	uring_finish();
	ASSERT(!is_readable(peer));
	ASSERT_RECEIVES(fd, "text");
}
