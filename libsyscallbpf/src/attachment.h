/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
#ifndef SBPF_ATTACHMENT_H
#define SBPF_ATTACHMENT_H

#include <pthread.h>

#include "links.h"

struct sbpf_name {
	struct sbpf_name *next;
	char text[];
};

struct syscallbpf_attachment {
	pthread_mutex_t lock;
	struct sbpf_links *links;
	struct syscallbpf_cgroup *cgroup;
	bool cgroup_only;
	bool detached;
	char *pin_path; /* or NULL */
	__u64 pin_id; /* tells our pin from a later one at the same path */
	/* Lists of what callers hold, which must outlive a replace. */
	struct syscallbpf_map *lent_maps;
	struct sbpf_name *lent_names;
};

struct syscallbpf_attachment *sbpf_attachment_new(void);

/* Fails once @att has been detached. Needs att->lock. */
int sbpf_attachment_require_live(const struct syscallbpf_attachment *att,
				 struct syscallbpf_error *err);

#endif
