// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* One program for each hook in the table, which does what its script says. */
#include <syscallbpf.bpf.h>

#include "script.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";

struct script scripts[SCRIPT_COUNT];
/* Twice the size, so that the verifier accepts any size at any offset. */
char pool[2 * SCRIPT_POOL_SIZE];
/* Set only around the call under test, so that fixtures stay unseen. */
__u32 live;
__u32 last_stamp;

#define AT(type, base, offset) (*(volatile __typeof__(type) *)((char *)(base) + (offset)))
#define UNROLLED _Pragma("clang loop unroll(full)")

/* Expands to PART(type, offset) for each load or store that covers a field. */
#define PARTS_VAL(PART, type, name) PART(type, __builtin_offsetof(__typeof__(*ctx), name));
#define PARTS_LEN PARTS_VAL
#define PARTS_ARRAY(PART, type, name)                                               \
	UNROLLED for (__u32 i = 0; i + 8 <= sizeof(ctx->name); i += 8)              \
		PART(__u64, __builtin_offsetof(__typeof__(*ctx), name) + i);        \
	UNROLLED for (__u32 i = sizeof(ctx->name) & ~7; i < sizeof(ctx->name); i++) \
		PART(__u8, __builtin_offsetof(__typeof__(*ctx), name) + i);

#define MATCH_PART(type, at)                                           \
	(differs |= (AT(type, ctx, at) ^ AT(type, script->when, at)) & \
		    AT(type, script->when_mask, at))
#define REPORT_PART(type, at) AT(type, script->seen, at) = AT(type, ctx, at)
#define WRITE_PART(type, at)                                                     \
	AT(type, ctx, at) = (AT(type, ctx, at) & ~AT(type, script->clear, at)) + \
			    AT(type, script->add, at)

/* Tests match on scalars alone, which spares the verifier the arrays. */
#define MATCH_VAL(type, name) PARTS_VAL(MATCH_PART, type, name)
#define MATCH_LEN MATCH_VAL
#define MATCH_ARRAY(type, name)
#define MATCH_SOCK(type, name)
#define MATCH(kind, type, name, ...) MATCH_##kind(type, name)

#define REPORT_VAL(type, name) PARTS_VAL(REPORT_PART, type, name)
#define REPORT_LEN REPORT_VAL
#define REPORT_ARRAY(type, name) PARTS_ARRAY(REPORT_PART, type, name)
#define REPORT_SOCK(type, name) \
	AT(__u64, script->seen, __builtin_offsetof(__typeof__(*ctx), name)) = cookie_of(ctx->name);
#define REPORT(kind, type, name, ...) REPORT_##kind(type, name)

#define WRITE_RW(kind, type, name) PARTS_##kind(WRITE_PART, type, name)
#define WRITE_RO(...)
#define WRITE_SET(...)
#define WRITE_OPT(...)
#define WRITE_ON_ENTRY(kind, type, name, n, entry, exit, text) WRITE_##entry(kind, type, name)
#define WRITE_ON_EXIT(kind, type, name, n, entry, exit, text) WRITE_##exit(kind, type, name)

static __always_inline __u64 cookie_of(struct bpf_sock *sk)
{
	return sk ? bpf_get_socket_cookie(sk) : 0;
}

static __always_inline bool data_differs(void *ctx, struct script *script, unsigned int kfuncs)
{
	__u64 data[SCRIPT_MATCH_WORDS] = {}, differs = 0;

	if (!(kfuncs & BPF_SYSCALL_CAN_READ) || !script->when_data[0])
		return false;
	bpf_syscall_data_read(ctx, 0, data, sizeof(data));
	UNROLLED for (int i = 0; i < SCRIPT_MATCH_WORDS; i++)
		differs |= data[i] ^ script->when_data[i];
	return differs;
}

static __always_inline int use_window(void *ctx, struct step *step)
{
	const __u8 *from;
	__u8 *to;

	if (step->kind == STEP_PEEK) {
		from = bpf_syscall_bytes_ro(ctx, step->offset, SCRIPT_WINDOW);
		if (from)
			__builtin_memcpy(&step->number, from, SCRIPT_WINDOW);
		return from != NULL;
	}
	to = bpf_syscall_bytes(ctx, step->offset, SCRIPT_WINDOW);
	if (to)
		__builtin_memcpy(to, &step->number, SCRIPT_WINDOW);
	return to != NULL;
}

static __always_inline int take_step(void *ctx, struct script *script, struct step *step,
				     unsigned int kfuncs)
{
	const char *source = pool + (step->source & (SCRIPT_POOL_SIZE - 1));
	__u32 size = step->size & (SCRIPT_POOL_SIZE - 1), room = size & (SCRIPT_OUT_SIZE - 1);

	if (step->kind == STEP_PEEK || step->kind == STEP_POKE)
		return use_window(ctx, step);
	if (kfuncs & BPF_SYSCALL_CAN_READ && step->kind == STEP_READ)
		return bpf_syscall_data_read(ctx, step->offset, script->out, room);
	if (kfuncs & BPF_SYSCALL_CAN_REPLACE && step->kind == STEP_REPLACE)
		return bpf_syscall_data_replace(ctx, step->offset, step->len, source, size);
	if (kfuncs & BPF_SYSCALL_CAN_REPLY && step->kind == STEP_REPLY)
		return bpf_syscall_reply(ctx, source, size);
	if (kfuncs & BPF_SYSCALL_CAN_BIND && step->kind == STEP_BIND)
		return bpf_syscall_bind_first(ctx, source, size);
	if (kfuncs & BPF_SYSCALL_CAN_OBJECT && step->kind == STEP_OBJECT)
		return bpf_syscall_object_path(ctx, script->out, room, step->len);
	if (kfuncs & BPF_SYSCALL_CAN_ADD && step->kind == STEP_ADD)
		return bpf_syscall_add_dirent(ctx, source, size, step->number, step->len);
	return 0;
}

static __always_inline long step_loop(__u64 index, void *ctx, struct script *script,
				      unsigned int kfuncs)
{
	struct step *step;

	if (index >= script->step_count)
		index = script->step_count - 1;
	step = &script->steps[index & (SCRIPT_STEPS - 1)];
	step->result = take_step(ctx, script, step, kfuncs);
	return 0;
}

static __always_inline bool acts(struct script *script)
{
	__u32 hit = __sync_fetch_and_add(&script->hits, 1) + 1;

	script->stamp = ++last_stamp;
	return hit >= script->first_hit && (!script->last_hit || hit <= script->last_hit);
}

#define SCRIPT_OF(NAME) (&scripts[BPF_CGROUP_SYSCALL_##NAME - BPF_CGROUP_SYSCALL_BASE])

#define PUPPET(hook, NAME, FIELDS, WRITE, kfuncs)                                               \
	static long steps_##hook(__u32 index, void **ctx)                                       \
	{                                                                                       \
		return step_loop(index, *ctx, SCRIPT_OF(NAME), kfuncs);                         \
	}                                                                                       \
                                                                                                \
	SEC("cgroup/syscall_" #hook)                                                            \
	int on_##hook(struct bpf_cgroup_syscall_##hook *ctx)                                    \
	{                                                                                       \
		struct script *script = SCRIPT_OF(NAME);                                        \
		void *loop_ctx = ctx;                                                           \
		__u64 differs = 0;                                                              \
                                                                                                \
		_Static_assert(sizeof(*ctx) <= sizeof(script->seen), "context too large");      \
		barrier_var(script);                                                            \
		if (!live)                                                                      \
			return BPF_SYSCALL_PASS;                                                \
		__sync_fetch_and_add(&script->runs, 1);                                         \
		FIELDS(MATCH)                                                                   \
		if (differs || data_differs(ctx, script, kfuncs))                               \
			return BPF_SYSCALL_PASS;                                                \
		FIELDS(REPORT)                                                                  \
		if (!acts(script))                                                              \
			return BPF_SYSCALL_PASS;                                                \
		FIELDS(WRITE)                                                                   \
		bpf_loop(script->step_count + script->repeat_last, steps_##hook, &loop_ctx, 0); \
		return ~script->exits & BPF_SYSCALL_PASS;                                       \
	}

#define STEP(name, NAME, id, kfuncs, operation) \
	PUPPET(name, NAME, BPF_SYSCALL_FIELDS_##name, WRITE_ON_ENTRY, kfuncs)
#define HOOK(name, NAME, id, entry, exit)                                    \
	PUPPET(name, NAME, BPF_SYSCALL_FIELDS_##name, WRITE_ON_ENTRY, entry) \
	PUPPET(name##_exit, NAME##_EXIT, BPF_SYSCALL_FIELDS_##name, WRITE_ON_EXIT, exit)

BPF_CGROUP_SYSCALL_HOOKS(HOOK, STEP)
