// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* Port spaces together with programs that choose sockets and move packets. */
#include <bpf/bpf.h>
#include <fcntl.h>

#include "differential.h"
#include "spaces.h"

static void steer_everything_to(int fd)
{
	int namespace = (int)ASSERT_OK(open("/proc/self/ns/net", O_RDONLY));

	ASSERT_OK(bpf_map_update_elem(bpf_map__fd(programs->maps.steered_to), &(__u32){ 0 },
				      &(__u64){ fd }, BPF_ANY));
	ASSERT(bpf_program__attach_netns(programs->progs.steer, namespace));
}

SCENARIO(sk_lookup_hands_a_port_of_the_host_to_a_space, TCP | UDP, SHARED_PORT_SPACES)
{
	int servers[NODES] = { -1, server(A, kind, ANY, port), -1, -1 };

	steer_everything_to(servers[A]);
	for (int other_port = 0; other_port < 2; other_port++) {
		ASSERT_BEGINS(reach_from(OUTSIDE, kind, AT_UPLINK, port + other_port, servers),
			      "A");
		ASSERT_BEGINS(reach_from(B, kind, AT_HOST, port + other_port, servers), "A");
		ASSERT_BEGINS(reach_from(HOST, kind, LOOPBACK, port + other_port, servers), "A");
	}
}

SCENARIO(sk_lookup_does_not_see_a_private_loopback, TCP | UDP, SHARED_PORT_SPACES)
{
	int servers[NODES];

	servers_everywhere(servers, kind, port);
	steer_everything_to(servers[HOST]);
	ASSERT_BEGINS(reach_from(A, kind, LOOPBACK, port, servers), "A");
}

SCENARIO(a_packet_that_tc_reinjects_keeps_its_space, TCP6 | UDP6, PRIVATE_PORT_SPACES)
{
	LIBBPF_OPTS(bpf_tc_hook, hook, .ifindex = 1, .attach_point = BPF_TC_EGRESS);
	LIBBPF_OPTS(bpf_tc_opts, filter,
		    .prog_fd = bpf_program__fd(programs->progs.bypass_loopback));
	int servers[NODES];

	ASSERT_OK(bpf_tc_hook_create(&hook));
	ASSERT_OK(bpf_tc_attach(&hook, &filter));
	programs->bss->redirected = 0;

	servers_everywhere(servers, kind, port);
	for (int node = HOST; node <= B; node++)
		ASSERT_BEGINS(reach_from(node, kind, LOOPBACK, port, servers), node_names[node]);
	ASSERT_GE(programs->bss->redirected, 3);
}
