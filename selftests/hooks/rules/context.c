// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* What the verifier lets a program do to its context, and that each access then means it. */
#include "rig.h"

#define for_each_size(size) for (size_t(size) = 1; (size) <= 8; (size) *= 2)

static bool may_load(const struct hook *hook, size_t offset, size_t size)
{
	const struct field *field = field_at(hook, offset);

	if (field && field->kind == FIELD_SOCK)
		return offset == field->offset && size == 8;
	return offset % size == 0 && offset + size <= hook->size;
}

static bool may_store(const struct hook *hook, size_t offset, size_t size)
{
	return offset % size == 0 && hook_may_write(hook, offset, size);
}

static void expect_refused(const struct hook *hook, const char *what, struct bpf_insn access)
{
	if (try_load(hook->type, INSNS(MOV_IMM(2, 0), access, RETURN(BPF_SYSCALL_PASS))) >= 0)
		FAIL("%s accepts %s (opcode %#x) at offset %d", hook->name, what, access.code,
		     access.off);
	ASSERT(errno == EACCES || errno == EINVAL);
}

/* The middle of a long array would repeat its start a great many times. */
static bool is_repetitive(const struct hook *hook, size_t offset)
{
	const struct field *field = field_at(hook, offset);

	return field && offset >= field->offset + 8 && offset + 8 < field->offset + field->size;
}

TEST(verifier_refuses_every_other_load_and_store, .timeout = 300)
{
	for_each_hook(hook) {
		for_each_size(size) {
			for (size_t at = 0; at <= hook->size + 8; at++) {
				bool aligned = at % size == 0;

				if (is_repetitive(hook, at) || (!aligned && at % size != size / 2))
					continue;
				if (!may_load(hook, at, size))
					expect_refused(hook, "a load", LOAD(size, 2, 1, at));
				if (!may_store(hook, at, size))
					expect_refused(hook, "a store", STORE(size, 1, at, 2));
			}
			expect_refused(hook, "a load", LOAD(size, 2, 1, -size));
			expect_refused(hook, "a store", STORE(size, 1, -size, 2));
			expect_refused(hook, "a load", LOAD(size, 2, 1, 32760));
			expect_refused(hook, "a constant store", STORE_IMM(size, 1, 0, 0));
		}
	}
}

/* Random in every field that can be, and valid in the rest. */
static void fill_context(const struct hook *hook, void *context)
{
	for_each_field(field, hook) {
		if (!is_derived(field))
			roll_bytes((char *)context + field->offset, field->size);
		else if (field->kind == FIELD_LEN)
			field_put(field, context, field->limit);
	}
	field_put(field_named(hook, "ret"), context, -REFUSAL);
}

/* Loads land in a map at their own offset, whole, so that stray upper bits show. */
static void check_loads(const struct hook *hook, int mode, size_t size, int map, long *loaded)
{
	static struct listing listing;
	struct dry_run run = {};

	test_context("%s, mode %#x, %zu bytes", hook->name, mode, size);
	listing.count = 0;
	EMIT(&listing, MAP_VALUE(3, map));
	for (size_t at = 0; at < hook->size; at += size)
		if (may_load(hook, at, size) && hook_may_read_bytes(hook, at, size))
			EMIT(&listing, INSN(BPF_LDX | mode | insn_size(size), 2, 1, at, 0),
			     STORE(8, 3, 8 * at, 2));
	EMIT(&listing, RETURN(BPF_SYSCALL_PASS));
	fill_context(hook, run.context);
	dry_run(load(hook, listing.insns, listing.count), hook, &run);
	for (size_t at = 0; at < hook->size; at += size) {
		long want = 0, spare = 64 - 8 * size;

		if (!may_load(hook, at, size) || !hook_may_read_bytes(hook, at, size))
			continue;
		memcpy(&want, (char *)run.context + at, size);
		if (mode != BPF_MEM)
			want = (long)((unsigned long)want << spare) >> spare;
		if (loaded[at] != want)
			FAIL("offset %zu loads %#lx, expected %#lx", at, loaded[at], want);
	}
}

TEST(loads_of_each_size_read_the_context, .timeout = 300)
{
	enum {
		SIGN_EXTENDING = 0x80
	};
	long *loaded;
	int map = shared_value(64 * SCRIPT_CONTEXT_WORDS, (void **)&loaded);

	dice_start(0);
	for_each_hook(hook)
		for_each_size(size)
			check_loads(hook, BPF_MEM, size, map, loaded);
	for (size_t size = 1; size <= 4; size *= 2) {
		check_loads(HOOK_OF(BIND), SIGN_EXTENDING, size, map, loaded);
		check_loads(HOOK_OF(RAW), SIGN_EXTENDING, size, map, loaded);
	}
}

/* This context is not cleared as a whole. An answer would give the file no contents. */
TEST(padding_of_the_resolved_context_is_zero)
{
	const struct hook *hook = HOOK_OF(OPEN_RESOLVED);
	size_t padding = offsetof(struct bpf_cgroup_syscall_open_resolved, obj_mode) + 4;

	write_file("file", "text");
	attach(LOAD_PROGRAM(hook, LOAD(4, 2, 1, padding), SKIP_IF(BPF_JEQ, 2, 0, 2),
			    RETURN(BPF_SYSCALL_EXIT), RETURN(BPF_SYSCALL_PASS)),
	       test_cgroup(), hook);
	for (int i = 0; i < 20; i++) {
		close(tcp_socket());
		ASSERT_STREQ(read_file("file"), "text");
	}
}

static bool touches_derived(const struct hook *hook, size_t offset, size_t size)
{
	return is_derived(field_at(hook, offset)) || is_derived(field_at(hook, offset + size - 1));
}

TEST(stores_of_each_size_write_exactly_their_bytes, .timeout = 300)
{
	static struct listing listing;

	dice_start(0);
	for_each_hook(hook) {
		for_each_size(size) {
			struct dry_run run = {}, want;

			test_context("%s, %zu bytes", hook->name, size);
			fill_context(hook, run.context);
			want = run;
			listing.count = 0;
			for (size_t at = 0; at < hook->size; at += size) {
				long value = (int)roll(1 << 26) - (1 << 25);

				if (!may_store(hook, at, size))
					continue;
				/* These must be accepted, and are put back as they were. */
				if (touches_derived(hook, at, size)) {
					EMIT(&listing, LOAD(size, 2, 1, at), STORE(size, 1, at, 2));
					continue;
				}
				if (one_in(3))
					continue;
				if (one_in(2))
					EMIT(&listing, STORE_IMM(size, 1, at, value));
				else
					EMIT(&listing, MOV_IMM(2, value), STORE(size, 1, at, 2));
				memcpy((char *)want.context + at, &value, size);
			}
			EMIT(&listing, RETURN(BPF_SYSCALL_PASS));
			dry_run(load(hook, listing.insns, listing.count), hook, &run);
			ASSERT_MEMEQ(run.context, want.context, hook->size);
		}
	}
}

#define BIND_AT(name) offsetof(struct bpf_cgroup_syscall_bind, name)
#define REFUSED(...)                                                                               \
	ASSERT_LT(try_load(BPF_CGROUP_SYSCALL_BIND, INSNS(__VA_ARGS__, RETURN(BPF_SYSCALL_PASS))), \
		  0)

TEST(verifier_refuses_to_let_the_context_be_used_as_memory)
{
	/* A variable offset, and a constant one added to the pointer. */
	REFUSED(LOAD(4, 2, 1, BIND_AT(addrlen)), ALU_IMM(BPF_AND, 2, 7), ALU_REG(BPF_ADD, 1, 2),
		LOAD(1, 0, 1, BIND_AT(ss_data)));
	REFUSED(ALU_IMM(BPF_ADD, 1, -4), STORE_IMM(4, 1, BIND_AT(addrlen), 0));
	REFUSED(MOV_IMM(2, 1), INSN(BPF_STX | BPF_ATOMIC | BPF_W, 1, 2, BIND_AT(addrlen), BPF_ADD));
	/* A helper that writes, over the socket pointer and over writable bytes. */
	REFUSED(MOV_IMM(2, 16), HELPER(get_current_comm));
	REFUSED(ALU_IMM(BPF_ADD, 1, BIND_AT(ss_data)), MOV_IMM(2, 16), HELPER(get_current_comm));
	REFUSED(MOV_IMM(2, 16), MOV_IMM(3, 0), HELPER(probe_read_kernel));
}

TEST(verifier_demands_a_check_of_each_socket_that_may_be_null)
{
	for_each_hook(hook) {
		for_each_field(field, hook) {
			struct bpf_insn get = LOAD(8, 2, 1, field->offset);
			struct bpf_insn use = LOAD(4, 0, 2, offsetof(struct bpf_sock, family));
			struct bpf_insn write = STORE_IMM(4, 2, offsetof(struct bpf_sock, mark), 0);
			struct bpf_insn check = SKIP_IF(BPF_JEQ, 2, 0, 1);

			if (field->kind != FIELD_SOCK)
				continue;
			test_context("%s.%s", hook->name, field->name);
			ASSERT_EQ(try_load(hook->type, INSNS(get, use, RETURN(1))) >= 0,
				  field->access == ACCESS_SET);
			LOAD_PROGRAM(hook, get, check, use, RETURN(1));
			ASSERT_LT(try_load(hook->type, INSNS(get, check, write, RETURN(1))), 0);
		}
	}
}

#define WINDOW(kfunc, size) \
	MOV_IMM(2, BIND_AT(ss_data)), MOV_IMM(3, size), KFUNC(kfunc), SKIP_IF(BPF_JEQ, 0, 0, 1)

TEST(verifier_holds_a_window_to_its_size_and_direction)
{
	LOAD_PROGRAM(HOOK_OF(BIND), WINDOW("bpf_syscall_bytes", 16), STORE_IMM(8, 0, 8, 0),
		     RETURN(1));
	LOAD_PROGRAM(HOOK_OF(BIND), WINDOW("bpf_syscall_bytes_ro", 16), LOAD(8, 0, 0, 8),
		     RETURN(1));
	REFUSED(WINDOW("bpf_syscall_bytes", 16), STORE_IMM(1, 0, 16, 0));
	REFUSED(WINDOW("bpf_syscall_bytes", 16), STORE_IMM(1, 0, -1, 0));
	REFUSED(WINDOW("bpf_syscall_bytes_ro", 16), LOAD(1, 0, 0, 16));
	REFUSED(WINDOW("bpf_syscall_bytes_ro", 16), STORE_IMM(1, 0, 0, 0));
	REFUSED(MOV_IMM(2, 0), MOV_IMM(3, 16), KFUNC("bpf_syscall_bytes"), STORE_IMM(1, 0, 0, 0));
	REFUSED(MOV_IMM(2, 0), LOAD(4, 3, 1, BIND_AT(addrlen)), KFUNC("bpf_syscall_bytes"));
	REFUSED(ALU_IMM(BPF_ADD, 1, 8), MOV_IMM(2, 0), MOV_IMM(3, 4), KFUNC("bpf_syscall_bytes"));
	REFUSED(MOV_REG(1, 10), ALU_IMM(BPF_ADD, 1, -8), STORE_IMM(8, 1, 0, 0), MOV_IMM(2, 0),
		MOV_IMM(3, 4), KFUNC("bpf_syscall_bytes"));
}

/* The kfunc would see only the lower half of such a size, and the verifier all of it. */
TEST(window_is_not_widened_by_the_upper_half_of_its_size)
{
	int program = try_load(BPF_CGROUP_SYSCALL_BIND,
			       INSNS(MOV_IMM(2, BIND_AT(ss_data)), MOV_IMM(3, 1),
				     ALU_IMM(BPF_LSH, 3, 32), ALU_IMM(BPF_ADD, 3, 4),
				     KFUNC("bpf_syscall_bytes"), SKIP_IF(BPF_JEQ, 0, 0, 1),
				     STORE_IMM(1, 0, 200, 0), RETURN(1)));

	ASSERT_LT(program, 0);
}

TEST(window_lets_a_program_loop_over_an_array)
{
	struct address address = abstract("name"), want = address;
	int fd = ASSERT_OK(socket(AF_UNIX, SOCK_DGRAM, 0));

	/* for (i = 3; i < 7; i++) ss_data[i] ^= 0x20; */
	attach(LOAD_PROGRAM(HOOK_OF(BIND), MOV_IMM(2, BIND_AT(ss_data)), MOV_IMM(3, 128),
			    KFUNC("bpf_syscall_bytes"), SKIP_IF(BPF_JEQ, 0, 0, 8), MOV_IMM(1, 3),
			    MOV_REG(2, 0), ALU_REG(BPF_ADD, 2, 1), LOAD(1, 3, 2, 0),
			    ALU_IMM(BPF_XOR, 3, 0x20), STORE(1, 2, 0, 3), ALU_IMM(BPF_ADD, 1, 1),
			    SKIP_IF(BPF_JLT, 1, 7, -7), RETURN(BPF_SYSCALL_PASS)),
	       test_cgroup(), HOOK_OF(BIND));
	ASSERT_OK(bind(fd, &address.sa, address.len));
	memcpy(want.un.sun_path + 1, "NAME", 4);
	ASSERT_ADDRESS(local_address(fd), want);
}
