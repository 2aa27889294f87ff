// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "cluster/settings.h"

#include <bpf/bpf.h>
#include <string.h>
#include <unistd.h>

#include "cluster/maps.h"
#include "command/fail.h"
#include "pod/address.h"
#include "pod/state.h"

static const struct kind {
	const char *name;
	struct store *(*open)(const json_t *options);
} kinds[] = {
	{ "etcd", etcd_store_open },
	{ "kubernetes", kubernetes_store_open },
};

struct store *settings_open_store(const struct settings *settings)
{
	const char *name = json_string_value(json_object_get(settings->store, "kind")) ?: "";

	for (size_t i = 0; i < sizeof(kinds) / sizeof(*kinds); i++) {
		if (!strcmp(kinds[i].name, name))
			return kinds[i].open(settings->store);
	}
	report_failure("this netiso has no store of the kind \"%s\"", name);
	return NULL;
}

static bool unpack(json_t *json, struct settings *settings)
{
	json_t *self, *range;
	size_t i;

	if (json_unpack(json, "{so si si sO}", "self", &self, "mtu", &settings->mtu, "underlay",
			&settings->underlay, "store", &settings->store) ||
	    member_from_json(self, &settings->self))
		return false;
	json_array_foreach(json_object_get(settings->store, "ranges"), i, range) {
		if (i == MEMBER_MAX_RANGES ||
		    range_parse(json_string_value(range) ?: "",
				&settings->whole[settings->whole_count++]))
			return false;
	}
	return true;
}

int settings_load(struct settings *settings)
{
	struct cluster_saved saved;
	__u32 zero = 0;
	json_t *json;
	bool intact;

	*settings = (struct settings){};
	if (access(CLUSTER_PINS "/settings", F_OK))
		return 0;
	if (bpf_map_lookup_elem(map_fd(MAP_SETTINGS), &zero, &saved))
		return fail("cannot read the cluster's settings: %m");
	if (!saved.format)
		return 0;
	if (saved.format != CLUSTER_FORMAT)
		return fail("%s has format %u, and this netiso knows only %u; use the newer netiso",
			    CLUSTER_PINS, saved.format, CLUSTER_FORMAT);
	json = json_loadb(saved.json, strnlen(saved.json, sizeof(saved.json)), 0, NULL);
	intact = unpack(json, settings);
	json_decref(json);
	return intact ? 1 : fail("the cluster's settings are damaged; " REBUILD);
}

int settings_save(const struct settings *settings)
{
	json_t *json = json_pack("{so si si sO}", "self", member_to_json(&settings->self), "mtu",
				 settings->mtu, "underlay", settings->underlay, "store",
				 settings->store);
	struct cluster_saved saved = { .format = CLUSTER_FORMAT };
	size_t size = json_dumpb(json, saved.json, sizeof(saved.json), JSON_COMPACT);
	__u32 zero = 0;

	json_decref(json);
	if (!size || size >= sizeof(saved.json))
		return fail("the cluster's settings take more than %zu bytes", sizeof(saved.json));
	if (bpf_map_update_elem(map_fd(MAP_SETTINGS), &zero, &saved, BPF_ANY))
		return fail("cannot save the cluster's settings: %m");
	return 0;
}

bool settings_share_channels(const struct settings *settings, const struct member *peer)
{
	const struct member *self = &settings->self;

	return self->transport != TRANSPORT_VXLAN && peer->transport != TRANSPORT_VXLAN &&
	       self->first_port == peer->first_port && self->last_port == peer->last_port;
}

bool settings_share_routes(const struct settings *settings, const struct member *peer)
{
	return settings->self.transport == TRANSPORT_DIRECT && peer->transport == TRANSPORT_DIRECT;
}
