// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* An attachment's handle, and looking into it. */
#include <string.h>

#include <bpf/bpf.h>

#include "attachment.h"
#include "error.h"
#include "globals.h"
#include "hooks.h"
#include "scope.h"

struct syscallbpf_attachment *sbpf_attachment_new(void)
{
	struct syscallbpf_attachment *att = calloc(1, sizeof(*att));

	if (att)
		pthread_mutex_init(&att->lock, NULL);
	return att;
}

void syscallbpf_attachment__close(struct syscallbpf_attachment *att)
{
	if (!att)
		return;
	while (att->lent_maps) {
		struct syscallbpf_map *map = att->lent_maps;

		att->lent_maps = map->next;
		sbpf_map_free(map);
	}
	while (att->lent_names) {
		struct sbpf_name *name = att->lent_names;

		att->lent_names = name->next;
		free(name);
	}
	sbpf_links_free(att->links);
	syscallbpf_cgroup__close(att->cgroup);
	pthread_mutex_destroy(&att->lock);
	free(att->pin_path);
	free(att);
}

int sbpf_attachment_require_live(const struct syscallbpf_attachment *att,
				 struct syscallbpf_error *err)
{
	if (!att->detached)
		return 0;
	return sbpf_fail(err, -ENOLINK, "%s: it has been detached", att->links->bundle->name);
}

int syscallbpf_attachment__for_each_link(struct syscallbpf_attachment *att, syscallbpf_link_fn fn,
					 void *ctx, struct syscallbpf_error *err)
{
	SCOPED_LOCK(&att->lock);
	const struct sbpf_bundle *bundle = att->links->bundle;

	for (size_t i = 0; i < bundle->prog_count; i++) {
		const struct sbpf_prog *prog = &bundle->progs[i];
		struct bpf_link_info info = att->links->at[i].parked;
		__u32 len = sizeof(info);
		int ret;

		if (att->links->at[i].fd < 0 && !info.id)
			continue;
		ret = info.id ? 0 : bpf_obj_get_info_by_fd(att->links->at[i].fd, &info, &len);
		if (ret)
			return sbpf_fail(err, ret, "%s: cannot describe the link of %s(): %m",
					 bundle->name, prog->name);
		ret = fn(ctx,
			 &(struct syscallbpf_link_info){
				 .sz = sizeof(struct syscallbpf_link_info),
				 .program = prog->name,
				 .section = prog->section,
				 .hook = sbpf_hook(prog->attach_type) ? prog->attach_type : 0,
				 .prog_id = info.prog_id,
				 .link_id = info.id,
				 .cgroup_id = prog->place == SBPF_CGROUP ? info.cgroup.cgroup_id :
									   0,
			 });
		if (ret)
			return ret;
	}
	return 0;
}

const char *syscallbpf_attachment__object_name(struct syscallbpf_attachment *att)
{
	SCOPED_LOCK(&att->lock);
	const char *text = att->links->bundle->name;
	struct sbpf_name *name;

	for (name = att->lent_names; name; name = name->next) {
		if (!strcmp(name->text, text))
			return name->text;
	}
	name = malloc(sizeof(*name) + strlen(text) + 1);
	if (!name)
		return "";
	name->next = att->lent_names;
	att->lent_names = name;
	return memcpy(name->text, text, strlen(text) + 1);
}

const char *syscallbpf_attachment__cgroup_path(const struct syscallbpf_attachment *att)
{
	return att->cgroup->path;
}

int syscallbpf_attachment__open_program(struct syscallbpf_attachment *att, const char *name,
					struct syscallbpf_error *err)
{
	SCOPED_LOCK(&att->lock);
	const struct sbpf_bundle *bundle = att->links->bundle;
	struct sbpf_guess guess = { .typed = name };

	for (size_t i = 0; i < bundle->prog_count; i++) {
		if (!strcmp(bundle->progs[i].name, name))
			return sbpf_dup(bundle->progs[i].fd, err);
		sbpf_guess_offer(&guess, bundle->progs[i].name);
	}
	return sbpf_fail(err, -ENOENT, "%s: no program \"%s\"%s", bundle->name, name, guess.hint);
}

int syscallbpf_attachment__set_global(struct syscallbpf_attachment *att, const char *name,
				      const void *value, size_t size, struct syscallbpf_error *err)
{
	SCOPED_LOCK(&att->lock);

	return sbpf_live_global(att->links->bundle, name, value, NULL, size, err);
}

int syscallbpf_attachment__get_global(struct syscallbpf_attachment *att, const char *name,
				      void *value, size_t size, struct syscallbpf_error *err)
{
	SCOPED_LOCK(&att->lock);

	return sbpf_live_global(att->links->bundle, name, NULL, value, size, err);
}

/* The attachment's own handle of @map, since a replace frees the bundle's. */
static struct syscallbpf_map *lend(struct syscallbpf_attachment *att,
				   const struct syscallbpf_map *map, struct syscallbpf_error *err)
{
	struct syscallbpf_map *lent;
	int fd;

	if (!map)
		return NULL;
	for (lent = att->lent_maps; lent; lent = lent->next) {
		if (lent->info.id == map->info.id && !strcmp(lent->name, map->name))
			return lent;
	}
	fd = sbpf_dup(map->fd, err);
	if (fd < 0 || sbpf_map_new(&lent, map->name, fd, err))
		return NULL;
	lent->next = att->lent_maps;
	att->lent_maps = lent;
	return lent;
}

struct syscallbpf_map *syscallbpf_attachment__find_map(struct syscallbpf_attachment *att,
						       const char *name,
						       struct syscallbpf_error *err)
{
	SCOPED_LOCK(&att->lock);

	return lend(att, sbpf_bundle_find_map(att->links->bundle, name, err), err);
}

struct syscallbpf_map *syscallbpf_attachment__next_map(struct syscallbpf_attachment *att,
						       const struct syscallbpf_map *prev)
{
	SCOPED_LOCK(&att->lock);
	const struct syscallbpf_map *map = att->links->bundle->maps;

	while (map && prev && strcmp(map->name, prev->name) <= 0)
		map = map->next;
	errno = 0;
	return lend(att, map, NULL);
}
