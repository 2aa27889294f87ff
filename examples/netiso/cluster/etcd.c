// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* The store in etcd. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cluster/etcd_roll_call.h"
#include "cluster/layout.h"
#include "cluster/store.h"
#include "command/fail.h"
#include "pod/address.h"

/* Each lost race means that another node has joined. */
#define MAX_RACES 100

/*
 * How long a roll call waits, which is longer than a live agent takes to find etcd again. Where
 * etcd lists other nodes, one of them should answer, and so it waits several times as long.
 */
#define DEFAULT_PATIENCE 20
#define PATIENCE_FOR_OTHERS 3

struct etcd {
	struct store store;
	struct gateway gateway;
	struct layout layout;
	int patience;
	const struct store_listener *listener;
	/* How far changes were reported, or 0 if the next follow() must list. */
	long long revision;
	char history[32]; /* the id of the etcd cluster that the revision belongs to */
	/* The latest write that was seen. A store that was restored from before it lacks it. */
	char witness[ETCD_MAX_KEY];
	long long witness_revision;
	unsigned int population; /* about how many agents there are */
	bool listed;
	bool called; /* this agent is to answer a roll call */
	int watch_error;
};

#define refuse(etcd, err, ...) \
	(snprintf((etcd)->store.error, sizeof((etcd)->store.error), __VA_ARGS__), err)

static bool is_own(const struct entry *entry, const struct member *self)
{
	return !entry->problem && IN6_ARE_ADDR_EQUAL(&entry->member.ip, &self->ip);
}

/* Makes @old say @member, under a fresh lease. -EAGAIN says that someone else was first. */
static int replace(struct etcd *etcd, const struct entry *old, const struct member *member)
{
	struct entry new = *old;
	json_t *answer;
	bool written;

	/* Holds share their lease. */
	if (old->held)
		new.lease = 0;
	if (entry_lease(&etcd->gateway, &new.lease))
		return -EIO;
	if (new.lease == old->lease && member_equal(&old->member, member))
		return 0;
	new.member = *member;
	new.held = false;
	answer = gateway_call(&etcd->gateway, "kv/txn", entry_replacement(&new));
	if (!answer)
		return -EIO;
	written = json_is_true(json_object_get(answer, "succeeded"));
	json_decref(answer);
	if (written)
		return 0;
	if (new.lease != old->lease)
		gateway_tell(&etcd->gateway, "lease/revoke",
			     json_pack("{so}", "ID", json_sprintf("%lld", new.lease)));
	return refuse(etcd, -EAGAIN, "%s changed while it was being written", old->key);
}

static int publish(struct etcd *etcd, const struct member *self)
{
	struct entry entry;

	entry_name(&entry, self);
	if (entry_get(&etcd->gateway, &entry))
		return -EIO;
	if (entry.revision && !is_own(&entry, self) && !entry_has_left(&entry))
		return refuse(etcd, -EADDRINUSE, "%s is now leased to %s",
			      range_format(&self->ranges[0]).text,
			      entry.problem ? "another node" :
					      address_format(&entry.member.ip).text);
	return replace(etcd, &entry, self);
}

/* How well ranges suit a node that joins. */
enum fitness {
	TAKEN,
	RESTING, /* a peer that is away would miss the last word of the node that left them */
	FREE,
	FORMERLY_OWN,
	OWN,
};

struct survey {
	unsigned char fitness[LAYOUT_MAX_NODES];
	bool others; /* that may have an agent */
};

static int survey_entry(struct etcd *etcd, const struct entry *entry, struct member *self,
			struct survey *survey)
{
	bool own = is_own(entry, self), left = entry_has_left(entry);
	struct netiso_range range;
	long index = -1;

	if (!entry->problem && !left && !layout_fits(&etcd->layout, &entry->member))
		return refuse(
			etcd, -EINVAL,
			"node %s has %.50s%s; give every node the same --pod-cidr and --node-prefix",
			address_format(&entry->member.ip).text, entry->key + strlen(ETCD_NODES),
			entry->member.range_count == 2 ? " and an IPv6 range" : " alone");
	if (!range_parse(entry->key + strlen(ETCD_NODES), &range))
		index = layout_index(&etcd->layout, &range);
	if (index < 0)
		return 0;
	if (left)
		survey->fitness[index] = own ? FORMERLY_OWN : RESTING;
	else
		survey->fitness[index] = own ? OWN : TAKEN;
	survey->others |= !own && !left && !entry->held;
	return 0;
}

/* Gives @self the ranges that suit it best. Returns how well, or an error. */
static int choose(struct etcd *etcd, struct member *self, struct survey *survey)
{
	json_t *answer = gateway_call(&etcd->gateway, "kv/range", entries_range()), *pair;
	const struct layout *layout = &etcd->layout;
	int err = answer ? 0 : -EIO, best = TAKEN;
	struct entry entry;
	size_t i;

	memset(survey->fitness, FREE, sizeof(survey->fitness));
	survey->others = false;
	json_array_foreach(json_object_get(answer, "kvs"), i, pair) {
		entry_read(pair, &entry);
		if (!err && entry_is_a_nodes(&entry))
			err = survey_entry(etcd, &entry, self, survey);
	}
	json_decref(answer);
	/* Nodes that join at once start from their own addresses, and so seldom collide. */
	for (i = 0; !err && i < layout->size; i++) {
		size_t index = (ntohl(self->ip.s6_addr32[3]) + i) % layout->size;

		if (survey->fitness[index] > best) {
			best = survey->fitness[index];
			layout_assign(layout, index, self);
		}
	}
	if (!err && best == TAKEN)
		return refuse(etcd, -ENOSPC, "all %u of the nodes' ranges in %s are leased",
			      layout->size, range_format(&layout->whole[0]).text);
	return err ?: best;
}

/* For a node that has a record from an earlier life. */
static int resume(struct etcd *etcd, struct member *self)
{
	struct entry entry;

	entry_name(&entry, self);
	if (entry_get(&etcd->gateway, &entry))
		return -EIO;
	if (!is_own(&entry, self))
		return refuse(etcd, -EAGAIN, "%s changed while it was being read", entry.key);
	if (self->since <= entry.member.since)
		self->since = entry.member.since + 1;
	/* Peers whose agents are away would never learn a new one. */
	if (!entry.member.left)
		memcpy(self->key, entry.member.key, sizeof(self->key));
	return replace(etcd, &entry, self);
}

static int join(struct store *store, struct member *self)
{
	struct etcd *etcd = (struct etcd *)store;
	int err = -EAGAIN, waited = 0, answered = 0;
	struct survey survey;

	if (self->range_count)
		return publish(etcd, self);
	for (int race = 0; race < MAX_RACES && (err == -EAGAIN || err == -EADDRINUSE); race++) {
		int fitness = choose(etcd, self, &survey), patience = etcd->patience;

		if (fitness < 0)
			return fitness;
		if (survey.others)
			patience *= PATIENCE_FOR_OTHERS;
		if (fitness == OWN || answered || waited >= patience) {
			err = fitness >= FORMERLY_OWN ? resume(etcd, self) : publish(etcd, self);
		} else {
			answered = roll_call(&etcd->gateway, patience - waited);
			waited = patience;
			err = answered < 0 ? answered : -EAGAIN;
		}
	}
	return err;
}

static int leave(struct store *store, const struct member *self)
{
	struct etcd *etcd = (struct etcd *)store;
	struct member last = *self;
	struct entry entry;

	entry_name(&entry, self);
	if (entry_get(&etcd->gateway, &entry))
		return -EIO;
	if (entry.revision && !is_own(&entry, self))
		return 0;
	/* This stays for a lease's time, for peers that are away. A deletion would pass for expiry. */
	last.left = true;
	return replace(etcd, &entry, &last);
}

static void report(struct etcd *etcd, const json_t *pair, bool deleted)
{
	struct entry entry;

	entry_read(pair, &entry);
	if (entry.revision > etcd->revision)
		etcd->revision = entry.revision;
	if (!entry_is_a_nodes(&entry)) {
		if (!deleted && !strcmp(entry.key, ROLL_CALL))
			etcd->called |= roll_picks(etcd->population);
		else if (!strcmp(entry.key, ROLL_ANSWER))
			etcd->called = false;
		return;
	}
	if (deleted || entry.held) {
		etcd->population -= deleted && etcd->population;
		etcd->listener->remove(entry.key, false);
		return;
	}
	if (entry.revision > etcd->witness_revision) {
		memcpy(etcd->witness, entry.key, sizeof(entry.key));
		etcd->witness_revision = entry.revision;
	}
	etcd->population += !etcd->listed || gateway_number(pair, "version") == 1;
	etcd->listener->put(entry.key, entry.problem ? NULL : &entry.member, entry.problem);
}

static const char *history_of(const json_t *header)
{
	return json_string_value(json_object_get(header, "cluster_id")) ?: "";
}

static int list(struct etcd *etcd)
{
	json_t *answer = gateway_call(&etcd->gateway, "kv/range", entries_range()), *header, *pair;
	size_t i;

	if (!answer)
		return -EIO;
	etcd->witness_revision = 0;
	etcd->population = 0;
	etcd->listed = false;
	etcd->listener->begin();
	json_array_foreach(json_object_get(answer, "kvs"), i, pair)
		report(etcd, pair, false);
	etcd->listener->end();
	etcd->listed = true;
	/* Whoever still waits calls again. */
	etcd->called = false;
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
	return etcd->store.interrupted || etcd->called;
}

static int watch(struct etcd *etcd, int seconds)
{
	json_t *request = entries_range();

	json_object_set_new(request, "start_revision", json_sprintf("%lld", etcd->revision + 1));
	json_object_set_new(request, "progress_notify", json_true());
	etcd->watch_error = 0;
	if (gateway_stream(&etcd->gateway, "watch", json_pack("{so}", "create_request", request),
			   seconds, on_change, etcd))
		etcd->watch_error = -EIO;
	etcd->gateway.doubtful |= etcd->watch_error;
	if (etcd->watch_error || !etcd->called)
		return etcd->watch_error;
	etcd->called = false;
	return roll_answer(&etcd->gateway, etcd->listener);
}

static int follow(struct store *store, const struct store_listener *listener, int seconds)
{
	struct etcd *etcd = (struct etcd *)store;
	struct entry entry;
	int err;

	etcd->listener = listener;
	if (etcd->gateway.doubtful && etcd->revision && etcd->witness_revision) {
		memcpy(entry.key, etcd->witness, sizeof(entry.key));
		if (entry_get(&etcd->gateway, &entry))
			return -EIO;
		if (entry.revision != etcd->witness_revision)
			etcd->revision = 0;
	}
	etcd->gateway.doubtful = false;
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
	etcd->patience = DEFAULT_PATIENCE;
	json_unpack((json_t *)options, "{s?i}", "patience", &etcd->patience);
	if (!layout_read(&etcd->layout, options) &&
	    !gateway_open(&etcd->gateway, options, &etcd->store))
		return &etcd->store;
	close_store(&etcd->store);
	return NULL;
}
