/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */

struct address_io address;

/* The loader changes this. A helper that dropped "volatile" would let clang keep the old value. */
const volatile struct syscallbpf_inet setting = { .ip = SYSCALLBPF_IP4(192, 0, 2, 1), .port = 1 };

/* The loader changes these too. */
SYSCALLBPF_SETTING struct syscallbpf_inet target;
SYSCALLBPF_SETTING __u16 target_port = 1;
SYSCALLBPF_SETTING char target_folder[32] = "relative";

SEC("cgroup/syscall_connect")
int copy_settings(struct bpf_cgroup_syscall_connect *ctx)
{
	struct syscallbpf_inet inet = { .family = AF_INET, .port = target_port };

	inet.ip = target.ip;
	address.result = syscallbpf_inet_write(ctx, &inet);
	address.second = (int)syscallbpf_str_len(target_folder);
	address.number = (__u8)target_folder[0];
	return BPF_SYSCALL_PASS;
}

SEC("cgroup/syscall_socket")
int ip_tests(struct bpf_cgroup_syscall_socket *ctx)
{
	const struct syscallbpf_ip four = SYSCALLBPF_IP4(203, 0, 113, 250);
	const struct syscallbpf_ip six = SYSCALLBPF_IP6(0x2001, 0xdb8, 1, 2, 3, 4, 5, 0xff06);
	struct syscallbpf_ip *ip = &address.inet.ip;

	address.is4 = syscallbpf_ip_is4(ip);
	address.any = syscallbpf_ip_is_any(ip);
	address.loopback = syscallbpf_ip_is_loopback(ip);
	address.multicast = syscallbpf_ip_is_multicast(ip);
	address.same_ip = syscallbpf_ip_equal(ip, &address.other.ip);
	address.equal = syscallbpf_inet_equal(&address.inet, &address.other);
	address.in_prefix = syscallbpf_ip_in_prefix(ip, &address.other.ip, address.number);
	address.is_setting = syscallbpf_inet_equal(&address.inet, &setting);
	address.is_literal = syscallbpf_ip_equal(ip, &four) || syscallbpf_ip_equal(ip, &six);
	return BPF_SYSCALL_PASS;
}

SEC("cgroup/syscall_recvmsg_exit")
int read_result(struct bpf_cgroup_syscall_recvmsg_exit *ctx)
{
	address.second = syscallbpf_addr_family(ctx);
	address.result = syscallbpf_inet_read(ctx, &address.inet);
	return BPF_SYSCALL_PASS;
}

SEC("cgroup/syscall_connect")
int read_key(struct bpf_cgroup_syscall_connect *ctx)
{
	struct syscallbpf_inet key;

	address.result = syscallbpf_inet_read(ctx, &key);
	syscallbpf_inet_key(&key);
	address.inet = key;
	return BPF_SYSCALL_PASS;
}

SEC("cgroup/syscall_accept_exit")
int write_inet(struct bpf_cgroup_syscall_accept_exit *ctx)
{
	address.result = syscallbpf_inet_write(ctx, &address.inet);
	return BPF_SYSCALL_PASS;
}

SEC("cgroup/syscall_bind")
int read_bind(struct bpf_cgroup_syscall_bind *ctx)
{
	address.result = syscallbpf_inet_read(ctx, &address.inet);
	return BPF_SYSCALL_PASS;
}

SEC("cgroup/syscall_connect")
int judge_connect(struct bpf_cgroup_syscall_connect *ctx)
{
	struct syscallbpf_inet to;

	if (!syscallbpf_inet_destination(ctx, &to) && syscallbpf_inet_equal(&to, &address.other))
		return syscallbpf_deny(ctx, EKEYREJECTED);
	return BPF_SYSCALL_PASS;
}

SEC("cgroup/syscall_sendmsg")
int judge_send(struct bpf_cgroup_syscall_sendmsg *ctx)
{
	struct syscallbpf_inet to;

	if (syscallbpf_inet_destination(ctx, &to))
		return BPF_SYSCALL_PASS;
	/* A raw socket writes its own ports. */
	if (ctx->sk->type == SOCK_RAW)
		to.port = address.other.port;
	if (syscallbpf_inet_equal(&to, &address.other))
		return syscallbpf_deny(ctx, EKEYREJECTED);
	return BPF_SYSCALL_PASS;
}

SEC("cgroup/syscall_listen")
int read_socket(struct bpf_cgroup_syscall_listen *ctx)
{
	address.result = syscallbpf_inet_local(ctx->sk, &address.inet);
	address.second = syscallbpf_inet_peer(ctx->sk, &address.other);
	return BPF_SYSCALL_PASS;
}

SEC("cgroup/syscall_listen")
int bind_first(struct bpf_cgroup_syscall_listen *ctx)
{
	address.result = syscallbpf_inet_bind_first(ctx, &address.inet);
	return BPF_SYSCALL_PASS;
}

SEC("cgroup/syscall_bind")
int copy_unix_argument(struct bpf_cgroup_syscall_bind *ctx)
{
	struct syscallbpf_unix un;

	address.result = syscallbpf_unix_read(ctx, &un);
	if (!address.result)
		address.second = syscallbpf_unix_write(ctx, &un);
	address.un = un;
	return BPF_SYSCALL_PASS;
}

SEC("cgroup/syscall_getsockname_exit")
int copy_unix_result(struct bpf_cgroup_syscall_getsockname_exit *ctx)
{
	address.result = syscallbpf_unix_read(ctx, &address.other_un);
	address.equal = syscallbpf_unix_equal(&address.un, &address.other_un);
	if (!address.result)
		address.second = syscallbpf_unix_write(ctx, &address.other_un);
	return BPF_SYSCALL_PASS;
}

SEC("cgroup/syscall_connect")
int build_unix(struct bpf_cgroup_syscall_connect *ctx)
{
	address.result = syscallbpf_unix_set_path(&address.un, address.name);
	address.second = syscallbpf_unix_set_abstract(&address.other_un, address.name,
						      address.number);
	return BPF_SYSCALL_PASS;
}

SEC("cgroup/syscall_sendmsg")
int write_unix(struct bpf_cgroup_syscall_sendmsg *ctx)
{
	address.equal = syscallbpf_unix_equal(&address.un, &address.other_un);
	address.result = syscallbpf_unix_write(ctx, &address.un);
	return BPF_SYSCALL_PASS;
}

SEC("cgroup/syscall_sendmsg")
int swap_netlink(struct bpf_cgroup_syscall_sendmsg *ctx)
{
	address.result = syscallbpf_netlink_read(ctx, &address.nl);
	address.equal = syscallbpf_netlink_equal(&address.nl, &address.other_nl);
	syscallbpf_netlink_write(ctx, &address.other_nl);
	return BPF_SYSCALL_PASS;
}

SEC("cgroup/syscall_socket")
int read_socket_arguments(struct bpf_cgroup_syscall_socket *ctx)
{
	address.result = (int)syscallbpf_socket_family(ctx);
	address.second = (int)syscallbpf_socket_type(ctx);
	return BPF_SYSCALL_PASS;
}
