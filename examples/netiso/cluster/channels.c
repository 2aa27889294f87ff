// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "cluster/channels.h"

#include <bpf/bpf.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "cluster/sessions.h"
#include "pod/address.h"

#define SWEEP_NS (30 * SECOND)
#define IDLE_NS (300 * SECOND)
#define IDLE_WHEN_SHORT_NS (10 * SECOND)

enum stage {
	OFFERED,
	OPEN,
	REVOKED,
	RESTING
};

struct channel {
	struct cluster_flow flow; /* first, as the key of the search tree */
	__be16 label;
	enum stage stage;
	bool planned; /* it counts against the labels that plans may take */
	unsigned int plan; /* the last that wanted it */
	__u64 since;
};

static int compare(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct cluster_flow));
}

int channels_open(struct channels *channels, const struct member *self)
{
	unsigned int count = self->last_port - self->first_port + 1;

	*channels = (struct channels){ .self = self, .next = arc4random_uniform(count), .plan = 1 };
	channels->labels = calloc(2 * count, sizeof(*channels->labels));
	if (!channels->labels)
		return -1;
	channels->count = count;
	return 0;
}

/* The one's complement sum of 16-bit words, less that of others. */
static __u32 change(const void *from, const void *to, size_t size)
{
	__u32 sum = 0;

	for (size_t at = 0; at < size; at += sizeof(__u16)) {
		__u16 before, after;

		memcpy(&before, (const char *)from + at, sizeof(before));
		memcpy(&after, (const char *)to + at, sizeof(after));
		sum += after + (__u16)~before;
	}
	return sum % 0xffff;
}

/* The prefix of a mapped address sums to nothing, so this holds across families. */
static struct cluster_channel rewriting(const struct session *session,
					const struct channel *channel, bool outbound)
{
	const struct cluster_flow *flow = &channel->flow;
	struct in6_addr pods[] = { flow->local, flow->remote };
	struct in6_addr nodes[] = { session->channels.self->ip, session->promise.peer };
	const struct in6_addr *from = outbound ? pods : nodes, *to = outbound ? nodes : pods;
	__be16 before = outbound ? flow->port : channel->label;
	__be16 after = outbound ? channel->label : flow->port;

	return (struct cluster_channel){
		.src = to[!outbound],
		.dst = to[outbound],
		.address_change = change(from, to, sizeof(pods)),
		.port_change = change(&before, &after, sizeof(before)),
		.port = after,
		.protocol = flow->protocol,
		.is4 = address_is4(to),
		.slot = session->slot,
		.session = session->began,
	};
}

static struct cluster_label label_of(const struct session *session, const struct channel *channel)
{
	return (struct cluster_label){ session->promise.peer, channel->label,
				       channel->flow.serving };
}

static int start_receiving(const struct session *session, const struct channel *channel)
{
	struct cluster_channel entry = rewriting(session, channel, false);
	struct cluster_label label = label_of(session, channel);

	entry.tenant = channel->flow.tenant;
	return bpf_map_update_elem(map_fd(MAP_INBOUND), &label, &entry, BPF_ANY);
}

/* If this fails, the flow keeps to the tunnel in this direction. */
static void start_sending(const struct session *session, struct channel *channel)
{
	struct cluster_channel entry = rewriting(session, channel, true);

	entry.hop = session->hop;
	channel->stage = OPEN;
	bpf_map_update_elem(map_fd(MAP_OUTBOUND), &channel->flow, &entry, BPF_ANY);
}

static void stop_sending(struct channel *channel, enum stage stage)
{
	if (channel->stage == OPEN)
		bpf_map_delete_elem(map_fd(MAP_OUTBOUND), &channel->flow);
	channel->stage = stage;
	channel->since = cluster_now();
}

/* A later session with the same peer may have taken the label. */
static bool find_inbound(const struct session *session, const struct channel *channel,
			 struct cluster_channel *entry)
{
	struct cluster_label label = label_of(session, channel);

	return !bpf_map_lookup_elem(map_fd(MAP_INBOUND), &label, entry) &&
	       entry->session == session->began;
}

static void discard(const struct session *session, struct channel **place)
{
	struct cluster_label label = label_of(session, *place);
	struct cluster_channel entry;

	if (find_inbound(session, *place, &entry))
		bpf_map_delete_elem(map_fd(MAP_INBOUND), &label);
	free(*place);
	*place = NULL;
}

void channels_stop(struct session *session)
{
	struct channels *channels = &session->channels;

	for (unsigned int i = 0; i < 2 * channels->count; i++) {
		if (channels->labels[i])
			stop_sending(channels->labels[i], REVOKED);
	}
}

static void keep(void *channel __attribute__((unused)))
{
}

void channels_close(struct session *session)
{
	struct channels *channels = &session->channels;

	tdestroy(channels->by_flow, keep);
	for (unsigned int i = 0; i < 2 * channels->count; i++) {
		if (channels->labels[i])
			discard(session, &channels->labels[i]);
	}
	free(channels->labels);
}

static bool holds(const struct member *member, const struct in6_addr *ip)
{
	struct netiso_range address = { .prefix = *ip, .bits = 128 };

	for (__u32 i = 0; i < member->range_count; i++) {
		if (range_contains(&member->ranges[i], &address))
			return true;
	}
	return false;
}

/* The programs check nothing for a channel's packets, so the rules of the tunnel are applied here. */
static bool is_allowed(const struct session *session, const struct cluster_flow *flow)
{
	return (flow->protocol == IPPROTO_TCP || flow->protocol == IPPROTO_UDP) &&
	       address_is4(&flow->local) == address_is4(&flow->remote) &&
	       holds(session->channels.self, &flow->local) &&
	       holds(&session->peer->member, &flow->remote);
}

static bool is_routed(const struct session *session, const struct cluster_flow *flow)
{
	const __u32 *id = flow->tenant.words;

	/* A node that routes plainly sends nothing of the default tenant's through a channel. */
	return !(id[0] | id[1] | id[2]) && session->channels.self->transport == TRANSPORT_DIRECT &&
	       session->peer->member.transport == TRANSPORT_DIRECT;
}

/* Puts a new channel in an empty @place, ready to receive. */
static struct channel *create(struct session *session, struct channel **place,
			      const struct cluster_flow *flow)
{
	struct channels *channels = &session->channels;
	unsigned int index = (place - channels->labels) % channels->count;

	*place = malloc(sizeof(**place));
	if (!*place)
		return NULL;
	**place = (struct channel){ .flow = *flow,
				    .label = htons(channels->self->first_port + index),
				    .since = cluster_now() };
	if (start_receiving(session, *place))
		discard(session, place);
	return *place;
}

static bool has_rested(const struct channel *channel, __u64 now)
{
	return channel->stage == RESTING && now > channel->since + REST_NS;
}

static struct channel **free_label(struct session *session)
{
	struct channels *channels = &session->channels;
	__u64 now = cluster_now();

	for (unsigned int i = 0; i < channels->count; i++) {
		struct channel **place = &channels->labels[channels->count + channels->next];

		channels->next = (channels->next + 1) % channels->count;
		if (*place && has_rested(*place, now))
			discard(session, place);
		if (!*place)
			return place;
	}
	return NULL;
}

bool channels_ready(const struct session *session)
{
	return session->promise.deadline && cluster_now() > session->greeted + REST_NS;
}

void channels_offer(struct session *session, const struct cluster_flow *flow, bool planned)
{
	struct channels *channels = &session->channels;
	struct channel **place = tfind(flow, &channels->by_flow, compare), *channel;

	if (place && planned)
		(*place)->plan = channels->plan;
	/* Half of the labels are kept for flows that prove to exist. */
	if (place || !channels_ready(session) ||
	    (planned && channels->planned >= channels->count / 2) || is_routed(session, flow) ||
	    !is_allowed(session, flow))
		return;
	place = free_label(session);
	channels->short_of_labels |= !place && !planned;
	channel = place ? create(session, place, flow) : NULL;
	if (!channel)
		return;
	if (!tsearch(channel, &channels->by_flow, compare)) {
		discard(session, place);
		return;
	}
	channel->planned = planned;
	channel->plan = planned ? channels->plan : 0;
	channels->planned += planned;
	session_send(session, (struct message){ .type = MESSAGE_OFFER,
						.label = channel->label,
						.flow = *flow });
}

static bool hear_offer(struct session *session, struct channel **place, const struct message *offer)
{
	struct cluster_flow flow = offer->flow;

	flow.local = offer->flow.remote;
	flow.remote = offer->flow.local;
	flow.serving = false;
	if (!is_allowed(session, &flow) || (*place && (*place)->stage != RESTING))
		return false;
	if (*place)
		discard(session, place);
	if (create(session, place, &flow)) {
		start_sending(session, *place);
		session_send(session,
			     (struct message){ .type = MESSAGE_ACCEPT, .label = offer->label });
	}
	return true;
}

bool channels_hear(struct session *session, const struct message *message)
{
	struct channels *channels = &session->channels;
	unsigned int index = ntohs(message->label) - channels->self->first_port;
	struct channel *own;

	if (message->type < MESSAGE_OFFER || message->type > MESSAGE_RELEASE)
		return true;
	if (index >= channels->count)
		return false;
	own = channels->labels[channels->count + index];
	switch (message->type) {
	case MESSAGE_OFFER:
		return hear_offer(session, &channels->labels[index], message);
	case MESSAGE_ACCEPT:
		if (own && own->stage == OFFERED)
			start_sending(session, own);
		return own;
	case MESSAGE_REVOKE:
		if (channels->labels[index])
			stop_sending(channels->labels[index], RESTING);
		session_send(session,
			     (struct message){ .type = MESSAGE_RELEASE, .label = message->label });
		return true;
	default:
		if (!own || own->stage != REVOKED)
			return false;
		stop_sending(own, RESTING);
		return true;
	}
}

static void withdraw(struct session *session, struct channel *channel)
{
	tdelete(channel, &session->channels.by_flow, compare);
	session->channels.planned -= channel->planned;
	stop_sending(channel, REVOKED);
	session_send(session, (struct message){ .type = MESSAGE_REVOKE, .label = channel->label });
}

/* Right to within PING_NS. 0 if no packet has come. */
static __u64 last_use(const struct session *session, const struct channel *channel)
{
	struct cluster_channel entry;

	return find_inbound(session, channel, &entry) && entry.used ?
		       entry.used - LEASE_NS + PING_NS :
		       0;
}

void channels_begin_plan(struct session *session)
{
	session->channels.plan++;
}

void channels_end_plan(struct session *session)
{
	struct channels *channels = &session->channels;

	for (unsigned int i = channels->count; i < 2 * channels->count; i++) {
		struct channel *channel = channels->labels[i];

		if (!channel || channel->stage > OPEN || !channel->planned ||
		    channel->plan == channels->plan)
			continue;
		channel->planned = false;
		channels->planned--;
		if (!last_use(session, channel))
			withdraw(session, channel);
	}
}

void channels_tend(struct session *session)
{
	struct channels *channels = &session->channels;
	bool short_of_labels = channels->short_of_labels;
	__u64 now = cluster_now();

	if (now < channels->swept + (short_of_labels ? REST_NS : SWEEP_NS))
		return;
	channels->swept = now;
	channels->short_of_labels = false;
	for (unsigned int i = 0; i < 2 * channels->count; i++) {
		struct channel *channel = channels->labels[i];
		__u64 used;

		if (channel && has_rested(channel, now))
			discard(session, &channels->labels[i]);
		if (!channels->labels[i] || channel->stage > OPEN)
			continue;
		used = last_use(session, channel);
		if (used > session->busy)
			session->busy = used;
		if (!channel->flow.serving || (channel->plan == channels->plan && channel->planned))
			continue;
		if (now >
		    (used ?: channel->since) + (short_of_labels ? IDLE_WHEN_SHORT_NS : IDLE_NS))
			withdraw(session, channel);
	}
}
