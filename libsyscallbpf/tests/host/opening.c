// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* Opening needs neither privilege nor the patched kernel. */
#include <stdio.h>
#include <stdlib.h>

#include "expect.h"
#include "service1.skel.h"

static void quiet(void)
{
	libbpf_set_print(NULL);
}

TestSuite(opening, .init = quiet);

#define OPEN_FAILS(path, code, text) \
	REFUSES(syscallbpf_object__open_file(path, NULL, &err), code, text)

static char *copy_of_service(size_t *size)
{
	const void *bytes = service1_bpf__elf_bytes(size);

	return memcpy(MUST(malloc(*size)), bytes, *size);
}

Test(opening, lists_syscall_programs_and_not_stock_ones)
{
	struct syscallbpf_object *obj = open_object(OBJECT("mixed"));
	struct syscallbpf_program *prog = syscallbpf_object__next_program(obj, NULL);

	cr_assert_str_eq(bpf_program__name(syscallbpf_program__bpf_program(prog)), "answer");
	cr_assert_eq(syscallbpf_program__hook(prog), BPF_CGROUP_SYSCALL_RAW);
	prog = syscallbpf_object__next_program(obj, prog);
	cr_assert_eq(syscallbpf_program__hook(prog), BPF_CGROUP_SYSCALL_SOCKET);
	cr_assert_null(syscallbpf_object__next_program(obj, prog));
	REFUSES(syscallbpf_object__find_program(obj, "anwser", &err), ENOENT,
		"did you mean \"answer\"?");
	syscallbpf_object__close(obj);
}

Test(opening, a_mistyped_section_gets_the_nearest_one)
{
	OPEN_FAILS(OBJECT("typo_hook"), EINVAL,
		   "typo_hook.bpf.o: no hook \"syscall_bnid\" (did you mean \"syscall_bind\"?)");
	OPEN_FAILS(OBJECT("typo_prefix"), EINVAL, "did you mean \"cgroup/syscall_bind\"?");
	OPEN_FAILS(OBJECT("typo_syscall"), EINVAL,
		   "no syscall \"wirte\" (did you mean \"write\"?)");
	OPEN_FAILS(OBJECT("stock_section"), EINVAL, "did you mean \"cgroup/syscall_bind\"?");
	OPEN_FAILS(OBJECT("typed_with_names"), EINVAL, "only the raw hooks take syscall names");
	OPEN_FAILS(OBJECT("typo_kind"), EINVAL,
		   "can select \"proc\" and \"sysfs\", but not \"sys\"");
}

Test(opening, a_syscall_with_no_typed_hook_is_sent_to_the_raw_one)
{
	OPEN_FAILS(OBJECT("untyped_syscall"), EINVAL, "\"cgroup/syscall_raw/mkdir\"");
}

Test(opening, the_wrong_context_type_is_named_with_the_right_one)
{
	OPEN_FAILS(
		OBJECT("wrong_context"), EINVAL,
		"hook() takes a \"struct bpf_cgroup_syscall_socket *\", but the context of \"cgroup/syscall_bind\" is a \"struct bpf_cgroup_syscall_bind *\"");
	OPEN_FAILS(OBJECT("stock_context"), EINVAL, "takes a \"struct bpf_sock_addr *\"");
}

Test(opening, a_file_of_another_kind_is_called_what_it_is)
{
	OPEN_FAILS("/proc/self/exe", ENOEXEC, "not a BPF object; compile it with");
	OPEN_FAILS(__FILE__, ENOEXEC, "not an ELF file");
	OPEN_FAILS("/dev/zero", ENOEXEC, "not an ELF file");
	OPEN_FAILS("/dev/null", ENOEXEC, "empty");
	OPEN_FAILS("/", EISDIR, "/: Is a directory");
	OPEN_FAILS("/no/such\033[2J", ENOENT, "/no/such?[2J: No such file");
}

Test(opening, an_object_cut_at_any_length_is_refused_as_truncated)
{
	size_t size;
	char *bytes = copy_of_service(&size);

	for (size_t len = 1; len < size; len += len < 128 || size - len < 128 ? 1 : 61)
		REFUSES(syscallbpf_object__open_mem(bytes, len, NULL, &err), ENOEXEC, "truncated");
	free(bytes);
}

Test(opening, the_other_byte_order_is_refused)
{
	size_t size;
	char *bytes = copy_of_service(&size);

	bytes[5] ^= 3;
	REFUSES(syscallbpf_object__open_mem(bytes, size, NULL, &err), ENOEXEC, "byte order");
	free(bytes);
}

Test(opening, any_damaged_byte_opens_or_is_explained)
{
	unsigned int seed = 1, refused = 0;

	for (int round = 0; round < 4000; round++) {
		size_t size;
		char *bytes = copy_of_service(&size);
		struct syscallbpf_object *obj;
		size_t at = rand_r(&seed) % (round % 2 ? size : 64);

		bytes[at] = rand_r(&seed);
		err.message[0] = '\0';
		obj = syscallbpf_object__open_mem(bytes, size, NULL, &err);
		if (!obj && !strstr(err.message, "object: "))
			cr_assert_fail("round %d: \"%s\"", round, err.message);
		refused += !obj;
		syscallbpf_object__close(obj);
		free(bytes);
	}
	cr_assert_gt(refused, 500);
}

Test(opening, memory_is_copied_and_named_by_the_options)
{
	LIBBPF_OPTS(bpf_object_open_opts, opts, .object_name = "chosen");
	size_t size;
	char *bytes = copy_of_service(&size);
	struct syscallbpf_object *obj = MUST(syscallbpf_object__open_mem(bytes, size, &opts, &err));
	int tunable;

	memset(bytes, 0, size);
	free(bytes);
	OK(syscallbpf_object__get_global(obj, "tunable", &tunable, sizeof(tunable), &err));
	cr_assert_eq(tunable, 7);
	cr_assert_str_eq(bpf_object__name(syscallbpf_object__bpf_object(obj)), "chosen");
	syscallbpf_object__close(obj);
}

Test(opening, a_skeleton_sees_globals_set_through_the_library_and_outlives_it)
{
	struct service1_bpf *skel = MUST(service1_bpf__open());
	struct syscallbpf_object *obj =
		MUST(syscallbpf_object__from_skeleton(skel->skeleton, &err));

	OK(syscallbpf_object__set_global(obj, "base", &(int){ 5 }, sizeof(int), &err));
	syscallbpf_object__close(obj);
	cr_assert_eq(skel->rodata->base, 5);
	service1_bpf__destroy(skel);
	REFUSES(syscallbpf_object__from_skeleton(NULL, &err), EINVAL, "opening it failed");
}

Test(opening, a_global_is_checked_by_name_and_size)
{
	struct syscallbpf_object *obj = open_object(OBJECT("service1"));
	long wide = 0;

	FAILS(syscallbpf_object__set_global(obj, "tunabel", &wide, 4, &err), ENOENT,
	      "did you mean \"tunable\"?");
	FAILS(syscallbpf_object__set_global(obj, "tunable", &wide, 8, &err), EINVAL,
	      "has 4 bytes, not 8");
	FAILS(syscallbpf_object__set_global(obj, "hidden", &wide, 4, &err), ENOENT, "\"static\"");
	syscallbpf_object__close(obj);
}

Test(opening, what_needs_a_loaded_object_says_so)
{
	struct syscallbpf_object *obj = open_object(OBJECT("service1"));

	REFUSES(syscallbpf_object__attach(obj, "/", NULL, &err), EINVAL, "not loaded yet");
	REFUSES(syscallbpf_object__find_map(obj, "any", &err), EINVAL, "not loaded yet");
	cr_assert_null(syscallbpf_object__find_map(obj, "any", NULL));
	syscallbpf_object__close(obj);
}
