// SPDX-License-Identifier: GPL-2.0
/* The raw hooks: any syscall, as its number and registers. */
#include <asm/syscall.h>

#include "run.h"

/* Signal delivery looks at only 32 bits of the result on arm64 and for 32-bit callers. */
static bool restarts(const struct cgroup_syscall_raw *ctx)
{
	bool narrow = IS_ENABLED(CONFIG_ARM64) || !(ctx->arch & __AUDIT_ARCH_64BIT);
	long ret = narrow ? (int)ctx->ret : ctx->ret;

	return ret <= -ERESTARTSYS && ret >= -ERESTART_RESTARTBLOCK;
}

static __always_inline int run_one(const struct bpf_prog *prog, struct cgroup_syscall_raw *ctx,
				   bool exit, long result)
{
	int verdict = cgroup_syscall_run_prog(prog, ctx);

	if (unlikely(verdict == BPF_SYSCALL_EXIT))
		ctx->answered = 1;
	if (unlikely((exit || ctx->answered) && ctx->ret != result && restarts(ctx))) {
		ctx->answered = 1;
		ctx->ret = -EINVAL;
		return BPF_SYSCALL_EXIT;
	}
	return verdict;
}

int cgroup_syscall_run_one_raw(const struct bpf_prog *prog, struct cgroup_syscall_raw *ctx,
			       long result)
{
	return run_one(prog, ctx, ctx->kern.slot & 1, result);
}

/* The syscall will ignore a 32-bit caller's upper halves, so no program may be misled by them. */
static void narrow_args(struct cgroup_syscall_raw *ctx)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(ctx->args); i++)
		ctx->args[i] = lower_32_bits(ctx->args[i]);
}

static __always_inline void run_chain(struct cgroup_syscall_raw *ctx, bool exit, bool compat)
{
	unsigned int bit = min_t(unsigned int, ctx->nr, BPF_SYSCALL_RAW_NRS - 1);
	unsigned int slot = 2 * CGROUP_SYSCALL_RAW + exit;
	const struct cgroup_syscall_level *level;
	const struct cgroup_syscall_link *link;
	long result = exit ? ctx->ret : 0;
	int verdict;

	ctx->kern.slot = slot;
	cgroup_syscall_lock();
	for (level = cgroup_syscall_current_level(); level;
	     level = rcu_dereference(level->parent)) {
		hlist_for_each_entry_rcu(link, &level->links[slot], node) {
			if (!test_bit(bit, link->raw[compat]))
				continue;
			verdict = run_one(READ_ONCE(link->link.prog), ctx, exit, result);
			if (compat)
				narrow_args(ctx);
			if (verdict == BPF_SYSCALL_EXIT)
				break;
		}
	}
	cgroup_syscall_unlock();
}

static noinline void run_exit(struct cgroup_syscall_raw *ctx, bool compat)
{
	run_chain(ctx, true, compat);
}

/* @regs stay as the caller left them, so a restarted call is rewritten afresh. */
static __always_inline long run_raw(struct pt_regs *regs, int nr, bool compat,
				    cgroup_syscall_invoke_t *invoke)
{
	struct cgroup_syscall_raw ctx = {};

	ctx.nr = nr;
	ctx.arch = syscall_get_arch(current);
	syscall_get_arguments(current, regs, (unsigned long *)ctx.args);
#ifdef CONFIG_ARM64
	ctx.args[0] = regs->regs[0]; /* a tracer may have changed it, and not orig_x0 */
#endif
	if (compat)
		narrow_args(&ctx);

	run_chain(&ctx, false, compat);
	if (!ctx.answered)
		ctx.ret = invoke(regs, nr, ctx.args);
	if (cgroup_syscall_exit_hooked(CGROUP_SYSCALL_RAW))
		run_exit(&ctx, compat);
	return ctx.ret;
}

long cgroup_syscall_raw(struct pt_regs *regs, int nr, bool compat, cgroup_syscall_invoke_t *invoke)
{
	if (unlikely(compat))
		return run_raw(regs, nr, true, invoke);
	return run_raw(regs, nr, false, invoke);
}
