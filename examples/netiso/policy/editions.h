/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* The editions of a cgroup's policy, in the kernel's maps. */
#ifndef NETISO_POLICY_EDITIONS_H
#define NETISO_POLICY_EDITIONS_H

#include "policy/compile.h"
#include "policy/load.h"

struct source {
	const char *label; /* for messages */
	char *text;
	size_t size;
};

/* Reads the file @path, whose text the caller frees. */
int source_read(struct source *source, const char *path);

/* Prints each mistake. The caller frees @policy in any case. */
int source_parse(const struct source *source, struct policy *policy);

/* Stores an edition, with its @source unless that is NULL. Nothing uses it yet. */
int edition_store(const struct policy_maps *maps, const struct table_key *key,
		  const struct compiled *compiled, const struct source *source);

/* Under this edition, a pod's own cgroup keeps the resolv.conf that its first container began with. */
#define RESOLV_CONF_EDITION 0

int source_store(const struct policy_maps *maps, const struct table_key *key,
		 const struct source *source);
bool source_is_stored(const struct policy_maps *maps, const struct table_key *key);

/* Gets the source back, with a NUL after its text, which the caller frees. */
int edition_source(const struct policy_maps *maps, const struct table_key *key,
		   struct source *source);

/* Removes all other editions of these cgroups, once no call can be using them. Needs the name's lock. */
void editions_keep_only(const struct policy_maps *maps, const struct table_key *in_force,
			size_t count);

typedef bool (*unwanted_fn)(const void *data, const void *key);

/* Deletes the entries of @map whose keys are unwanted. */
void sweep_map(const struct syscallbpf_map *map, unwanted_fn is_unwanted, const void *data);

/* Removes an edition that nothing uses, or whatever there is of it. */
void edition_remove(const struct policy_maps *maps, const struct table_key *key);

/* Returns 1, 0 if @cgroup has no policy, or -1. */
int governed_find(const struct policy_maps *maps, __u64 cgroup, struct governed *record);

/* As edition_source(), for what is in force. Returns 1, 0 if @pod has no policy, or -1. */
int source_of_pod(const struct netiso_pod *pod, struct source *source);

/* All the records, in an array that the caller frees. */
int governed_list(const struct policy_maps *maps, struct governed **records, size_t *count);

#endif /* NETISO_POLICY_EDITIONS_H */
