// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "harness.h"
#include "kernel_btf.h"
#include "program.h"

#define LICENCE "Dual BSD/GPL"
#define SECTION_PREFIX "cgroup/syscall_"

void listing_append(struct listing *listing, const struct bpf_insn *insns, size_t count)
{
	ASSERT_LE(listing->count + count, ARRAY_SIZE(listing->insns));
	memcpy(listing->insns + listing->count, insns, count * sizeof(*insns));
	listing->count += count;
}

int insn_size(size_t bytes)
{
	static const int sizes[] = { [1] = BPF_B, [2] = BPF_H, [4] = BPF_W, [8] = BPF_DW };

	return sizes[bytes];
}

int kfunc_id(const char *name)
{
	/* Searching the kernel's BTF is slow under emulation. */
	static struct {
		const char *name;
		int id;
	} known[16];
	size_t i = 0;

	while (known[i].name && strcmp(known[i].name, name) != 0)
		ASSERT_LT(++i, ARRAY_SIZE(known));
	if (!known[i].name)
		known[i].id = kernel_function_id(name);
	known[i].name = name;
	ASSERT_GT(known[i].id, 0);
	return known[i].id;
}

/* libbpf would retry a refused program, and the verifier tests load thousands. */
static int load_with_log(int attach_type, const struct bpf_insn *insns, size_t count, char *log,
			 size_t log_size)
{
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	attr.prog_type = kernel_syscall_prog_type();
	attr.expected_attach_type = attach_type;
	attr.insns = (unsigned long)insns;
	attr.insn_cnt = count;
	attr.license = (unsigned long)LICENCE;
	attr.log_buf = (unsigned long)log;
	attr.log_size = log_size;
	attr.log_level = log != NULL;
	return syscall(SYS_bpf, BPF_PROG_LOAD, &attr, sizeof(attr));
}

int try_load(int attach_type, const struct bpf_insn *insns, size_t count)
{
	return load_with_log(attach_type, insns, count, NULL, 0);
}

int load(const struct hook *hook, const struct bpf_insn *insns, size_t count)
{
	int program = try_load(hook->type, insns, count);
	char log[1024] = "";

	if (program >= 0)
		return program;
	test_note("loading on %s: %s", hook->name, strerror(errno));
	load_with_log(hook->type, insns, count, log, sizeof(log));
	FAIL("the verifier said:\n%s", log);
}

int load_pass(const struct hook *hook)
{
	return LOAD_PROGRAM(hook, RETURN(BPF_SYSCALL_PASS));
}

int load_answer(const struct hook *hook, int ret)
{
	const struct field *field = field_named(hook, "ret");

	return LOAD_PROGRAM(hook, MOV_IMM(2, ret), STORE(field->size, 1, field->offset, 2),
			    RETURN(BPF_SYSCALL_EXIT));
}

void object_load(struct bpf_object_skeleton *skeleton)
{
	struct bpf_program *program;

	bpf_object__for_each_program(program, *skeleton->obj) {
		const char *section = bpf_program__section_name(program);

		if (strncmp(section, SECTION_PREFIX, strlen(SECTION_PREFIX)) != 0)
			continue;
		ASSERT_OK(bpf_program__set_type(program, kernel_syscall_prog_type()));
		ASSERT_OK(bpf_program__set_expected_attach_type(
			program, hook_named(section + strlen(SECTION_PREFIX))->type));
	}
	ASSERT_OK(bpf_object__load_skeleton(skeleton));
}

int shared_value(size_t size, void **value)
{
	LIBBPF_OPTS(bpf_map_create_opts, opts, .map_flags = BPF_F_MMAPABLE);
	int map = ASSERT_OK(bpf_map_create(BPF_MAP_TYPE_ARRAY, NULL, 4, size, 1, &opts));

	*value = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, map, 0);
	ASSERT(*value != MAP_FAILED);
	return map;
}

int attach(int program, int cgroup, const struct hook *hook)
{
	return ASSERT_OK(bpf_link_create(program, cgroup, hook->type, NULL));
}

int try_attach_set(int program, int cgroup, const struct hook *hook, const void *set, size_t size)
{
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	attr.link_create.prog_fd = program;
	attr.link_create.target_fd = cgroup;
	attr.link_create.attach_type = hook->type;
	attr.link_create.iter_info = (unsigned long)set;
	attr.link_create.iter_info_len = size;
	return syscall(SYS_bpf, BPF_LINK_CREATE, &attr, sizeof(attr));
}

void raw_set_add(__u64 *set, bool i386, int nr)
{
	nr += i386 ? BPF_SYSCALL_RAW_NRS : 0;
	set[nr / 64] |= 1ULL << nr % 64;
}
