// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* The order of seccomp, the raw and typed hooks, and the LSMs. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "kernel_btf.h"
#include "rig.h"

/* The backlog that the seccomp filter and the LSM refuse. No real program uses it. */
#define FORBIDDEN 1777

static CALL_LIST(listen_calls, CALL_listen);

static struct script *raw_on_listen(const struct hook *hook)
{
	struct script *script = puppet_attach(hook);

	WHEN(script, nr, SYS_listen);
	return script;
}

static void add_to_raw_backlog(struct script *script, long amount)
{
	((long *)((char *)script->add + script_field(script, "args")->offset))[1] = amount;
}

TEST(hooks_run_raw_then_typed_and_back)
{
	struct script *order[] = { raw_on_listen(HOOK_OF(RAW)), PUPPET(LISTEN), PUPPET(LISTEN_EXIT),
				   raw_on_listen(HOOK_OF(RAW_EXIT)) };

	add_to_raw_backlog(order[0], 10);
	SET(order[2], ret, -REFUSAL);
	ASSERT_EQ(CALL(listen, tcp_socket(), 1), -REFUSAL);
	ASSERT_EQ(SEEN(order[1], backlog), 11);
	ASSERT_EQ(SEEN(order[3], ret), -REFUSAL);
	for (size_t i = 1; i < ARRAY_SIZE(order); i++)
		ASSERT_EQ(order[i]->stamp, order[i - 1]->stamp + 1);

	script_answer(order[0], -ERANGE);
	ASSERT_EQ(CALL(listen, tcp_socket(), 1), -ERANGE);
	ASSERT_EQ(order[1]->hits + order[2]->hits, 2);
}

TEST(seccomp_judges_the_original_values_first)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_listen, 0, 3),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[1])),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, FORBIDDEN, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EXDEV),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog filter = { ARRAY_SIZE(code), code };
	struct script *raw = PUPPET(RAW), *raw_exit = PUPPET(RAW_EXIT), *typed = PUPPET(LISTEN);

	ASSERT_OK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter));
	add_to_raw_backlog(raw, 1);
	SET(raw_exit, ret, 0);
	ASSERT_EQ(CALL(listen, tcp_socket(), FORBIDDEN), -EXDEV);
	ASSERT_EQ(raw->runs + raw_exit->runs + typed->runs, 0);
	ASSERT_EQ(CALL(listen, tcp_socket(), FORBIDDEN - 1), 0);
	ASSERT_EQ(SEEN(raw_exit, ret), 0);
	ASSERT_EQ(SEEN(typed, backlog), FORBIDDEN);
}

static void attach_lsm(void)
{
	LIBBPF_OPTS(bpf_prog_load_opts, opts, .expected_attach_type = BPF_LSM_MAC,
		    .attach_btf_id = kernel_function_id("bpf_lsm_socket_listen"));
	int program = bpf_prog_load(BPF_PROG_TYPE_LSM, NULL, "Dual BSD/GPL",
				    INSNS(LOAD(4, 2, 1, 8), MOV_IMM(0, 0),
					  SKIP_IF(BPF_JNE, 2, FORBIDDEN, 1), MOV_IMM(0, -EXDEV),
					  EXIT_INSN),
				    &opts);

	if (!kernel_has_function("bpf_lsm_socket_listen"))
		test_skip("this kernel has no BPF LSM");
	keep_open(ASSERT_OK(bpf_raw_tracepoint_open(NULL, ASSERT_OK(program))));
	if (!listen(tcp_socket(), FORBIDDEN))
		test_skip("the BPF LSM is not enabled");
}

ROAD_TEST(listen, lets_an_lsm_judge_the_rewritten_values)
{
	struct script *exit = PUPPET(LISTEN_EXIT);

	if (road.way == WAY_NATIVE)
		attach_lsm();
	ADD(PUPPET(LISTEN), backlog, 1);
	ASSERT_EQ(GO(tcp_socket(), FORBIDDEN), 0);
	ASSERT_EQ(GO(tcp_socket(), FORBIDDEN - 1), -EXDEV);
	ASSERT_EQ(SEEN(exit, ret), -EXDEV);
}

static CALL_LIST(batch_calls, CALL_sendmmsg);

/* Linux asks the LSMs only once about a run of messages with one address. */
ROAD_TEST_ON(batch_calls, sendmsg, asks_the_lsm_again_when_a_rewrite_splits_a_batch)
{
	LIBBPF_OPTS(bpf_prog_load_opts, opts, .expected_attach_type = BPF_LSM_MAC,
		    .attach_btf_id = kernel_function_id("bpf_lsm_socket_sendmsg"));
	struct hosts hosts = three_hosts(SOCK_DGRAM);
	struct address to = local_address(hosts.asked);
	struct script *entry = PUPPET(SENDMSG);
	long headers[2 * MSG_WORDS] = {}, *asked;
	int map = shared_value(sizeof(*asked), (void **)&asked), program;

	if (road.way == WAY_NATIVE)
		attach_lsm();
	program = bpf_prog_load(BPF_PROG_TYPE_LSM, NULL, "Dual BSD/GPL",
				INSNS(HELPER(get_current_pid_tgid), ALU_IMM(BPF_RSH, 0, 32),
				      SKIP_IF(BPF_JNE, 0, getpid(), 5), MAP_VALUE(1, map),
				      LOAD(8, 2, 1, 0), ALU_IMM(BPF_ADD, 2, 1), STORE(8, 1, 0, 2),
				      RETURN(0)),
				&opts);
	ASSERT_OK(bpf_raw_tracepoint_open(NULL, ASSERT_OK(program)));
	for (int at = 0; at <= MSG_WORDS; at += MSG_WORDS) {
		put_word(headers, at + MSG_NAME, (long)&to);
		put_word(headers, at + MSG_NAMELEN, to.len);
	}
	script_next_host(entry);
	entry->first_hit = 2;
	ASSERT_EQ(GO(udp_socket(), headers, 2, 0), 2);
	ASSERT(is_readable(hosts.asked) && is_readable(hosts.next));
	ASSERT_EQ(*asked, 2);
}

/* Binding first must not be a way round the checks on bind(). */
TEST(binding_first_is_checked_like_any_bind)
{
	LIBBPF_OPTS(bpf_prog_load_opts, opts, .expected_attach_type = BPF_CGROUP_INET4_BIND);
	int refuse = ASSERT_OK(bpf_prog_load(BPF_PROG_TYPE_CGROUP_SOCK_ADDR, NULL, "Dual BSD/GPL",
					     INSNS(RETURN(0)), &opts));
	int link = ASSERT_OK(bpf_link_create(refuse, test_cgroup(), BPF_CGROUP_INET4_BIND, NULL));

	script_bind_first(PUPPET(LISTEN), inet("127.0.0.1", 80));
	ASSERT_EQ(CALL(listen, tcp_socket(), 1), -EPERM);
	close(link);
	ASSERT_OK(setuid(65534));
	ASSERT_EQ(CALL(listen, tcp_socket(), 1), -EACCES);
}
