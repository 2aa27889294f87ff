/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* The links of a bundle's programs. */
#ifndef SBPF_LINKS_H
#define SBPF_LINKS_H

#include "bundle.h"
#include "cgroup.h"

struct sbpf_link {
	int fd; /* -1 if the program is not attached */
	struct bpf_link *bpf; /* the owner of fd, if libbpf made the link */
	struct bpf_link_info parked; /* with an id, the link is there but only the pin holds it */
	bool shared; /* during a replace: the old and the new links both have it */
};

struct sbpf_links {
	struct sbpf_bundle *bundle;
	struct sbpf_link at[]; /* one for each of its programs */
};

/* Links for @bundle, none of them made yet, or NULL without memory. */
struct sbpf_links *sbpf_links_new(struct sbpf_bundle *bundle);

/* Attaches program @index. Only a system-wide one needs @obj, which is then locked. */
int sbpf_links_attach(struct sbpf_links *links, size_t index,
		      const struct syscallbpf_cgroup *cgroup, const struct syscallbpf_object *obj,
		      struct syscallbpf_error *err);

/* Detaches all but the shared links at once, even if pins or other processes hold them. */
int sbpf_links_detach(struct sbpf_links *links, struct syscallbpf_error *err);

/*
 * Lets go of the system-wide links, which are pinned. They end only with their last descriptor, so
 * ours would keep them in force after someone else has replaced or detached the pin.
 */
void sbpf_links_park(struct sbpf_links *links);

void sbpf_links_free(struct sbpf_links *links);

static inline bool sbpf_wants_link(const struct sbpf_prog *prog, bool cgroup_only)
{
	return cgroup_only ? prog->place == SBPF_CGROUP : prog->place != SBPF_NOWHERE;
}

#endif
