// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <arpa/inet.h>
#include <bpf/bpf.h>
#include <net/if.h>
#include <unistd.h>

#include "spaces.h"

#define KFUNC_NOT_CALLED 1

struct spaces_bpf *programs;
static struct bpf_link *tagger;

void spaces_load(void)
{
	programs = spaces_bpf__open_and_load();
	ASSERT(programs);
	ASSERT(bpf_program__attach(programs->progs.tag_others));
	ASSERT(bpf_program__attach(programs->progs.inspect));
}

int table_call(struct table_request request)
{
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &request, .ctx_size_in = sizeof(request));

	ASSERT_OK(bpf_prog_test_run_opts(bpf_program__fd(programs->progs.change_table), &run));
	return (int)run.retval;
}

int table_change(enum table_op op, const char *address, __u64 arg)
{
	struct table_request request = { .op = op, .arg = arg };

	if (inet_pton(AF_INET, address, &request.addr.s6_addr32[3]) == 1) {
		request.addr.s6_addr32[2] = htonl(0xffff);
		if (op == TABLE_RESERVE || op == TABLE_RELEASE)
			request.arg += 96;
	} else {
		ASSERT_EQ(inet_pton(AF_INET6, address, &request.addr), 1);
	}
	return table_call(request);
}

int socket_try_tag(__u64 tag, int family, int type, int protocol)
{
	int fd;

	if (!tagger)
		tagger = bpf_program__attach_cgroup(programs->progs.tag_inet, test_cgroup());
	ASSERT(tagger);

	programs->bss->new_tag = tag;
	programs->bss->set_result = KFUNC_NOT_CALLED;
	programs->bss->caller = getpid();
	fd = socket(family, type, protocol);
	programs->bss->caller = 0;
	return (int)ASSERT_OK(fd);
}

int socket_tagged(__u64 tag, int family, int type, int protocol)
{
	int fd = socket_try_tag(tag, family, type, protocol);

	ASSERT_EQ(programs->bss->set_result, 0);
	return fd;
}

void spaces_stop_tagging(void)
{
	ASSERT_OK(bpf_link__detach(tagger));
}

void socket_inspect(int fd)
{
	struct sockaddr_storage name;
	socklen_t size = sizeof(name);

	programs->bss->caller = getpid();
	ASSERT_OK(getsockname(fd, (struct sockaddr *)&name, &size));
	programs->bss->caller = 0;
}

void attach_to_device(const char *name, const struct bpf_program *program,
		      enum bpf_tc_attach_point point)
{
	LIBBPF_OPTS(bpf_tc_hook, hook, .ifindex = (int)if_nametoindex(name), .attach_point = point);
	LIBBPF_OPTS(bpf_tc_opts, filter, .prog_fd = bpf_program__fd(program));
	libbpf_print_fn_t print = libbpf_set_print(NULL);
	int err = bpf_tc_hook_create(&hook);

	libbpf_set_print(print);
	ASSERT(!err || err == -EEXIST);
	ASSERT_OK(bpf_tc_attach(&hook, &filter));
	programs->bss->redirected = 0;
}

void choose_target(int fd)
{
	ASSERT_OK(bpf_map_update_elem(bpf_map__fd(programs->maps.steered_to), &(__u32){ 0 },
				      &(__u64){ fd }, BPF_ANY));
}
