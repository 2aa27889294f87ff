// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <ftw.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <bpf/bpf.h>

#include "../bpf/faults.h"
#include "faults.skel.h"
#include "fixture.h"
#include "injector.h"

static struct faults_bpf *skel;
static struct syscallbpf_attachment *att;
static __thread unsigned int countdowns[DIE + 1];
static __thread enum fault_kind armed;

void injector_start(void)
{
	/*
	 * These cannot fail, or are how an allocator or a lock works. libbpf calls dup3() only onto
	 * a descriptor that it has just opened, which cannot fail either, and would leak that one.
	 */
	static const int spared[] = { SYS_close,	SYS_brk,     SYS_mmap,	   SYS_munmap,
				      SYS_mremap,	SYS_madvise, SYS_mprotect, SYS_futex,
				      SYS_rt_sigreturn, SYS_wait4,   SYS_dup3 };
	struct syscallbpf_object *obj;

	skel = MUST(faults_bpf__open());
	obj = MUST(syscallbpf_object__from_skeleton(skel->skeleton, &err));
	OK(syscallbpf_object__load(obj, &err));
	att = MUST(syscallbpf_object__attach_fd(obj, syscallbpf_cgroup__fd(outer), NULL, &err));
	syscallbpf_object__close(obj);
	skel->bss->plan.nr_bpf = SYS_bpf;
	skel->bss->plan.nr_read = SYS_read;
	for (size_t i = 0; i < sizeof(spared) / sizeof(spared[0]); i++)
		skel->bss->plan.spared[spared[i]] = 1;
}

void injector_stop(void)
{
	syscallbpf_attachment__close(att);
	faults_bpf__destroy(skel);
}

void injector_hide_hook(int hook)
{
	skel->bss->plan.missing_hook = hook;
}

void injector_arm(enum fault_kind kind, unsigned int step)
{
	armed = kind;
	if (kind != FAIL_SYSCALL) {
		countdowns[kind] = step;
		return;
	}
	skel->bss->plan.tid = gettid();
	skel->bss->plan.last = -1;
	skel->bss->plan.countdown = step;
}

bool injector_disarm(void)
{
	unsigned int *countdown = armed == FAIL_SYSCALL ? &skel->bss->plan.countdown :
							  &countdowns[armed];
	bool struck = !*countdown;

	*countdown = 0;
	return struck;
}

static bool strikes(enum fault_kind kind)
{
	return countdowns[kind] && !--countdowns[kind];
}

/* The linker sends the static library's calls here. CMakeLists.txt has the same list. */
#define WRAP(type, name, parameters, arguments, action) \
	type __real_##name parameters;                  \
	type __wrap_##name parameters;                  \
	type __wrap_##name parameters                   \
	{                                               \
		action;                                 \
		return __real_##name arguments;         \
	}

#define NO_MEMORY                       \
	if (strikes(FAIL_ALLOCATION)) { \
		errno = ENOMEM;         \
		return NULL;            \
	}

#define NO_ROOM                \
	if (strikes(FAIL_PIN)) \
	return -(errno = ENOSPC)

#define DEATH             \
	if (strikes(DIE)) \
	_exit(DIED_STATUS)

/* clang-format off */
WRAP(void *, malloc, (size_t size), (size), NO_MEMORY)
WRAP(void *, calloc, (size_t count, size_t size), (count, size), NO_MEMORY)
WRAP(void *, realloc, (void *old, size_t size), (old, size), NO_MEMORY)
WRAP(char *, strdup, (const char *text), (text), NO_MEMORY)
WRAP(int, symlink, (const char *text, const char *path), (text, path), DEATH)
WRAP(int, bpf_obj_pin, (int fd, const char *path), (fd, path), NO_ROOM; DEATH)
WRAP(int, bpf_link_detach, (int fd), (fd), DEATH)
WRAP(int, bpf_link_update, (int fd, int prog, const void *opts), (fd, prog, opts), DEATH)
WRAP(int, renameat2, (int a, const char *from, int b, const char *to, unsigned int how),
     (a, from, b, to, how), DEATH)
WRAP(int, unlink, (const char *path), (path), DEATH)
/* clang-format on */
