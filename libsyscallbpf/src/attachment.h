/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
#ifndef SBPF_ATTACHMENT_H
#define SBPF_ATTACHMENT_H

#include <pthread.h>

#include "links.h"

struct syscallbpf_attachment {
	pthread_mutex_t lock;
	struct sbpf_links *links;
	struct syscallbpf_cgroup *cgroup;
	bool cgroup_only;
	bool detached;
	char *pin_path; /* or NULL */
	__u64 pin_id; /* tells our pin from a later one at the same path */
	struct syscallbpf_map *lent_maps; /* a list of handles that must outlive a replace */
};

struct syscallbpf_attachment *sbpf_attachment_new(void);

/* Fails once @att has been detached. Needs att->lock. */
int sbpf_attachment_require_live(const struct syscallbpf_attachment *att,
				 struct syscallbpf_error *err);

#endif
