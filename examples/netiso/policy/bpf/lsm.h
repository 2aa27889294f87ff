/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* What the LSM programs share. */
#ifndef NETISO_POLICY_BPF_LSM_H
#define NETISO_POLICY_BPF_LSM_H

#include "policy/bpf/verdicts.h"

#define CAP_SYS_ADMIN 21
#define FMODE_READ 0x1
#define FMODE_WRITE 0x2
#define PROT_EXEC 0x4
#define MAP_SHARED 0x1

/* Any number of tasks can be preempted in these programs, so each has room of its own. */
struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct hearing);
} hearings SEC(".maps");

static __always_inline struct hearing *own_hearing(void)
{
	return bpf_task_storage_get(&hearings, bpf_get_current_task_btf(), NULL,
				    BPF_LOCAL_STORAGE_GET_F_CREATE);
}

/*
 * Whether the caller acts for the host, and so is not confined: it is netiso or a runtime on its
 * way to executing the pod's program, or an overlay using its mounter's rights. No program of a
 * pod has CAP_SYS_ADMIN. What they execute is judged, once they have given that up for it.
 */
__noinline int acts_for_host(const struct governed *pod, bool executing)
{
	const struct task_struct *task = bpf_get_current_task_btf();
	const struct cred *cred = task->cred;

	if (!pod)
		return false;
	if (cred->cap_permitted.val >> CAP_SYS_ADMIN & 1 && !cred->user_ns->level)
		return !executing || cred->cap_bset.val >> CAP_SYS_ADMIN & 1;
	return !executing && pod->flags & GOVERNED_FROM_BIRTH && !process_of(task);
}

/* What a hook returns. The verifier has to see a branch, where clang would compute it. */
static __always_inline int unless(bool allowed, int error)
{
	if (!opaque(allowed)) {
		barrier();
		return error;
	}
	return 0;
}

/* For a deed with no subject. Returns whether the pod may go ahead. */
__noinline int decide(struct governed *pod, __u64 edition, __u32 operation, __u32 detail,
		      bool allowed)
{
	struct hearing *hearing = own_hearing();

	if (!hearing)
		return allowed;
	open_hearing(hearing, pod, edition, operation);
	hearing->report.deed.detail = detail;
	return close_hearing(hearing, pod, allowed);
}

#endif /* NETISO_POLICY_BPF_LSM_H */
