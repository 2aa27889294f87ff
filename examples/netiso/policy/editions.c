// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "policy/editions.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <unistd.h>

#include "policy/file/memory.h"

int source_read(struct source *source, const char *path)
{
	FILE *file = fopen(path, "re");
	int err;

	*source = (struct source){ .label = path };
	if (!file)
		return fail("%s: %m", path);
	/* One byte more, by which the parser knows that it is too large. */
	source->text = must(malloc(POLICY_MAX_BYTES + 1));
	source->size = fread(source->text, 1, POLICY_MAX_BYTES + 1, file);
	err = ferror(file) ? fail("%s: %m", path) : 0;
	fclose(file);
	return err;
}

static void complain(void *label, unsigned int line, const char *cause)
{
	report_failure("%s:%u: %s", (const char *)label, line, cause);
}

int source_parse(const struct source *source, struct policy *policy)
{
	return policy_parse(policy, source->text, source->size, complain, (void *)source->label);
}

/* Puts the map @fd, which was filled with the result @err, into @outer, and closes it. */
static int store_map(const struct syscallbpf_map *outer, const struct table_key *key, int fd,
		     int err)
{
	err = err ?: bpf_map_update_elem(syscallbpf_map__fd(outer), key, &fd, BPF_ANY);
	if (fd >= 0)
		close(fd);
	return err ? fail("the kernel cannot hold the policy: %s", strerror(-err)) : 0;
}

static int store_table(const struct policy_maps *maps, const struct table_key *key,
		       const struct compiled *compiled)
{
	LIBBPF_OPTS(bpf_map_create_opts, opts, .map_flags = BPF_F_INNER_MAP);
	int fd = bpf_map_create(BPF_MAP_TYPE_ARRAY, "table", sizeof(__u32), sizeof(union page),
				compiled->page_count, &opts);
	int err = fd < 0 ? fd : 0;

	for (__u32 i = 0; !err && i < compiled->page_count; i++)
		err = bpf_map_update_elem(fd, &i, &compiled->pages[i], BPF_ANY);
	return store_map(maps->tables, key, fd, err);
}

static int store_trie(const struct policy_maps *maps, const struct table_key *key,
		      const struct compiled *compiled)
{
	LIBBPF_OPTS(bpf_map_create_opts, opts, .map_flags = BPF_F_NO_PREALLOC);
	int fd = bpf_map_create(BPF_MAP_TYPE_LPM_TRIE, "trie", sizeof(struct prefix),
				sizeof(struct meaning), compiled->entry_count + 1, &opts);
	int err = fd < 0 ? fd : 0;

	for (size_t i = 0; !err && i < compiled->entry_count; i++)
		err = bpf_map_update_elem(fd, &compiled->entries[i].prefix,
					  &compiled->entries[i].meaning, BPF_ANY);
	return store_map(maps->tries, key, fd, err);
}

/* The first piece goes in last, so a text that has one is whole. */
int source_store(const struct policy_maps *maps, const struct table_key *edition,
		 const struct source *source)
{
	struct source_piece piece = {};
	struct source_key key = { edition->cgroup, edition->edition,
				  source->size / sizeof(piece.text) };

	do {
		size_t at = key.piece * sizeof(piece.text), left = source->size - at;

		piece.size = left < sizeof(piece.text) ? left : sizeof(piece.text);
		memcpy(piece.text, source->text + at, piece.size);
		if (bpf_map_update_elem(syscallbpf_map__fd(maps->sources), &key, &piece, BPF_ANY))
			return fail("the kernel cannot hold the policy's text: %m");
	} while (key.piece--);
	return 0;
}

bool source_is_stored(const struct policy_maps *maps, const struct table_key *edition)
{
	struct source_key key = { edition->cgroup, edition->edition, 0 };
	struct source_piece piece;

	return !bpf_map_lookup_elem(syscallbpf_map__fd(maps->sources), &key, &piece);
}

int edition_store(const struct policy_maps *maps, const struct table_key *key,
		  const struct compiled *compiled, const struct source *source)
{
	if (store_table(maps, key, compiled) || store_trie(maps, key, compiled))
		return -1;
	return source ? source_store(maps, key, source) : 0;
}

int edition_source(const struct policy_maps *maps, const struct table_key *edition,
		   struct source *source)
{
	struct source_key key = { edition->cgroup, edition->edition, 0 };
	struct source_piece piece;

	*source = (struct source){ .label = "the pod's policy" };
	do {
		if (bpf_map_lookup_elem(syscallbpf_map__fd(maps->sources), &key, &piece))
			return fail("cannot read the pod's policy back: %m");
		source->text = must(realloc(source->text, source->size + sizeof(piece.text)));
		memcpy(source->text + source->size, piece.text, sizeof(piece.text));
		source->size += piece.size;
		key.piece++;
	} while (piece.size == sizeof(piece.text));
	source->text[source->size] = '\0';
	return 0;
}

void edition_remove(const struct policy_maps *maps, const struct table_key *edition)
{
	struct source_key key = { edition->cgroup, edition->edition, 0 };

	while (!bpf_map_delete_elem(syscallbpf_map__fd(maps->sources), &key))
		key.piece++;
	bpf_map_delete_elem(syscallbpf_map__fd(maps->tries), edition);
	bpf_map_delete_elem(syscallbpf_map__fd(maps->tables), edition);
}

/* A write to a map of maps returns only when every program that was running has ended. */
static bool outlast_programs(const struct policy_maps *maps, const struct table_key *current)
{
	int tables = syscallbpf_map__fd(maps->tables), fd, err;
	__u32 id;

	fd = bpf_map_lookup_elem(tables, current, &id) ?: bpf_map_get_fd_by_id(id);
	if (fd < 0)
		return false;
	err = bpf_map_update_elem(tables, current, &fd, BPF_ANY);
	close(fd);
	return !err;
}

struct sweep {
	unwanted_fn is_unwanted;
	const void *data;
	char *keys; /* of the entries that are to go */
	size_t key_size, count;
};

static int note_unwanted(void *data, const void *key, const void *value __attribute__((unused)))
{
	struct sweep *sweep = data;

	if (sweep->is_unwanted(sweep->data, key)) {
		sweep->keys = with_one_more(sweep->keys, sweep->count, sweep->key_size);
		memcpy(sweep->keys + sweep->count++ * sweep->key_size, key, sweep->key_size);
	}
	return 0;
}

/* In one call, since each deletion from a map of maps would wait for every running program. */
void sweep_map(const struct syscallbpf_map *map, unwanted_fn is_unwanted, const void *data)
{
	struct sweep sweep = { is_unwanted, data, .key_size = syscallbpf_map__key_size(map) };

	syscallbpf_map__for_each(map, sweep.key_size, syscallbpf_map__value_size(map),
				 note_unwanted, &sweep, NULL);
	if (sweep.count)
		syscallbpf_map__delete_batch(map, sweep.keys, sweep.key_size, &sweep.count, NULL);
	free(sweep.keys);
}

struct edition_list {
	const struct table_key *keys;
	size_t count;
};

/* A source's key starts like a table's. */
static bool is_superseded(const void *data, const void *key)
{
	const struct edition_list *in_force = data;
	const struct table_key *stored = key;

	for (size_t i = 0; i < in_force->count; i++) {
		if (stored->cgroup == in_force->keys[i].cgroup)
			return stored->edition != in_force->keys[i].edition &&
			       stored->edition != RESOLV_CONF_EDITION;
	}
	return false;
}

void editions_keep_only(const struct policy_maps *maps, const struct table_key *in_force,
			size_t count)
{
	struct edition_list list = { in_force, count };

	/* Otherwise they go at the next change, or with their cgroups. */
	if (!outlast_programs(maps, &in_force[count - 1]))
		return;
	sweep_map(maps->sources, is_superseded, &list);
	sweep_map(maps->tries, is_superseded, &list);
	sweep_map(maps->tables, is_superseded, &list);
}

int governed_find(const struct policy_maps *maps, __u64 cgroup, struct governed *record)
{
	struct syscallbpf_error error;
	int err = syscallbpf_map__lookup(maps->governed, &cgroup, sizeof(cgroup), record,
					 sizeof(*record), &error);

	return err && err != -ENOENT ? fail("%s", error.message) : !err;
}

int source_of_pod(const struct netiso_pod *pod, struct source *source)
{
	struct policy_maps maps;
	struct governed record;
	int found = policy_maps_open(&maps);

	if (found > 0)
		found = governed_find(&maps, pod->cgroup, &record);
	if (found > 0 && edition_source(&maps, &record.table, source))
		found = -1;
	policy_maps_close(&maps);
	return found;
}

struct record_list {
	struct governed *records;
	size_t count;
};

static int collect(void *data, const void *key __attribute__((unused)), const void *value)
{
	struct record_list *list = data;

	memcpy(append(list->records, list->count), value, sizeof(*list->records));
	return 0;
}

int governed_list(const struct policy_maps *maps, struct governed **records, size_t *count)
{
	struct record_list list = {};
	struct syscallbpf_error error;
	int err = syscallbpf_map__for_each(maps->governed, sizeof(__u64), sizeof(**records),
					   collect, &list, &error);

	*records = list.records;
	*count = list.count;
	return err ? fail("%s", error.message) : 0;
}
