// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* The arguments of the syscalls. */
#include <linux/audit.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include <syscallbpf.h>

#include "../commands.h"
#include "signatures.h"

#define UNKNOWN "xxxxxx"

/* A signature, and the calls that have it. */
static const char *const table[][2] = {
	{ "ipppp", "_newselect select" },
	{ "iAI", "accept getpeername getsockname" },
	{ "iAIx", "accept4" },
	{ "sc", "access" },
	{ "s", "acct chdir chroot mq_unlink rmdir swapoff unlink" },
	{ "p", "adjtimex brk set_tid_address shmdt sysinfo time times" },
	{ "u", "alarm eventfd" },
	{ "xp", "arch_prctl" },
	{ "iau", "bind connect" },
	{ "ipu", "bpf getdents getdents64" },
	{ "pp", "capget capset getcpu gettimeofday settimeofday sigaltstack" },
	{ "sm", "chmod creat mkdir" },
	{ "sii", "chown lchown" },
	{ "hT", "clock_getres clock_gettime" },
	{ "hxtp", "clock_nanosleep" },
	{ "ht", "clock_settime" },
	{ "xpppp", "clone" },
	{ "pz", "clone3 mlock munlock munmap rt_sigpending rt_sigsuspend set_robust_list" },
	{ "i", "close dup epoll_create exit exit_group fchdir fdatasync fsync getpgid "
	       "getsid iopl pkey_free sched_get_priority_max sched_get_priority_min "
	       "sched_getscheduler setfsgid setfsuid setgid setuid syncfs timer_delete "
	       "timer_getoverrun" },
	{ "uux", "close_range" },
	{ "ipipzx", "copy_file_range splice" },
	{ "sx", "delete_module fsopen memfd_create swapon umount2" },
	{ "ii", "dup2 flock getpriority inotify_rm_watch ioprio_get listen setpgid "
		"setregid setreuid shutdown" },
	{ "iix", "dup3 pidfd_getfd" },
	{ "x", "epoll_create1 inotify_init1 memfd_secret mlockall personality unshare "
	       "userfaultfd" },
	{ "iiip", "epoll_ctl" },
	{ "ipiipz", "epoll_pwait" },
	{ "ipitpz", "epoll_pwait2" },
	{ "ipii", "epoll_wait" },
	{ "ux", "eventfd2" },
	{ "svp", "execve" },
	{ "dsvpe", "execveat" },
	{ "dsc", "faccessat" },
	{ "dsce", "faccessat2" },
	{ "illi", "fadvise64" },
	{ "ixll", "fallocate" },
	{ "im", "fchmod" },
	{ "dsm", "fchmodat mkdirat" },
	{ "dsme", "fchmodat2" },
	{ "iii", "fchown ioprio_set setpriority setresgid setresuid" },
	{ "dsiie", "fchownat" },
	{ "iqx", "fcntl fcntl64" },
	{ "isBz", "fgetxattr" },
	{ "isx", "finit_module inotify_add_watch" },
	{ "iBz", "flistxattr read" },
	{ "", "fork getegid geteuid getgid getpgrp getpid getppid gettid getuid "
	      "inotify_init munlockall pause restart_syscall rt_sigreturn sched_yield "
	      "setsid sync vfork vhangup" },
	{ "is", "fremovexattr" },
	{ "isbzx", "fsetxattr" },
	{ "dsx", "fspick open_tree" },
	{ "iF", "fstat" },
	{ "ip", "fstat64 fstatfs getgroups getitimer getrlimit getrusage sched_getparam "
		"sched_setparam setgroups setrlimit socketcall timer_gettime "
		"timerfd_gettime" },
	{ "dspe", "fstatat64 utimensat" },
	{ "il", "ftruncate" },
	{ "pxuppx", "futex" },
	{ "dsp", "futimesat" },
	{ "Sz", "getcwd" },
	{ "Bzx", "getrandom" },
	{ "III", "getresgid getresuid" },
	{ "inipI", "getsockopt" },
	{ "ssBz", "getxattr lgetxattr" },
	{ "up", "io_setup io_uring_setup" },
	{ "iuuxpz", "io_uring_enter" },
	{ "iupu", "io_uring_register" },
	{ "ixp", "ioctl" },
	{ "ixxxx", "keyctl prctl" },
	{ "ik", "kill tkill" },
	{ "ss", "link lremovexattr pivot_root removexattr rename symlink" },
	{ "dsdse", "linkat" },
	{ "sBz", "listxattr llistxattr readlink" },
	{ "ilw", "lseek" },
	{ "ssbzx", "lsetxattr setxattr" },
	{ "sF", "lstat stat" },
	{ "sp", "lstat64 stat64 statfs utime utimes" },
	{ "pzi", "madvise" },
	{ "ixi", "membarrier" },
	{ "pzp", "mincore" },
	{ "smx", "mknod" },
	{ "dsmx", "mknodat" },
	{ "pzx", "mlock2 mseal msync" },
	{ "pzrjil", "mmap mmap2" },
	{ "sssxp", "mount" },
	{ "dsdsx", "move_mount renameat2" },
	{ "pzr", "mprotect" },
	{ "pzzxp", "mremap" },
	{ "dsppe", "name_to_handle_at" },
	{ "tp", "nanosleep" },
	{ "dsFe", "newfstatat" },
	{ "soM", "open" },
	{ "dpo", "open_by_handle_at" },
	{ "dsoM", "openat" },
	{ "dspz", "openat2" },
	{ "piiix", "perf_event_open" },
	{ "ix", "pidfd_open setns" },
	{ "ikpx", "pidfd_send_signal" },
	{ "P", "pipe" },
	{ "Px", "pipe2" },
	{ "pzri", "pkey_mprotect" },
	{ "pui", "poll" },
	{ "putpz", "ppoll" },
	{ "iBzl", "pread64" },
	{ "i>il", "preadv" },
	{ "i<il", "pwritev" },
	{ "i>illx", "preadv2" },
	{ "i<illx", "pwritev2" },
	{ "iipp", "prlimit64" },
	{ "ipzpzx", "process_vm_readv process_vm_writev" },
	{ "ippptp", "pselect6" },
	{ "lipp", "ptrace" },
	{ "ibzl", "pwrite64" },
	{ "dsBz", "readlinkat" },
	{ "i>i", "readv" },
	{ "i<i", "writev" },
	{ "iBzgAI", "recvfrom" },
	{ "ipugt", "recvmmsg" },
	{ "i)g", "recvmsg" },
	{ "i(g", "sendmsg" },
	{ "dsds", "renameat" },
	{ "puxx", "rseq" },
	{ "kppz", "rt_sigaction" },
	{ "Kppz", "rt_sigprocmask" },
	{ "pptz", "rt_sigtimedwait" },
	{ "izp", "sched_getaffinity sched_setaffinity" },
	{ "iip", "sched_setscheduler" },
	{ "uxp", "seccomp" },
	{ "iipz", "sendfile sendfile64" },
	{ "ipug", "sendmmsg" },
	{ "ibzgau", "sendto" },
	{ "bz", "setdomainname sethostname" },
	{ "ipp", "setitimer" },
	{ "inibu", "setsockopt" },
	{ "ipx", "shmat" },
	{ "ipzx", "signalfd4" },
	{ "fyi", "socket" },
	{ "fyiP", "socketpair" },
	{ "dsexp", "statx" },
	{ "sds", "symlinkat" },
	{ "iizx", "tee" },
	{ "iik", "tgkill" },
	{ "hpp", "timer_create" },
	{ "ixpp", "timer_settime timerfd_settime" },
	{ "hx", "timerfd_create" },
	{ "sl", "truncate" },
	{ "m", "umask" },
	{ "U", "uname" },
	{ "dse", "unlinkat" },
	{ "iIxp", "wait4" },
	{ "iipxp", "waitid" },
	{ "ibz", "write" },
};

static const char *look_up(const char *name, size_t len)
{
	for (size_t i = 0; i < ARRAY_SIZE(table); i++) {
		for (const char *word = table[i][1]; *word; word += *word == ' ') {
			size_t word_len = strcspn(word, " ");

			if (word_len == len && !strncmp(word, name, len))
				return table[i][0];
			word += word_len;
		}
	}
	return NULL;
}

static struct signature find_signature(__u32 arch, int nr)
{
	struct signature signature = {};
	const char *name = signature.name;
	size_t len;

	if (syscallbpf_syscall_name(arch, nr, signature.name, sizeof(signature.name))) {
		snprintf(signature.name, sizeof(signature.name), "syscall_%#x", nr);
		signature.args = UNKNOWN;
		return signature;
	}
	len = strlen(name);
	signature.args = look_up(name, len);
	if (!signature.args && len > 2 && !strcmp(name + len - 2, "32"))
		signature.args = look_up(name, len - 2);
	/* These old calls take their arguments from memory. */
	if (arch == AUDIT_ARCH_I386 && (!strcmp(name, "mmap") || !strcmp(name, "select")))
		signature.args = "p";
	signature.args = signature.args ?: UNKNOWN;
	return signature;
}

struct signature signature_of(__u32 arch, int nr)
{
	static struct signature known[2][BPF_SYSCALL_RAW_NRS];
	struct signature *signature;

	if (nr < 0 || nr >= BPF_SYSCALL_RAW_NRS)
		return find_signature(arch, nr);
	signature = &known[!(arch & __AUDIT_ARCH_64BIT)][nr];
	if (!signature->args)
		*signature = find_signature(arch, nr);
	return *signature;
}

struct trace_plan signature_plan(const struct signature *signature, bool native)
{
	static const struct {
		char letter;
		__u16 capture;
		__u16 size;
		bool native_only; /* a 32-bit caller has another layout */
	} captures[] = {
		{ 's', TRACE_STRING, 0, false },
		{ 'v', TRACE_STRINGS, 0, false },
		{ 'b', TRACE_BUFFER, 0, false },
		{ 'a', TRACE_SIZED, 0, false },
		{ '<', TRACE_VECTOR, 0, false },
		{ '(', TRACE_MESSAGE, 0, false },
		{ '>', TRACE_OUT_VECTOR, 0, false },
		{ ')', TRACE_OUT_MESSAGE, 0, false },
		{ 't', TRACE_FIXED, sizeof(struct timespec), true },
		{ 'S', TRACE_OUT_STRING, 0, false },
		{ 'B', TRACE_OUT_BUFFER, 0, false },
		{ 'A', TRACE_OUT_SIZED, 0, false },
		{ 'T', TRACE_OUT_FIXED, sizeof(struct timespec), true },
		{ 'F', TRACE_OUT_FIXED, sizeof(struct stat), true },
		{ 'U', TRACE_OUT_FIXED, sizeof(struct utsname), false },
		{ 'I', TRACE_OUT_FIXED, sizeof(int), false },
		{ 'P', TRACE_OUT_FIXED, 2 * sizeof(int), false },
	};
	struct trace_plan plan = {};

	for (size_t arg = 0; signature->args[arg]; arg++) {
		for (size_t i = 0; i < ARRAY_SIZE(captures); i++) {
			if (captures[i].letter != signature->args[arg] ||
			    (captures[i].native_only && !native))
				continue;
			plan.args[arg].capture = captures[i].capture;
			plan.args[arg].size = captures[i].size;
		}
	}
	return plan;
}
