// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* Making and ending attachments. */
#include "attachment.h"
#include "error.h"
#include "object.h"
#include "opts.h"
#include "pin_dir.h"
#include "scope.h"

static int link_all(struct syscallbpf_attachment *att, const struct syscallbpf_object *obj,
		    struct syscallbpf_error *err)
{
	const struct sbpf_bundle *bundle = att->links->bundle;

	for (size_t i = 0; i < bundle->prog_count; i++) {
		int ret = 0;

		if (sbpf_wants_link(&bundle->progs[i], att->cgroup_only))
			ret = sbpf_links_attach(att->links, i, att->cgroup, obj, err);
		if (ret)
			return ret;
	}
	return 0;
}

/* With a pin, its name is secured first, so that a taken one never hooks anything. */
static int link_and_pin(struct syscallbpf_attachment *att, const struct syscallbpf_object *obj,
			const char *pin_path, struct syscallbpf_error *err)
{
	struct sbpf_pin_dir dir;
	int ret;

	if (!pin_path)
		return link_all(att, obj, err);
	ret = sbpf_pin_dir_lock(&dir, pin_path, SBPF_PIN_CREATE, err);
	if (ret)
		return ret;
	ret = link_all(att, obj, err) ?: sbpf_pin_create(&dir, att, err);
	sbpf_pin_dir_unlock(&dir);
	return ret;
}

/* Takes @cgroup, which is NULL if opening it failed. Without @obj, only cgroup programs attach. */
static struct syscallbpf_attachment *attach(struct sbpf_bundle *bundle,
					    struct syscallbpf_object *obj,
					    struct syscallbpf_cgroup *cgroup,
					    const struct syscallbpf_attach_opts *caller_opts,
					    struct syscallbpf_error *err)
{
	struct syscallbpf_attach_opts opts = {};
	struct syscallbpf_attachment *att;
	int ret;

	if (!cgroup)
		return NULL;
	att = sbpf_attachment_new();
	if (!att) {
		syscallbpf_cgroup__close(cgroup);
		sbpf_no_memory(err);
		return NULL;
	}
	att->cgroup = cgroup;
	att->links = sbpf_links_new(bundle);
	ret = att->links ? SBPF_COPY_OPTS(&opts, cgroup_only, caller_opts, err) :
			   sbpf_no_memory(err);
	att->cgroup_only = opts.cgroup_only || !obj;
	ret = ret ?: link_and_pin(att, obj, opts.pin_path, err);
	if (!ret && obj)
		obj->in_use = true;
	if (!ret)
		return att;

	if (att->links)
		sbpf_links_detach(att->links, NULL);
	syscallbpf_attachment__close(att);
	sbpf_return(ret);
	return NULL;
}

static struct syscallbpf_cgroup *cgroup_from_fd(int fd, struct syscallbpf_error *err)
{
	struct syscallbpf_cgroup *cgroup = NULL;

	sbpf_cgroup_from_fd(&cgroup, fd, err);
	return cgroup;
}

struct syscallbpf_attachment *syscallbpf_object__attach(struct syscallbpf_object *obj,
							const char *cgroup_path,
							const struct syscallbpf_attach_opts *opts,
							struct syscallbpf_error *err)
{
	SCOPED_LOCK(&obj->lock);

	if (sbpf_object_require(obj, SBPF_LOADED, err))
		return NULL;
	/* To syscallbpf_cgroup__open() it is the caller's own, too much to hook by a slip. */
	if (!cgroup_path) {
		sbpf_report(err, -EINVAL, "%s: there is no cgroup to attach to", obj->label);
		return NULL;
	}
	return attach(obj->bundle, obj, syscallbpf_cgroup__open(cgroup_path, err), opts, err);
}

struct syscallbpf_attachment *syscallbpf_object__attach_fd(
	struct syscallbpf_object *obj, int cgroup_fd, const struct syscallbpf_attach_opts *opts,
	struct syscallbpf_error *err)
{
	SCOPED_LOCK(&obj->lock);

	if (sbpf_object_require(obj, SBPF_LOADED, err))
		return NULL;
	return attach(obj->bundle, obj, cgroup_from_fd(cgroup_fd, err), opts, err);
}

struct syscallbpf_attachment *syscallbpf_attachment__copy(struct syscallbpf_attachment *att,
							  int cgroup_fd,
							  const struct syscallbpf_attach_opts *opts,
							  struct syscallbpf_error *err)
{
	SCOPED_LOCK(&att->lock);

	return attach(att->links->bundle, NULL, cgroup_from_fd(cgroup_fd, err), opts, err);
}

int syscallbpf_attachment__detach(struct syscallbpf_attachment *att, struct syscallbpf_error *err)
{
	SCOPED_LOCK(&att->lock);
	struct sbpf_pin_dir dir;
	int ret;

	if (!att->pin_path) {
		ret = sbpf_links_detach(att->links, err);
		att->detached = !ret;
		return sbpf_return(ret);
	}

	ret = sbpf_pin_lock_own(&dir, att, err);
	if (ret)
		return ret;
	/* In this order, a pin is there to try again with for as long as anything is attached. */
	ret = sbpf_pin_dir_claim(&dir, err)		 ?:
		      sbpf_links_detach(att->links, err) ?:
							   sbpf_pin_dir_remove(&dir, err);
	sbpf_pin_dir_unlock(&dir);
	if (ret)
		return sbpf_return(ret);
	free(att->pin_path);
	att->pin_path = NULL;
	att->detached = true;
	return 0;
}
