// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* bpf_skb_excuse_stream(), which spares a TCP connection the program that calls it. */
#include <bpf/bpf.h>
#include <netinet/tcp.h>

#include "differential.h"
#include "excuse.skel.h"

static struct excuse_bpf *counters;
static int listener, client, peer;

static int attach(const struct bpf_program *program, enum bpf_attach_type direction)
{
	return (int)ASSERT_OK(
		bpf_link_create(bpf_program__fd(program), test_cgroup(), direction, NULL));
}

static void dial(const struct kind *kind)
{
	ASSERT_OK(connect_to(client, kind, LOOPBACK, port));
	await_one(&listener, 1);
	peer = (int)ASSERT_OK(accept(listener, NULL, NULL));
}

/* Returns the asker's link. The counts are of the client's packets. */
static int prepare(const struct kind *kind, enum bpf_attach_type direction)
{
	socklen_t size = sizeof(__u64);

	counters = excuse_bpf__open_and_load();
	ASSERT(counters);
	listener = server(HOST, kind, LOOPBACK, port);
	client = endpoint(HOST, kind);
	ASSERT_OK(getsockopt(client, SOL_SOCKET, SO_COOKIE, &counters->bss->watched_socket, &size));
	return attach(counters->progs.asker, direction);
}

static void converse(void)
{
	counters->bss->asker_runs = counters->bss->bystander_runs = 0;
	for (int i = 0; i < 3; i++) {
		send_text(client, "ping");
		expect_text(peer, "ping");
		send_text(peer, "pong");
		expect_text(client, "pong");
	}
}

static void expect_excused(void)
{
	converse();
	ASSERT_EQ(counters->bss->answer, 0);
	converse();
	ASSERT_EQ(counters->bss->asker_runs, 0);
}

static void check_one_direction(const struct kind *kind, enum bpf_attach_type excused,
				enum bpf_attach_type other)
{
	prepare(kind, excused);
	attach(counters->progs.bystander, other);
	dial(kind);
	expect_excused();
	ASSERT_GE(counters->bss->bystander_runs, 3);
}

SCENARIO(an_excuse_on_ingress_leaves_egress_alone, TCP, SHARED_PORT_SPACES)
{
	check_one_direction(kind, BPF_CGROUP_INET_INGRESS, BPF_CGROUP_INET_EGRESS);
}

SCENARIO(an_excuse_on_egress_leaves_ingress_alone, TCP, SHARED_PORT_SPACES)
{
	check_one_direction(kind, BPF_CGROUP_INET_EGRESS, BPF_CGROUP_INET_INGRESS);
}

SCENARIO(an_excuse_holds_only_while_there_is_no_other_program, TCP4, SHARED_PORT_SPACES)
{
	int link;

	prepare(kind, BPF_CGROUP_INET_EGRESS);
	dial(kind);
	expect_excused();
	link = attach(counters->progs.bystander, BPF_CGROUP_INET_EGRESS);
	converse();
	ASSERT_GE(counters->bss->bystander_runs, 3);
	ASSERT_OK(bpf_link_detach(link));
	expect_excused();
}

SCENARIO(an_excuse_does_not_pass_to_a_replacement, TCP4, SHARED_PORT_SPACES)
{
	int link = prepare(kind, BPF_CGROUP_INET_INGRESS);

	dial(kind);
	expect_excused();
	ASSERT_OK(bpf_link_update(link, bpf_program__fd(counters->progs.bystander), NULL));
	converse();
	ASSERT_GE(counters->bss->bystander_runs, 3);
}

SCENARIO(an_excuse_ends_with_its_connection, TCP4, SHARED_PORT_SPACES)
{
	const struct sockaddr none = { .sa_family = AF_UNSPEC };

	prepare(kind, BPF_CGROUP_INET_INGRESS);
	dial(kind);
	expect_excused();
	ASSERT_OK(connect(client, &none, sizeof(none)));
	counters->bss->asker_runs = 0;
	dial(kind);
	ASSERT_GT(counters->bss->asker_runs, 0);
	converse();
	ASSERT_EQ(counters->bss->asker_runs, 1);
}

SCENARIO(an_excuse_ends_even_if_no_packet_marks_the_change, TCP4, SHARED_PORT_SPACES)
{
	const struct sockaddr none = { .sa_family = AF_UNSPEC };

	prepare(kind, BPF_CGROUP_INET_EGRESS);
	dial(kind);
	expect_excused();
	option_set(client, SOL_TCP, TCP_REPAIR, 1);
	ASSERT_OK(connect(client, &none, sizeof(none)));
	ASSERT_OK(connect_to(client, kind, LOOPBACK, port + 1));
	ASSERT_EQ(counters->bss->asker_runs, 0);
	/* This sends a window probe. */
	option_set(client, SOL_TCP, TCP_REPAIR, 0);
	ASSERT_GT(counters->bss->asker_runs, 0);
}

SCENARIO(datagrams_are_never_excused, UDP, SHARED_PORT_SPACES)
{
	prepare(kind, BPF_CGROUP_INET_EGRESS);
	ASSERT_OK(connect_to(client, kind, LOOPBACK, port));
	for (int i = 0; i < 3; i++)
		send_text(client, "x");
	ASSERT_EQ(counters->bss->asker_runs, 3);
	ASSERT_EQ(counters->bss->answer, -ENOTCONN);
}

TEST(a_test_run_cannot_ask_for_an_excuse)
{
	char packet[64] = {};
	LIBBPF_OPTS(bpf_test_run_opts, run, .data_in = packet, .data_size_in = sizeof(packet));

	counters = excuse_bpf__open_and_load();
	ASSERT(counters);
	ASSERT_OK(bpf_prog_test_run_opts(bpf_program__fd(counters->progs.asker), &run));
	ASSERT_EQ(counters->bss->answer, -ENOTCONN);
}
