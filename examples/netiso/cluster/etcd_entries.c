// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "cluster/etcd_entries.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "pod/address.h"

/* A node's pods outlive its agent, so its ranges must outlast any outage that gets attention. */
#define LEASE_SECONDS 86400

void entry_read(const json_t *pair, struct entry *entry)
{
	char text[4096];
	json_t *record;

	gateway_decode(json_object_get(pair, "key"), entry->key, sizeof(entry->key));
	gateway_decode(json_object_get(pair, "value"), text, sizeof(text));
	entry->revision = gateway_number(pair, "mod_revision");
	entry->lease = gateway_number(pair, "lease");
	record = json_loads(text, 0, NULL);
	entry->problem = member_from_json(record, &entry->member);
	entry->held = json_is_true(json_object_get(record, "held"));
	json_decref(record);
}

void entry_name(struct entry *entry, const struct member *member)
{
	snprintf(entry->key, sizeof(entry->key), ETCD_NODES "%s",
		 range_format(&member->ranges[0]).text);
}

bool entry_is_a_nodes(const struct entry *entry)
{
	return !strncmp(entry->key, ETCD_NODES, strlen(ETCD_NODES));
}

bool entry_has_left(const struct entry *entry)
{
	return !entry->problem && entry->member.left;
}

int entry_get(struct gateway *gateway, struct entry *entry)
{
	json_t *answer = gateway_call(gateway, "kv/range",
				      json_pack("{so}", "key", gateway_encode(entry->key)));
	struct entry found;

	if (!answer)
		return -EIO;
	entry_read(json_array_get(json_object_get(answer, "kvs"), 0), &found);
	json_decref(answer);
	memcpy(found.key, entry->key, sizeof(found.key));
	*entry = found;
	return 0;
}

int entry_put(struct gateway *gateway, const char *key)
{
	return gateway_tell(gateway, "kv/put", json_pack("{so}", "key", gateway_encode(key)));
}

int entry_lease(struct gateway *gateway, long long *lease)
{
	json_t *answer;

	if (*lease) {
		bool alive;

		answer = gateway_call(gateway, "lease/keepalive",
				      json_pack("{so}", "ID", json_sprintf("%lld", *lease)));
		if (!answer)
			return -EIO;
		alive = gateway_number(json_object_get(answer, "result"), "TTL") > 0;
		json_decref(answer);
		if (alive)
			return 0;
	}
	answer = gateway_call(gateway, "lease/grant", json_pack("{si}", "TTL", LEASE_SECONDS));
	*lease = gateway_number(answer, "ID");
	json_decref(answer);
	return *lease ? 0 : -EIO;
}

json_t *entry_replacement(const struct entry *entry)
{
	json_t *record = member_to_json(&entry->member), *transaction;
	char *text;

	if (entry->held)
		json_object_set_new(record, "held", json_true());
	text = json_dumps(record, JSON_COMPACT);
	transaction = json_pack("{s[{so ss so}] s[{s{so so so}}]}", "compare", "key",
				gateway_encode(entry->key), "target", "MOD", "mod_revision",
				json_sprintf("%lld", entry->revision), "success", "request_put",
				"key", gateway_encode(entry->key), "value", gateway_encode(text),
				"lease", json_sprintf("%lld", entry->lease));
	json_decref(record);
	free(text);
	return transaction;
}

json_t *entries_range(void)
{
	return json_pack("{so so}", "key", gateway_encode("/netiso/"), "range_end",
			 gateway_encode("/netiso0"));
}
