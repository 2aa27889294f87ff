/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* One-line answers: return what these return. */
#ifndef SYSCALLBPF_VERDICT_BPF_H
#define SYSCALLBPF_VERDICT_BPF_H

#include <syscallbpf/kfuncs.bpf.h>

/** Skip the operation, and give the caller @value. */
#define syscallbpf_answer(ctx, value)            \
	({                                       \
		syscallbpf_set(ctx, ret, value); \
		BPF_SYSCALL_EXIT;                \
	})

static __always_inline int __syscallbpf_errno(int error)
{
	if (!error)
		return -EPERM;
	return error < 0 ? error : -error;
}

/** Fail the call with @error, of either sign. A refusal never reads as success: 0 is EPERM. */
#define syscallbpf_deny(ctx, error) syscallbpf_answer(ctx, __syscallbpf_errno(error))

/** Answer with @size bytes: an option's value, an ioctl's result, a datagram or a file's text. */
#define syscallbpf_answer_with(ctx, src, size)                         \
	({                                                             \
		int __replied = bpf_syscall_reply(ctx, src, size);     \
		syscallbpf_answer(ctx, __replied < 0 ? __replied : 0); \
	})

#endif /* SYSCALLBPF_VERDICT_BPF_H */
