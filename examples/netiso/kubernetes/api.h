/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* A client of the Kubernetes API. Nothing here prints, and one thread at a time uses a client. */
#ifndef NETISO_KUBERNETES_API_H
#define NETISO_KUBERNETES_API_H

#include <limits.h>

#include "kubernetes/object.h"

/* Where the installer keeps its service account's files, for the agent and the CNI plugin. */
#define KUBERNETES_DIRECTORY "/run/netiso-kubernetes"

#define API_OK 200
#define API_CREATED 201
#define API_NOT_FOUND 404
#define API_CONFLICT 409
#define API_GONE 410

struct api {
	struct http *http;
	char directory[PATH_MAX]; /* has "server", "ca.crt", "token", "namespace" and "node" */
	char error[512]; /* why the last call failed */
};

/* The files are read for each request, since tokens rotate. */
void api_init(struct api *api, const char *directory);
void api_close(struct api *api);

/* The first line of one of the files. Returns 0 or -1. */
int api_read(struct api *api, const char *file, char *text, size_t size);

/*
 * Returns the HTTP status, or -1. With any but 2xx, api->error is set. A PATCH is a merge patch.
 * This takes @body, and *@answer is the caller's, and NULL on failure. Either may be NULL.
 */
__attribute__((format(printf, 5, 6))) int api_call(struct api *api, const char *method,
						   json_t *body, json_t **answer, const char *path,
						   ...);

/* The object at a path, for the caller to free, or NULL. */
#define api_get(api, ...)                                        \
	({                                                       \
		json_t *found;                                   \
                                                                 \
		api_call(api, "GET", NULL, &found, __VA_ARGS__); \
		found;                                           \
	})

/* Follows one collection. */
struct follower {
	char path[1024]; /* ends in "?", or in a query and "&" */
	char version[64]; /* where to resume, or "" to list first */
	void (*listed)(struct follower *follower, const json_t *items);
	void (*changed)(struct follower *follower, const json_t *object, bool deleted);
	void (*caught_up)(struct follower *follower); /* or NULL; after each change or bookmark */
	void *data;
	bool stop; /* set by a callback to end this api_follow() early */
};

/* All the items at such a path, as an array for the caller to free, or NULL. */
json_t *api_list(struct api *api, const char *path, char version[64]);

/* Lists if it must, or else reports changes for about @seconds. Returns 0 or -1. */
int api_follow(struct api *api, struct follower *follower, int seconds);

#endif /* NETISO_KUBERNETES_API_H */
