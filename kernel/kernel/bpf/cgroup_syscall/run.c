// SPDX-License-Identifier: GPL-2.0
/* Running a chain of typed programs, and checking what each one leaves behind. */
#include "internal.h"

static noinline __cold int reject(struct cgroup_syscall_head *head)
{
	struct bpf_cgroup_syscall_kern *kern = &head->kern;

	if (kern->len && *kern->len > kern->max_len)
		*kern->len = 0;
	cgroup_syscall_drop_reply(kern);
	head->answered = 1;
	head->ret = kern->error ?: -EINVAL;
	kern->error = 0;
	return BPF_SYSCALL_EXIT;
}

static __always_inline int run_one(const struct bpf_prog *prog,
				   struct bpf_cgroup_syscall_kern *kern, int result, int max_ret)
{
	struct cgroup_syscall_head *head = container_of(kern, struct cgroup_syscall_head, kern);
	int verdict = bpf_prog_run(prog, kern);

	kern->reply_closed = true;
	if (unlikely(kern->error || (kern->len && *kern->len > kern->max_len)))
		return reject(head);

	if (verdict == BPF_SYSCALL_EXIT)
		head->answered = 1;
	else if (!head->answered && !(kern->slot & 1))
		return verdict; /* nothing reads ret */

	if (unlikely(head->ret != result &&
		     (head->ret < CGROUP_SYSCALL_MIN_RET || head->ret > max_ret)))
		return reject(head);
	return verdict;
}

int cgroup_syscall_run_one(const struct bpf_prog *prog, struct bpf_cgroup_syscall_kern *kern,
			   int result, int max_ret)
{
	return run_one(prog, kern, result, max_ret);
}

void cgroup_syscall_run_chain(struct bpf_cgroup_syscall_kern *kern, unsigned int slot, int result,
			      int max_ret)
{
	const struct cgroup_syscall_level *level;
	const struct cgroup_syscall_link *link;

	kern->slot = slot;
	cgroup_syscall_lock();
	for_each_level(level) {
		hlist_for_each_entry_rcu(link, &level->links[slot], node) {
			if (run_one(READ_ONCE(link->link.prog), kern, result, max_ret) ==
			    BPF_SYSCALL_EXIT)
				break;
		}
	}
	cgroup_syscall_unlock();
}
