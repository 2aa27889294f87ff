/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Copies of the API's collections, each kept current by a thread of its own. */
#ifndef NETISO_KUBERNETES_MIRROR_H
#define NETISO_KUBERNETES_MIRROR_H

#include "kubernetes/api.h"

struct mirror;

/* @path is as for a follower. A mirror lasts as long as the process. */
struct mirror *mirror_start(const char *path);

/* Its objects as an array, for the caller to free, or NULL until they have been listed. */
json_t *mirror_items(struct mirror *mirror);

/* A later mirror_items() has every change up to this resourceVersion. */
long long mirror_version(struct mirror *mirror);

/* Whether listing has been tried, with or without success. */
bool mirror_has_tried(struct mirror *mirror);

/* Goes up whenever any mirror changes. */
unsigned long mirrors_generation(void);

#endif /* NETISO_KUBERNETES_MIRROR_H */
