// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* Attaching groups of the programs in programs.bpf.c. */
#include <stdio.h>
#include <string.h>

#include <syscallbpf.h>

#include "bench.h"
#include "counting.skel.h"
#include "empty.skel.h"

/* @groups is like " entry exit ", and a program's name like "entry_bind". */
static bool is_chosen(const char *groups, const char *name)
{
	char word[32];

	snprintf(word, sizeof(word), " %.*s ", (int)strcspn(name, "_"), name);
	return strstr(groups, word);
}

volatile uint64_t *bpf_attach(const char *groups, const struct syscallbpf_cgroup *cgroup,
			      bool counting)
{
	static struct syscallbpf_attachment *attachment;
	static struct counting_bpf *counters;
	static struct empty_bpf *empty;
	struct bpf_object_skeleton *skeleton;
	struct syscallbpf_object *object;
	struct syscallbpf_error error;
	struct bpf_program *program;

	counters = counting_bpf__open();
	empty = empty_bpf__open();
	if (!counters || !empty)
		err(1, "cannot open the programs");
	skeleton = counting ? counters->skeleton : empty->skeleton;
	bpf_object__for_each_program(program, *skeleton->obj)
		bpf_program__set_autoload(program, is_chosen(groups, bpf_program__name(program)));

	object = syscallbpf_object__from_skeleton(skeleton, &error);
	if (!object || syscallbpf_object__load(object, &error))
		errx(1, "%s", error.message);
	attachment = syscallbpf_object__attach_fd(object, syscallbpf_cgroup__fd(cgroup), NULL,
						  &error);
	if (!attachment)
		errx(1, "%s", error.message);
	return counting ? (volatile uint64_t *)&counters->bss->runs : NULL;
}
