// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <errno.h>
#include <linux/audit.h>
#include <stdlib.h>
#include <string.h>

#include "../output.h"
#include "signatures.h"
#include "tracer.h"
#include "tracer.skel.h"

#ifdef __aarch64__
#define ARCH_NATIVE AUDIT_ARCH_AARCH64
#define ARCH_COMPAT AUDIT_ARCH_ARM
#else
#define ARCH_NATIVE AUDIT_ARCH_X86_64
#define ARCH_COMPAT AUDIT_ARCH_I386
#endif

bool hook_is_used(struct syscallbpf_object *obj, int hook)
{
	struct syscallbpf_program *prog;

	if (!obj)
		return false;
	syscallbpf_object__for_each_program(prog, obj) {
		if (syscallbpf_program__hook(prog) == hook &&
		    bpf_program__autoload(syscallbpf_program__bpf_program(prog)))
			return true;
	}
	return false;
}

static int choose_programs(struct syscallbpf_object *obj, bool after,
			   const struct tracer_opts *opts, struct syscallbpf_error *err)
{
	struct syscallbpf_program *prog;
	struct bpf_program *bpf;

	/* One copy is enough for the programs that see signals. */
	bpf_object__for_each_program(bpf, syscallbpf_object__bpf_object(obj))
		bpf_program__set_autoload(bpf, !after);
	syscallbpf_object__for_each_program(prog, obj) {
		int hook = syscallbpf_program__hook(prog);
		bool is_raw = hook == BPF_CGROUP_SYSCALL_RAW || hook == BPF_CGROUP_SYSCALL_RAW_EXIT;

		bpf_program__set_autoload(syscallbpf_program__bpf_program(prog),
					  (is_raw && !after) || hook_is_used(opts->traced, hook));
		if (is_raw && syscallbpf_program__set_syscalls(prog, opts->syscalls, err))
			return -1;
	}
	return 0;
}

static int fill_plans(struct syscallbpf_object *obj, struct syscallbpf_error *err)
{
	static struct trace_plan plans[2 * BPF_SYSCALL_RAW_NRS];
	static __u32 keys[2 * BPF_SYSCALL_RAW_NRS];
	struct syscallbpf_map *map = syscallbpf_object__find_map(obj, "plans", err);
	size_t count = 0;

	for (__u32 key = 0; key < 2 * BPF_SYSCALL_RAW_NRS; key++) {
		bool native = key < BPF_SYSCALL_RAW_NRS;
		struct signature signature = signature_of(native ? ARCH_NATIVE : ARCH_COMPAT,
							  key % BPF_SYSCALL_RAW_NRS);

		keys[count] = key;
		plans[count++] = signature_plan(&signature, native);
	}
	if (!map)
		return -1;
	return syscallbpf_map__update_batch(map, keys, sizeof(keys[0]), plans, sizeof(plans[0]),
					    &count, err);
}

static int share_map(struct syscallbpf_object *obj, struct syscallbpf_object *from,
		     const char *name)
{
	struct bpf_map *map = bpf_object__find_map_by_name(syscallbpf_object__bpf_object(obj),
							   name);
	int fd = bpf_object__find_map_fd_by_name(syscallbpf_object__bpf_object(from), name);

	if (!bpf_map__reuse_fd(map, fd))
		return 0;
	complain("cannot share the tracer's %s: %s", name, strerror(errno));
	return -1;
}

static int load(struct syscallbpf_object *obj)
{
	struct syscallbpf_error err;

	return syscallbpf_object__load(obj, &err) ? report(&err) : 0;
}

static int set_up(struct syscallbpf_object *obj, struct syscallbpf_object *before,
		  const struct tracer_opts *opts)
{
	struct syscallbpf_error err;
	bool after = before;

	if (syscallbpf_object__set_global(obj, "after", &after, sizeof(after), &err) ||
	    syscallbpf_object__set_global(obj, "string_limit", &opts->string_limit,
					  sizeof(opts->string_limit), &err) ||
	    choose_programs(obj, after, opts, &err))
		return report(&err);
	if (after)
		return share_map(obj, before, "events")	       ?:
			       share_map(obj, before, "plans") ?:
								 load(obj);
	if (load(obj))
		return -1;
	return fill_plans(obj, &err) ? report(&err) : 0;
}

struct syscallbpf_object *tracer_load(struct syscallbpf_object *before,
				      const struct tracer_opts *opts)
{
	LIBBPF_OPTS(bpf_object_open_opts, open_opts, .object_name = "trace");
	struct syscallbpf_object *obj;
	struct syscallbpf_error err;
	size_t size;
	const void *image = tracer_bpf__elf_bytes(&size);

	obj = syscallbpf_object__open_mem(image, size, &open_opts, &err);
	if (!obj)
		report(&err);
	else if (!set_up(obj, before, opts))
		return obj;
	syscallbpf_object__close(obj);
	return NULL;
}

__u64 tracer_lost(struct syscallbpf_object *tracer)
{
	__u64 lost = 0;

	if (tracer)
		syscallbpf_object__get_global(tracer, "lost", &lost, sizeof(lost), NULL);
	return lost;
}
