// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* Uses each kind of helper that the hooks promise, from a global function. */
#include <syscallbpf.bpf.h>

#include "helpers.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";

/* Newer than Debian 12's headers. */
#define MAP_TYPE_CGRP_STORAGE 32
static void *(*const cgrp_storage_get)(void *map, void *cgroup, void *value,
				       __u64 flags) = (void *)210;

struct cgroup {
	int level;
} __attribute__((preserve_access_index));

extern struct cgroup *bpf_cgroup_from_id(__u64 id) __ksym;
extern void bpf_cgroup_release(struct cgroup *cgroup) __ksym;

#define STORAGE(name, kind)                           \
	struct {                                      \
		__uint(type, kind);                   \
		__uint(map_flags, BPF_F_NO_PREALLOC); \
		__type(key, int);                     \
		__type(value, __u32);                 \
	} name SEC(".maps")

STORAGE(by_socket, BPF_MAP_TYPE_SK_STORAGE);
STORAGE(by_task, BPF_MAP_TYPE_TASK_STORAGE);
STORAGE(by_cgroup, MAP_TYPE_CGRP_STORAGE);

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 4096);
} events SEC(".maps");

static __always_inline __u32 count(__u32 *value)
{
	return value ? ++*value : 0;
}

__noinline int report(struct bpf_cgroup_syscall_listen *ctx)
{
	const __u64 create = BPF_LOCAL_STORAGE_GET_F_CREATE;
	struct bpf_sock *sk = ctx->sk;
	struct helper_event event = {
		.pid_tgid = bpf_get_current_pid_tgid(),
		.uid_gid = bpf_get_current_uid_gid(),
		.cgroup_id = bpf_get_current_cgroup_id(),
		.netns_cookie = bpf_get_netns_cookie(ctx),
		.time = bpf_ktime_get_ns(),
		.port = sk->src_port,
		.socket_calls = count(bpf_sk_storage_get(&by_socket, sk, NULL, create)),
		.task_calls = count(
			bpf_task_storage_get(&by_task, bpf_get_current_task_btf(), NULL, create)),
	};
	struct cgroup *cgroup = bpf_cgroup_from_id(event.cgroup_id);

	if (cgroup) {
		event.cgroup_calls = count(cgrp_storage_get(&by_cgroup, cgroup, NULL, create));
		bpf_cgroup_release(cgroup);
	}
	bpf_get_current_comm(event.comm, sizeof(event.comm));
	if (!ctx->backlog) {
		bpf_sk_storage_delete(&by_socket, sk);
		bpf_printk("selftest: forgot port %d", event.port);
	}
	return bpf_ringbuf_output(&events, &event, sizeof(event), 0);
}

SEC("cgroup/syscall_listen")
int on_listen(struct bpf_cgroup_syscall_listen *ctx)
{
	report(ctx);
	return BPF_SYSCALL_PASS;
}
