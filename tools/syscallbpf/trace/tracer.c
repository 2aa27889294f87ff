// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <errno.h>
#include <linux/audit.h>
#include <stdlib.h>
#include <string.h>

#include "../object.h"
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

int tracer_load(struct tracer *tracer, const struct tracer *before, const struct tracer_opts *opts)
{
	struct syscallbpf_error err;
	struct tracer_bpf *skel;

	skel = tracer_bpf__open();
	tracer->skel = skel;
	if (!skel ||
	    (before &&
	     (bpf_map__reuse_fd(skel->maps.events, bpf_map__fd(before->skel->maps.events)) ||
	      bpf_map__reuse_fd(skel->maps.plans, bpf_map__fd(before->skel->maps.plans))))) {
		complain("cannot open the tracer: %s", strerror(errno));
		return -1;
	}
	skel->rodata->after = before;
	skel->rodata->string_limit = opts->string_limit;

	tracer->obj = syscallbpf_object__from_skeleton(skel->skeleton, &err);
	if (!tracer->obj || choose_programs(tracer->obj, before, opts, &err))
		return report(&err);
	if (load_object(tracer->obj))
		return -1;
	return !before && fill_plans(tracer->obj, &err) ? report(&err) : 0;
}

__u64 tracer_lost(const struct tracer *tracer)
{
	return tracer->skel ? tracer->skel->bss->lost : 0;
}

void tracer_close(struct tracer *tracer)
{
	syscallbpf_object__close(tracer->obj);
	tracer_bpf__destroy(tracer->skel);
}
