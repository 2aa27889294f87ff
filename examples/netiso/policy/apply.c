// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/*
 * Putting a policy in force. Everything that can fail is done first, for all of the pod's cgroups,
 * under editions that nothing uses yet. Then one store, to the last cgroup's record, switches all.
 */
#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <time.h>
#include <unistd.h>

#include "events/notices.h"
#include "pod/containers.h"
#include "policy/editions.h"
#include "policy/file/memory.h"
#include "policy/links.h"
#include "policy/lsm.h"
#include "policy/option.h"
#include "policy/policy.h"
#include "policy/roots.h"
#include "policy/site.h"

/* One cgroup. */
struct target {
	__u64 cgroup;
	int root_fd;
	bool is_container; /* or the empty cgroup of a pod of containers */
	bool is_newborn;
};

struct application {
	struct node *node;
	const struct netiso_pod *pod;
	const struct source *source;
	const struct policy *former; /* or NULL */
	bool is_at_birth; /* so no earlier command can have left an edition */
	struct policy_maps maps;
	int identify_fd, govern_fd;
	struct change {
		struct governed record;
		struct table_key old; /* its edition is 0 if there is none */
	} * changes;
	size_t change_count;
};

static __u32 features_for(const struct policy *policy)
{
	bool programs = policy->alert;

	if (policy->has_sockets || policy->has_capabilities || policy->has_files)
		return FEATURE_PROGRAMS | FEATURE_CONFINEMENT;
	for (int direction = 0; direction < DIRECTIONS; direction++) {
		for (size_t i = 0; i < policy->network[direction].count; i++)
			programs |= policy->network[direction].rules[i].binary != NULL;
	}
	return programs ? FEATURE_PROGRAMS : 0;
}

static int begin(struct application *job)
{
	struct policy policy;
	int err = source_parse(job->source, &policy) ?:
			  policy_load(job->node->state_fd, features_for(&policy));

	policy_free(&policy);
	job->identify_fd = job->govern_fd = -1;
	if (err || policy_maps_open(&job->maps) <= 0)
		return -1;
	job->identify_fd = policy_program("identify");
	job->govern_fd = policy_program("govern");
	return job->identify_fd < 0 || job->govern_fd < 0 ? -1 : 0;
}

/* A container can rewrite its resolv.conf, and the pod's next one would start with the result. */
static int find_resolvers(const struct application *job, const struct target *target,
			  const struct site *site, struct policy *policy)
{
	struct table_key key = { job->pod->cgroup, RESOLV_CONF_EDITION };
	bool is_kept = target->cgroup != job->pod->cgroup;
	struct source conf = {};
	int err = 0;

	if (is_kept && source_is_stored(&job->maps, &key)) {
		err = edition_source(&job->maps, &key, &conf);
	} else {
		/* That there is no file is kept too, since the container could make one. */
		conf.text = site_read_resolv_conf(site) ?: must(strdup(""));
		conf.size = strlen(conf.text);
		if (is_kept && target->root_fd >= 0)
			err = source_store(&job->maps, &key, &conf);
	}
	err = err ?: site_find_resolvers(site, policy, conf.text);
	free(conf.text);
	return err;
}

/* Paths resolve differently in each container, so each has a table of its own. */
static int compile_for(const struct application *job, const struct target *target,
		       struct compiled *compiled)
{
	struct site site = {
		.label = job->source->label,
		.state = &job->node->state,
		.root_fd = target->root_fd,
		.identify_fd = job->identify_fd,
		.is_container = target->is_container,
	};
	struct policy policy;
	struct timespec now;
	int err;

	/* The clock that stamps files. */
	clock_gettime(CLOCK_REALTIME_COARSE, &now);
	err = source_parse(job->source, &policy) ?: site_find_programs(&site, &policy);
	err = err ?: site_follow_links(&site, &policy, job->former);
	err = err ?: find_resolvers(job, target, &site, &policy);
	if (!err) {
		struct table_header *header;

		policy_compile(&policy, compiled);
		header = &compiled->pages[0].header;
		header->applied = now.tv_sec * 1000000000ULL + now.tv_nsec;
		header->range_count = site.state->range_count;
		memcpy(header->ranges, site.state->ranges, sizeof(header->ranges));
		memcpy(header->backing, site.state->backing, sizeof(header->backing));
	}
	policy_free(&policy);
	return err;
}

/* Gives the kernel's record the edition of @record, or makes it. */
static int govern(const struct application *job, struct governed *record)
{
	LIBBPF_OPTS(bpf_test_run_opts, opts, .ctx_in = record, .ctx_size_in = sizeof(*record));
	int err = bpf_prog_test_run_opts(job->govern_fd, &opts) ?: (int)opts.retval;

	/* A container may end while its policy is being prepared. */
	if (err == -ENOENT && cgroup_is_gone(record->table.cgroup))
		return 0;
	return err ? fail("cannot put the policy in force: %s", strerror(-err)) : 0;
}

/*
 * Finds the edition that @cgroup has in force. If a command was killed while changing it, that
 * becomes the record's only one. Storing the next edition then outlasts whoever read the others.
 */
static int settle(const struct application *job, __u64 cgroup, struct table_key *in_force)
{
	struct governed record, whole = {};
	int found = governed_find(&job->maps, cgroup, &record);

	*in_force = (struct table_key){};
	if (found <= 0)
		return found;
	if (record.pod.cgroup != job->pod->cgroup)
		return fail("that cgroup is under the policy of pod %s", record.pod.name);
	if (record.table.edition & POLICY_IS_CHANGING) {
		if (governed_find(&job->maps, job->pod->cgroup, &whole) < 0)
			return -1;
		record.table.edition = edition_in_force(&record, record.table.edition,
							whole.table.edition);
		if (govern(job, &record))
			return -1;
	}
	*in_force = record.table;
	return 0;
}

static int describe(const struct application *job, const struct target *target, __u32 flags,
		    struct change *change)
{
	bool followed = job->maps.node.features & FEATURE_PROGRAMS;
	struct stat logs;
	__u64 serial;

	if (stat(LOGS_DIRECTORY, &logs))
		return fail("%s: %m", LOGS_DIRECTORY);
	if (settle(job, target->cgroup, &change->old))
		return -1;
	serial = (change->old.edition >> EDITION_SERIAL_SHIFT) + 1;
	change->record = (struct governed){
		.table = { target->cgroup, serial << EDITION_SERIAL_SHIFT | flags },
		.netns_cookie = job->node->state.netns_cookie,
		.logs_dev = major(logs.st_dev) << 20 | minor(logs.st_dev),
		.flags = target->is_newborn && followed ? GOVERNED_FROM_BIRTH : 0,
		.pod = *job->pod,
	};
	return 0;
}

static int store_and_link(struct application *job, const struct target *target,
			  const struct compiled *compiled)
{
	struct change *change = append(job->changes, job->change_count);

	if (describe(job, target, compiled->flags, change) ||
	    edition_store(&job->maps, &change->record.table, compiled,
			  target->cgroup == job->pod->cgroup ? job->source : NULL))
		return -1;
	return policy_links_add(target->cgroup, compiled->flags) ?: policy_lsm_add(compiled->flags);
}

/* Closes the target's root. */
static int prepare(struct application *job, const struct target *target)
{
	struct compiled compiled = {};
	int err = compile_for(job, target, &compiled) ?: store_and_link(job, target, &compiled);

	compiled_free(&compiled);
	if (target->root_fd >= 0)
		close(target->root_fd);
	return err;
}

/* Has each cgroup but the last wait for the last one's new edition, and then stores that. */
static int switch_all(const struct application *job)
{
	struct governed *last = &job->changes[job->change_count - 1].record;

	for (size_t i = 0; i < job->change_count - 1; i++) {
		struct governed waiting = job->changes[i].record;

		waiting.next = waiting.table.edition;
		waiting.awaited = last->table.edition;
		waiting.table.edition = job->changes[i].old.edition | POLICY_IS_CHANGING;
		if (govern(job, &waiting))
			return -1;
	}
	return govern(job, last);
}

/* Drops the former editions of the cgroups that have switched, and any that a killed command left. */
static void clear_up(const struct application *job)
{
	struct table_key *in_force = must(calloc(job->change_count, sizeof(*in_force)));
	bool has_others = !job->is_at_birth;

	for (size_t i = 0; i < job->change_count; i++) {
		struct change *change = &job->changes[i];

		/* Ending a container's wait only spares its calls a lookup, so it may fail. */
		if (i < job->change_count - 1)
			govern(job, &change->record);
		in_force[i] = change->record.table;
		has_others |= change->old.edition != 0;
	}
	if (has_others)
		editions_keep_only(&job->maps, in_force, job->change_count);
	free(in_force);
}

/* Switches to the new editions unless @err is set, and drops those that are not in force. */
static int finish(struct application *job, int err)
{
	err = err ?: switch_all(job);
	if (!err)
		clear_up(job);
	for (size_t i = 0; err && i < job->change_count; i++)
		edition_remove(&job->maps, &job->changes[i].record.table);
	free(job->changes);
	if (job->identify_fd >= 0)
		close(job->identify_fd);
	if (job->govern_fd >= 0)
		close(job->govern_fd);
	policy_maps_close(&job->maps);
	return err;
}

/* A container must not be able to hold a stricter policy off, so it can do without a root. */
static int find_root(const char *cgroup_path)
{
	int fd = root_while_running(cgroup_path);

	if (fd < 0 && cgroup_is_populated(cgroup_path))
		report_failure(
			"warning: no process in %s has the root that its runtime gave it, so no binary will match there",
			cgroup_path);
	return fd;
}

static int prepare_container(const struct container *container, void *job)
{
	struct target target = { .cgroup = container->id, .is_container = true };

	if (!container->path[0])
		return 0;
	target.root_fd = find_root(container->path);
	return prepare(job, &target);
}

/* A socket keeps the cgroup of the container that made it, and can live on in another. */
static int prepare_departed(struct application *job)
{
	struct governed *records;
	size_t count;
	int err = governed_list(&job->maps, &records, &count);

	for (size_t i = 0; !err && i < count; i++) {
		struct target target = { records[i].table.cgroup, -1, .is_container = true };
		bool wanted = records[i].pod.cgroup == job->pod->cgroup &&
			      target.cgroup != job->pod->cgroup;

		for (size_t j = 0; wanted && j < job->change_count; j++)
			wanted = job->changes[j].record.table.cgroup != target.cgroup;
		if (wanted && !policy_links_are_spent(target.cgroup))
			err = prepare(job, &target);
	}
	free(records);
	return err;
}

/* The pod's own cgroup comes last, since its record is the one that containers wait for. */
static int prepare_pod(struct application *job, bool for_containers)
{
	struct target own = {
		.cgroup = job->pod->cgroup,
		.is_container = for_containers,
		.is_newborn = !cgroup_is_populated(pod_cgroup_path(job->pod->name).text),
	};

	if (containers_for_each(job->pod->name, prepare_container, job) ||
	    ((job->former || for_containers) && prepare_departed(job)))
		return -1;
	own.root_fd = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
	return own.root_fd < 0 ? fail("/: %m") : prepare(job, &own);
}

static int apply(struct node *node, const struct netiso_pod *pod, const struct source *source,
		 bool for_containers, bool is_at_birth)
{
	struct application job = {
		.node = node,
		.pod = pod,
		.source = source,
		.is_at_birth = is_at_birth,
	};
	struct source in_force = {};
	struct policy former = {};
	int err = begin(&job) ?: source_of_pod(pod, &in_force);

	if (err > 0) {
		job.former = &former;
		err = source_parse(&in_force, &former);
	}
	err = finish(&job, err ?: prepare_pod(&job, for_containers));
	policy_free(&former);
	free(in_force.text);
	return err;
}

int policy_apply(struct node *node, const struct netiso_pod *pod, const char *label,
		 const char *text, size_t size, bool for_containers)
{
	struct source source = { label, (char *)text, size };

	if (apply(node, pod, &source, for_containers, false))
		return -1;
	notice(pod, "policy-applied", "%s is in force", label);
	return 0;
}

int policy_lift(struct node *node, const struct netiso_pod *pod)
{
	static const char everything[] = "default: allow\n";
	struct source old = {};
	int found = source_of_pod(pod, &old);

	free(old.text);
	if (found <= 0)
		return found;
	return policy_apply(node, pod, "\"default: allow\"", everything, strlen(everything), true);
}

static int prepare_newcomer(struct application *job, const char *cgroup_path, const char *root)
{
	struct target target = { .is_container = true, .is_newborn = root };
	struct stat status;

	if (stat(cgroup_path, &status))
		return fail("%s: %m", cgroup_path);
	target.cgroup = status.st_ino;
	target.root_fd = root ? root_before_start(cgroup_path, root) : find_root(cgroup_path);
	if (root && target.root_fd < 0)
		return fail("cannot open the container's root, %s: %m", root);
	return prepare(job, &target);
}

int policy_cover(struct node *node, const struct netiso_pod *pod, const char *cgroup_path,
		 const char *root)
{
	struct source source = {};
	struct application job = { .node = node,
				   .pod = pod,
				   .source = &source,
				   .is_at_birth = root };
	int err = source_of_pod(pod, &source);

	if (err > 0)
		err = finish(&job, begin(&job) ?: prepare_newcomer(&job, cgroup_path, root));
	free(source.text);
	return err;
}

static struct source option;

int policy_option(const char *path)
{
	struct policy policy = {};
	int err;

	if (option.label)
		return fail("--policy was given twice; a pod has one");
	err = source_read(&option, path) ?: source_parse(&option, &policy);
	policy_free(&policy);
	return err;
}

int policy_start(struct node *node, const struct netiso_pod *pod, bool for_containers)
{
	return option.label ? apply(node, pod, &option, for_containers, true) : 0;
}
