// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* The other ways to intercept a syscall, each doing the least that lets the call go on. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stddef.h>
#include <sys/ioctl.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "bench.h"

#define MAGIC 0x5eccf11e

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define IF_EQUAL(value) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 0, 1)
#define RETURN(action) BPF_STMT(BPF_RET | BPF_K, action)

#define INSTALL(flags, ...)                                                          \
	({                                                                           \
		struct sock_filter code[] = { __VA_ARGS__ };                         \
		struct sock_fprog filter = { sizeof(code) / sizeof(code[0]), code }; \
		MUST(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &filter)); \
	})

/* A filter cannot count, so one refusal shows that it is in force. */
static void expect_refusal(long nr)
{
	if (syscall(nr, MAGIC) != -1 || errno != EDOM)
		errx(1, "the seccomp filter does not run");
}

/* It reads an argument, so the kernel has to run it on every call. */
void enter_seccomp_filter(volatile uint64_t *runs __attribute__((unused)))
{
	INSTALL(0, LOAD(args[0]), IF_EQUAL(MAGIC), RETURN(SECCOMP_RET_ERRNO | EDOM),
		RETURN(SECCOMP_RET_ALLOW));
	expect_refusal(SYS_getppid);
}

/* It reads only the number, so the kernel remembers its verdict and does not run it. */
void enter_seccomp_cached(volatile uint64_t *runs __attribute__((unused)))
{
	INSTALL(0, LOAD(nr), IF_EQUAL(SYS_gettid), RETURN(SECCOMP_RET_ERRNO | EDOM),
		RETURN(SECCOMP_RET_ALLOW));
	expect_refusal(SYS_gettid);
}

/* The only code whose syscalls are not dispatched: one to repeat the call, and sigreturn. */
extern const char exempt_start[], exempt_end[];
long exempt_syscall(long a, long b, long c, long d, long e, long f, long nr);
void exempt_sigreturn(void);
asm(".pushsection .text\n"
    "exempt_start:\n"
    "exempt_syscall: mov %rcx, %r10; mov 8(%rsp), %rax; syscall; ret\n"
    "exempt_sigreturn: mov $15, %eax; syscall; ud2\n"
    "exempt_end:\n"
    ".popsection");

static volatile uint64_t *dispatched;

static void on_sigsys(int signal __attribute__((unused)), siginfo_t *info, void *context)
{
	greg_t *regs = ((ucontext_t *)context)->uc_mcontext.gregs;

	++*dispatched;
	regs[REG_RAX] = exempt_syscall(regs[REG_RDI], regs[REG_RSI], regs[REG_RDX], regs[REG_R10],
				       regs[REG_R8], regs[REG_R9], info->si_syscall);
}

void enter_user_dispatch(volatile uint64_t *runs)
{
	/* The kernel's own struct, because the C library puts in its own restorer. */
	const unsigned long has_restorer = 0x04000000;
	unsigned long action[] = { (unsigned long)on_sigsys, SA_SIGINFO | has_restorer,
				   (unsigned long)exempt_sigreturn, 0 };

	dispatched = runs;
	MUST(syscall(SYS_rt_sigaction, SIGSYS, action, NULL, sizeof(action[3])));
	MUST(prctl(PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_ON, exempt_start,
		   (unsigned long)exempt_end - (unsigned long)exempt_start, NULL));
}

/* Starts a supervisor, which dies with the caller. Returns true in the supervisor. */
static bool fork_supervisor(void)
{
	if (MUST(fork()))
		return false;
	MUST(prctl(PR_SET_PDEATHSIG, SIGKILL));
	return true;
}

void enter_seccomp_notify(volatile uint64_t *runs)
{
	int target = MUST(pidfd_open(getpid(), 0));
	/* Once the filter is on, the target cannot tell its listener's number: it is the next. */
	int number = MUST(dup(target));
	int listener;

	close(number);
	if (!fork_supervisor()) {
		INSTALL(SECCOMP_FILTER_FLAG_NEW_LISTENER, RETURN(SECCOMP_RET_USER_NOTIF));
		return;
	}
	while ((listener = pidfd_getfd(target, number, 0)) < 0 && errno == EBADF)
		usleep(1000);
	MUST(listener);
	for (;;) {
		struct seccomp_notif_resp response = { .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE };
		struct seccomp_notif call = {};

		if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call))
			_exit(0);
		++*runs;
		response.id = call.id;
		ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &response);
	}
}

void enter_ptrace(volatile uint64_t *runs)
{
	pid_t target = getpid();
	int status;

	if (!fork_supervisor()) {
		while (!*runs)
			usleep(1000);
		return;
	}
	MUST(ptrace(PTRACE_ATTACH, target, NULL, NULL));
	while (waitpid(target, &status, 0) == target && WIFSTOPPED(status)) {
		++*runs;
		ptrace(PTRACE_SYSCALL, target, NULL, NULL);
	}
	_exit(0);
}
