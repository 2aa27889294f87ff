// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/*
 * Replacing the programs of an attachment. Everything that can be undone comes first: the links
 * that are new, the next pin, the updates of the links that stay. Exchanging the pins commits.
 */
#include <string.h>

#include <bpf/bpf.h>

#include "attachment.h"
#include "error.h"
#include "object.h"
#include "opts.h"
#include "pin_dir.h"
#include "scope.h"

struct replacement {
	struct syscallbpf_attachment *att;
	struct syscallbpf_object *obj;
	struct sbpf_links *old;
	struct sbpf_links *new;
	size_t *heir_of; /* for each shared link of new, its index in old */
	size_t updated; /* the shared links of new below this run the new program */
};

/* The first program of @links from @index on that is on the same hook as @like, or the count. */
static size_t next_on_hook(const struct sbpf_links *links, size_t index,
			   const struct sbpf_prog *like)
{
	const struct sbpf_bundle *bundle = links->bundle;

	while (index < bundle->prog_count &&
	       (bundle->progs[index].place != like->place ||
		bundle->progs[index].attach_type != like->attach_type))
		index++;
	return index;
}

static bool can_update(const struct sbpf_prog *prog)
{
	return prog->place == SBPF_NETNS ||
	       (prog->place == SBPF_CGROUP && prog->attach_type != BPF_LSM_CGROUP);
}

/*
 * Hands over the links of the hook whose first new program is @index. An update keeps a link's
 * place in the chain and its syscalls, so only a common start of the two chains can be handed
 * over. Past that, new links are appended while the old ones still run.
 */
static int share_hook(struct replacement *r, size_t index, struct syscallbpf_error *err)
{
	const struct sbpf_bundle *old = r->old->bundle, *new = r->new->bundle;
	const struct sbpf_prog *like = &new->progs[index];
	size_t from = next_on_hook(r->old, 0, like);

	while (index < new->prog_count && from < old->prog_count && r->old->at[from].fd >= 0) {
		size_t next_index = next_on_hook(r->new, index + 1, like);
		size_t next_from = next_on_hook(r->old, from + 1, like);
		bool both_last = next_index == new->prog_count &&next_from == old->prog_count;
		int fd;

		if (memcmp(&new->progs[index].set, &old->progs[from].set, sizeof(like->set)) ||
		    (!both_last && strcmp(new->progs[index].name, old->progs[from].name)))
			break;
		fd = sbpf_dup(r->old->at[from].fd, err);
		if (fd < 0)
			return fd;
		r->new->at[index] = (struct sbpf_link){ .fd = fd, .shared = true };
		r->heir_of[index] = from;
		index = next_index;
		from = next_from;
	}
	return 0;
}

/* A reopened attachment knows its cgroup only by path and id. */
static int reach_cgroup(struct syscallbpf_cgroup *cgroup, struct syscallbpf_error *err)
{
	struct syscallbpf_cgroup *found;
	int ret = -ENOENT;

	if (cgroup->fd >= 0)
		return 0;
	found = syscallbpf_cgroup__open(cgroup->path, err);
	if (!found && errno != ENOENT)
		return sbpf_errno();
	if (found && found->id == cgroup->id) {
		cgroup->fd = found->fd;
		found->fd = -1;
		ret = 0;
	}
	syscallbpf_cgroup__close(found);
	if (ret)
		return sbpf_fail(err, ret,
				 "the cgroup that was at %s is gone: detach, and attach afresh",
				 cgroup->path);
	return 0;
}

static int make_links(struct replacement *r, struct syscallbpf_error *err)
{
	const struct sbpf_bundle *new = r->new->bundle;

	for (size_t i = 0; i < new->prog_count; i++) {
		const struct sbpf_prog *prog = &new->progs[i];
		int ret = 0;

		if (!sbpf_wants_link(prog, r->att->cgroup_only))
			continue;
		if (can_update(prog) && next_on_hook(r->new, 0, prog) == i)
			ret = share_hook(r, i, err);
		if (!ret && !r->new->at[i].shared && prog->place == SBPF_CGROUP)
			ret = reach_cgroup(r->att->cgroup, err);
		if (!ret && !r->new->at[i].shared)
			ret = sbpf_links_attach(r->new, i, r->att->cgroup, r->obj, err);
		if (ret)
			return ret;
	}
	return 0;
}

static int update_links(struct replacement *r, struct syscallbpf_error *err)
{
	const struct sbpf_bundle *new = r->new->bundle;

	for (; r->updated < new->prog_count; r->updated++) {
		const struct sbpf_link *link = &r->new->at[r->updated];
		const struct sbpf_prog *prog = &new->progs[r->updated];
		int ret = link->shared ? bpf_link_update(link->fd, prog->fd, NULL) : 0;

		if (ret)
			return sbpf_fail(
				err, ret, "%s: cannot switch \"%s\" on %s to %s(): %m%s", new->name,
				prog->section, r->att->cgroup->path, prog->name,
				ret == -ENOLINK ?
					" (the cgroup is gone: detach, and attach afresh)" :
					sbpf_cure(ret));
	}
	return 0;
}

static void roll_back(struct replacement *r)
{
	while (r->updated--) {
		const struct sbpf_link *link = &r->new->at[r->updated];

		if (link->shared)
			bpf_link_update(link->fd, r->old->bundle->progs[r->heir_of[r->updated]].fd,
					NULL);
	}
	sbpf_links_detach(r->new, NULL);
	sbpf_links_free(r->new);
}

static void commit(struct replacement *r)
{
	for (size_t i = 0; i < r->new->bundle->prog_count; i++) {
		if (r->new->at[i].shared)
			r->old->at[r->heir_of[i]].shared = true;
		r->new->at[i].shared = false;
	}
	/* Should this fail, the links still end with their descriptors and the old pin. */
	sbpf_links_detach(r->old, NULL);
	sbpf_links_free(r->old);
	r->att->links = r->new;
}

/* @dir is NULL if @att has no pin. */
static int swap(struct syscallbpf_attachment *att, struct syscallbpf_object *obj, bool fresh_maps,
		struct sbpf_pin_dir *dir, struct syscallbpf_error *err)
{
	SCOPED_MEMORY size_t *heir_of = calloc(obj->bundle->prog_count + 1, sizeof(*heir_of));
	struct replacement r = { .att = att, .obj = obj, .old = att->links, .heir_of = heir_of };
	__u64 pin_id = 0;
	int ret;

	r.new = heir_of ? sbpf_links_new(obj->bundle) : NULL;
	if (!r.new)
		return sbpf_no_memory(err);

	ret = fresh_maps ? 0 : sbpf_inherit_globals(obj, r.old->bundle, err);
	ret = ret ?: make_links(&r, err);
	if (!ret && dir)
		ret = sbpf_pin_stage(dir, att, r.new, &pin_id, err);
	ret = ret ?: update_links(&r, err);
	if (!ret && dir)
		ret = sbpf_pin_dir_publish(dir, err);
	if (ret)
		roll_back(&r);
	sbpf_inherit_end(obj, !ret);
	if (ret)
		return ret;
	commit(&r);
	if (dir)
		sbpf_links_park(att->links);
	att->pin_id = pin_id;
	return 0;
}

/*
 * A replace that was killed may have switched some of the pin's links, to programs that count on
 * the new links in its staging directory. So they are switched back before those are dropped.
 */
static int recover(const struct syscallbpf_attachment *att, struct sbpf_pin_dir *dir,
		   struct syscallbpf_error *err)
{
	const struct sbpf_bundle *bundle = att->links->bundle;
	bool was_killed = !access(dir->staging, F_OK);

	for (size_t i = 0; was_killed && i < bundle->prog_count; i++) {
		const struct sbpf_prog *prog = &bundle->progs[i];
		int fd = att->links->at[i].fd;
		int ret = fd >= 0 && can_update(prog) ? bpf_link_update(fd, prog->fd, NULL) : 0;

		if (ret && ret != -ENOLINK)
			return sbpf_fail(err, ret, "%s: cannot undo an interrupted replace: %m%s",
					 dir->path, sbpf_cure(ret));
	}
	return sbpf_pin_dir_claim(dir, err);
}

static int prepare(struct syscallbpf_object *obj, const struct sbpf_bundle *old, bool fresh_maps,
		   struct syscallbpf_error *err)
{
	if (obj->state == SBPF_LOADED)
		return fresh_maps ? 0 : sbpf_check_kept(obj, old, err);
	return fresh_maps ? sbpf_object_load(obj, err) : sbpf_load_keeping(obj, old, err);
}

static int replace(struct syscallbpf_attachment *att, struct syscallbpf_object *obj,
		   bool fresh_maps, struct syscallbpf_error *err)
{
	SCOPED_LOCK(&obj->lock);
	struct sbpf_pin_dir dir;
	int ret;

	if (obj->bundle == att->links->bundle)
		return 0;
	/* Before the pin is locked: the verifier can take seconds, and readers would wait. */
	ret = prepare(obj, att->links->bundle, fresh_maps, err);
	if (ret || !att->pin_path)
		return ret ?: swap(att, obj, fresh_maps, NULL, err);

	ret = sbpf_pin_lock_own(&dir, att, err);
	if (ret)
		return ret;
	ret = recover(att, &dir, err) ?: swap(att, obj, fresh_maps, &dir, err);
	sbpf_pin_dir_unlock(&dir);
	return ret;
}

static int load_for(struct syscallbpf_object *obj, const struct sbpf_bundle *old,
		    struct syscallbpf_error *err)
{
	SCOPED_LOCK(&obj->lock);

	return sbpf_load_keeping(obj, old, err);
}

int syscallbpf_object__load_for(struct syscallbpf_object *obj, struct syscallbpf_attachment *att,
				struct syscallbpf_error *err)
{
	SCOPED_LOCK(&att->lock);

	return sbpf_return(load_for(obj, att->links->bundle, err));
}

int syscallbpf_attachment__replace(struct syscallbpf_attachment *att, struct syscallbpf_object *obj,
				   const struct syscallbpf_replace_opts *caller_opts,
				   struct syscallbpf_error *err)
{
	SCOPED_LOCK(&att->lock);
	struct syscallbpf_replace_opts opts = {};
	int ret = SBPF_COPY_OPTS(&opts, fresh_maps, caller_opts, err) ?:
			  sbpf_attachment_require_live(att, err);

	return sbpf_return(ret ?: replace(att, obj, opts.fresh_maps, err));
}
