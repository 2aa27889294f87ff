// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* The policy's part in "up", "down", "doctor" and the agent. No pod's isolation waits for any of it. */
#include <bpf/bpf.h>
#include <stdlib.h>
#include <unistd.h>

#include "agent/loop.h"
#include "command/fail.h"
#include "pod/containers.h"
#include "policy/editions.h"
#include "policy/links.h"
#include "policy/lsm.h"
#include "policy/policy.h"

#define SWEEP_SECONDS 30

/* What is kept of pods that ended in alert mode, newest first. */
#define MAX_ENDED 64
#define MAX_ENDED_DEEDS (4ULL * POLICY_MAX_DEEDS)

int policy_upgrade(void)
{
	return policy_reload() ?: policy_links_upgrade() ?: policy_lsm_upgrade();
}

int policy_tear_down(void)
{
	return policy_links_remove(true) ?: policy_lsm_remove() ?: policy_unload();
}

static int lacks_policy(const struct container *container, void *maps)
{
	struct governed record;

	if (!container->path[0])
		return 0;
	return governed_find(maps, container->id, &record) <= 0 || !record.table.edition;
}

static int check_record(struct policy_maps *maps, const struct governed *record)
{
	const struct table_key *key = &record->table;
	const char *name = record->pod.name;

	if (cgroup_is_gone(key->cgroup))
		return 0;
	if (!policy_links_are_whole(key->cgroup, key->edition))
		return fail("pod %s has lost a program of its policy; restart it", name);
	if (!policy_lsm_is_whole(key->edition))
		return fail("pod %s has lost an LSM program of its policy; apply that again", name);
	if (key->cgroup == record->pod.cgroup && containers_for_each(name, lacks_policy, maps))
		return fail("a container of pod %s is not under its policy; apply that again",
			    name);
	return 0;
}

int policy_check(void)
{
	struct governed *records = NULL;
	struct policy_maps maps;
	size_t count = 0;
	int err = policy_maps_open(&maps);

	err = err > 0 ? governed_list(&maps, &records, &count) : err;
	for (size_t i = 0; i < count; i++)
		err |= check_record(&maps, &records[i]);
	free(records);
	policy_maps_close(&maps);
	return err;
}

/* The key of each map that is swept starts with a cgroup's id. */
static bool is_unused(const void *maps __attribute__((unused)), const void *key)
{
	return policy_links_are_spent(*(const __u64 *)key);
}

static bool is_forgotten(const void *maps, const void *key)
{
	struct governed record;

	return !governed_find(maps, *(const __u64 *)key, &record) && is_unused(maps, key);
}

static int newest_first(const void *a, const void *b)
{
	const struct governed *one = a, *other = b;

	return (one->pod.tag < other->pod.tag) - (one->pod.tag > other->pod.tag);
}

static void retire(__u64 cgroup)
{
	LIBBPF_OPTS(bpf_test_run_opts, opts, .ctx_in = &cgroup, .ctx_size_in = sizeof(cgroup));
	int fd = policy_program("retire");

	if (fd < 0)
		return;
	bpf_prog_test_run_opts(fd, &opts);
	close(fd);
}

/* Returns whether a record went that had deeds. */
static bool sweep_records(const struct policy_maps *maps)
{
	int fd = syscallbpf_map__fd(maps->governed);
	size_t count, kept = 0, deeds = 0;
	struct governed *records;
	bool orphans = false;

	if (!governed_list(maps, &records, &count) && count)
		qsort(records, count, sizeof(*records), newest_first);
	for (size_t i = 0; i < count; i++) {
		struct governed *record = &records[i];
		bool has_lessons = record->deeds || record->table.edition & POLICY_ALERTS;

		if (!(record->flags & GOVERNED_ENDED) &&
		    !policy_links_are_spent(record->table.cgroup))
			continue;
		if (!has_lessons || ++kept > MAX_ENDED ||
		    (deeds += record->deeds) > MAX_ENDED_DEEDS) {
			retire(record->table.cgroup);
			orphans |= has_lessons;
		} else if (!(record->flags & GOVERNED_ENDED) &&
			   governed_find(maps, record->table.cgroup, record) > 0) {
			record->flags |= GOVERNED_ENDED;
			bpf_map_update_elem(fd, &record->table.cgroup, record, BPF_EXIST);
		}
	}
	free(records);
	return orphans;
}

void policy_sweep(void)
{
	struct policy_maps maps;

	if (policy_maps_open(&maps) > 0) {
		if (sweep_records(&maps))
			sweep_map(maps.deeds, is_forgotten, &maps);
		sweep_map(maps.sources, is_forgotten, &maps);
		sweep_map(maps.tries, is_unused, &maps);
		sweep_map(maps.tables, is_unused, &maps);
		policy_links_remove(false);
		policy_lsm_sweep(&maps);
	}
	policy_maps_close(&maps);
}

static void on_time(void *data __attribute__((unused)))
{
	policy_sweep();
}

int policy_watch(void)
{
	return loop_every(SWEEP_SECONDS, on_time, NULL);
}
