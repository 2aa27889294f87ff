// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/*
 * The store in etcd. A node's record lies under the name of its first range, so that one
 * transaction both claims the ranges and publishes the node.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cluster/gateway.h"
#include "cluster/layout.h"
#include "cluster/store.h"
#include "command/fail.h"
#include "pod/address.h"

#define PREFIX "/netiso/nodes/"
#define PAST_PREFIX "/netiso/nodes0"
#define MAX_KEY 256

/* A node's pods outlive its agent, so its ranges must outlast any outage that gets attention. */
#define LEASE_SECONDS 86400

/* Each lost race means that another node has joined. */
#define MAX_RACES 100

struct etcd {
	struct store store;
	struct gateway gateway;
	struct layout layout;
	const struct store_listener *listener;
	/* How far changes were reported, or 0 if the next follow() must list. */
	long long revision;
	char history[32]; /* the id of the etcd cluster that the revision belongs to */
	/* The latest write that was seen. A store that was restored from before it lacks it. */
	char witness[MAX_KEY];
	long long witness_revision;
	bool doubtful; /* a request has failed since */
	int watch_error;
};

struct entry {
	char key[MAX_KEY];
	long long revision; /* 0 if there is no such key */
	long long lease;
	const char *problem; /* or NULL, and the rest is valid */
	struct member member;
};

#define refuse(etcd, err, ...) \
	(snprintf((etcd)->store.error, sizeof((etcd)->store.error), __VA_ARGS__), err)

static json_t *call(struct etcd *etcd, const char *method, json_t *request)
{
	json_t *answer = gateway_call(&etcd->gateway, method, request);

	etcd->doubtful |= !answer;
	return answer;
}

/* For when only success matters. */
static int tell(struct etcd *etcd, const char *method, json_t *request)
{
	json_t *answer = call(etcd, method, request);
	int err = answer ? 0 : -EIO;

	json_decref(answer);
	return err;
}

static void read_entry(const json_t *pair, struct entry *entry)
{
	char text[4096];
	json_t *record;

	gateway_decode(json_object_get(pair, "key"), entry->key, sizeof(entry->key));
	gateway_decode(json_object_get(pair, "value"), text, sizeof(text));
	entry->revision = gateway_number(pair, "mod_revision");
	entry->lease = gateway_number(pair, "lease");
	record = json_loads(text, 0, NULL);
	entry->problem = member_from_json(record, &entry->member);
	json_decref(record);
}

static int get(struct etcd *etcd, const char *key, struct entry *entry)
{
	json_t *answer = call(etcd, "kv/range", json_pack("{so}", "key", gateway_encode(key)));

	if (!answer)
		return -EIO;
	read_entry(json_array_get(json_object_get(answer, "kvs"), 0), entry);
	json_decref(answer);
	snprintf(entry->key, sizeof(entry->key), "%s", key);
	return 0;
}

static int get_own(struct etcd *etcd, const struct member *self, struct entry *entry)
{
	char key[MAX_KEY];

	snprintf(key, sizeof(key), PREFIX "%s", range_format(&self->ranges[0]).text);
	return get(etcd, key, entry);
}

static json_t *all_nodes(void)
{
	return json_pack("{so so}", "key", gateway_encode(PREFIX), "range_end",
			 gateway_encode(PAST_PREFIX));
}

static bool is_own(const struct entry *entry, const struct member *self)
{
	return !entry->problem && IN6_ARE_ADDR_EQUAL(&entry->member.ip, &self->ip);
}

static bool has_left(const struct entry *entry)
{
	return !entry->problem && entry->member.left;
}

/* Replaces @entry, under @lease. -EAGAIN says that someone else was first. */
static int replace(struct etcd *etcd, const struct entry *entry, const struct member *member,
		   long long lease)
{
	json_t *record = member_to_json(member), *answer;
	char *text = json_dumps(record, JSON_COMPACT);
	int err = -EIO;

	answer = call(etcd, "kv/txn",
		      json_pack("{s[{so ss so}] s[{s{so so so}}]}", "compare", "key",
				gateway_encode(entry->key), "target", "MOD", "mod_revision",
				json_sprintf("%lld", entry->revision), "success", "request_put",
				"key", gateway_encode(entry->key), "value", gateway_encode(text),
				"lease", json_sprintf("%lld", lease)));
	if (json_is_true(json_object_get(answer, "succeeded")))
		err = 0;
	else if (answer)
		err = refuse(etcd, -EAGAIN, "%s changed while it was being written", entry->key);
	json_decref(answer);
	json_decref(record);
	free(text);
	return err;
}

static json_t *name_lease(long long lease)
{
	return json_pack("{so}", "ID", json_sprintf("%lld", lease));
}

/* Renews *@lease, or replaces it if it has expired. */
static int hold_lease(struct etcd *etcd, long long *lease)
{
	json_t *answer;

	if (*lease) {
		bool alive;

		answer = call(etcd, "lease/keepalive", name_lease(*lease));
		if (!answer)
			return -EIO;
		alive = gateway_number(json_object_get(answer, "result"), "TTL") > 0;
		json_decref(answer);
		if (alive)
			return 0;
	}
	answer = call(etcd, "lease/grant", json_pack("{si}", "TTL", LEASE_SECONDS));
	*lease = gateway_number(answer, "ID");
	json_decref(answer);
	return *lease ? 0 : -EIO;
}

static int publish(struct etcd *etcd, const struct member *self)
{
	struct entry entry;
	long long lease;
	int err;

	if (get_own(etcd, self, &entry))
		return -EIO;
	if (entry.revision && !is_own(&entry, self) && !has_left(&entry))
		return refuse(etcd, -EADDRINUSE, "%s is now leased to %s",
			      range_format(&self->ranges[0]).text,
			      entry.problem ? "another node" :
					      address_format(&entry.member.ip).text);
	lease = entry.lease;
	if (hold_lease(etcd, &lease))
		return -EIO;
	if (lease == entry.lease && member_equal(&entry.member, self))
		return 0;
	err = replace(etcd, &entry, self, lease);
	if (err == -EAGAIN && lease != entry.lease)
		tell(etcd, "lease/revoke", name_lease(lease));
	return err;
}

/* Gives @self the ranges and the key that it had, or else free ranges. */
static int choose(struct etcd *etcd, const json_t *pairs, struct member *self)
{
	const struct layout *layout = &etcd->layout;
	bool taken[LAYOUT_MAX_NODES] = {};
	struct netiso_range range;
	const json_t *pair;
	struct entry entry;
	long own = -1;
	size_t i;

	json_array_foreach(pairs, i, pair) {
		long index = -1;

		read_entry(pair, &entry);
		if (has_left(&entry))
			continue;
		if (!entry.problem && !layout_fits(layout, &entry.member))
			return refuse(
				etcd, -EINVAL,
				"node %s has %.50s%s; give every node the same --pod-cidr and --node-prefix",
				address_format(&entry.member.ip).text, entry.key + strlen(PREFIX),
				entry.member.range_count == 2 ? " and an IPv6 range" : " alone");
		if (!range_parse(entry.key + strlen(PREFIX), &range))
			index = layout_index(layout, &range);
		if (index < 0)
			continue;
		taken[index] = true;
		if (!is_own(&entry, self))
			continue;
		own = index;
		/* Peers whose agents are away would never learn a new one. */
		memcpy(self->key, entry.member.key, sizeof(self->key));
	}
	/* Starting from its address, a node mostly finds its ranges again after etcd lost them. */
	for (i = 0; own < 0 && i < layout->size; i++) {
		size_t index = (ntohl(self->ip.s6_addr32[3]) + i) % layout->size;

		if (!taken[index])
			own = (long)index;
	}
	if (own < 0)
		return refuse(etcd, -ENOSPC, "all %u of the nodes' ranges in %s are leased",
			      layout->size, range_format(&layout->whole[0]).text);
	layout_assign(layout, own, self);
	return 0;
}

static int join(struct store *store, struct member *self)
{
	struct etcd *etcd = (struct etcd *)store;
	int err = -EAGAIN;

	if (self->range_count)
		return publish(etcd, self);
	for (int race = 0; race < MAX_RACES && (err == -EAGAIN || err == -EADDRINUSE); race++) {
		json_t *answer = call(etcd, "kv/range", all_nodes());

		if (!answer)
			return -EIO;
		err = choose(etcd, json_object_get(answer, "kvs"), self) ?: publish(etcd, self);
		json_decref(answer);
	}
	return err;
}

static int leave(struct store *store, const struct member *self)
{
	struct etcd *etcd = (struct etcd *)store;
	struct member last = *self;
	struct entry entry;

	if (get_own(etcd, self, &entry))
		return -EIO;
	if (!is_own(&entry, self))
		return 0;
	/* This stays for a lease's time, for peers that are away. A deletion would pass for expiry. */
	last.left = true;
	return hold_lease(etcd, &entry.lease) ?: replace(etcd, &entry, &last, entry.lease);
}

static void report(struct etcd *etcd, const json_t *pair, bool deleted)
{
	struct entry entry;

	read_entry(pair, &entry);
	if (entry.revision > etcd->revision)
		etcd->revision = entry.revision;
	if (deleted) {
		etcd->listener->remove(entry.key, false);
		return;
	}
	if (entry.revision > etcd->witness_revision) {
		memcpy(etcd->witness, entry.key, sizeof(entry.key));
		etcd->witness_revision = entry.revision;
	}
	etcd->listener->put(entry.key, entry.problem ? NULL : &entry.member, entry.problem);
}

static const char *history_of(const json_t *header)
{
	return json_string_value(json_object_get(header, "cluster_id")) ?: "";
}

static int list(struct etcd *etcd)
{
	json_t *answer = call(etcd, "kv/range", all_nodes()), *header, *pair;
	size_t i;

	if (!answer)
		return -EIO;
	etcd->witness_revision = 0;
	etcd->listener->begin();
	json_array_foreach(json_object_get(answer, "kvs"), i, pair)
		report(etcd, pair, false);
	etcd->listener->end();
	header = json_object_get(answer, "header");
	etcd->revision = gateway_number(header, "revision");
	snprintf(etcd->history, sizeof(etcd->history), "%s", history_of(header));
	json_decref(answer);
	return 0;
}

static int on_change(json_t *message, void *data)
{
	json_t *result = json_object_get(message, "result"), *event;
	json_t *header = json_object_get(result, "header");
	json_t *events = json_object_get(result, "events");
	bool created = json_is_true(json_object_get(result, "created"));
	long long revision = gateway_number(header, "revision");
	struct etcd *etcd = data;
	size_t i;

	if (gateway_number(result, "compact_revision") ||
	    (created && (revision < etcd->revision || strcmp(etcd->history, history_of(header))))) {
		etcd->revision = 0;
		return 1;
	}
	if (!result || json_is_true(json_object_get(result, "canceled"))) {
		etcd->watch_error = refuse(etcd, -EIO, "etcd ended the watch: %s",
					   gateway_complaint(message));
		return 1;
	}
	json_array_foreach(events, i, event) {
		const char *type = json_string_value(json_object_get(event, "type"));

		report(etcd, json_object_get(event, "kv"), type && !strcmp(type, "DELETE"));
	}
	/* A report of progress keeps a quiet watch ahead of compaction. */
	if (!created && !events && revision > etcd->revision)
		etcd->revision = revision;
	etcd->listener->current();
	return etcd->store.interrupted;
}

static int watch(struct etcd *etcd, int seconds)
{
	json_t *request = all_nodes();

	json_object_set_new(request, "start_revision", json_sprintf("%lld", etcd->revision + 1));
	json_object_set_new(request, "progress_notify", json_true());
	etcd->watch_error = 0;
	if (gateway_stream(&etcd->gateway, "watch", json_pack("{so}", "create_request", request),
			   seconds, on_change, etcd))
		etcd->watch_error = -EIO;
	etcd->doubtful |= etcd->watch_error;
	return etcd->watch_error;
}

static int follow(struct store *store, const struct store_listener *listener, int seconds)
{
	struct etcd *etcd = (struct etcd *)store;
	struct entry entry;
	int err;

	etcd->listener = listener;
	if (etcd->doubtful && etcd->revision && etcd->witness_revision) {
		if (get(etcd, etcd->witness, &entry))
			return -EIO;
		if (entry.revision != etcd->witness_revision)
			etcd->revision = 0;
	}
	etcd->doubtful = false;
	if (etcd->revision) {
		err = watch(etcd, seconds);
		if (err || etcd->revision)
			return err;
	}
	return list(etcd) ?: watch(etcd, seconds);
}

static void close_store(struct store *store)
{
	gateway_close(&((struct etcd *)store)->gateway);
	free(store);
}

struct store *etcd_store_open(const json_t *options)
{
	static const struct store_ops ops = { join, leave, follow, close_store };
	struct etcd *etcd = calloc(1, sizeof(*etcd));

	if (!etcd) {
		report_failure("out of memory");
		return NULL;
	}
	etcd->store.ops = &ops;
	if (!layout_read(&etcd->layout, options) &&
	    !gateway_open(&etcd->gateway, options, &etcd->store))
		return &etcd->store;
	close_store(&etcd->store);
	return NULL;
}
