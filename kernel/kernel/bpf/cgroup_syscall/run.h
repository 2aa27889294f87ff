/* SPDX-License-Identifier: GPL-2.0 */
/* Running a chain of typed programs, and checking what each one leaves behind. */
#ifndef _CGROUP_SYSCALL_RUN_H
#define _CGROUP_SYSCALL_RUN_H

#include <net/bpf-cgroup-syscall.h>

#include "internal.h"

/*
 * Programs need a stable CPU. Unlike migrate_disable(), disabling preemption is
 * inline, and keeps one task's program from tripping the per-CPU recursion
 * guards of maps and local storage that another's was preempted in.
 */
static __always_inline void cgroup_syscall_lock(void)
{
	if (IS_ENABLED(CONFIG_PREEMPT_RT))
		migrate_disable();
	else
		preempt_disable();
	rcu_read_lock();
}

static __always_inline void cgroup_syscall_unlock(void)
{
	rcu_read_unlock();
	if (IS_ENABLED(CONFIG_PREEMPT_RT))
		migrate_enable();
	else
		preempt_enable();
}

int cgroup_syscall_run_counted(const struct bpf_prog *prog, const void *ctx);

/* bpf_prog_run() with the statistics out of line, where they tie up no registers. */
static __always_inline int cgroup_syscall_run_prog(const struct bpf_prog *prog, const void *ctx)
{
	if (static_branch_unlikely(&bpf_stats_enabled_key))
		return cgroup_syscall_run_counted(prog, ctx);
	cant_migrate();
	return bpf_dispatcher_nop_func(ctx, prog->insnsi, prog->bpf_func);
}

/* Codes from ERESTARTSYS up steer the kernel, so only an operation may return them. */
#define CGROUP_SYSCALL_MIN_RET (1 - ERESTARTSYS)

/* On entry there is no result yet; this one makes no success look like the operation's own. */
#define CGROUP_SYSCALL_NO_RESULT (-EINVAL)

/* The highest ret that a program may put in place of @result. */
static __always_inline s64 cgroup_syscall_max_ret(struct bpf_cgroup_syscall_kern *kern,
						  enum cgroup_syscall_id id, int result)
{
	switch (id) {
	case CGROUP_SYSCALL_SOCKET:
	case CGROUP_SYSCALL_SOCKETPAIR:
	case CGROUP_SYSCALL_ACCEPT:
	case CGROUP_SYSCALL_PATH:
	case CGROUP_SYSCALL_OPEN:
		/* Success means an object, and only the operation makes one. */
		return result ? -1 : 0;
	case CGROUP_SYSCALL_SENDMSG:
		return container_of(kern, struct cgroup_syscall_sendmsg, kern)->len;
	case CGROUP_SYSCALL_RECVMSG:
		return container_of(kern, struct cgroup_syscall_recvmsg, kern)->len;
	default:
		return 0;
	}
}

/* clang-format off */
#define CHECK_VAL(...)
#define CHECK_ARRAY(...)
#define CHECK_SOCK(...)
#define CHECK_LEN(name, n) BPF_SYSCALL_LIST(ok &= cgroup_syscall_check_len(&ctx->name, n);)
#define CHECK_FIELD(kind, type, name, n, ...) CHECK_##kind(name, n)
#define CHECK_CONTEXT(name, NAME, ...) BPF_SYSCALL_LIST(					\
	if (id == CGROUP_SYSCALL_##NAME) {							\
		struct cgroup_syscall_##name *ctx __maybe_unused = (void *)kern;		\
		BPF_SYSCALL_FIELDS_##name(CHECK_FIELD)						\
	})

static __always_inline bool cgroup_syscall_check_len(u32 *len, u32 limit)
{
	if (likely(*len <= limit))
		return true;
	*len = 0;
	return false;
}

/* Returns whether the LEN fields were within their limits, as they now are. */
static __always_inline bool cgroup_syscall_check_lengths(struct bpf_cgroup_syscall_kern *kern,
							 enum cgroup_syscall_id id)
{
	bool ok = true;

	BPF_CGROUP_SYSCALL_HOOKS(CHECK_CONTEXT, CHECK_CONTEXT)
	return ok;
}

/* clang-format on */

void cgroup_syscall_reject(struct cgroup_syscall_head *head) __cold;

/* Runs one typed program and checks what it leaves behind. Returns the verdict that counts. */
static __always_inline int cgroup_syscall_run_one(const struct bpf_prog *prog,
						  struct bpf_cgroup_syscall_kern *kern,
						  enum cgroup_syscall_id id, bool exit, int result)
{
	struct cgroup_syscall_head *head = container_of(kern, struct cgroup_syscall_head, kern);
	struct cgroup_syscall_open_resolved *open = (void *)kern;
	u64 flags = id == CGROUP_SYSCALL_OPEN_RESOLVED ? open->flags : 0;
	int verdict = cgroup_syscall_run_prog(prog, kern);

	/* Only two changes can still take effect, and the next program must see no other. */
	if (id == CGROUP_SYSCALL_OPEN_RESOLVED && unlikely(open->flags != flags))
		open->flags = (flags & (open->flags | ~O_TRUNC)) | (open->flags & O_APPEND);

	/* An answer carries only the replies of the program that gave it. */
	if (unlikely(verdict == BPF_SYSCALL_EXIT)) {
		head->answered = 1;
		if (kern->reply_closed)
			cgroup_syscall_drop_reply(kern);
	}
	kern->reply_closed = true;

	if (unlikely(!cgroup_syscall_check_lengths(kern, id)))
		goto reject;
	if (!exit && likely(!(kern->error | head->answered)))
		return BPF_SYSCALL_PASS; /* nothing reads ret */
	if (unlikely(kern->error))
		goto reject;
	if (head->ret == result || (head->ret >= CGROUP_SYSCALL_MIN_RET &&
				    head->ret <= cgroup_syscall_max_ret(kern, id, result)))
		return verdict;
reject:
	cgroup_syscall_reject(head);
	return BPF_SYSCALL_EXIT;
}

int cgroup_syscall_run_one_raw(const struct bpf_prog *prog, struct cgroup_syscall_raw *ctx,
			       long result);

static __always_inline bool cgroup_syscall_selects(const struct cgroup_syscall_link *link,
						   struct bpf_cgroup_syscall_kern *kern,
						   enum cgroup_syscall_id id)
{
	const struct cgroup_syscall_sendmsg *send = (void *)kern;

	if (id == CGROUP_SYSCALL_SENDMSG)
		return cgroup_syscall_selects_send(link->kinds, (const struct sock *)send->sk,
						   send->addrlen ? send->ss_data : NULL,
						   send->addrlen, send->data_len);
	return cgroup_syscall_filter_of(id) < 0 || (link->kinds & kern->kinds);
}

/* Inline, because a constant @id folds most of the checks away. */
static __always_inline void cgroup_syscall_run_chain(struct bpf_cgroup_syscall_kern *kern,
						     enum cgroup_syscall_id id, bool exit,
						     int result)
{
	const struct cgroup_syscall_level *level;
	const struct cgroup_syscall_link *link;

	kern->slot = 2 * id + exit;
	cgroup_syscall_lock();
	level = cgroup_syscall_current_level();
	do {
		hlist_for_each_entry_rcu(link, &level->links[2 * id + exit], node) {
			if (!cgroup_syscall_selects(link, kern, id))
				continue;
			if (cgroup_syscall_run_one(READ_ONCE(link->link.prog), kern, id, exit,
						   result) == BPF_SYSCALL_EXIT)
				break;
		}
	} while ((level = rcu_dereference(level->parent)));
	cgroup_syscall_unlock();
}

static __always_inline bool cgroup_syscall_slots_hooked(u64 slots)
{
	guard(rcu)();
	return READ_ONCE(cgroup_syscall_current_level()->slots) & slots;
}

#define cgroup_syscall_entry_hooked(id) cgroup_syscall_slots_hooked(BIT_ULL(2 * (id)))
#define cgroup_syscall_exit_hooked(id) cgroup_syscall_slots_hooked(BIT_ULL(2 * (id) + 1))

/* Runs the entry programs, or those of a step. Returns whether they answered the call. */
static __always_inline bool cgroup_syscall_enter(struct bpf_cgroup_syscall_kern *kern,
						 enum cgroup_syscall_id id)
{
	cgroup_syscall_run_chain(kern, id, false, CGROUP_SYSCALL_NO_RESULT);
	return container_of(kern, struct cgroup_syscall_head, kern)->answered;
}

int cgroup_syscall_run_exit(struct bpf_cgroup_syscall_kern *kern, enum cgroup_syscall_id id,
			    int result);

/* Runs the exit programs on @result. Returns what the caller gets. */
static __always_inline int cgroup_syscall_exit(struct bpf_cgroup_syscall_kern *kern,
					       enum cgroup_syscall_id id, int result)
{
	return cgroup_syscall_exit_hooked(id) ? cgroup_syscall_run_exit(kern, id, result) : result;
}

#endif /* _CGROUP_SYSCALL_RUN_H */
