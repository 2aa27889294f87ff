// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <poll.h>
#include <sched.h>

#include "fixture.h"

#define MANY 40000

static struct syscallbpf_object *obj;

static void start(void)
{
	fixture_start();
	obj = load_object(OBJECT("toolbox"));
}

static void end(void)
{
	syscallbpf_object__close(obj);
	fixture_end();
}

TestSuite(maps, .init = start, .fini = end, .timeout = 3000);

static struct syscallbpf_map *find(const char *name)
{
	return MUST(syscallbpf_object__find_map(obj, name, &err));
}

Test(maps, entries_are_stored_read_and_deleted_and_each_refusal_is_explained)
{
	struct syscallbpf_map *map = find("tiny");
	__u32 keys[] = { 1, 2, 3 }, value = 7, room[4];
	size_t count = 3;

	OK(syscallbpf_map__update(map, keys, 4, &value, 4, BPF_NOEXIST, &err));
	FAILS(syscallbpf_map__update(map, keys, 4, &value, 4, BPF_NOEXIST, &err), EEXIST, "exists");
	OK(syscallbpf_map__lookup(map, keys, 4, room, 4, &err));
	cr_assert_eq(room[0], 7);
	FAILS(syscallbpf_map__lookup(map, keys, 8, room, 4, &err), EINVAL,
	      "a key has 4 bytes, not 8");
	FAILS(syscallbpf_map__lookup(map, keys, 4, room, 2, &err), EINVAL,
	      "a value has 4 bytes, not 2");
	OK(syscallbpf_map__delete(map, keys, 4, &err));
	FAILS(syscallbpf_map__delete(map, keys, 4, &err), ENOENT, "\"tiny\": no such entry");

	FAILS(syscallbpf_map__update_batch(map, keys, 4, keys, 4, &count, &err), E2BIG,
	      "full, at its limit of 2 entries");
	cr_assert_eq(count, 2);
	FAILS(syscallbpf_map__lookup(find("per_cpu"), &(__u32){ 0 }, 4, room, 4, &err), EINVAL,
	      "all CPUs");
	cr_assert_eq(syscallbpf_map__value_size(find("per_cpu")), 8UL * libbpf_num_possible_cpus());
	REFUSES(syscallbpf_object__find_map(obj, "hsah", &err), ENOENT, "did you mean \"hash\"?");
}

static unsigned char seen[MANY];

static int see_and_delete(void *map, const void *key, const void *value)
{
	__u32 number = *(const __u32 *)key;

	seen[number] += number == *(const __u32 *)value;
	return number % 16 ? 0 : syscallbpf_map__delete(map, key, sizeof(number), &err);
}

Test(maps, a_walk_sees_each_entry_once_while_entries_are_deleted)
{
	static __u32 keys[MANY], values[MANY];
	struct syscallbpf_map *map = find("hash");
	size_t count = MANY;

	for (__u32 i = 0; i < MANY; i++)
		keys[i] = i;
	OK(syscallbpf_map__update_batch(map, keys, 4, keys, 4, &count, &err));
	OK(syscallbpf_map__for_each(map, 4, 4, see_and_delete, map, &err));
	for (int i = 0; i < MANY; i++) {
		if (seen[i] != 1)
			cr_assert_fail("key %d was seen %d times", i, seen[i]);
	}

	count = 10;
	FAILS(syscallbpf_map__lookup_batch(map, keys, 4, values, 4, &count, &err), ENOSPC,
	      "more than 10");
	count = MANY;
	OK(syscallbpf_map__lookup_batch(map, keys, 4, values, 4, &count, &err));
	cr_assert_eq(count, MANY - MANY / 16);
	cr_assert(!memcmp(keys, values, count * sizeof(keys[0])));
	OK(syscallbpf_map__delete_batch(map, keys, 4, &count, &err));
	OK(syscallbpf_map__lookup_batch(map, keys, 4, values, 4, &count, &err));
	cr_assert_eq(count, 0);

	count = 4;
	OK(syscallbpf_map__lookup_batch(find("array"), keys, 4, values, 4, &count, &err));
	cr_assert(count == 4 && keys[3] == 3);
	FAILS(syscallbpf_map__lookup_batch(find("storage"), keys, 4, values, 4, &count, &err),
	      EOPNOTSUPP, "cannot list");
}

Test(maps, a_value_per_cgroup_reaches_the_program_in_both_kinds_of_map)
{
	struct syscallbpf_attachment *att = attach(obj, NULL);
	int fd = syscallbpf_cgroup__fd(cgroup);
	__u32 value;

	OK(syscallbpf_map__update_cgroup(find("storage"), fd, &(__u32){ 30 }, 4, BPF_ANY, &err));
	OK(syscallbpf_map__update_cgroup(find("by_id"), fd, &(__u32){ 4 }, 4, BPF_ANY, &err));
	cr_assert_eq(probe(), 34);
	OK(syscallbpf_map__lookup_cgroup(find("storage"), fd, &value, 4, &err));
	cr_assert_eq(value, 30);
	FAILS(syscallbpf_map__lookup_cgroup(find("by_id"), syscallbpf_cgroup__fd(outer), &value, 4,
					    &err),
	      ENOENT, "no such entry");
	OK(syscallbpf_map__delete_cgroup(find("storage"), fd, &err));
	cr_assert_eq(probe(), 4);
	FAILS(syscallbpf_map__delete_cgroup(find("hash"), fd, &err), EINVAL,
	      "values per cgroup need");
	syscallbpf_attachment__close(att);
}

static int add_event(void *sum, void *event, size_t size)
{
	*(__u64 *)sum += *(__u64 *)event + size;
	return 0;
}

Test(maps, events_arrive_after_the_object_is_closed)
{
	struct syscallbpf_attachment *att = attach(obj, NULL);
	__u64 sum = 0;
	struct syscallbpf_events *events =
		MUST(syscallbpf_events__open(find("ring"), add_event, &sum, &err));
	struct pollfd ready = { .fd = syscallbpf_events__fd(events), .events = POLLIN };

	REFUSES(syscallbpf_events__open(find("hash"), add_event, &sum, &err), EINVAL, "RINGBUF");
	syscallbpf_object__close(obj);
	obj = NULL;
	cr_assert_eq(syscallbpf_events__poll(events, 0, &err), 0);
	probe();
	probe();
	cr_assert_eq(poll(&ready, 1, 60000), 1);
	cr_assert_eq(syscallbpf_events__poll(events, -1, &err), 2);
	cr_assert_eq(sum, 2 * (SCHED_FIFO + sizeof(__u64)));
	syscallbpf_events__close(events);
	syscallbpf_attachment__close(att);
}
