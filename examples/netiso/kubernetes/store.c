// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/*
 * The store in the Kubernetes API. A node's record is a Lease that is named after its first range,
 * so creating it claims the ranges. The Node owns it, and it is never renewed: Kubernetes knows
 * best when a node is gone, and then collects it.
 *
 * A node's token can write any record into a Lease of its own. So a record counts only with the
 * ranges of its Lease's name, and at an address that another has too, only if its Node has that.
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
	json_t *addresses; /* each to the name of its Lease, or to "" if several have it */
	bool listing_failed;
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
	if (!problem && strcmp(name_of(lease), lease_name(&member->ranges[0]).text))
		return "its ranges are not those of its name";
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

static void report(struct kubernetes *self, const json_t *lease)
{
	struct member member;
	const char *problem = read_record(lease, &member);

	if (!problem && !layout_fits(&self->layout, &member))
		problem = "it has another --pod-cidr or --node-prefix than this node";
	self->listener->put(name_of(lease), problem ? NULL : &member, problem);
}

/* Returns whether another Lease has the address of @lease. */
static bool note_address(struct kubernetes *self, const json_t *lease)
{
	struct address_text address;
	struct member member;
	const char *first;
	bool shared;

	if (read_record(lease, &member))
		return false;
	address = address_format(&member.ip);
	first = json_string_value(at(self->addresses, address.text));
	shared = first && strcmp(first, name_of(lease));
	json_object_set_new(self->addresses, address.text,
			    json_string(shared ? "" : name_of(lease)));
	return shared;
}

static void forget_address(struct kubernetes *self, const json_t *lease)
{
	struct member member;

	if (!note_address(self, lease) && !read_record(lease, &member))
		json_object_del(self->addresses, address_format(&member.ip).text);
}

/* Returns 1 if the holder's Node has the record's address, 0 if not, or -1. */
static int is_borne_out(struct kubernetes *self, const json_t *lease)
{
	const char *holder = holder_of(lease);
	struct member member;
	json_t *node = NULL;
	int status, found = 0;

	/* It becomes a part of a URL. */
	if (read_record(lease, &member) || !*holder ||
	    holder[strspn(holder, "abcdefghijklmnopqrstuvwxyz0123456789.-")])
		return 0;
	status = api_call(&self->api, "GET", NULL, &node, "/api/v1/nodes/%.253s", holder);
	for_each(address, at(node, "status", "addresses"))
		found |= !strcmp(string_at(address, "address"), address_format(&member.ip).text);
	json_decref(node);
	return status == API_OK || status == API_NOT_FOUND ? found : -1;
}

static void listed(struct follower *follower, const json_t *leases)
{
	struct kubernetes *self = follower->data;
	json_t *credible = json_array();

	json_object_clear(self->addresses);
	for_each(lease, leases)
		note_address(self, lease);
	for_each(lease, leases) {
		int counts = note_address(self, lease) ? is_borne_out(self, lease) : 1;

		if (counts < 0) {
			self->listing_failed = true;
			follower->version[0] = '\0';
			json_decref(credible);
			return;
		}
		if (counts)
			json_array_append(credible, lease);
	}
	self->listener->begin();
	for_each(lease, credible)
		report(self, lease);
	self->listener->end();
	json_decref(credible);
}

/* No request can be made during a watch, so a shared address is left to a new listing. */
static void changed(struct follower *follower, const json_t *lease, bool deleted)
{
	struct kubernetes *self = follower->data;

	if (deleted) {
		forget_address(self, lease);
		self->listener->remove(name_of(lease), true);
	} else if (note_address(self, lease)) {
		follower->version[0] = '\0';
	} else {
		report(self, lease);
	}
}

static void caught_up(struct follower *follower)
{
	struct kubernetes *self = follower->data;

	self->listener->current();
	follower->stop = self->store.interrupted || !follower->version[0];
}

static int follow(struct store *store, const struct store_listener *listener, int seconds)
{
	struct kubernetes *self = (struct kubernetes *)store;

	self->listener = listener;
	if (!self->follower.version[0]) {
		self->listing_failed = false;
		if (api_follow(&self->api, &self->follower, 0) || self->listing_failed)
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
	struct kubernetes *self = (struct kubernetes *)store;

	api_close(&self->api);
	json_decref(self->addresses);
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
	self->addresses = json_object();
	if (!configure(self, options))
		return &self->store;
	close_store(&self->store);
	return NULL;
}
