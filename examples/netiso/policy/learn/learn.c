// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* netiso policy learn */
#include "policy/learn/learn.h"

#include "policy/editions.h"
#include "policy/file/memory.h"
#include "policy/file/values.h"

struct study {
	struct policy_maps maps;
	struct governed *records;
	size_t record_count;
	const struct governed *chosen;
	struct lesson *lessons;
	size_t count;
	bool is_partial;
};

static int choose_pod(struct study *study, const char *name)
{
	for (size_t i = 0; i < study->record_count; i++) {
		const struct governed *record = &study->records[i];

		if (!strcmp(record->pod.name, name) &&
		    (record->deeds || record->table.edition & POLICY_ALERTS) &&
		    (!study->chosen || record->pod.tag > study->chosen->pod.tag))
			study->chosen = record;
	}
	if (!study->chosen)
		return fail("no pod named %s has run under a policy with \"mode: alert\"", name);
	return 0;
}

/* Leaves only the records of the chosen pod's cgroups, of which the first is then the chosen. */
static void drop_other_pods(struct study *study)
{
	__u32 tag = study->chosen->pod.tag;
	size_t kept = 0;

	for (size_t i = 0; i < study->record_count; i++) {
		if (study->records[i].pod.tag == tag)
			study->records[kept++] = study->records[i];
	}
	study->record_count = kept;
	study->chosen = study->records;
}

static int collect(void *data, const void *key, const void *value)
{
	const struct deed *deed = key;
	struct study *study = data;

	for (size_t i = 0; i < study->record_count; i++) {
		struct lesson *lesson;

		if (study->records[i].table.cgroup != deed->cgroup)
			continue;
		lesson = append(study->lessons, study->count);
		lesson->deed = *deed;
		memcpy(lesson->binary, value, sizeof(lesson->binary));
	}
	return 0;
}

static void fall_short(struct study *study, const char *cause)
{
	report_failure("the policy does not allow all that the pod did: %s", cause);
	study->is_partial = true;
}

/* The pod's own policy says which resolvers to trust, and what to confine. */
static int keep_settings(struct study *study, struct policy *policy)
{
	for (size_t i = 0; i < study->record_count; i++) {
		const struct governed *record = &study->records[i];
		struct source source;
		struct policy old = {};
		int err;

		if (record->table.cgroup != record->pod.cgroup)
			continue;
		err = edition_source(&study->maps, &record->table, &source) ?:
			      source_parse(&source, &old);
		policy->audit_all = old.audit_all;
		policy->has_resolvers = old.has_resolvers;
		memcpy(policy->resolvers, old.resolvers, sizeof(old.resolvers));
		policy->resolver_count = old.resolver_count;
		policy->min_ttl = old.min_ttl;
		policy->has_sockets = old.has_sockets;
		policy->has_capabilities = old.has_capabilities;
		policy->has_files = old.has_files;
		policy_free(&old);
		free(source.text);
		return err;
	}
	return 0;
}

static void learn_confinement(struct study *study, struct policy *policy)
{
	bool mounted = false, tampered = false, odd_name = false;

	for (size_t i = 0; i < study->count; i++) {
		const struct deed *deed = &study->lessons[i].deed;

		if (deed->operation == OPERATION_SOCKET &&
		    word_for(family_words, (int)deed->detail))
			policy->sockets |= 1ULL << deed->detail;
		if (deed->operation == OPERATION_CAPABILITY)
			policy->capabilities |= 1ULL << deed->detail % 64;
		mounted |= deed->operation == OPERATION_MOUNT;
		tampered |= deed->operation == OPERATION_TAMPER;
		odd_name |= deed->operation == OPERATION_LOOKUP &&
			    !is_plain_name(subject_name(&deed->subject).text);
	}
	if (mounted)
		fall_short(study, "it changed a mount, which rules for files forbid");
	if (tampered)
		fall_short(study, "it traced or altered a program that a rule names");
	if (odd_name)
		fall_short(study, "it looked up a name that only a wildcard could allow");
}

static void check_limits(struct study *study, const struct policy *policy)
{
	bool missed = false, too_long = policy->file_count > POLICY_MAX_RULES ||
					policy->lookup_count > POLICY_MAX_RULES;

	for (size_t i = 0; i < study->record_count; i++)
		missed |= study->records[i].deeds_missed;
	for (int direction = 0; direction < DIRECTIONS; direction++)
		too_long |= policy->network[direction].count > POLICY_MAX_RULES;
	if (missed)
		fall_short(study, "it did more different things than netiso can remember");
	if (too_long)
		fall_short(study, "a list has more than 4096 items, so merge some before using it");
}

static int print_policy(struct study *study)
{
	struct policy policy = { .min_ttl = POLICY_DEFAULT_MIN_TTL };
	int err = keep_settings(study, &policy);

	if (!err) {
		learn_network(&policy, study->lessons, study->count);
		learn_files(&policy, study->lessons, study->count);
		learn_confinement(study, &policy);
		check_limits(study, &policy);
		if (policy.file_count && !policy.files->path[1] &&
		    policy.files->access != ACCESS_LIST)
			report_failure(
				"warning: the rule for / covers every file; the pod used one that has no path, or none that a rule could name");
		err = policy_write(&policy, stdout);
	}
	policy_free(&policy);
	return err ?: study->is_partial;
}

int learn_pod(const char *name)
{
	struct syscallbpf_error error;
	struct study study = {};
	int result = policy_maps_open(&study.maps);

	if (result > 0)
		result = governed_list(&study.maps, &study.records, &study.record_count);
	result = result ?: choose_pod(&study, name);
	if (!result) {
		drop_other_pods(&study);
		if (syscallbpf_map__for_each(study.maps.deeds, sizeof(struct deed), PREFIX_BYTES,
					     collect, &study, &error))
			result = fail("%s", error.message);
	}
	result = result ?: print_policy(&study);
	free(study.lessons);
	free(study.records);
	policy_maps_close(&study.maps);
	return result;
}
