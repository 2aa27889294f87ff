// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/*
 * The store in the Kubernetes API. A node's record is a Lease that is named after its first range,
 * so creating it claims the ranges. The Node owns it, and it is never renewed: Kubernetes knows
 * best when a node is gone, and then collects it.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cluster/layout.h"
#include "cluster/store.h"
#include "command/fail.h"
#include "kubernetes/api.h"
#include "pod/address.h"

#define LEASES "/apis/coordination.k8s.io/v1/namespaces/%s/leases"
#define RECORD "netiso/member" /* a label, and the annotation that holds the record */

/* Each lost race means that another node has joined. */
#define MAX_RACES 100

struct kubernetes {
	struct store store;
	struct api api;
	struct layout layout;
	struct follower follower;
	const struct store_listener *listener;
	char leases[sizeof(LEASES) + 64];
	char node[MEMBER_MAX_NAME + 1];
};

#define refuse(self, err, ...) \
	(snprintf((self)->store.error, sizeof((self)->store.error), __VA_ARGS__), err)

static int api_failed(struct kubernetes *self)
{
	return refuse(self, -EIO, "%s", self->api.error);
}

static struct address_text lease_name(const struct netiso_range *range)
{
	struct address_text name = range_format(range);

	for (char *c = name.text; (c = strpbrk(c, ".:/"));)
		*c = '-';
	return name;
}

static const char *read_record(const json_t *lease, struct member *member)
{
	json_t *record = json_loads(string_at(lease, "metadata", "annotations", RECORD), 0, NULL);
	const char *problem = member_from_json(record, member);

	json_decref(record);
	return problem;
}

static const char *holder_of(const json_t *lease)
{
	return string_at(lease, "spec", "holderIdentity");
}

/* Replaces @old, or creates the Lease if that is NULL. -EAGAIN says that someone else was first. */
static int write_record(struct kubernetes *self, const json_t *old, const struct member *member)
{
	json_t *node = api_get(&self->api, "/api/v1/nodes/%s", self->node), *record, *lease;
	struct address_text name = lease_name(&member->ranges[0]);
	char *text;
	int status;

	if (!node)
		return api_failed(self);
	record = member_to_json(member);
	text = json_dumps(record, JSON_COMPACT);
	lease = json_pack("{s{ss ss s{ss} s{ss} s[{ss ss ss ss}]} s{ss}}", "metadata", "name",
			  name.text, "resourceVersion",
			  string_at(old, "metadata", "resourceVersion"), "labels", RECORD, "",
			  "annotations", RECORD, text, "ownerReferences", "apiVersion", "v1",
			  "kind", "Node", "name", self->node, "uid",
			  string_at(node, "metadata", "uid"), "spec", "holderIdentity", self->node);
	status = old ? api_call(&self->api, "PUT", lease, NULL, "%s/%s", self->leases, name.text) :
		       api_call(&self->api, "POST", lease, NULL, "%s", self->leases);
	free(text);
	json_decref(record);
	json_decref(node);
	if (status == API_CONFLICT)
		return refuse(self, -EAGAIN, "%s", self->api.error);
	return status == API_OK || status == API_CREATED ? 0 : api_failed(self);
}

/* Leaves *@lease NULL if there is none. */
static int get_lease(struct kubernetes *self, const struct member *member, json_t **lease)
{
	int status = api_call(&self->api, "GET", NULL, lease, "%s/%s", self->leases,
			      lease_name(&member->ranges[0]).text);

	return status == API_OK || status == API_NOT_FOUND ? 0 : api_failed(self);
}

static int publish(struct kubernetes *self, const struct member *member)
{
	struct member published;
	json_t *lease;
	int err = get_lease(self, member, &lease);

	if (lease && strcmp(holder_of(lease), self->node))
		err = refuse(self, -EADDRINUSE, "%s is now leased to %s",
			     range_format(&member->ranges[0]).text, holder_of(lease));
	else if (!err && (read_record(lease, &published) || !member_equal(&published, member)))
		err = write_record(self, lease, member);
	json_decref(lease);
	return err;
}

/* Gives @member the ranges that the node had, or else free ones. */
static int choose(struct kubernetes *self, const json_t *leases, struct member *member)
{
	const struct layout *layout = &self->layout;
	bool taken[LAYOUT_MAX_NODES] = {};

	for_each(lease, leases) {
		struct member other;
		long index;

		if (read_record(lease, &other))
			continue;
		if (!layout_fits(layout, &other))
			return refuse(
				self, -EINVAL,
				"node %s has %s; give every node the same --pod-cidr and --node-prefix",
				holder_of(lease), range_format(&other.ranges[0]).text);
		index = layout_index(layout, &other.ranges[0]);
		taken[index] = true;
		if (!strcmp(holder_of(lease), self->node)) {
			/* A peer that cannot reach the API still uses the old key. */
			memcpy(member->key, other.key, sizeof(member->key));
			layout_assign(layout, index, member);
			return 0;
		}
	}
	/* Nodes that join at once start from their own addresses, and so seldom collide. */
	for (unsigned int i = 0; i < layout->size; i++) {
		unsigned int index = (ntohl(member->ip.s6_addr32[3]) + i) % layout->size;
		bool unreadable = false;

		if (taken[index])
			continue;
		layout_assign(layout, index, member);
		for_each(lease, leases)
			unreadable |= !strcmp(name_of(lease), lease_name(&member->ranges[0]).text);
		if (!unreadable)
			return 0;
	}
	return refuse(self, -ENOSPC, "all %u of the nodes' ranges in %s are leased", layout->size,
		      range_format(&layout->whole[0]).text);
}

static int join(struct store *store, struct member *member)
{
	struct kubernetes *self = (struct kubernetes *)store;
	int err = -EAGAIN;

	if (member->range_count)
		return publish(self, member);
	for (int race = 0; race < MAX_RACES && (err == -EAGAIN || err == -EADDRINUSE); race++) {
		json_t *leases = api_list(&self->api, self->follower.path, NULL);

		err = leases ? choose(self, leases, member) ?: publish(self, member) :
			       api_failed(self);
		json_decref(leases);
	}
	if (err)
		member->range_count = 0;
	return err;
}

static int leave(struct store *store, const struct member *member)
{
	struct kubernetes *self = (struct kubernetes *)store;
	json_t *lease;
	int status, err = get_lease(self, member, &lease);

	if (lease && !strcmp(holder_of(lease), self->node)) {
		status = api_call(&self->api, "DELETE",
				  json_pack("{s{ss}}", "preconditions", "uid",
					    string_at(lease, "metadata", "uid")),
				  NULL, "%s/%s", self->leases, name_of(lease));
		if (status != API_OK && status != API_NOT_FOUND)
			err = api_failed(self);
	}
	json_decref(lease);
	return err;
}

static void report(const struct store_listener *listener, const json_t *lease)
{
	struct member member;
	const char *problem = read_record(lease, &member);

	listener->put(name_of(lease), problem ? NULL : &member, problem);
}

static void listed(struct follower *follower, const json_t *leases)
{
	const struct store_listener *listener = ((struct kubernetes *)follower->data)->listener;

	listener->begin();
	for_each(lease, leases)
		report(listener, lease);
	listener->end();
}

static void changed(struct follower *follower, const json_t *lease, bool deleted)
{
	struct kubernetes *self = follower->data;

	if (deleted)
		self->listener->remove(name_of(lease), true);
	else
		report(self->listener, lease);
}

static void caught_up(struct follower *follower)
{
	struct kubernetes *self = follower->data;

	self->listener->current();
	follower->stop = self->store.interrupted;
}

static int follow(struct store *store, const struct store_listener *listener, int seconds)
{
	struct kubernetes *self = (struct kubernetes *)store;

	self->listener = listener;
	if (!self->follower.version[0]) {
		if (api_follow(&self->api, &self->follower, 0))
			return api_failed(self);
		listener->current();
	}
	if (!store->interrupted && api_follow(&self->api, &self->follower, seconds))
		return api_failed(self);
	if (self->follower.version[0])
		listener->current();
	return 0;
}

static void close_store(struct store *store)
{
	api_close(&((struct kubernetes *)store)->api);
	free(store);
}

static int configure(struct kubernetes *self, const json_t *options)
{
	char namespace[64];

	api_init(&self->api, string_at(options, "credentials"));
	if (api_read(&self->api, "namespace", namespace, sizeof(namespace)) ||
	    api_read(&self->api, "node", self->node, sizeof(self->node)))
		return fail("%s", self->api.error);
	snprintf(self->leases, sizeof(self->leases), LEASES, namespace);
	self->follower = (struct follower){ .listed = listed,
					    .changed = changed,
					    .caught_up = caught_up,
					    .data = self };
	snprintf(self->follower.path, sizeof(self->follower.path), "%s?labelSelector=" RECORD "&",
		 self->leases);
	return layout_read(&self->layout, options);
}

struct store *kubernetes_store_open(const json_t *options)
{
	static const struct store_ops ops = { join, leave, follow, close_store };
	struct kubernetes *self = calloc(1, sizeof(*self));

	if (!self) {
		report_failure("out of memory");
		return NULL;
	}
	self->store.ops = &ops;
	self->store.removals_are_final = true;
	if (!configure(self, options))
		return &self->store;
	free(self);
	return NULL;
}
