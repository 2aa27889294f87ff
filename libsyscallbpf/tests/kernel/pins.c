// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include <bpf/bpf.h>

#include "fixture.h"

#define TABLE "a_table_with_a_long_name"

KERNEL_SUITE(pins);

static void pin_service(const char *pin)
{
	struct syscallbpf_object *obj = load_object(OBJECT("service1"));

	syscallbpf_attachment__close(attach(obj, pin));
	syscallbpf_object__close(obj);
}

Test(pins, a_pin_keeps_programs_maps_and_globals_until_it_is_detached)
{
	struct syscallbpf_attachment *att, *other;
	struct syscallbpf_map *map;
	__u64 value = 5, calls;
	__u32 key = 1;

	pin_service(PIN);
	cr_assert_eq(probe(), 1001);
	map = MUST(syscallbpf_map__open_pinned(PIN, TABLE, &err));
	OK(syscallbpf_map__update(map, &key, 4, &value, 8, BPF_ANY, &err));
	syscallbpf_map__close(map);
	REFUSES(syscallbpf_map__open_pinned(PIN, "none", &err), ENOENT, "no map \"none\"");
	REFUSES(syscallbpf_map__open_pinned(PIN, "../progs/x", &err), EINVAL, "cannot name");

	att = MUST(syscallbpf_attachment__open(PIN "/", &err));
	other = MUST(syscallbpf_attachment__open(PIN, &err));
	cr_assert_str_eq(syscallbpf_attachment__object_name(att), "service1");
	cr_assert_str_eq(syscallbpf_attachment__cgroup_path(att), syscallbpf_cgroup__path(cgroup));
	OK(syscallbpf_attachment__get_global(att, "calls", &calls, sizeof(calls), &err));
	cr_assert_eq(calls, 1);
	map = MUST(syscallbpf_attachment__find_map(att, TABLE, &err));
	syscallbpf_map__close(map);
	cr_assert_eq(syscallbpf_map__key_size(map), 4);
	OK(syscallbpf_map__lookup(map, &key, 4, &calls, 8, &err));
	cr_assert_eq(calls, value);

	OK(syscallbpf_attachment__detach(att, &err));
	cr_assert_eq(probe(), UNHOOKED, "another handle must not keep it attached");
	cr_assert_eq(count_entries(BPFFS "/pins"), 0);
	FAILS(syscallbpf_attachment__detach(other, &err), ESTALE, "open it again");
	FAILS(syscallbpf_attachment__pin(att, PIN, &err), ENOLINK, "detached");
	REFUSES(syscallbpf_attachment__open(PIN, &err), ENOENT, "nothing is pinned");
	syscallbpf_attachment__close(other);
	syscallbpf_attachment__close(att);
}

Test(pins, a_reopened_pin_attaches_to_another_cgroup_with_its_choice_of_syscalls)
{
	struct syscallbpf_attachment *att, *copy;

	pin_service(PIN);
	att = MUST(syscallbpf_attachment__open(PIN, &err));
	copy = MUST(syscallbpf_attachment__copy(att, syscallbpf_cgroup__fd(outer), NULL, &err));
	OK(syscallbpf_attachment__detach(att, &err));
	cr_assert_eq(probe(), 1001);
	cr_assert_eq(probe_min(), UNHOOKED_MIN);
	syscallbpf_attachment__close(copy);
	syscallbpf_attachment__close(att);
}

static int add_name(void *names, const char *path)
{
	fprintf(names, "%s;", path);
	return 0;
}

Test(pins, a_bad_path_is_explained_and_only_whole_pins_are_listed)
{
	struct syscallbpf_object *obj = load_object(OBJECT("service1"));
	struct syscallbpf_attachment *att = attach(obj, NULL);
	char text[256] = {};
	FILE *names = fmemopen(text, sizeof(text), "w");

	OK(syscallbpf_list_pins(BPFFS "/pins", add_name, names, &err));
	syscallbpf_attachment__close(attach(obj, BPFFS "/pins/b"));
	OK(mkdir(BPFFS "/pins/foreign", 0700));
	FAILS(syscallbpf_attachment__pin(att, BPFFS "/pins/b", &err), EEXIST, "already");
	FAILS(syscallbpf_attachment__pin(att, BPFFS "/pins/foreign", &err), EEXIST, "already");
	FAILS(syscallbpf_attachment__pin(att, BPFFS "/pins/a.o", &err), EINVAL,
	      "cannot name a pin");
	FAILS(syscallbpf_attachment__pin(att, "/dev/shm/sdk/a", &err), EMEDIUMTYPE, "not on a BPF");
	cr_assert_eq(count_entries("/dev/shm/sdk"), -ENOENT);
	REFUSES(syscallbpf_attachment__open(BPFFS "/pins/foreign", &err), EMEDIUMTYPE,
		"not a pinned");

	OK(chown(BPFFS "/pins/foreign", 70001, 0));
	FAILS(syscallbpf_attachment__pin(att, BPFFS "/pins/foreign/a", &err), EACCES,
	      "another user");

	OK(chdir(BPFFS "/pins"));
	OK(syscallbpf_attachment__pin(att, "a", &err));
	OK(chdir("/"));
	FAILS(syscallbpf_attachment__pin(att, BPFFS "/c", &err), EBUSY, BPFFS "/pins/a");
	OK(syscallbpf_list_pins(BPFFS "/pins", add_name, names, &err));
	fclose(names);
	cr_assert_str_eq(text, BPFFS "/pins/a;" BPFFS "/pins/b;");
	OK(syscallbpf_attachment__detach(att, &err));
	syscallbpf_attachment__close(att);
	syscallbpf_object__close(obj);
}

/* Written as docs/pins.md says, without the library. Every later release must pass this as it is. */
Test(pins, format_1_opens_and_can_be_replaced)
{
	struct syscallbpf_object *obj = load_object(OBJECT("service1"));
	struct bpf_object *bpf = syscallbpf_object__bpf_object(obj);
	int prog = bpf_program__fd(bpf_object__find_program_by_name(bpf, "refuse_netlink"));
	int link = bpf_link_create(prog, syscallbpf_cgroup__fd(cgroup), 0x1002, NULL);
	static const char *const folders[] = { "about", "links", "maps", "progs" };
	struct syscallbpf_attachment *att;
	char text[512];
	int tunable;

	OK(mkdir(BPFFS "/old", 0700) || chdir(BPFFS "/old"));
	for (int i = 0; i < 4; i++)
		OK(mkdir(folders[i], 0700));
	snprintf(text, sizeof(text), "%llu 0 %s", syscallbpf_cgroup__id(cgroup),
		 syscallbpf_cgroup__path(cgroup));
	OK(symlink("1", "syscallbpf-format") || symlink("00000000000000aa", "id") ||
	   symlink("1 by hand", "object") || symlink(text, "cgroup") ||
	   symlink("refuse_netlink 1 1 4098 - cgroup/syscall_socket", "about/0"));
	OK(bpf_obj_pin(prog, "progs/refuse_netlink") || bpf_obj_pin(link, "links/refuse_netlink"));
	OK(syscallbpf_object__set_global(obj, "tunable", &(int){ 11 }, sizeof(int), &err));
	OK(bpf_obj_pin(syscallbpf_map__fd(syscallbpf_object__find_map(obj, ".data", &err)),
		       "maps/:data"));
	close(link);
	syscallbpf_object__close(obj);

	att = MUST(syscallbpf_attachment__open(BPFFS "/old", &err));
	cr_assert_str_eq(syscallbpf_attachment__object_name(att), "by hand");
	obj = open_object(OBJECT("service2"));
	OK(syscallbpf_attachment__replace(att, obj, NULL, &err));
	OK(syscallbpf_attachment__get_global(att, "tunable", &tunable, sizeof(tunable), &err));
	cr_assert_eq(tunable, 11);
	cr_assert_eq(probe(), 1002);
	cr_assert_eq(count_links(cgroup), 3);
	syscallbpf_attachment__close(att);
	syscallbpf_object__close(obj);
}

static void rewrite(const char *path, const char *text)
{
	OK(unlink(path) || symlink(text, path));
}

Test(pins, a_newer_format_is_refused_and_any_damaged_entry_opens_or_is_explained)
{
	static const char *const entries[] = { PIN "/about/0", PIN "/object", PIN "/cgroup" };
	int fds, refused = 0;
	unsigned int seed = 1;

	pin_service(PIN);
	fds = count_entries("/proc/self/fd");
	for (int round = 0; round < 300; round++) {
		char good[1024] = {}, bad[1024];
		const char *entry = entries[round % 3];
		ssize_t len = readlink(entry, good, sizeof(good) - 1);
		struct syscallbpf_attachment *att;

		memcpy(bad, good, sizeof(bad));
		bad[1 + rand_r(&seed) % (len < 48 ? len - 1 : 48)] = " 09-x/"[rand_r(&seed) % 7];
		rewrite(entry, bad);
		att = syscallbpf_attachment__open(PIN, &err);
		cr_assert(att || strstr(err.message, PIN), "%s: %s", bad, err.message);
		refused += !att;
		syscallbpf_attachment__close(att);
		rewrite(entry, good);
	}
	cr_assert_gt(refused, 50);
	cr_assert_eq(count_entries("/proc/self/fd"), fds);

	rewrite(PIN "/syscallbpf-format", "2");
	REFUSES(syscallbpf_attachment__open(PIN, &err), EPROTO, "pinned in format 2");
	REFUSES(syscallbpf_map__open_pinned(PIN, TABLE, &err), EPROTO, "upgrade the library");
}
