// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <arpa/inet.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <bpf/bpf.h>

#include "fixture.h"

KERNEL_SUITE(attaching);

Test(attaching, programs_act_in_their_cgroup_until_the_attachment_is_closed)
{
	struct syscallbpf_object *obj = load_object(OBJECT("service1"));
	struct syscallbpf_attachment *att = attach(obj, NULL);
	struct utsname names;

	syscallbpf_object__close(obj);
	cr_assert_eq(probe(), 1001);
	cr_assert_eq(probe_min(), UNHOOKED_MIN);
	cr_assert_eq(netlink_error(), EDOM);
	OK(uname(&names));
	cr_assert_str_eq(names.nodename, "1");
	enter(outer);
	cr_assert_eq(probe(), UNHOOKED);
	enter(cgroup);
	syscallbpf_attachment__close(att);
	cr_assert_eq(probe(), UNHOOKED);
	cr_assert_eq(count_links(cgroup), 0);
}

#ifdef __x86_64__
static long call32(long nr)
{
	asm volatile("int $0x80" : "+a"(nr) : : "r8", "r9", "r10", "r11", "memory");
	return nr;
}

Test(attaching, a_syscall_chosen_by_name_is_hooked_on_32_bit_entry_too)
{
	struct syscallbpf_object *obj = open_object(OBJECT("answer_raw"));
	struct syscallbpf_attachment *att;

	OK(syscallbpf_program__set_syscalls(syscallbpf_object__next_program(obj, NULL), "getegid",
					    &err));
	OK(syscallbpf_object__load(obj, &err));
	att = attach(obj, NULL);
	cr_assert_eq(syscall(SYS_getegid), 3000);
	cr_assert_eq(call32(50), 3000);
	cr_assert_eq(call32(202), 3000);
	cr_assert_eq(call32(201), 0);
	cr_assert_eq(probe(), UNHOOKED);
	syscallbpf_attachment__close(att);
	syscallbpf_object__close(obj);
}
#endif

Test(attaching, a_bad_cgroup_or_option_is_explained)
{
	struct syscallbpf_object *obj = load_object(OBJECT("service1"));
	struct {
		struct syscallbpf_attach_opts known;
		long newer;
	} opts = { .known.sz = sizeof(opts) };
	struct syscallbpf_attachment *att;

	OK(mount("none", BPFFS, "cgroup", 0, "none,name=sdk-test"));
	REFUSES(syscallbpf_object__attach(obj, BPFFS, NULL, &err), EMEDIUMTYPE, "cgroup v1");
	REFUSES(syscallbpf_object__attach(obj, "/proc", NULL, &err), EMEDIUMTYPE,
		"not a cgroup v2");
	REFUSES(syscallbpf_object__attach(obj, "/none", NULL, &err), ENOENT, "/none: No such");
	REFUSES(syscallbpf_object__attach(obj, NULL, NULL, &err), EINVAL, "no cgroup");
	REFUSES(syscallbpf_object__attach_fd(obj, -1, NULL, &err), EBADF, "descriptor -1");

	att = MUST(syscallbpf_object__attach_fd(obj, syscallbpf_cgroup__fd(cgroup), &opts.known,
						&err));
	syscallbpf_attachment__close(att);
	opts.newer = 1;
	REFUSES(syscallbpf_object__attach_fd(obj, syscallbpf_cgroup__fd(cgroup), &opts.known, &err),
		EINVAL, "does not know");
	syscallbpf_object__close(obj);
}

Test(attaching, a_full_hook_leaves_none_of_the_object_attached)
{
	struct syscallbpf_object *filler = load_object(OBJECT("pass_socket"));
	struct syscallbpf_object *obj = load_object(OBJECT("service1"));
	struct syscallbpf_attachment *fill[BPF_SYSCALL_MAX_PROGS];

	for (int i = 0; i < BPF_SYSCALL_MAX_PROGS; i++)
		fill[i] = attach(filler, NULL);
	REFUSES(syscallbpf_object__attach_fd(obj, syscallbpf_cgroup__fd(cgroup), NULL, &err), E2BIG,
		"cannot attach refuse_netlink()");
	cr_assert_eq(probe(), UNHOOKED);
	for (int i = 0; i < BPF_SYSCALL_MAX_PROGS; i++)
		syscallbpf_attachment__close(fill[i]);
	cr_assert_eq(count_links(cgroup), 0);
	syscallbpf_object__close(obj);
	syscallbpf_object__close(filler);
}

#define THREADS 4
#define PER_THREAD 500

struct worker {
	pthread_t thread;
	struct syscallbpf_object *obj;
	struct syscallbpf_cgroup *cgroups[PER_THREAD];
	struct syscallbpf_attachment *atts[PER_THREAD];
};

static void *attach_many(void *ctx)
{
	struct worker *worker = ctx;

	for (int i = 0; i < PER_THREAD; i++) {
		worker->cgroups[i] = syscallbpf_cgroup__create(outer, NULL, NULL);
		if (worker->cgroups[i])
			worker->atts[i] = syscallbpf_object__attach_fd(
				worker->obj, syscallbpf_cgroup__fd(worker->cgroups[i]), NULL, NULL);
	}
	return NULL;
}

Test(attaching, one_load_serves_two_thousand_cgroups_from_several_threads)
{
	struct syscallbpf_object *obj = load_object(OBJECT("answer_raw"));
	static struct worker workers[THREADS];

	OK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 8192, 8192 }));
	for (int t = 0; t < THREADS; t++) {
		workers[t].obj = obj;
		OK(pthread_create(&workers[t].thread, NULL, attach_many, &workers[t]));
	}
	for (int t = 0; t < THREADS; t++)
		OK(pthread_join(workers[t].thread, NULL));

	for (int n = 0; n < THREADS * PER_THREAD; n++) {
		const struct worker *worker = &workers[n % THREADS];

		cr_assert_not_null(worker->atts[n / THREADS], "attachment %d", n);
		if (n % 199 == 0) {
			enter(worker->cgroups[n / THREADS]);
			cr_assert_eq(probe(), 3000);
			enter(cgroup);
		}
		syscallbpf_attachment__close(worker->atts[n / THREADS]);
		syscallbpf_cgroup__close(worker->cgroups[n / THREADS]);
	}
	syscallbpf_object__close(obj);
}

/* The stock programs of the mixed object react to this number. */
#define MARK 343

static int bind_or_connect_error(int (*call)(int, __CONST_SOCKADDR_ARG, socklen_t))
{
	struct sockaddr_in addr = { AF_INET, htons(MARK), { htonl(INADDR_LOOPBACK) }, {} };
	int fd = socket(AF_INET, SOCK_STREAM, 0);
	int error = call(fd, (struct sockaddr *)&addr, sizeof(addr)) ? errno : 0;

	close(fd);
	return error;
}

static void expect_mixed(struct syscallbpf_attachment *att, __u64 lookups)
{
	__u64 counted;

	cr_assert_eq(probe(), 2000);
	cr_assert_eq(bind_or_connect_error(bind), EPERM);
	cr_assert_eq(listen_error(MARK), EXDEV);
	cr_assert_eq(bind_or_connect_error(connect), ECONNREFUSED);
	OK(syscallbpf_attachment__get_global(att, "lookups", &counted, sizeof(counted), &err));
	cr_assert_eq(counted, lookups);
}

Test(attaching, stock_programs_are_attached_pinned_replaced_and_detached_with_ours)
{
	struct syscallbpf_object *obj = load_object(OBJECT("mixed"));
	LIBBPF_OPTS(syscallbpf_attach_opts, further, .cgroup_only = true);
	struct syscallbpf_attachment *att = attach(obj, PIN), *held;
	int outer_fd = syscallbpf_cgroup__fd(outer), fd;
	LIBBPF_OPTS(bpf_test_run_opts, run);

	REFUSES(syscallbpf_object__attach_fd(obj, outer_fd, NULL, &err), EBUSY, "set cgroup_only");
	syscallbpf_attachment__close(
		MUST(syscallbpf_object__attach_fd(obj, outer_fd, &further, &err)));
	syscallbpf_attachment__close(att);
	syscallbpf_object__close(obj);

	att = MUST(syscallbpf_attachment__open(PIN, &err));
	expect_mixed(att, 1);
	held = MUST(syscallbpf_attachment__open(PIN, &err));
	fd = syscallbpf_attachment__open_program(att, "on_request", &err);
	OK(bpf_prog_test_run_opts(fd, &run));
	cr_assert_eq(run.retval, 42);
	close(fd);

	obj = open_object(OBJECT("mixed"));
	OK(syscallbpf_attachment__replace(att, obj, NULL, &err));
	syscallbpf_object__close(obj);
	expect_mixed(att, 2);

	OK(syscallbpf_attachment__detach(att, &err));
	syscallbpf_attachment__close(att);
	cr_assert_eq(probe(), UNHOOKED);
	cr_assert_eq(bind_or_connect_error(bind), 0);
	WAIT_UNTIL(listen_error(MARK) == 0);
	syscallbpf_attachment__close(held);
}

static int describe(void *out, const struct syscallbpf_link_info *link)
{
	fprintf(out, "%s %s %s;", syscallbpf_hook_name(link->hook), link->program,
		link->cgroup_id == syscallbpf_cgroup__id(cgroup) ? "own" : "inherited");
	return 0;
}

Test(attaching, a_cgroup_lists_its_own_and_inherited_programs_in_running_order)
{
	struct syscallbpf_object *obj = load_object(OBJECT("service1"));
	struct syscallbpf_attachment *att = attach(obj, NULL);
	struct syscallbpf_attachment *copy =
		MUST(syscallbpf_attachment__copy(att, syscallbpf_cgroup__fd(outer), NULL, &err));
	char text[512] = {};
	FILE *out = fmemopen(text, sizeof(text), "w");

	OK(syscallbpf_cgroup__for_each_link(cgroup, true, describe, out, &err));
	fclose(out);
	cr_assert_str_eq(text,
			 "raw answer_with_the_release own;raw answer_with_the_release inherited;"
			 "socket refuse_netlink own;socket refuse_netlink inherited;"
			 "uname_exit name_the_host own;uname_exit name_the_host inherited;");
	cr_assert_eq(count_links(cgroup), 3);
	syscallbpf_attachment__close(copy);
	syscallbpf_attachment__close(att);
	syscallbpf_object__close(obj);
}
