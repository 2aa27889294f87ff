// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "cluster/etcd_roll_call.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>

#define POLLS_A_SECOND 2
#define ANSWERERS 8

/* etcd allows 128 operations in a transaction, nested ones included. */
#define HOLDS_AT_ONCE 64

int roll_call(struct gateway *gateway, int seconds)
{
	struct entry call = { .key = ROLL_CALL }, answer = { .key = ROLL_ANSWER };
	long long first = 0, last = 0;

	for (int i = 0; i < seconds * POLLS_A_SECOND; i++) {
		/* Agents hear only calls made while they watch. Another node's serves as well. */
		if (call.revision == last && entry_put(gateway, ROLL_CALL))
			return -EIO;
		last = call.revision;
		if (entry_get(gateway, &call))
			return -EIO;
		first = first ?: call.revision;
		poll(NULL, 0, 1000 / POLLS_A_SECOND);
		if (entry_get(gateway, &answer))
			return -EIO;
		if (first && answer.revision > first)
			return 1;
	}
	return 0;
}

bool roll_picks(unsigned int population)
{
	return arc4random_uniform(population) < ANSWERERS;
}

struct holding {
	struct gateway *gateway;
	json_t *listed; /* the pairs, by key */
	json_t *holds; /* that are yet to be sent */
	long long lease;
	int err;
};

static void send_holds(struct holding *holding)
{
	if (!holding->err && json_array_size(holding->holds))
		holding->err = gateway_tell(holding->gateway, "kv/txn",
					    json_pack("{sO}", "success", holding->holds));
	json_array_clear(holding->holds);
}

static void hold(const struct member *member, void *data)
{
	struct entry held = { .member = *member, .held = true }, listed;
	struct holding *holding = data;

	entry_name(&held, member);
	entry_read(json_object_get(holding->listed, held.key), &listed);
	/* A last word may be another node's, or from an earlier life of this one. */
	if (listed.revision &&
	    (!entry_has_left(&listed) || (IN6_ARE_ADDR_EQUAL(&listed.member.ip, &member->ip) &&
					  listed.member.since >= member->since)))
		return;
	if (!holding->err && !holding->lease)
		holding->err = entry_lease(holding->gateway, &holding->lease);
	held.revision = listed.revision;
	held.lease = holding->lease;
	json_array_append_new(holding->holds,
			      json_pack("{so}", "request_txn", entry_replacement(&held)));
	if (json_array_size(holding->holds) == HOLDS_AT_ONCE)
		send_holds(holding);
}

int roll_answer(struct gateway *gateway, const struct store_listener *listener)
{
	json_t *listing = gateway_call(gateway, "kv/range", entries_range()), *pair;
	struct holding holding = { .gateway = gateway };
	size_t i;

	if (!listing)
		return -EIO;
	holding.listed = json_object();
	holding.holds = json_array();
	json_array_foreach(json_object_get(listing, "kvs"), i, pair) {
		char key[ETCD_MAX_KEY];

		gateway_decode(json_object_get(pair, "key"), key, sizeof(key));
		json_object_set(holding.listed, key, pair);
	}
	listener->recall(hold, &holding);
	send_holds(&holding);
	json_decref(holding.holds);
	json_decref(holding.listed);
	json_decref(listing);
	return holding.err ?: entry_put(gateway, ROLL_ANSWER);
}
