// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "agent/reaper.h"

#include <errno.h>
#include <sys/stat.h>

#include "agent/loop.h"
#include "command/fail.h"

#define SWEEP_SECONDS 30
#define RETRY_SECONDS 1

/* Whoever has the lock is most often reaping the pod, which is no reason to visit all others. */
static void reap_or_postpone(struct reaper *reaper, __u64 cgroup)
{
	struct netiso_pod pod;

	if (pod_find_by_cgroup(&reaper->node, cgroup, &pod) <= 0)
		return;
	if (try_lock_name(reaper->node.state_fd, pod.name)) {
		pod_reap(&reaper->node, pod.name);
		unlock_name(reaper->node.state_fd, pod.name);
	} else if (reaper->postponed_count < REAPER_MAX_POSTPONED) {
		reaper->postponed[reaper->postponed_count++] = cgroup;
	} else {
		reaper->behind = true;
	}
}

static int reap_ended(void *reaper, void *event, size_t size)
{
	if (size >= sizeof(__u64))
		reap_or_postpone(reaper, *(__u64 *)event);
	return 0;
}

static bool has_lost_cgroup(const struct netiso_pod *pod)
{
	struct stat status;

	if (stat(pod_cgroup_path(pod->name).text, &status))
		return errno == ENOENT;
	return status.st_ino != pod->cgroup;
}

/*
 * A cgroup's id is never used again, so this needs no lock. An entry can be recycled while it is
 * being copied out, so the decision is on a second look.
 */
static int drop_orphan(void *data, const void *tag __attribute__((unused)), const void *value)
{
	const struct netiso_pod *seen = value;
	struct reaper *reaper = data;
	struct netiso_pod pod;

	if (has_lost_cgroup(seen) && pod_find_by_cgroup(&reaper->node, seen->cgroup, &pod) > 0 &&
	    has_lost_cgroup(&pod))
		pod_release(&reaper->node, pod.cgroup);
	return 0;
}

void reaper_sweep(struct reaper *reaper)
{
	reaper->behind = pods_sweep(&reaper->node, NULL) > 0;
	syscallbpf_map__for_each(reaper->pods, sizeof(__u32), sizeof(struct netiso_pod),
				 drop_orphan, reaper, NULL);
}

static void catch_up(void *reaper)
{
	syscallbpf_events__poll(((struct reaper *)reaper)->ends, 0, NULL);
}

static void sweep(void *reaper)
{
	reaper_sweep(reaper);
}

static void retry(void *data)
{
	struct reaper *reaper = data;
	size_t count = reaper->postponed_count;

	/* Those that are still locked go back into the list, at or before their place. */
	reaper->postponed_count = 0;
	for (size_t i = 0; i < count; i++)
		reap_or_postpone(reaper, reaper->postponed[i]);
	if (reaper->behind)
		reaper_sweep(reaper);
}

int reaper_watch(int state_fd)
{
	static struct reaper reaper;
	struct syscallbpf_error error;
	struct syscallbpf_map *ended;

	reaper.node.state_fd = state_fd;
	if (state_read(state_fd, &reaper.node.state) || node_connect(&reaper.node))
		return -1;
	reaper.pods = syscallbpf_map__open_pinned(PIN_PATH, "pods", &error);
	ended = reaper.pods ? syscallbpf_map__open_pinned(PIN_PATH, "ended", &error) : NULL;
	reaper.ends = ended ? syscallbpf_events__open(ended, reap_ended, &reaper, &error) : NULL;
	syscallbpf_map__close(ended);
	if (!reaper.ends)
		return fail("%s", error.message);
	if (loop_watch(syscallbpf_events__fd(reaper.ends), catch_up, &reaper) ||
	    loop_every(SWEEP_SECONDS, sweep, &reaper))
		return -1;
	return loop_every(RETRY_SECONDS, retry, &reaper);
}
