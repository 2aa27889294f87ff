// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* The names of hooks and syscalls. */
#include <linux/audit.h>
#include <stdlib.h>

#include "../../src/syscalls.h"
#include "expect.h"

#define COUNT_HOOK(...) +2 /* NOLINT(bugprone-macro-parentheses) */
#define COUNT_STEP(...) +1 /* NOLINT(bugprone-macro-parentheses) */

Test(hooks, every_row_of_the_table_has_a_name_that_leads_back_to_it)
{
	int hook, count = 0;

	syscallbpf_for_each_hook(hook) {
		cr_assert_eq(syscallbpf_hook_by_name(syscallbpf_hook_name(hook), &err), hook);
		count++;
	}
	cr_assert_eq(count, BPF_CGROUP_SYSCALL_HOOKS(COUNT_HOOK, COUNT_STEP));
	cr_assert_str_eq(syscallbpf_hook_name(BPF_CGROUP_SYSCALL_BIND_EXIT), "bind_exit");
	cr_assert_null(syscallbpf_hook_name(BPF_CGROUP_SYSCALL_OPEN_RESOLVED + 1));
	cr_assert_null(syscallbpf_hook_name(BPF_CGROUP_INET4_BIND));
	FAILS(syscallbpf_hook_by_name("Connect", &err), ENOENT, "did you mean \"connect\"?");
}

#ifdef __x86_64__
#define COMPAT(nr) (BPF_SYSCALL_RAW_NRS + (nr))

#define SELECTS(names, ...)                                                  \
	do {                                                                 \
		const int bits[] = { __VA_ARGS__ };                          \
		struct sbpf_syscall_set set, wanted = {};                    \
                                                                             \
		for (size_t i = 0; i < sizeof(bits) / sizeof(bits[0]); i++)  \
			wanted.words[bits[i] / 64] |= 1ULL << bits[i] % 64;  \
		OK(sbpf_syscall_set_parse(&set, names, "test", &err));       \
		cr_assert(!memcmp(&set, &wanted, sizeof(set)), "%s", names); \
	} while (0)

Test(syscalls, a_name_selects_its_native_and_32_bit_numbers)
{
	SELECTS("write", 1, COMPAT(4));
	SELECTS("read, write", 0, 1, COMPAT(3), COMPAT(4));
	SELECTS("connect", 42, COMPAT(362));
	SELECTS("mseal", 462, COMPAT(462));
	SELECTS("socketcall", COMPAT(102));
}

Test(syscalls, a_name_selects_the_32_bit_siblings_that_are_the_same_call)
{
	SELECTS("getuid", 102, COMPAT(24), COMPAT(199));
	SELECTS("stat", 4, COMPAT(18), COMPAT(106), COMPAT(195));
	SELECTS("mmap", 9, COMPAT(90), COMPAT(192));
	SELECTS("futex", 202, COMPAT(240), COMPAT(422));
	SELECTS("clock_gettime", 228, COMPAT(265), COMPAT(403));
	SELECTS("getdents", 78, COMPAT(89), COMPAT(141));
}

Test(syscalls, any_list_of_names_selects_the_union_of_them)
{
	unsigned int seed = 1;

	for (int round = 0; round < 30; round++) {
		struct sbpf_syscall_set set, each, sum = {};
		char list[512], name[64], *end = list;

		for (int i = 1 + rand_r(&seed) % 5; i--;) {
			int nr = rand_r(&seed) % 335;

			OK(syscallbpf_syscall_name(AUDIT_ARCH_X86_64, nr, name, sizeof(name)));
			OK(sbpf_syscall_set_parse(&each, name, "test", &err));
			cr_assert(each.words[nr / 64] >> nr % 64 & 1, "%s", name);
			for (size_t w = 0; w < sizeof(sum) / sizeof(__u64); w++)
				sum.words[w] |= each.words[w];
			end = stpcpy(stpcpy(end, name), i ? "," : "");
		}
		OK(sbpf_syscall_set_parse(&set, list, "test", &err));
		cr_assert(!memcmp(&set, &sum, sizeof(set)), "%s", list);
	}
}
#endif

Test(syscalls, a_number_has_the_name_of_its_abi)
{
	char name[16];

	OK(syscallbpf_syscall_name(AUDIT_ARCH_I386, 199, name, sizeof(name)));
	cr_assert_str_eq(name, "getuid32");
	OK(syscallbpf_syscall_name(AUDIT_ARCH_AARCH64, 56, name, sizeof(name)));
	cr_assert_str_eq(name, "openat");
	cr_assert_eq(syscallbpf_syscall_name(AUDIT_ARCH_AARCH64, 56, name, 6), -ERANGE);
	cr_assert_eq(syscallbpf_syscall_name(AUDIT_ARCH_X86_64, 999, name, sizeof(name)), -ENOENT);
	cr_assert_eq(syscallbpf_syscall_name(AUDIT_ARCH_X86_64, -101, name, sizeof(name)), -ENOENT);
}

Test(syscalls, a_gap_in_a_list_is_an_error_and_not_every_syscall)
{
	struct sbpf_syscall_set set;

	FAILS(sbpf_syscall_set_parse(&set, "", "test", &err), EINVAL, "name is missing");
	FAILS(sbpf_syscall_set_parse(&set, "read,,write", "test", &err), EINVAL, "name is missing");
}
