// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* netiso up --no-masquerade */
#include <bpf/bpf.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "command/fail.h"
#include "edge/duties.h"
#include "edge/edge.h"
#include "pod/address.h"

static struct exempt_key wanted[EDGE_MAX_EXEMPT / 2];
static size_t wanted_count;

int edge_exempt(const char *cidr)
{
	const char *slash = strchr(cidr, '/');
	char address[INET6_ADDRSTRLEN];
	struct netiso_range range;
	struct in6_addr ip;
	unsigned long bits;

	if (!slash || slash - cidr >= (long)sizeof(address) || !slash[1] || strlen(slash) > 4 ||
	    slash[1 + strspn(slash + 1, "0123456789")])
		return fail("\"%s\" is not a range such as 192.168.0.0/16", cidr);
	snprintf(address, sizeof(address), "%.*s", (int)(slash - cidr), cidr);
	if (address_parse(address, &ip))
		return -1;
	bits = strtoul(slash + 1, NULL, 10) + (strchr(address, ':') ? 0 : NETISO_MAPPED_BITS);
	if (bits > 128)
		return fail("%s: the prefix is longer than the address", cidr);
	range = range_around(&ip, bits);
	if (!IN6_ARE_ADDR_EQUAL(&range.prefix, &ip))
		return fail("%s has bits set after its prefix (did you mean %s?)", cidr,
			    range_format(&range).text);
	if (wanted_count == sizeof(wanted) / sizeof(*wanted))
		return fail("a node can have at most %zu ranges in --no-masquerade", wanted_count);
	wanted[wanted_count++] = (struct exempt_key){ .bits = bits, .prefix = ip };
	return 0;
}

static bool is_wanted(const struct exempt_key *key)
{
	for (size_t i = 0; i < wanted_count; i++) {
		if (!memcmp(&wanted[i], key, sizeof(*key)))
			return true;
	}
	return false;
}

/* A range that stays is never missing. */
static int replace_ranges(int map)
{
	struct exempt_key present[EDGE_MAX_EXEMPT];
	size_t count = 0;

	while (count < EDGE_MAX_EXEMPT &&
	       !bpf_map_get_next_key(map, count ? &present[count - 1] : NULL, &present[count]))
		count++;
	while (count--) {
		if (!is_wanted(&present[count]) && bpf_map_delete_elem(map, &present[count]))
			return -1;
	}
	for (size_t i = 0; i < wanted_count; i++) {
		__u32 is4 = address_is4(&wanted[i].prefix);

		if (bpf_map_update_elem(map, &wanted[i], &is4, BPF_ANY))
			return -1;
	}
	return 0;
}

int exempt_apply(void)
{
	int map, err;

	if (!wanted_count)
		return 0;
	map = edge_map("exempt");
	if (map < 0)
		return -1;
	err = replace_ranges(map) ? fail("cannot record --no-masquerade: %m") : 0;
	close(map);
	return err;
}
