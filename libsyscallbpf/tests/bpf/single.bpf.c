// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* One program, whose section, context and body the build chooses. Most of them are mistakes. */
#include <syscallbpf.bpf.h>

char LICENSE[] SEC("license") = "Dual BSD/GPL";

extern int bpf_no_such_function(void) __ksym;

SEC(SECTION)
int hook(struct CONTEXT *ctx)
{
#if defined(WRITE_READ_ONLY)
	ctx->fd = 5;
#elif defined(RETURN_ERRNO)
	return -EPERM;
#elif defined(CALL_MISSING)
	bpf_no_such_function();
#elif defined(ANSWER)
	return syscallbpf_answer(ctx, ANSWER);
#endif
	return BPF_SYSCALL_PASS;
}
