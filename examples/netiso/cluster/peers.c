// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "cluster/peers.h"

#include <bpf/bpf.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cluster/maps.h"
#include "cluster/routes.h"
#include "cluster/sessions.h"
#include "events/notices.h"
#include "pod/address.h"

/* A node that the store has lost may only have lost its agent, or the store its memory. */
#define ABSENCE_SECONDS 86400

struct peer_list peers;
unsigned int peer_count;

static const struct settings *settings;
static void *by_address;
static bool store_answers;

/* Records that wait for a peer to give way. */
static struct claim {
	struct news news;
	struct claim *next;
} * claims;

/* The record that TROUBLE_PEER is about. It is empty if that is about the host's routes. */
static char blamed[CLUSTER_ID_BYTES];

static int compare(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct in6_addr));
}

struct peer *peer_find(const struct in6_addr *ip)
{
	struct peer **found = tfind(ip, &by_address, compare);

	return found ? *found : NULL;
}

static void blame(const char *id, const char *problem)
{
	snprintf(blamed, sizeof(blamed), "%s", id);
	trouble_set(TROUBLE_PEER, "the record %s is ignored: %s", id, problem);
}

static void absolve(const char *id)
{
	if (strcmp(id, blamed))
		return;
	*blamed = '\0';
	trouble_set(TROUBLE_PEER, "%s", "");
}

int peer_save(struct peer *peer)
{
	return bpf_map_update_elem(map_fd(MAP_PEERS), &peer->ip, &peer->record, BPF_ANY);
}

static struct cluster_prefix prefix_of(const struct netiso_range *range)
{
	return (struct cluster_prefix){ range->bits, range->prefix };
}

static void route(struct peer *peer)
{
	struct in6_addr before = peer->hop;

	if (routes_add(settings, &peer->member, &peer->hop) && !*blamed)
		trouble_set(TROUBLE_PEER, "cannot route to the pods of %s: %m",
			    address_format(&peer->ip).text);
	if (!IN6_ARE_ADDR_EQUAL(&before, &peer->hop))
		sessions_end(peer);
}

/* The record comes first and goes last, so that the next agent can finish what this one began. */
static void install(struct peer *peer)
{
	const struct member *member = &peer->member;
	struct cluster_owner owner = { .ip = peer->ip };
	json_t *json = member_to_json(member);
	int err;

	memset(peer->record.record, 0, sizeof(peer->record.record));
	json_dumpb(json, peer->record.record, sizeof(peer->record.record) - 1, JSON_COMPACT);
	json_decref(json);
	memcpy(owner.key, member->key, sizeof(owner.key));
	owner.flags = (settings_share_routes(settings, member) ? OWNER_DIRECT : 0) |
		      (settings_share_channels(settings, member) ? OWNER_CHANNELS : 0);
	err = peer_save(peer);
	for (__u32 i = 0; !err && i < member->range_count; i++) {
		struct cluster_prefix prefix = prefix_of(&member->ranges[i]);

		err = bpf_map_update_elem(map_fd(MAP_OWNERS), &prefix, &owner, BPF_ANY);
	}
	if (err)
		blame(peer->record.id, strerror(-err));
	else
		route(peer);
}

static struct peer *add(const struct in6_addr *ip)
{
	struct peer *peer = calloc(1, sizeof(*peer));

	if (!peer)
		return NULL;
	peer->ip = *ip;
	if (!tsearch(peer, &by_address, compare)) {
		free(peer);
		return NULL;
	}
	LIST_INSERT_HEAD(&peers, peer, link);
	peer_count++;
	return peer;
}

static void forget(struct peer *peer)
{
	sessions_forget(peer);
	routes_remove(&peer->member);
	for (__u32 i = 0; i < peer->member.range_count; i++) {
		struct cluster_prefix prefix = prefix_of(&peer->member.ranges[i]);

		bpf_map_delete_elem(map_fd(MAP_OWNERS), &prefix);
	}
	bpf_map_delete_elem(map_fd(MAP_PEERS), &peer->ip);
	tdelete(peer, &by_address, compare);
	LIST_REMOVE(peer, link);
	peer_count--;
	free(peer);
}

static void adopt(const void *ip, void *value, void *unused __attribute__((unused)))
{
	const struct cluster_peer *record = value;
	struct member member;
	struct peer *peer = map_read_member(record, &member) ? add(ip) : NULL;

	if (!peer)
		return;
	peer->member = member;
	peer->record = *record;
	peer->record.slot = 0;
}

void peers_open(const struct settings *node)
{
	struct peer *peer;

	settings = node;
	absolve("");
	routes_prepare(settings);
	map_for_each(MAP_PEERS, adopt, NULL);
	LIST_FOREACH(peer, &peers, link)
	install(peer);
}

static const char *objection(const struct member *member)
{
	const struct member *self = &settings->self;

	if (address_is4(&member->ip) != address_is4(&self->ip))
		return "its address is of another family than this node's";
	if (member->range_count != self->range_count)
		return "it does not have the same families of ranges as this node";
	for (__u32 i = 0; i < member->range_count; i++) {
		const struct netiso_range *range = &member->ranges[i];

		if (!range_contains(&settings->whole[i], range) ||
		    range->bits != self->ranges[i].bits)
			return "it has another --pod-cidr or --node-prefix than this node";
		if (range_contains(&self->ranges[i], range))
			return "it has this node's ranges";
	}
	return NULL;
}

/* A peer that has @member's ranges at another address, or its address with other ranges. */
static struct peer *rival_of(const struct member *member)
{
	struct peer *peer = peer_find(&member->ip);

	if (peer && memcmp(peer->member.ranges, member->ranges, sizeof(member->ranges)))
		return peer;
	for (__u32 i = 0; i < member->range_count; i++) {
		struct cluster_prefix prefix = prefix_of(&member->ranges[i]);
		struct cluster_owner owner;

		if (!bpf_map_lookup_elem(map_fd(MAP_OWNERS), &prefix, &owner) &&
		    !IN6_ARE_ADDR_EQUAL(&owner.ip, &member->ip))
			return peer_find(&owner.ip);
	}
	return NULL;
}

/* With NULL, all of them. */
static void drop_claims(const char *id)
{
	for (struct claim **place = &claims, *claim; (claim = *place);) {
		if (id && strcmp(id, claim->news.id)) {
			place = &claim->next;
			continue;
		}
		*place = claim->next;
		free(claim);
	}
}

static void miss(struct peer *peer)
{
	if (peer->record.absent_since)
		return;
	peer->record.absent_since = cluster_now() / SECOND ?: 1;
	notice(NULL, "peer-absent", "the store has lost the node %s, whose pods stay reachable",
	       address_format(&peer->ip).text);
	peer_save(peer);
}

/*
 * A store that was restored or emptied can contradict a node that still runs, and packets for that
 * node's pods must not reach another's. So unless the store is sure, a peer gives way only to a
 * later life of its own.
 */
static bool gives_way(const struct peer *rival, const struct news *news)
{
	if (news->final)
		return rival->record.absent_since && !rival->session;
	return IN6_ARE_ADDR_EQUAL(&rival->ip, &news->member.ip) &&
	       rival->member.since < news->member.since;
}

static bool displace(const struct news *news)
{
	struct claim *claim;
	struct peer *rival;

	while ((rival = rival_of(&news->member))) {
		if (!strcmp(rival->record.id, news->id))
			miss(rival);
		if (!gives_way(rival, news))
			break;
		forget(rival);
	}
	if (!rival)
		return true;
	blame(news->id, "its ranges or its address are those of a node that is still there");
	claim = malloc(sizeof(*claim));
	if (claim) {
		*claim = (struct claim){ *news, claims };
		claims = claim;
	}
	return false;
}

static void put(const struct news *news)
{
	const struct member *member = &news->member;
	const char *id = news->id, *problem = objection(member);
	struct peer *peer = peer_find(&member->ip);

	drop_claims(id);
	absolve(id);
	/* A restored store may have a record, or the last word, of the peer's earlier life. */
	if (peer && !news->final && member->since < peer->member.since) {
		if (!strcmp(peer->record.id, id))
			miss(peer);
		return;
	}
	if (member->left) {
		if (peer && !strcmp(peer->record.id, id))
			forget(peer);
		return;
	}
	if (problem)
		blame(id, problem);
	if (problem || !displace(news))
		return;
	peer = peer_find(&member->ip);
	if (peer && !member_equal(&peer->member, member))
		sessions_end(peer);
	peer = peer ?: add(&member->ip);
	if (!peer)
		return;
	peer->member = *member;
	peer->listed = true;
	peer->record.absent_since = 0;
	snprintf(peer->record.id, sizeof(peer->record.id), "%s", id);
	install(peer);
}

void peers_retry_claims(void)
{
	struct claim *claim = claims, *next;

	for (claims = NULL; claim; claim = next) {
		next = claim->next;
		put(&claim->news);
		free(claim);
	}
}

void peers_hear(const struct news *news)
{
	struct peer *peer, *next;

	if (news->kind == NEWS_PUT) {
		put(news);
		return;
	}
	if (news->kind == NEWS_UNREADABLE) {
		blame(news->id, news->text);
		LIST_FOREACH(peer, &peers, link)
		peer->listed |= !strcmp(peer->record.id, news->id);
		return;
	}
	if (news->kind == NEWS_CURRENT || news->kind == NEWS_FAILURE) {
		if (store_answers && news->kind == NEWS_FAILURE)
			notice(NULL, "store-lost", "%s", news->text);
		store_answers = news->kind == NEWS_CURRENT;
		trouble_set(TROUBLE_STORE, "%s", store_answers ? "" : news->text);
		return;
	}

	drop_claims(news->kind == NEWS_BEGIN ? NULL : news->id);
	absolve(news->kind == NEWS_BEGIN ? blamed : news->id);
	for (peer = LIST_FIRST(&peers); peer; peer = next) {
		bool removed = news->kind == NEWS_END ? !peer->listed :
							!strcmp(peer->record.id, news->id);

		next = LIST_NEXT(peer, link);
		if (news->kind == NEWS_BEGIN)
			peer->listed = false;
		else if (removed && news->final)
			forget(peer);
		else if (removed)
			miss(peer);
	}
}

void peers_review(void)
{
	__u64 now = cluster_now() / SECOND;
	struct peer *peer, *next;

	absolve("");
	if (routes_prepare(settings) && !*blamed)
		trouble_set(TROUBLE_PEER, "cannot set the tunnel up: %m; run \"netiso up\"");
	for (peer = LIST_FIRST(&peers); peer; peer = next) {
		__u64 since = peer->record.absent_since;

		next = LIST_NEXT(peer, link);
		if (store_answers && since && !peer->session && now > since + ABSENCE_SECONDS)
			forget(peer);
		else
			route(peer);
	}
}
