// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <fcntl.h>
#include <string.h>

#include "bundle.h"
#include "error.h"
#include "scope.h"

int sbpf_dup(int fd, struct syscallbpf_error *err)
{
	int copy = fcntl(fd, F_DUPFD_CLOEXEC, 3);

	if (copy < 0)
		return sbpf_fail_errno(err, "cannot copy a descriptor: %m%s", sbpf_cure(-errno));
	return copy;
}

struct sbpf_bundle *sbpf_bundle_new(const char *name)
{
	struct sbpf_bundle *bundle = calloc(1, sizeof(*bundle) + strlen(name) + 1);

	if (bundle) {
		atomic_init(&bundle->refs, 1);
		memcpy(bundle->name, name, strlen(name) + 1);
	}
	return bundle;
}

struct sbpf_bundle *sbpf_bundle_get(struct sbpf_bundle *bundle)
{
	atomic_fetch_add(&bundle->refs, 1);
	return bundle;
}

static void release_prog(struct sbpf_prog *prog)
{
	sbpf_close(&prog->fd);
	free(prog->name);
	free(prog->section);
}

void sbpf_bundle_put(struct sbpf_bundle *bundle)
{
	if (!bundle || atomic_fetch_sub(&bundle->refs, 1) > 1)
		return;
	while (bundle->maps) {
		struct syscallbpf_map *map = bundle->maps;

		bundle->maps = map->next;
		sbpf_map_free(map);
	}
	for (size_t i = 0; i < bundle->prog_count; i++)
		release_prog(&bundle->progs[i]);
	free(bundle->progs);
	free(bundle);
}

int sbpf_bundle_add_prog(struct sbpf_bundle *bundle, const struct sbpf_prog *prog, const char *name,
			 const char *section, struct syscallbpf_error *err)
{
	struct sbpf_prog *progs = realloc(bundle->progs, (bundle->prog_count + 1) * sizeof(*progs));
	struct sbpf_prog added = *prog;

	if (progs)
		bundle->progs = progs;
	added.name = strdup(name);
	added.section = strdup(section);
	if (!progs || !added.name || !added.section) {
		release_prog(&added);
		return sbpf_no_memory(err);
	}
	progs[bundle->prog_count++] = added;
	return 0;
}

int sbpf_bundle_add_map(struct sbpf_bundle *bundle, const char *name, int fd,
			struct syscallbpf_error *err)
{
	struct syscallbpf_map **at = &bundle->maps, *map;
	int ret = sbpf_map_new(&map, name, fd, err);

	if (ret)
		return ret;
	while (*at && strcmp((*at)->name, name) < 0)
		at = &(*at)->next;
	map->next = *at;
	*at = map;
	return 0;
}

struct syscallbpf_map *sbpf_bundle_find_map(const struct sbpf_bundle *bundle, const char *name,
					    struct syscallbpf_error *err)
{
	struct sbpf_guess guess = { .typed = name };
	struct syscallbpf_map *map;

	for (map = bundle->maps; map; map = map->next) {
		if (!strcmp(map->name, name))
			return map;
	}
	for (map = bundle->maps; err && map; map = map->next)
		sbpf_guess_offer(&guess, map->name);
	sbpf_report(err, -ENOENT, "%s: no map \"%s\"%s", bundle->name, name, guess.hint);
	return NULL;
}
