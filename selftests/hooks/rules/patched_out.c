// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* Reads the running kernel's jump labels, to see that an unused hook is a no-op. */
#include "rig.h"

#define MAX_SITES 65536
#define JUMP_ENTRY_SIZE 16

/* The first byte of each site, and the program that reads them. */
static unsigned char *opcodes;
static int reader;
static unsigned long table_start;
static size_t site_count;

static unsigned long symbol(const char *name)
{
	FILE *symbols = fopen("/proc/kallsyms", "r");
	unsigned long address = 0;
	char line[512], ending[64];

	snprintf(ending, sizeof(ending), " %s\n", name);
	while (symbols && !address && fgets(line, sizeof(line), symbols))
		if (strstr(line, ending))
			address = strtoul(line, NULL, 16);
	if (!address)
		test_skip("/proc/kallsyms does not give %s", name);
	fclose(symbols);
	return address;
}

static void load_reader(void)
{
	int map = shared_value(MAX_SITES, (void **)&opcodes);

	table_start = symbol("__start___jump_table");
	site_count = (symbol("__stop___jump_table") - table_start) / JUMP_ENTRY_SIZE;
	ASSERT_LT(site_count, MAX_SITES);
	/*
	 * The context gives an entry's address and its index. An entry starts with the distance to
	 * its site: opcodes[index] = *(entry + *(s32 *)entry), for 256 entries.
	 */
	reader = LOAD_PROGRAM(HOOK_OF(RAW),
			      LOAD(8, 6, 1, offsetof(struct bpf_cgroup_syscall_raw, args[0])),
			      LOAD(8, 7, 1, offsetof(struct bpf_cgroup_syscall_raw, args[1])),
			      MOV_IMM(8, 0), MOV_REG(1, 10), ALU_IMM(BPF_ADD, 1, -8), MOV_IMM(2, 4),
			      MOV_REG(3, 6), HELPER(probe_read_kernel), LOAD(4, 3, 10, -8),
			      ALU_IMM(BPF_LSH, 3, 32), ALU_IMM(BPF_ARSH, 3, 32),
			      ALU_REG(BPF_ADD, 3, 6), ALU_IMM(BPF_AND, 7, MAX_SITES - 1),
			      MAP_VALUE(1, map), ALU_REG(BPF_ADD, 1, 7), MOV_IMM(2, 1),
			      HELPER(probe_read_kernel), ALU_IMM(BPF_ADD, 6, JUMP_ENTRY_SIZE),
			      ALU_IMM(BPF_ADD, 7, 1), ALU_IMM(BPF_ADD, 8, 1),
			      SKIP_IF(BPF_JLT, 8, 256, -19), RETURN(1));
}

static const unsigned char *read_sites(void)
{
	for (size_t index = 0; index < site_count; index += 256) {
		struct bpf_cgroup_syscall_raw context = {
			.args = { table_start + index * JUMP_ENTRY_SIZE, index },
		};
		LIBBPF_OPTS(bpf_test_run_opts, opts, .ctx_in = &context,
			    .ctx_size_in = sizeof(context));

		ASSERT_OK(bpf_prog_test_run_opts(reader, &opts));
	}
	return opcodes;
}

static bool is_nop(unsigned char opcode)
{
	return opcode == 0x0f || opcode == 0x66;
}

static bool is_jump(unsigned char opcode)
{
	return opcode == 0xe9 || opcode == 0xeb;
}

/* The kernel flips other labels now and then, so only sites that follow the link count. */
static bool follows_a_link(const struct hook *hook, int cgroup)
{
	static unsigned char before[MAX_SITES], during[MAX_SITES];
	int link, followed = 0;

	memcpy(before, read_sites(), site_count);
	link = attach(puppet_program(hook), cgroup, hook);
	memcpy(during, read_sites(), site_count);
	close(link);
	read_sites();
	for (size_t i = 0; i < site_count; i++)
		followed += is_nop(before[i]) && is_jump(during[i]) && is_nop(opcodes[i]);
	return followed;
}

static bool attached_elsewhere(void)
{
	for (__u32 id = 0; !bpf_link_get_next_id(id, &id);) {
		struct bpf_link_info info = {};
		__u32 len = sizeof(info);
		int link = bpf_link_get_fd_by_id(id);
		bool ours = link >= 0 && !bpf_obj_get_info_by_fd(link, &info, &len) &&
			    info.type == BPF_LINK_TYPE_CGROUP && hook_of(info.cgroup.attach_type);

		close(link);
		if (ours)
			return true;
	}
	return false;
}

TEST(every_hook_is_a_no_op_until_a_program_is_attached, .timeout = 300)
{
	int cgroup = test_cgroup_create(test_cgroup(), "empty");

	if (attached_elsewhere())
		test_skip("this machine is using the hooks");
	load_reader();
	for_each_hook(hook) {
		test_context("%s", hook->name);
		WAIT_UNTIL(follows_a_link(hook, cgroup));
	}
}
