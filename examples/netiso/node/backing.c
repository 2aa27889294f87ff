// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "node/backing.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "command/fail.h"
#include "node/network.h"
#include "node/programs.h"
#include "pod/address.h"

#define FAMILIES 2

/* The defaults follow the default pod ranges: 10.245.0.0/16 and fd00:10:245::/64, and so on. */
#define FIRST_DEFAULT 245
#define LAST_DEFAULT 254

/* --backing-cidr none */
static bool without_defaults;

int backing_parse(struct state *wanted, const char *text)
{
	struct netiso_range range, *slot;

	if (!strcasecmp(text, "none")) {
		without_defaults = true;
		return 0;
	}
	if (range_parse(text, &range))
		return -1;
	slot = &wanted->backing[!address_is4(&range.prefix)];
	if (slot->bits)
		return fail("%s: a node has one backing range of each family", text);
	*slot = range;
	return 0;
}

int backing_check_unchanged(const struct state *state, const struct state *wanted)
{
	for (int family = 0; family < FAMILIES; family++) {
		const struct netiso_range *range = &wanted->backing[family];

		if (without_defaults && !range->bits && state->backing[family].bits)
			return fail(
				"already up with the backing range %s; run \"netiso down\" first",
				range_format(&state->backing[family]).text);
		if (range->bits && memcmp(range, &state->backing[family], sizeof(*range)))
			return fail(
				"already up without the backing range %s; run \"netiso down\" first",
				range_format(range).text);
	}
	return 0;
}

/* The first pod range of a family, or NULL. */
static const struct netiso_range *pod_range(const struct state *state, int family)
{
	for (__u32 i = 0; i < state->range_count; i++) {
		if (address_is4(&state->ranges[i].prefix) == !family)
			return &state->ranges[i];
	}
	return NULL;
}

/* Sets survey->clashes if the host or the pods use any of @range. */
static int look_for_clash(const struct state *state, const struct netiso_range *range,
			  struct survey *survey)
{
	if (network_survey(range, survey))
		return -1;
	if (!survey->clashes && (survey->has_route || survey->has_address)) {
		survey->clashes = true;
		snprintf(survey->clash, sizeof(survey->clash), "local addresses");
	}
	for (__u32 i = 0; i < state->range_count; i++) {
		const struct netiso_range *pods = &state->ranges[i];

		if (range_contains(pods, range) || range_contains(range, pods)) {
			survey->clashes = true;
			snprintf(survey->clash, sizeof(survey->clash), "pod range %s",
				 range_format(pods).text);
		}
	}
	return 0;
}

static int check_given(const struct state *state, int family)
{
	const struct netiso_range *range = &state->backing[family];
	struct survey survey;

	if (!pod_range(state, family))
		return fail("the backing range %s has no pod range of its family",
			    range_format(range).text);
	if (look_for_clash(state, range, &survey))
		return -1;
	if (survey.clashes)
		return fail("%s overlaps the host's %s; choose another range with --backing-cidr",
			    range_format(range).text, survey.clash);
	return 0;
}

/* Finding none is no error, since a node may never have a tenant, or none that overlap. */
static int pick_default(struct state *state, int family)
{
	for (int number = FIRST_DEFAULT; number <= LAST_DEFAULT; number++) {
		struct address_text text;
		struct netiso_range range;
		struct survey survey;

		snprintf(text.text, sizeof(text.text), family ? "fd00:10:%d::/64" : "10.%d.0.0/16",
			 number);
		if (range_parse(text.text, &range) || look_for_clash(state, &range, &survey))
			return -1;
		if (!survey.clashes) {
			state->backing[family] = range;
			break;
		}
	}
	return 0;
}

int backing_choose(struct state *wanted)
{
	for (int family = 0; family < FAMILIES; family++) {
		if (wanted->backing[family].bits ? check_given(wanted, family) :
						   !without_defaults && pod_range(wanted, family) &&
							   pick_default(wanted, family))
			return -1;
	}
	return 0;
}

int backing_route(const struct state *state)
{
	for (int family = 0; family < FAMILIES; family++) {
		if (state->backing[family].bits &&
		    network_add_backing(&state->backing[family], pod_range(state, family)))
			return -1;
	}
	return 0;
}

int backing_check(const struct state *state)
{
	for (int family = 0; family < FAMILIES; family++) {
		const struct netiso_range *range = &state->backing[family];
		struct survey survey;

		if (!range->bits)
			continue;
		if (network_survey(range, &survey))
			return -1;
		if (survey.clashes)
			return fail(
				"the backing range %s overlaps the host's %s; remove that, or start afresh with --backing-cidr",
				range_format(range).text, survey.clash);
		if (!survey.has_route)
			return fail("%s is not routed to lo; run \"netiso up\"",
				    range_format(range).text);
	}
	return 0;
}

int backing_set_up(int state_fd, struct state *done, const struct state *wanted)
{
	for (int family = 0; family < FAMILIES; family++) {
		struct netiso_range *range = &done->backing[family];

		if (!wanted->backing[family].bits)
			continue;
		*range = wanted->backing[family];
		if (state_write(state_fd, done))
			return -1;
		if (programs_reserve_backing(range)) {
			*range = (struct netiso_range){};
			state_write(state_fd, done);
			return -1;
		}
	}
	return backing_route(done);
}

int backing_tear_down(int state_fd, struct state *state)
{
	for (int family = 0; family < FAMILIES; family++) {
		struct netiso_range *range = &state->backing[family];

		if (range->bits && state->netns_cookie == network_cookie() &&
		    (network_remove_backing(range) || programs_release(range)))
			return -1;
		*range = (struct netiso_range){};
	}
	return state_write(state_fd, state);
}
