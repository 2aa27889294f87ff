/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Loads and attaches programs with plain libbpf, and assembles small ones. */
#ifndef SELFTESTS_PROGRAM_H
#define SELFTESTS_PROGRAM_H

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include "descriptors.h"
#include "table.h"

#define INSN(op, dst, src, offset, value)     \
	((struct bpf_insn){ .code = (op),     \
			    .dst_reg = (dst), \
			    .src_reg = (src), \
			    .off = (offset),  \
			    .imm = (value) })
#define MOV_IMM(dst, value) INSN(BPF_ALU64 | BPF_MOV | BPF_K, dst, 0, 0, value)
#define MOV_REG(dst, src) INSN(BPF_ALU64 | BPF_MOV | BPF_X, dst, src, 0, 0)
#define ALU_IMM(op, dst, value) INSN(BPF_ALU64 | BPF_K | (op), dst, 0, 0, value)
#define ALU_REG(op, dst, src) INSN(BPF_ALU64 | BPF_X | (op), dst, src, 0, 0)
#define LOAD(bytes, dst, src, at) INSN(BPF_LDX | BPF_MEM | insn_size(bytes), dst, src, at, 0)
#define STORE(bytes, dst, at, src) INSN(BPF_STX | BPF_MEM | insn_size(bytes), dst, src, at, 0)
#define STORE_IMM(bytes, dst, at, value) \
	INSN(BPF_ST | BPF_MEM | insn_size(bytes), dst, 0, at, value)
#define SKIP_IF(op, reg, value, count) INSN(BPF_JMP | BPF_K | (op), reg, 0, count, value)
#define HELPER(name) INSN(BPF_JMP | BPF_CALL, 0, 0, 0, BPF_FUNC_##name)
#define KFUNC(name) INSN(BPF_JMP | BPF_CALL, 0, BPF_PSEUDO_KFUNC_CALL, 0, kfunc_id(name))
#define EXIT_INSN INSN(BPF_JMP | BPF_EXIT, 0, 0, 0, 0)
/* These are two instructions each. */
#define RETURN(verdict) MOV_IMM(0, verdict), EXIT_INSN
#define MAP_FD(dst, map) INSN(BPF_LD | BPF_DW, dst, BPF_PSEUDO_MAP_FD, 0, map), INSN(0, 0, 0, 0, 0)
#define MAP_VALUE(dst, map) \
	INSN(BPF_LD | BPF_DW, dst, BPF_PSEUDO_MAP_VALUE, 0, map), INSN(0, 0, 0, 0, 0)

/* Expands to the two arguments "instructions, count". */
#define INSNS(...)                          \
	(struct bpf_insn[]){ __VA_ARGS__ }, \
		sizeof((struct bpf_insn[]){ __VA_ARGS__ }) / sizeof(struct bpf_insn)

struct listing {
	struct bpf_insn insns[4096];
	size_t count;
};

#define EMIT(listing, ...) listing_append(listing, INSNS(__VA_ARGS__))
void listing_append(struct listing *listing, const struct bpf_insn *insns, size_t count);

int insn_size(size_t bytes);
int kfunc_id(const char *name);

/* Returns a descriptor, or -1 with errno set. */
int try_load(int attach_type, const struct bpf_insn *insns, size_t count);
/* Fails the test with the verifier's log. */
int load(const struct hook *hook, const struct bpf_insn *insns, size_t count);
#define LOAD_PROGRAM(hook, ...) load(hook, INSNS(__VA_ARGS__))
int load_pass(const struct hook *hook);
int load_answer(const struct hook *hook, int ret);

/* Gives each "cgroup/syscall_*" program its type, and loads the skeleton. */
void object_load(struct bpf_object_skeleton *skeleton);

/* An array map with one value, which is mapped at *value. */
int shared_value(size_t size, void **value);

int attach(int program, int cgroup, const struct hook *hook);
/* Attaches to the syscalls in a set. Returns a descriptor, or -1 with errno set. */
int try_attach_set(int program, int cgroup, const struct hook *hook, const void *set, size_t size);
void raw_set_add(__u64 *set, bool i386, int nr);

#endif /* SELFTESTS_PROGRAM_H */
