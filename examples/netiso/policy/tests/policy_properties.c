// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <fnmatch.h>
#include <string.h>

#include "pod/address.h"
#include "policy/tests/native.h"
#include "policy/tests/properties.h"

/* After native.h, which supplies what it needs. */
#include "policy/bpf/match.h"

#define PROBES 64

static void count_complaint(void *count, unsigned int line, const char *cause)
{
	require(line >= 1 && *cause);
	++*(int *)count;
}

static bool parse(struct policy *policy, const char *text, size_t size)
{
	int complaints = 0, err = policy_parse(policy, text, size, count_complaint, &complaints);

	require(!err == !complaints);
	return !err;
}

static char *written(const struct policy *policy)
{
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	require(out && !policy_write(policy, out));
	fclose(out);
	return text;
}

static void check_round_trip(const struct policy *policy)
{
	char *first = written(policy), *second;
	struct policy again;

	require(parse(&again, first, strlen(first)));
	second = written(&again);
	require(!strcmp(first, second));
	policy_free(&again);
	free(first);
	free(second);
}

static bool matches(const struct rule *rule, const struct deed *deed, const char *name)
{
	struct netiso_range peer = range_around(&deed->peer, 128);
	bool port = !rule->port_count;

	for (size_t i = 0; i < rule->port_count && deed->protocol != PROTOCOL_ICMP; i++)
		port |= rule->ports[i].first <= deed->port && deed->port <= rule->ports[i].last;
	if (!port || (rule->has_protocol && rule->protocol != deed->protocol) ||
	    (rule->binary && memcmp(&rule->program, &deed->program, sizeof(rule->program))))
		return false;
	if (rule->fqdn)
		return name && !fnmatch(rule->fqdn, name, 0);
	return !rule->has_cidr || (range_contains(&rule->cidr, &peer) &&
				   address_is4(&rule->cidr.prefix) == address_is4(&deed->peer));
}

/* @name is NULL for an address that the pod has not looked up. */
static size_t first_match(const struct rule_list *list, const struct deed *deed, const char *name)
{
	size_t first = 0;

	while (first < list->count && !matches(&list->rules[first], deed, name))
		first++;
	return first;
}

static bool allows(const struct rule_list *list, const struct deed *deed, const char *name)
{
	size_t first = first_match(list, deed, name);

	return first < list->count ? !list->rules[first].deny : list->default_allow;
}

/* What a pod is refused, it is also refused if it hides the domain, the program or both. */
static void check_hiding(const struct rule_list *list, const struct deed *deed, const char *name)
{
	struct deed copy = *deed;

	copy.program = (struct point){};
	require(allows(list, deed, name) ||
		!(allows(list, deed, NULL) || allows(list, &copy, name) ||
		  allows(list, &copy, NULL)));
}

/* As the kernel's trie does it. */
static const struct meaning *longest_match(const struct compiled *compiled, const char *text)
{
	const struct trie_entry *best = NULL;

	for (size_t i = 0; i < compiled->entry_count; i++) {
		const struct trie_entry *entry = &compiled->entries[i];

		if (!memcmp(entry->prefix.text, text, entry->prefix.bits / 8) &&
		    (!best || entry->prefix.bits >= best->prefix.bits))
			best = entry;
	}
	return best ? &best->meaning : NULL;
}

static bool may_look_up(const struct policy *policy, const char *name)
{
	const struct rule_list *egress = &policy->network[EGRESS];
	bool listed = false;

	for (size_t i = 0; i < egress->count; i++) {
		const struct rule *rule = &egress->rules[i];

		if (rule->fqdn && !fnmatch(rule->fqdn, name, 0) &&
		    (!rule->deny || !(rule->port_count || rule->has_protocol || rule->binary)))
			return !rule->deny;
	}
	for (size_t i = 0; i < policy->lookup_count; i++)
		listed |= !fnmatch(policy->lookups[i], name, 0);
	return listed || egress->default_allow;
}

static void check_deed(const struct policy *policy, const struct compiled *compiled,
		       const struct deed *deed, const char *name)
{
	const struct rule_list *list = &policy->network[deed->operation];
	struct match match = { .table.cgroup = (uintptr_t)compiled };
	char backwards[PREFIX_BYTES] = { PREFIX_NAME };
	const struct meaning *meaning;
	size_t expected = first_match(list, deed, name);

	for (size_t i = 0, length = strlen(name); i < length; i++)
		backwards[1 + i] = name[length - 1 - i];
	meaning = longest_match(compiled, backwards);
	require((meaning ? meaning->access & NAME_MAY_BE_LOOKED_UP :
			   policy->network[EGRESS].default_allow) == may_look_up(policy, name));

	require(start_match(&match, deed));
	match.peer_row = meaning && deed->operation == EGRESS ? meaning->row : 0;
	if (match.peer_row)
		try_rows(&match);
	require(match.first == (expected < list->count ? expected : NO_RULE));
	require(match.first == NO_RULE || (match.line == list->rules[expected].line &&
					   match.denies == list->rules[expected].deny));
}

/* An end of @cidr, or the address next to it. */
static struct in6_addr edge_of(const struct netiso_range *cidr, unsigned int choice)
{
	struct in6_addr ip = cidr->prefix;
	int carry = (int)(choice / 2 % 3) - 1;

	for (int i = 15; i >= 0; i--) {
		int byte = (ip.s6_addr[i] | (choice % 2 ? (__u8)~cidr->mask.s6_addr[i] : 0)) +
			   carry;

		ip.s6_addr[i] = byte;
		carry = (byte > UINT8_MAX) - (byte < 0);
	}
	return ip;
}

/* Each probe takes its parts from the edges of one rule, or now and then of another. */
static void check_direction(const struct policy *policy, const struct compiled *compiled,
			    enum direction direction)
{
	static const char *const starts[] = { "", "a", "a.", "b.a." };
	const struct rule_list *list = &policy->network[direction];
	unsigned int seed = 1;

	for (int probe = 0; list->count && probe < PROBES; probe++) {
		const struct rule *rule = &list->rules[rand_r(&seed) % list->count];
		const struct rule *other = probe % 4 ? rule :
						       &list->rules[rand_r(&seed) % list->count];
		const char *pattern = rule->fqdn ?: "a";
		struct deed deed = {
			.operation = direction,
			.protocol = rand_r(&seed) % PROTOCOLS,
			.peer = edge_of(&rule->cidr, rand_r(&seed)),
			.program = { 1, other->program.low },
		};
		char name[POLICY_MAX_NAME + 1];

		if (other->port_count && deed.protocol != PROTOCOL_ICMP) {
			const struct port_range *range = &other->ports[probe % other->port_count];

			deed.port = (probe & 8 ? range->first : range->last) + rand_r(&seed) % 3 -
				    1;
		}
		snprintf(name, sizeof(name), "%s%s", starts[rand_r(&seed) % 4],
			 pattern + strspn(pattern, "*."));
		check_deed(policy, compiled, &deed, name);
		check_hiding(list, &deed, name);
	}
}

static void check_files(const struct policy *policy, const struct compiled *compiled)
{
	static const char *const endings[] = { "/", "x/", "/x/" };

	for (size_t probe = 0; policy->file_count && probe < PROBES; probe++) {
		const char *start = policy->files[probe % policy->file_count].path;
		char path[2 * PREFIX_BYTES] = "", folder[PREFIX_BYTES];
		const struct meaning *meaning;
		unsigned int expected = 0;

		snprintf(path, sizeof(path), "%s%s", start, endings[probe % 3]);
		for (size_t i = 0; i < policy->file_count; i++) {
			snprintf(folder, sizeof(folder), "%s/", policy->files[i].path);
			if (!strcmp(folder, "//") || !strncmp(folder, path, strlen(folder)))
				expected |= policy->files[i].access;
		}
		expected |= expected & ACCESS_READ ? ACCESS_LIST : 0;
		meaning = longest_match(compiled, path);
		require((meaning ? meaning->access % (1 << ACCESS_BELOW_SHIFT) : 0) == expected);
	}
}

bool check_policy_text(const char *text, size_t size)
{
	struct compiled compiled;
	struct policy policy;
	bool accepted = parse(&policy, text, size);

	if (accepted) {
		check_round_trip(&policy);
		for (int direction = 0; direction < DIRECTIONS; direction++) {
			for (size_t i = 0; i < policy.network[direction].count; i++) {
				struct rule *rule = &policy.network[direction].rules[i];

				rule->program = (struct point){ 1, strlen(rule->binary ?: "") };
			}
		}
		policy_compile(&policy, &compiled);
		check_direction(&policy, &compiled, EGRESS);
		check_direction(&policy, &compiled, INGRESS);
		check_files(&policy, &compiled);
		compiled_free(&compiled);
	}
	policy_free(&policy);
	return accepted;
}
