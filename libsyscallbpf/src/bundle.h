/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* What a loaded object consists of. It never changes, and attachments share it. */
#ifndef SBPF_BUNDLE_H
#define SBPF_BUNDLE_H

#include <stdatomic.h>

#include "map.h"
#include "syscalls.h"

/* A section is kept only to be shown, and is cut to fit in a symbolic link. */
#define SBPF_MAX_SECTION 3072

/* Where a program is attached. Pins store these values. */
enum sbpf_place {
	SBPF_NOWHERE = 0,
	SBPF_CGROUP = 1,
	SBPF_NETNS = 2,
	SBPF_SYSTEM = 3,
};

struct sbpf_prog {
	char *name;
	char *section;
	int fd;
	enum sbpf_place place;
	int attach_type;
	struct sbpf_syscall_set set;
};

struct sbpf_bundle {
	atomic_uint refs;
	struct sbpf_prog *progs; /* in the order of attaching */
	size_t prog_count;
	struct syscallbpf_map *maps; /* a list, in name order */
	char name[];
};

struct sbpf_bundle *sbpf_bundle_new(const char *name);
struct sbpf_bundle *sbpf_bundle_get(struct sbpf_bundle *bundle);
void sbpf_bundle_put(struct sbpf_bundle *bundle);

/* These take the descriptor, after a failure too, and copy the strings. */
int sbpf_bundle_add_prog(struct sbpf_bundle *bundle, const struct sbpf_prog *prog, const char *name,
			 const char *section, struct syscallbpf_error *err);
int sbpf_bundle_add_map(struct sbpf_bundle *bundle, const char *name, int fd,
			struct syscallbpf_error *err);

struct syscallbpf_map *sbpf_bundle_find_map(const struct sbpf_bundle *bundle, const char *name,
					    struct syscallbpf_error *err);

/* A close-on-exec copy of @fd, clear of stdio. */
int sbpf_dup(int fd, struct syscallbpf_error *err);

#endif
