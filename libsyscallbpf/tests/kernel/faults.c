// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* A failure at each step, in turn, must leave the old state or the new one, and nothing else. */
#include <stdlib.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include <bpf/bpf.h>

#include "fixture.h"
#include "injector.h"

KERNEL_SUITE(faults);

static unsigned int stride = 1;

static int count_all_links(void)
{
	int count = 0;

	for (__u32 id = 0; !bpf_link_get_next_id(id, &id);)
		count++;
	return count;
}

struct census {
	int fds;
	int links;
};

static struct census take_census(void)
{
	return (struct census){ count_entries("/proc/self/fd"), count_all_links() };
}

/* A link that was pinned is freed a grace period after its pin. */
static void expect_census(struct census before)
{
	cr_assert_eq(count_entries("/proc/self/fd"), before.fds, "after: %s", err.message);
	WAIT_UNTIL(count_all_links() <= before.links);
}

static void expect_release(int release)
{
	struct utsname names;

	OK(uname(&names));
	cr_assert_eq(probe(), 1000 + release, "after: %s", err.message);
	cr_assert_eq(probe_min(), release == 3 ? 1003 : UNHOOKED_MIN);
	cr_assert_eq(names.nodename[0], '0' + release);
	cr_assert_eq(netlink_error(), release == 3 ? 0 : EDOM);
	cr_assert_eq(listen_error(1), release == 3 ? EDOM : 0);
}

/* Calls @attempt with a failure at step 1, 2... until it has no such step. */
static void at_each_step(void (*attempt)(enum fault_kind kind, unsigned int step, bool *struck),
			 unsigned int least_syscalls, unsigned int least_allocations)
{
	for (enum fault_kind kind = FAIL_SYSCALL; kind <= FAIL_ALLOCATION; kind++) {
		struct census before = take_census();
		unsigned int step = 0;

		for (bool struck = true; struck;) {
			err = (struct syscallbpf_error){};
			step += stride;
			attempt(kind, step, &struck);
			cr_assert_eq(count_entries("/proc/self/fd"), before.fds, "step %u: %s",
				     step, err.message);
		}
		expect_census(before);
		cr_assert_gt(step, kind == FAIL_SYSCALL ? least_syscalls : least_allocations);
		cr_log_info("%u steps of kind %d", step - 1, kind);
	}
}

static void expect_explained(bool struck)
{
	cr_assert(struck, "it failed by itself: %s", err.message);
	cr_assert_lt(err.code, 0);
	cr_assert_str_not_empty(err.message);
}

static struct syscallbpf_object *objs[4];
static struct syscallbpf_attachment *running;

static void try_attach(enum fault_kind kind, unsigned int step, bool *struck)
{
	LIBBPF_OPTS(syscallbpf_attach_opts, opts, .pin_path = PIN);
	struct syscallbpf_attachment *att;

	injector_arm(kind, step);
	att = syscallbpf_object__attach(objs[1], syscallbpf_cgroup__path(cgroup), &opts, &err);
	*struck = injector_disarm();
	if (att) {
		expect_release(1);
		OK(syscallbpf_attachment__detach(att, &err));
		syscallbpf_attachment__close(att);
		OK(rmdir(BPFFS "/pins"));
	} else {
		expect_explained(*struck);
	}
	cr_assert_eq(count_links(cgroup), 0, "step %u: %s", step, err.message);
	cr_assert_eq(count_entries(BPFFS), 0, "step %u: %s", step, err.message);
}

Test(faults, attach_leaves_no_link_pin_or_descriptor)
{
	injector_start();
	objs[1] = load_object(OBJECT("service1"));
	at_each_step(try_attach, 40, 3);
	syscallbpf_object__close(objs[1]);
	injector_stop();
}

static void try_pin_and_detach(enum fault_kind kind, unsigned int step, bool *struck)
{
	struct syscallbpf_attachment *att = attach(objs[1], NULL);
	int ret;

	injector_arm(kind, step);
	ret = syscallbpf_attachment__pin(att, PIN, &err) ?:
							   syscallbpf_attachment__detach(att, &err);
	*struck = injector_disarm();
	if (ret) {
		expect_explained(*struck);
		OK(syscallbpf_attachment__detach(att, &err));
	}
	syscallbpf_attachment__close(att);
	cr_assert_eq(count_links(cgroup), 0, "step %u: %s", step, err.message);
	cr_assert_leq(count_entries(BPFFS "/pins"), 0, "step %u: %s", step, err.message);
}

Test(faults, a_failed_pin_or_detach_can_be_finished_by_detaching)
{
	injector_start();
	objs[1] = load_object(OBJECT("service1"));
	at_each_step(try_pin_and_detach, 60, 1);
	syscallbpf_object__close(objs[1]);
	injector_stop();
}

static void expect_pinned(int release)
{
	struct syscallbpf_attachment *att = MUST(syscallbpf_attachment__open(PIN, &err));

	expect_release(release);
	cr_assert_eq(syscallbpf_attachment__object_name(att)[7], '0' + release);
	cr_assert_eq(count_entries(BPFFS "/pins"), 1, "after: %s", err.message);
	syscallbpf_attachment__close(att);
}

/* The loaded releases share their maps, but each has its own globals by now. */
static const struct syscallbpf_replace_opts as_they_are = { .sz = sizeof(as_they_are),
							    .fresh_maps = true };

static void replace_with(struct syscallbpf_object *obj)
{
	syscallbpf_attachment__close(running);
	running = MUST(syscallbpf_attachment__open(PIN, &err));
	OK(syscallbpf_attachment__replace(running, obj, &as_they_are, &err));
	syscallbpf_attachment__close(running);
	running = NULL;
}

static int target;

/* With @obj NULL, the replacement is opened and loaded under the same fault. */
static void try_replace_with(struct syscallbpf_object *obj, enum fault_kind kind, unsigned int step,
			     bool *struck)
{
	struct syscallbpf_object *opened = NULL;
	struct syscallbpf_attachment *att;
	int ret = -1;

	injector_arm(kind, step);
	att = syscallbpf_attachment__open(PIN, &err);
	if (att && !obj)
		opened = syscallbpf_object__open_file(OBJECT("service3"), NULL, &err);
	if (att && (obj || opened))
		ret = syscallbpf_attachment__replace(att, obj ?: opened, obj ? &as_they_are : NULL,
						     &err);
	*struck = injector_disarm();
	syscallbpf_attachment__close(att);
	syscallbpf_object__close(opened);

	if (ret) {
		expect_explained(*struck);
		expect_pinned(1);
		cr_assert_eq(count_links(cgroup), 3, "step %u: %s", step, err.message);
		return;
	}
	/* If it was a detach that failed, that link ends a grace period after its pin. */
	WAIT_UNTIL(count_links(cgroup) == (target == 3 ? 4 : 3));
	expect_pinned(target);
	replace_with(objs[1]);
}

static void try_replace(enum fault_kind kind, unsigned int step, bool *struck)
{
	try_replace_with(objs[target], kind, step, struck);
}

static void try_load_and_replace(enum fault_kind kind, unsigned int step, bool *struck)
{
	try_replace_with(NULL, kind, step, struck);
}

/* Loads the three releases with one set of maps, and leaves the first one pinned. */
static void start_releases(void)
{
	injector_start();
	objs[1] = load_object(OBJECT("service1"));
	objs[2] = open_object(OBJECT("service2"));
	objs[3] = open_object(OBJECT("service3"));
	running = attach(objs[1], PIN);
	OK(syscallbpf_object__load_for(objs[2], running, &err));
	OK(syscallbpf_object__load_for(objs[3], running, &err));
	syscallbpf_attachment__close(running);
	running = NULL;
}

static void end_releases(void)
{
	for (int i = 1; i <= 3; i++)
		syscallbpf_object__close(objs[i]);
	injector_stop();
}

Test(faults, replace_in_place_leaves_the_old_release_or_the_new)
{
	start_releases();
	target = 2;
	at_each_step(try_replace, 80, 15);
	end_releases();
}

Test(faults, replace_with_other_hooks_leaves_the_old_release_or_the_new)
{
	start_releases();
	target = 3;
	at_each_step(try_replace, 80, 15);
	end_releases();
}

Test(faults, replace_that_loads_leaves_the_old_release_or_the_new)
{
	/* Each attempt costs a load, so only the long suite makes them all. */
	stride = getenv("EVERY_STEP") ? 1 : 13;
	start_releases();
	target = 3;
	at_each_step(try_load_and_replace, 130, 30);
	end_releases();
}

/* A replace that gets no further than its first pin must still leave one release in force. */
static void expect_recovery(void)
{
	struct syscallbpf_attachment *att = MUST(syscallbpf_attachment__open(PIN, &err));
	int release = syscallbpf_attachment__object_name(att)[7] - '0';

	injector_arm(FAIL_PIN, 1);
	FAILS(syscallbpf_attachment__replace(att, objs[2], &as_they_are, &err), ENOSPC,
	      "cannot pin");
	syscallbpf_attachment__close(att);
	WAIT_UNTIL(count_links(cgroup) == (release == 3 ? 4 : 3));
	expect_pinned(release);
}

Test(faults, death_at_any_step_of_replace_leaves_the_hooks_on_and_the_next_replace_recovers)
{
	int status, step = 0;

	start_releases();
	do {
		pid_t child;

		target = 2 + step % 2;
		child = fork();
		if (!child) {
			running = syscallbpf_attachment__open(PIN, NULL);
			injector_arm(DIE, 1 + step / 2);
			_exit(!running || syscallbpf_attachment__replace(running, objs[target],
									 &as_they_are, NULL));
		}
		cr_assert_eq(waitpid(child, &status, 0), child);
		cr_assert_gt(probe(), 1000, "step %d", step);
		expect_recovery();
		replace_with(objs[1]);
		WAIT_UNTIL(count_links(cgroup) == 3);
		expect_pinned(1);
	} while (++step % 2 || WEXITSTATUS(status) == DIED_STATUS);
	cr_assert_eq(status, 0);
	cr_assert_gt(step, 60);
	end_releases();
}

Test(faults, what_a_killed_attach_left_goes_when_its_name_is_next_used)
{
	LIBBPF_OPTS(syscallbpf_attach_opts, opts, .pin_path = PIN);
	struct syscallbpf_object *obj = load_object(OBJECT("service1"));
	int status, step = 0;

	for (;;) {
		pid_t child = fork();

		if (!child) {
			injector_arm(DIE, step + 1);
			_exit(!syscallbpf_object__attach_fd(obj, syscallbpf_cgroup__fd(cgroup),
							    &opts, NULL));
		}
		cr_assert_eq(waitpid(child, &status, 0), child);
		if (WEXITSTATUS(status) != DIED_STATUS)
			break;
		REFUSES(syscallbpf_attachment__open(PIN, &err), ENOENT, "nothing is pinned");
		cr_assert_eq(count_entries(BPFFS "/pins"), 0);
		WAIT_UNTIL(count_links(cgroup) == 0);
		step++;
	}
	cr_assert_gt(step, 15);
	expect_pinned(1);
	syscallbpf_object__close(obj);
}

static void try_create(enum fault_kind kind, unsigned int step, bool *struck)
{
	int entries = count_entries(syscallbpf_cgroup__path(cgroup));
	struct syscallbpf_cgroup *made;
	pid_t pid = -1;

	injector_arm(kind, step);
	made = syscallbpf_cgroup__create(NULL, NULL, &err);
	if (made)
		pid = syscallbpf_cgroup__spawn(made, (char *[]){ "/bin/true", NULL }, NULL, &err);
	*struck = injector_disarm();
	if (pid < 0)
		expect_explained(*struck);
	cr_assert_eq(wait(NULL), pid < 0 ? -1 : pid);
	if (made)
		OK(syscallbpf_cgroup__remove(made, &err));
	syscallbpf_cgroup__close(made);
	cr_assert_eq(count_entries(syscallbpf_cgroup__path(cgroup)), entries);
}

Test(faults, create_and_spawn_leave_no_cgroup_process_or_descriptor)
{
	injector_start();
	at_each_step(try_create, 10, 1);
	injector_stop();
}
