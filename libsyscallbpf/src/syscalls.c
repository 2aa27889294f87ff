// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* Syscall names and numbers, for the native ABI and its 32-bit companion. */
#include <stdio.h>
#include <string.h>

#include <seccomp.h>

#include "error.h"
#include "scope.h"
#include "syscalls.h"

#if defined(__x86_64__) || defined(__i386__)
#define ARCH_NATIVE SCMP_ARCH_X86_64
#define ARCH_COMPAT SCMP_ARCH_X86
#elif defined(__aarch64__) || defined(__arm__)
#define ARCH_NATIVE SCMP_ARCH_AARCH64
#define ARCH_COMPAT SCMP_ARCH_ARM
#else
#error "the kernel has raw hooks on x86-64 and arm64"
#endif

#define NAME_SIZE 64

/* What Linux 6.12 has and libseccomp 2.5.4 does not. An arch of 0 is every one. */
static const struct {
	__u32 arch;
	int nr;
	const char *name;
} recent[] = {
	{ SCMP_ARCH_X86_64, 335, "uretprobe" },
	{ 0, 451, "cachestat" },
	{ 0, 452, "fchmodat2" },
	{ 0, 453, "map_shadow_stack" },
	{ 0, 454, "futex_wake" },
	{ 0, 455, "futex_wait" },
	{ 0, 456, "futex_requeue" },
	{ 0, 457, "statmount" },
	{ 0, 458, "listmount" },
	{ 0, 459, "lsm_get_self_attr" },
	{ 0, 460, "lsm_set_self_attr" },
	{ 0, 461, "lsm_list_modules" },
	{ 0, 462, "mseal" },
};

/* A native call, and a 32-bit form of it whose name is not simply the same plus a suffix. */
static const char *const siblings[][2] = {
	{ "fadvise64", "arm_fadvise64_64" },
	{ "fadvise64", "fadvise64_64" },
	{ "fstat", "oldfstat" },
	{ "getdents", "readdir" },
	{ "getrlimit", "ugetrlimit" },
	{ "lseek", "_llseek" },
	{ "lstat", "oldlstat" },
	{ "mmap", "mmap2" },
	{ "newfstatat", "fstatat64" },
	{ "recvfrom", "recv" },
	{ "rt_sigaction", "sigaction" },
	{ "rt_sigaction", "signal" },
	{ "rt_sigpending", "sigpending" },
	{ "rt_sigprocmask", "sigprocmask" },
	{ "rt_sigreturn", "sigreturn" },
	{ "rt_sigsuspend", "sigsuspend" },
	{ "select", "_newselect" },
	{ "sendto", "send" },
	{ "settimeofday", "stime" },
	{ "stat", "oldstat" },
	{ "sync_file_range", "arm_sync_file_range" },
	{ "umount2", "umount" },
	{ "uname", "oldolduname" },
	{ "uname", "olduname" },
	{ "wait4", "waitpid" },
};

int syscallbpf_syscall_name(__u32 arch, int nr, char *name, size_t size)
{
	SCOPED_MEMORY char *resolved = NULL;
	const char *found = NULL;

	/* To libseccomp, arch 0 is the native one and negative numbers are calls that it lacks. */
	if (!arch || nr < 0)
		return sbpf_return(-ENOENT);

	for (size_t i = 0; i < sizeof(recent) / sizeof(recent[0]); i++) {
		if (recent[i].nr == nr && (!recent[i].arch || recent[i].arch == arch))
			found = recent[i].name;
	}
	if (!found) {
		errno = 0;
		resolved = seccomp_syscall_resolve_num_arch(arch, nr);
		if (!resolved)
			return sbpf_return(errno == ENOMEM ? -ENOMEM : -ENOENT);
		found = resolved;
	}
	return (size_t)snprintf(name, size, "%s", found) < size ? 0 : sbpf_return(-ERANGE);
}

/*
 * Asked for "connect" on i386, libseccomp answers with socketcall's pseudo number, not the direct
 * one. Its numbers give the true names, so both tables are read in that direction.
 */
struct tables {
	char native[BPF_SYSCALL_RAW_NRS][NAME_SIZE];
	char compat[BPF_SYSCALL_RAW_NRS][NAME_SIZE];
};

static int read_table(__u32 arch, char names[][NAME_SIZE])
{
	for (int nr = 0; nr < BPF_SYSCALL_RAW_NRS; nr++) {
		if (syscallbpf_syscall_name(arch, nr, names[nr], NAME_SIZE) == -ENOMEM)
			return -ENOMEM;
	}
	return 0;
}

static int native_number(const struct tables *tables, const char *name)
{
	for (int nr = 0; nr < BPF_SYSCALL_RAW_NRS; nr++) {
		if (!strcmp(tables->native[nr], name))
			return nr;
	}
	return -1;
}

static bool covers(const struct tables *tables, const char *name, const char *compat)
{
	size_t len = strlen(name);

	if (!strncmp(name, compat, len)) {
		const char *suffix = compat + len;

		if (!*suffix)
			return true;
		/* getdents64 is a call of its own, since the native ABI has it too. */
		if (!strcmp(suffix, "32") || !strcmp(suffix, "64") || !strcmp(suffix, "_time64"))
			return native_number(tables, compat) < 0;
	}
	for (size_t i = 0; i < sizeof(siblings) / sizeof(siblings[0]); i++) {
		if (!strcmp(siblings[i][0], name) && !strcmp(siblings[i][1], compat))
			return true;
	}
	return false;
}

static void set_bit(struct sbpf_syscall_set *set, int bit)
{
	set->words[bit / 64] |= 1ULL << (bit % 64);
}

static bool add_name(struct sbpf_syscall_set *set, const struct tables *tables, const char *name)
{
	int nr = native_number(tables, name);
	bool found = nr >= 0;

	if (found)
		set_bit(set, nr);
	for (nr = 0; nr < BPF_SYSCALL_RAW_NRS; nr++) {
		if (tables->compat[nr][0] && covers(tables, name, tables->compat[nr])) {
			set_bit(set, BPF_SYSCALL_RAW_NRS + nr);
			found = true;
		}
	}
	return found;
}

static int unknown_name(const struct tables *tables, const char *name, const char *label,
			struct syscallbpf_error *err)
{
	struct sbpf_guess guess = { .typed = name };

	for (int nr = 0; nr < BPF_SYSCALL_RAW_NRS; nr++) {
		if (tables->native[nr][0])
			sbpf_guess_offer(&guess, tables->native[nr]);
	}
	return sbpf_fail(err, -ENOENT, "%s: no syscall \"%s\"%s", label, name, guess.hint);
}

int sbpf_syscall_set_parse(struct sbpf_syscall_set *set, const char *names, const char *label,
			   struct syscallbpf_error *err)
{
	SCOPED_MEMORY struct tables *tables = calloc(1, sizeof(*tables));
	SCOPED_MEMORY char *list = strdup(names);
	struct sbpf_syscall_set parsed = {};
	char *rest = list, *name;

	if (!tables || !list || read_table(ARCH_NATIVE, tables->native) ||
	    read_table(ARCH_COMPAT, tables->compat))
		return sbpf_no_memory(err);

	while ((name = strsep(&rest, ","))) {
		char *end;

		name += strspn(name, " ");
		for (end = name + strlen(name); end > name && end[-1] == ' '; end--)
			end[-1] = '\0';
		if (!*name)
			return sbpf_fail(err, -EINVAL, "%s: a syscall's name is missing in \"%s\"",
					 label, names);
		if (!add_name(&parsed, tables, name))
			return unknown_name(tables, name, label, err);
	}
	*set = parsed;
	return 0;
}
