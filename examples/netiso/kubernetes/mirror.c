// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "kubernetes/mirror.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "command/fail.h"

#define WATCH_SECONDS 120
#define LONGEST_PAUSE_SECONDS 16

struct mirror {
	struct follower follower;
	json_t *objects; /* by NAMESPACE/NAME; an object never changes once it is here */
	long long version; /* up to which they are current */
	atomic_bool has_tried;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_ulong generation;

static json_t *only(const json_t *object, const char *const *keys)
{
	json_t *part = json_object();

	for (; *keys; keys++)
		json_object_set(part, *keys, at(object, *keys));
	return part;
}

#define only(object, ...) only(object, (const char *const[]){ __VA_ARGS__, NULL })

/* What policies depend on. The rest is most of an object's size, and most of its changes. */
static json_t *essence(const json_t *object)
{
	json_t *metadata = only(at(object, "metadata"), "name", "namespace", "uid", "labels");
	json_t *spec = only(at(object, "spec"), "podSelector", "policyTypes", "ingress", "egress",
			    "hostNetwork", "clusterIPs", "externalIPs", "ports");
	json_t *result = only(object, "ports"), *containers = json_array();
	json_t *endpoints = json_array();

	for_each(container, at(object, "spec", "containers"))
		json_array_append_new(containers, only(container, "ports"));
	for_each(endpoint, at(object, "endpoints"))
		json_array_append_new(endpoints, only(endpoint, "addresses"));
	json_object_set_new(spec, "containers", containers);
	json_object_set_new(metadata, "annotations",
			    only(at(object, "metadata", "annotations"), POLICY_ANNOTATION));
	json_object_set_new(result, "metadata", metadata);
	json_object_set_new(result, "spec", spec);
	json_object_set_new(result, "status",
			    only(at(object, "status"), "phase", "podIPs", "loadBalancer"));
	json_object_set_new(result, "endpoints", endpoints);
	return result;
}

struct key {
	char text[2 * 256];
};

static struct key key_of(const json_t *object)
{
	struct key key;

	snprintf(key.text, sizeof(key.text), "%s/%s", namespace_of(object), name_of(object));
	return key;
}

static void listed(struct follower *follower, const json_t *items)
{
	struct mirror *mirror = follower->data;
	json_t *objects = json_object();

	for_each(item, items)
		json_object_set_new(objects, key_of(item).text, essence(item));
	pthread_mutex_lock(&lock);
	json_decref(mirror->objects);
	mirror->objects = objects;
	mirror->version = strtoll(follower->version, NULL, 10);
	pthread_mutex_unlock(&lock);
	generation++;
}

static void changed(struct follower *follower, const json_t *object, bool deleted)
{
	struct mirror *mirror = follower->data;
	json_t *kept = essence(object);
	struct key key = key_of(object);

	pthread_mutex_lock(&lock);
	mirror->version = strtoll(follower->version, NULL, 10);
	if (deleted) {
		json_object_del(mirror->objects, key.text);
		generation++;
	} else if (!json_equal(kept, at(mirror->objects, key.text))) {
		json_object_set(mirror->objects, key.text, kept);
		generation++;
	}
	pthread_mutex_unlock(&lock);
	json_decref(kept);
}

static void *follow(void *data)
{
	struct mirror *mirror = data;
	unsigned int pause = 1;
	struct api api;

	api_init(&api, KUBERNETES_DIRECTORY);
	for (;;) {
		if (api_follow(&api, &mirror->follower, WATCH_SECONDS)) {
			report_failure("%s", api.error);
			pause = pause < LONGEST_PAUSE_SECONDS ? 2 * pause : pause;
		} else {
			pause = 1;
		}
		if (!atomic_exchange(&mirror->has_tried, true))
			generation++;
		sleep(pause);
	}
	return NULL;
}

struct mirror *mirror_start(const char *path)
{
	struct mirror *mirror = calloc(1, sizeof(*mirror));
	pthread_t thread;

	if (mirror) {
		mirror->follower =
			(struct follower){ .listed = listed, .changed = changed, .data = mirror };
		snprintf(mirror->follower.path, sizeof(mirror->follower.path), "%s", path);
	}
	if (mirror && !pthread_create(&thread, NULL, follow, mirror))
		return mirror;
	free(mirror);
	report_failure("cannot start a thread to follow %s", path);
	return NULL;
}

json_t *mirror_items(struct mirror *mirror)
{
	json_t *items, *object;
	const char *key;

	pthread_mutex_lock(&lock);
	items = mirror->objects ? json_array() : NULL;
	json_object_foreach(mirror->objects, key, object)
		json_array_append(items, object);
	pthread_mutex_unlock(&lock);
	return items;
}

long long mirror_version(struct mirror *mirror)
{
	long long version;

	pthread_mutex_lock(&lock);
	version = mirror->version;
	pthread_mutex_unlock(&lock);
	return version;
}

bool mirror_has_tried(struct mirror *mirror)
{
	return mirror->has_tried;
}

unsigned long mirrors_generation(void)
{
	return generation;
}
