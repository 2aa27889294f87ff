// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "cluster/layout.h"

#include <string.h>

#include "command/fail.h"
#include "pod/address.h"

#define LONGEST_IPV6 104 /* leaves each node 256 addresses */

int layout_read(struct layout *layout, const json_t *options)
{
	unsigned int prefix = json_integer_value(json_object_get(options, "node_prefix"));
	const json_t *text;
	size_t i;

	*layout = (struct layout){ .size = LAYOUT_MAX_NODES };
	json_array_foreach(json_object_get(options, "ranges"), i, text) {
		struct netiso_range *whole = &layout->whole[i];
		unsigned int spare = LAYOUT_INDEX_BITS;

		if (i == MEMBER_MAX_RANGES || range_parse(json_string_value(text) ?: "", whole))
			return fail("the cluster's ranges are damaged");
		if (address_is4(&whole->prefix) && range_length(whole) >= prefix)
			return fail(
				"%s is too small to give several nodes a /%u; see --node-prefix",
				range_format(whole).text, prefix);
		if (!address_is4(&whole->prefix) && whole->bits > LONGEST_IPV6)
			return fail("%s is too small for a cluster, which needs a /%d or more",
				    range_format(whole).text, LONGEST_IPV6);
		if (address_is4(&whole->prefix))
			spare = prefix - range_length(whole);
		if (spare < LAYOUT_INDEX_BITS)
			layout->size = 1U << spare;
		layout->bits[layout->count++] = whole->bits + spare;
	}
	return layout->count ? 0 : fail("the cluster has no ranges");
}

void layout_assign(const struct layout *layout, unsigned int index, struct member *member)
{
	member->range_count = layout->count;
	for (unsigned int i = 0; i < layout->count; i++) {
		struct in6_addr ip = layout->whole[i].prefix;
		struct netiso_range piece;

		for (unsigned int rest = index, bit = layout->bits[i] - 1; rest; rest >>= 1, bit--)
			ip.s6_addr[bit / 8] |= (rest & 1) << (7 - bit % 8);
		piece = range_around(&ip, layout->bits[i]);
		/* Only a range that was parsed knows its size. */
		range_parse(range_format(&piece).text, &member->ranges[i]);
	}
}

long layout_index(const struct layout *layout, const struct netiso_range *range)
{
	long index = 0;

	if (range->bits != layout->bits[0] || !range_contains(&layout->whole[0], range))
		return -1;
	for (unsigned int bit = layout->whole[0].bits; bit < range->bits; bit++)
		index = index << 1 | (range->prefix.s6_addr[bit / 8] >> (7 - bit % 8) & 1);
	return index < layout->size ? index : -1;
}

bool layout_fits(const struct layout *layout, const struct member *member)
{
	long index = layout_index(layout, &member->ranges[0]);
	struct member expected = {};

	if (index < 0 || member->range_count != layout->count)
		return false;
	layout_assign(layout, index, &expected);
	return !memcmp(expected.ranges, member->ranges, layout->count * sizeof(*member->ranges));
}
