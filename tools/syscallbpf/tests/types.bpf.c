// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* A variable and a map of each kind that the command can parse and print. */
#include <syscallbpf.bpf.h>

char LICENSE[] SEC("license") = "Dual BSD/GPL";

enum colour {
	RED,
	GREEN = 5,
	BLACK = -1
};

/* Every bit belongs to a member, so any bytes survive the way to text and back. */
struct dense {
	__s8 tiny;
	__u8 pair[1][1];
	__be16 port;
	__u32 low : 3;
	__s32 middle : 20;
	__u32 high : 9;
	__u64 wide;
	__s64 wide_signed;
	enum colour colour;
	union {
		__u32 word;
		__u16 halves[2];
	};
	struct syscallbpf_ip ip;
	struct syscallbpf_inet inet;
	struct in6_addr in6;
	struct syscallbpf_unix local;
};

struct rule {
	char name[8];
	int ports[2];
	bool on;
};

struct dense dense;
struct rule rule;
__u8 byte;
int number;
__u64 wide;
bool flag;
enum colour colour;
char text[6];
__be16 port;
__be32 address;
struct syscallbpf_inet inet;
struct syscallbpf_ip ip;
struct syscallbpf_unix local;
const volatile int limit = 3;

#define MAP(name, map_type, key_type, value_type) \
	struct {                                  \
		__uint(type, map_type);           \
		__uint(max_entries, 2);           \
		__type(key, key_type);            \
		__type(value, value_type);        \
	} name SEC(".maps")

MAP(rules, BPF_MAP_TYPE_HASH, struct syscallbpf_inet, struct rule);
MAP(counters, BPF_MAP_TYPE_PERCPU_ARRAY, __u32, int);
MAP(by_id, BPF_MAP_TYPE_HASH, __u64, int);

SEC("cgroup/syscall_connect")
int refuse_by_rule(struct bpf_cgroup_syscall_connect *ctx)
{
	struct syscallbpf_inet to;

	if (syscallbpf_inet_destination(ctx, &to))
		return BPF_SYSCALL_PASS;
	syscallbpf_inet_key(&to);
	return bpf_map_lookup_elem(&rules, &to) ? syscallbpf_deny(ctx, EDOM) : BPF_SYSCALL_PASS;
}

/* For the tracer: one raw rewrite, one raw answer and one changed result. */
SEC("cgroup/syscall_raw/umask,mkdir")
int before(struct bpf_cgroup_syscall_raw *ctx)
{
	if (ctx->args[1] == 0777)
		return syscallbpf_deny(ctx, EROFS);
	if (ctx->args[0] == 077)
		ctx->args[0] = 027;
	return BPF_SYSCALL_PASS;
}

SEC("cgroup/syscall_raw_exit/getppid")
int after(struct bpf_cgroup_syscall_raw_exit *ctx)
{
	ctx->ret = 4242 + number;
	return BPF_SYSCALL_PASS;
}
