// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <pthread.h>
#include <stdatomic.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "fixture.h"

#define TABLE "a_table_with_a_long_name"

KERNEL_SUITE(replacing);

static struct syscallbpf_attachment *start(const char *pin)
{
	struct syscallbpf_object *obj = load_object(OBJECT("service1"));
	struct syscallbpf_attachment *att = attach(obj, pin);
	struct syscallbpf_map *map = MUST(syscallbpf_attachment__find_map(att, TABLE, &err));

	OK(syscallbpf_map__update(map, &(__u32){ 1 }, 4, &(__u64){ 5 }, 8, BPF_ANY, &err));
	syscallbpf_object__close(obj);
	return att;
}

static bool has_entry(struct syscallbpf_attachment *att)
{
	struct syscallbpf_map *map = MUST(syscallbpf_attachment__find_map(att, TABLE, &err));
	__u64 value;

	return !syscallbpf_map__lookup(map, &(__u32){ 1 }, 4, &value, 8, &err);
}

static __u64 global(struct syscallbpf_attachment *att, const char *name, size_t size)
{
	__u64 value = 0;

	OK(syscallbpf_attachment__get_global(att, name, &value, size, &err));
	return value;
}

static int sum_link_ids(void *sum, const struct syscallbpf_link_info *link)
{
	*(long *)sum += link->link_id;
	return 0;
}

Test(replacing, new_code_takes_over_the_same_links_maps_and_globals)
{
	struct syscallbpf_attachment *att = start(PIN);
	struct syscallbpf_map *held = MUST(syscallbpf_attachment__find_map(att, TABLE, &err));
	struct syscallbpf_object *obj = open_object(OBJECT("service2"));
	long before = 0, after = 0;

	cr_assert_eq(probe(), 1001);
	OK(syscallbpf_attachment__set_global(att, "tunable", &(int){ 8 }, sizeof(int), &err));
	OK(syscallbpf_attachment__for_each_link(att, sum_link_ids, &before, &err));
	OK(syscallbpf_attachment__replace(att, obj, NULL, &err));
	syscallbpf_object__close(obj);
	cr_assert_eq(held, syscallbpf_attachment__find_map(att, TABLE, &err));
	syscallbpf_attachment__close(att);

	att = MUST(syscallbpf_attachment__open(PIN, &err));
	OK(syscallbpf_attachment__for_each_link(att, sum_link_ids, &after, &err));
	cr_assert_eq(before, after);
	cr_assert_eq(probe(), 1002);
	cr_assert_eq(global(att, "calls", 8), 2);
	cr_assert_eq(global(att, "tunable", 4), 8);
	cr_assert(has_entry(att));
	cr_assert_str_eq(syscallbpf_attachment__object_name(att), "service2");
	cr_assert_eq(count_entries(BPFFS "/pins"), 1);
	syscallbpf_attachment__close(att);
}

Test(replacing, hooks_syscalls_and_globals_may_change_and_a_setting_wins)
{
	struct syscallbpf_attachment *att = start(NULL);
	struct syscallbpf_object *obj = open_object(OBJECT("service3"));
	struct utsname names;

	cr_assert_eq(probe(), 1001);
	OK(syscallbpf_object__set_global(obj, "tunable", &(int){ 9 }, sizeof(int), &err));
	OK(syscallbpf_attachment__replace(att, obj, NULL, &err));
	cr_assert_eq(global(att, "calls", 8), 1);
	cr_assert_eq(global(att, "newcomer", 8), 0);
	cr_assert_eq(global(att, "tunable", 4), 9);
	cr_assert(has_entry(att));

	cr_assert_eq(probe_min(), 1003);
	cr_assert_eq(netlink_error(), 0);
	cr_assert_eq(listen_error(1), EDOM);
	OK(uname(&names));
	cr_assert_str_eq(names.nodename, "3");
	cr_assert_str_eq(names.machine, "toaster");
	cr_assert_eq(count_links(cgroup), 4);
	syscallbpf_attachment__close(att);
	syscallbpf_object__close(obj);
}

Test(replacing, a_map_is_never_dropped_unless_that_is_asked_for)
{
	LIBBPF_OPTS(syscallbpf_replace_opts, fresh, .fresh_maps = true);
	struct syscallbpf_attachment *att = start(NULL);
	struct syscallbpf_object *obj = open_object(OBJECT("service2"));

	OK(bpf_map__set_max_entries(bpf_object__find_map_by_name(syscallbpf_object__bpf_object(obj),
								 TABLE),
				    128));
	FAILS(syscallbpf_attachment__replace(att, obj, NULL, &err), EINVAL,
	      "max_entries changed from 64 to 128");
	OK(syscallbpf_object__load(obj, &err));
	FAILS(syscallbpf_attachment__replace(att, obj, NULL, &err), EINVAL, "would be lost");
	cr_assert_eq(probe(), 1001);
	cr_assert(has_entry(att));

	OK(syscallbpf_attachment__replace(att, obj, &fresh, &err));
	cr_assert_eq(probe(), 1002);
	cr_assert_not(has_entry(att));
	syscallbpf_attachment__close(att);
	syscallbpf_object__close(obj);
}

Test(replacing, a_refused_object_or_a_stale_handle_changes_nothing)
{
	struct syscallbpf_attachment *att = start(PIN);
	struct syscallbpf_attachment *stale = MUST(syscallbpf_attachment__open(PIN, &err));
	struct syscallbpf_object *bad = open_object(OBJECT("write_read_only"));
	struct syscallbpf_object *obj = open_object(OBJECT("service2"));

	FAILS(syscallbpf_attachment__replace(att, bad, NULL, &err), EACCES, "verifier");
	cr_assert_eq(probe(), 1001);
	OK(syscallbpf_attachment__replace(att, obj, NULL, &err));
	FAILS(syscallbpf_attachment__replace(stale, obj, NULL, &err), ESTALE, "open it again");
	cr_assert_eq(probe(), 1002);
	syscallbpf_attachment__close(stale);
	syscallbpf_attachment__close(att);
	syscallbpf_object__close(obj);
	syscallbpf_object__close(bad);
}

Test(replacing, a_tail_call_target_runs_only_when_called_and_a_global_follows_its_name)
{
	struct syscallbpf_object *first = load_object(OBJECT("tail1"));
	struct syscallbpf_object *second = load_object(OBJECT("tail2"));
	struct syscallbpf_attachment *att = attach(first, PIN);

	cr_assert_eq(syscallbpf_object__link_count(first, &err), 1);
	OK(syscallbpf_attachment__set_global(att, "answer", &(int){ 500 }, sizeof(int), &err));
	cr_assert_eq(probe(), 500);
	cr_assert_eq(probe_min(), UNHOOKED_MIN);

	OK(syscallbpf_attachment__replace(att, second, NULL, &err));
	FAILS(syscallbpf_attachment__replace(att, first, NULL, &err), EINVAL, "its own \"answer\"");
	syscallbpf_attachment__close(att);
	syscallbpf_object__close(second);
	syscallbpf_object__close(first);
	cr_assert_eq(probe(), 500);
}

Test(replacing, nothing_counted_during_the_load_is_lost_and_a_setting_waits_for_the_switch)
{
	struct syscallbpf_attachment *att = start(NULL);

	for (int release = 2; release <= 3; release++) {
		struct syscallbpf_object *obj = open_object(release == 2 ? OBJECT("service2") :
									   OBJECT("service3"));
		__u64 tunable = global(att, "tunable", 4);

		OK(syscallbpf_object__set_global(obj, "tunable", &release, sizeof(release), &err));
		OK(syscallbpf_object__load_for(obj, att, &err));
		probe();
		cr_assert_eq(global(att, "tunable", 4), tunable);
		OK(syscallbpf_attachment__replace(att, obj, NULL, &err));
		cr_assert_eq(global(att, "tunable", 4), (__u64)release);
		cr_assert_eq(global(att, "calls", 8), release - 1ULL);
		syscallbpf_object__close(obj);
	}
	syscallbpf_attachment__close(att);
}

/* For going back and forth between objects that share their maps but not their globals. */
static const struct syscallbpf_replace_opts as_they_are = { .sz = sizeof(as_they_are),
							    .fresh_maps = true };

static void *replace_through_own_handles(void *obj)
{
	for (int done = 0; done < 15;) {
		struct syscallbpf_attachment *att = syscallbpf_attachment__open(PIN, NULL);
		int ret = att ? syscallbpf_attachment__replace(att, obj, &as_they_are, NULL) :
				-errno;

		syscallbpf_attachment__close(att);
		if (ret && ret != -ESTALE)
			return obj;
		done += !ret;
	}
	return NULL;
}

Test(replacing, rival_replaces_of_one_pin_leave_one_whole_release)
{
	struct syscallbpf_object *objs[] = { load_object(OBJECT("service2")),
					     load_object(OBJECT("service3")) };
	pthread_t threads[2];
	void *failed;

	syscallbpf_attachment__close(start(PIN));
	for (int i = 0; i < 2; i++)
		OK(pthread_create(&threads[i], NULL, replace_through_own_handles, objs[i]));
	for (int i = 0; i < 2; i++) {
		OK(pthread_join(threads[i], &failed));
		cr_assert_null(failed);
		syscallbpf_object__close(objs[i]);
	}
	cr_assert_eq(count_links(cgroup), probe() == 1003 ? 4 : 3);
	cr_assert_eq(count_entries(BPFFS "/pins"), 1);
}

static struct {
	atomic_bool stop;
	atomic_long calls;
	atomic_long unhooked;
	atomic_long misses;
} load;

static void *hammer(void *unused)
{
	while (!load.stop) {
		struct utsname names;

		uname(&names);
		load.unhooked += probe() < 1000 || names.nodename[1];
		load.calls++;
	}
	return unused;
}

static void *reopen(void *att)
{
	while (!load.stop) {
		struct syscallbpf_map *map = syscallbpf_map__open_pinned(PIN, TABLE, NULL);

		load.misses += !map;
		syscallbpf_map__close(map);
		load.misses += strncmp(syscallbpf_attachment__object_name(att), "service", 7) ||
			       !syscallbpf_attachment__find_map(att, TABLE, NULL);
		usleep(500);
	}
	return NULL;
}

Test(replacing, no_call_goes_unhooked_and_no_reader_misses_the_pin)
{
	struct syscallbpf_object *objs[] = { open_object(OBJECT("service2")),
					     open_object(OBJECT("service3")),
					     open_object(OBJECT("service1")) };
	struct syscallbpf_attachment *att = start(PIN);
	pthread_t threads[2];

	for (int i = 0; i < 3; i++)
		OK(syscallbpf_attachment__replace(att, objs[i], NULL, &err));
	OK(pthread_create(&threads[0], NULL, hammer, NULL));
	OK(pthread_create(&threads[1], NULL, reopen, att));
	for (int i = 0; i < 30 || load.calls < 20000; i++)
		OK(syscallbpf_attachment__replace(att, objs[i % 3], &as_they_are, &err));
	load.stop = true;
	OK(pthread_join(threads[0], NULL) || pthread_join(threads[1], NULL));

	cr_assert_eq(load.unhooked, 0);
	cr_assert_eq(load.misses, 0);
	cr_assert(has_entry(att));
	syscallbpf_attachment__close(att);
	for (int i = 0; i < 3; i++)
		syscallbpf_object__close(objs[i]);
}
