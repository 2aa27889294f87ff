// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <linux/capability.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "fixture.h"
#include "injector.h"
#include "service1.skel.h"

KERNEL_SUITE(loading);

Test(loading, the_kernel_has_every_hook_of_the_table_and_no_other)
{
	struct syscallbpf_kernel *kernel = MUST(syscallbpf_kernel__open(&err));
	int hook;

	syscallbpf_for_each_hook(hook)
		cr_assert_eq(syscallbpf_kernel__has_hook(kernel, hook, &err), 1, "%#x", hook);
	cr_assert_eq(syscallbpf_kernel__has_hook(kernel, __MAX_BPF_CGROUP_SYSCALL, &err), 0);
	cr_assert_gt(syscallbpf_kernel__prog_type(kernel), BPF_PROG_TYPE_SYSCALL);
	syscallbpf_kernel__close(kernel);
}

Test(loading, a_skeleton_shares_its_globals_with_the_running_programs)
{
	struct service1_bpf *skel = MUST(service1_bpf__open());
	struct syscallbpf_object *obj =
		MUST(syscallbpf_object__from_skeleton(skel->skeleton, &err));
	struct syscallbpf_attachment *att;

	skel->rodata->base = 500;
	OK(syscallbpf_object__load(obj, &err));
	att = attach(obj, NULL);
	cr_assert_eq(probe(), 501);
	cr_assert_eq(skel->bss->calls, 1);
	OK(syscallbpf_object__set_global(obj, "tunable", &(int){ 9 }, sizeof(int), &err));
	cr_assert_eq(skel->data->tunable, 9);

	FAILS(syscallbpf_object__set_global(obj, "base", &(int){ 9 }, sizeof(int), &err), EROFS,
	      "only before loading");
	FAILS(syscallbpf_object__load(obj, &err), EBUSY, "already loaded");
	REFUSES(syscallbpf_object__from_bpf_object(skel->obj, &err), EBUSY, "already loaded");
	syscallbpf_attachment__close(att);
	syscallbpf_object__close(obj);
	service1_bpf__destroy(skel);
}

Test(loading, a_verifier_refusal_gives_the_program_the_reason_and_the_source_line)
{
	struct syscallbpf_object *obj = open_object(OBJECT("write_read_only"));

	FAILS(syscallbpf_object__load(obj, &err), EACCES,
	      "the verifier refused hook(): invalid bpf_context access");
	cr_assert_not_null(strstr(err.message, "single.bpf.c:13: ctx->fd = 5;"), "%s", err.message);
	cr_assert_not_null(strstr(err.message, "read-only"));
	cr_assert_not_null(strstr(syscallbpf_object__verifier_log(obj), "processed"));
	FAILS(syscallbpf_object__load(obj, &err), EINVAL, "open it again");
	syscallbpf_object__close(obj);
}

Test(loading, returning_an_errno_is_explained)
{
	struct syscallbpf_object *obj = open_object(OBJECT("return_errno"));

	FAILS(syscallbpf_object__load(obj, &err), EINVAL, "an errno goes in ctx->ret");
	syscallbpf_object__close(obj);
}

Test(loading, a_missing_kernel_function_is_named)
{
	struct syscallbpf_object *obj = open_object(OBJECT("call_missing"));

	FAILS(syscallbpf_object__load(obj, &err), EOPNOTSUPP, "bpf_no_such_function()");
	syscallbpf_object__close(obj);
}

Test(loading, the_missing_capability_is_named)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct syscallbpf_object *obj = open_object(OBJECT("service1"));
	struct __user_cap_data_struct caps[2];

	OK(syscall(SYS_capget, &header, caps));
	caps[0].effective &= ~(1U << CAP_SYS_ADMIN);
	OK(syscall(SYS_capset, &header, caps));
	FAILS(syscallbpf_object__load(obj, &err), EPERM, "CAP_SYS_ADMIN");
	syscallbpf_object__close(obj);
}

Test(loading, a_missing_hook_skips_an_optional_program_and_stops_any_other)
{
	struct syscallbpf_object *obj = open_object(OBJECT("service1"));
	struct syscallbpf_program *prog =
		MUST(syscallbpf_object__find_program(obj, "refuse_netlink", &err));
	struct syscallbpf_attachment *att;

	injector_start();
	injector_hide_hook(BPF_CGROUP_SYSCALL_SOCKET);
	FAILS(syscallbpf_object__load(obj, &err), EOPNOTSUPP,
	      "lacks the hook \"socket\", which refuse_netlink() needs");
	OK(syscallbpf_program__set_optional(prog, true, &err));
	OK(syscallbpf_object__load(obj, &err));
	cr_assert(syscallbpf_program__skipped(prog));
	att = attach(obj, NULL);
	cr_assert_eq(probe(), 1001);
	cr_assert_eq(netlink_error(), 0);
	syscallbpf_attachment__close(att);
	syscallbpf_object__close(obj);

	injector_hide_hook(BPF_CGROUP_SYSCALL_PATH);
	obj = load_object(OBJECT("toolbox"));
	cr_assert(syscallbpf_program__skipped(
		syscallbpf_object__find_program(obj, "move_old", &err)));
	syscallbpf_object__close(obj);
	injector_stop();
}

Test(loading, a_program_runs_on_a_made_up_context_and_data)
{
	struct syscallbpf_object *obj = load_object(OBJECT("toolbox"));
	struct syscallbpf_program *prog =
		MUST(syscallbpf_object__find_program(obj, "only_inet6", &err));
	struct bpf_cgroup_syscall_socket ctx = { .family = AF_INET };
	struct bpf_cgroup_syscall_path path = {};
	char out[32] = {};
	LIBBPF_OPTS(syscallbpf_test_run_opts, opts, .data_in = "/old/file", .data_size_in = 9,
		    .data_out = out, .data_size_out = 4);

	cr_assert_eq(syscallbpf_program__test_run(prog, &ctx, sizeof(ctx), NULL, &err),
		     BPF_SYSCALL_PASS, "%s", err.message);
	cr_assert_eq(ctx.family, AF_INET6);
	ctx.family = AF_UNIX;
	cr_assert_eq(syscallbpf_program__test_run(prog, &ctx, sizeof(ctx), NULL, &err),
		     BPF_SYSCALL_EXIT);
	cr_assert_eq(ctx.ret, -EPERM);
	FAILS(syscallbpf_program__test_run(prog, &path, sizeof(path), NULL, &err), EINVAL,
	      "struct bpf_cgroup_syscall_socket");

	prog = MUST(syscallbpf_object__find_program(obj, "move_old", &err));
	FAILS(syscallbpf_program__test_run(prog, &path, sizeof(path), &opts, &err), ENOSPC,
	      "it left 15 bytes");
	cr_assert_eq(syscallbpf_program__test_run(prog, &path, sizeof(path), &opts, &err),
		     BPF_SYSCALL_PASS, "%s", err.message);
	cr_assert_eq(opts.data_size_out, 15);
	cr_assert_str_eq(out, "/brand-new/file");
	syscallbpf_object__close(obj);
}
