// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "policy/compile.h"

#include "policy/file/memory.h"

typedef unsigned __int128 place;

#define LAST_PLACE (~(place)0)
#define FIRST_IPV4 ((place)0xffff << 32)
#define LAST_IPV4 (FIRST_IPV4 | UINT32_MAX)

_Static_assert(2 * POLICY_MAX_PORT_RANGES < PAGE_KEYS * PAGE_KEYS &&
		       2 * POLICY_MAX_RULES + 2 < PAGE_KEYS * PAGE_KEYS,
	       "a dimension has one page of index");
_Static_assert(POLICY_MAX_RULES <= 64 * 64, "a row has one word of summary");

struct builder {
	struct compiled *out;
	size_t used; /* words */
	__u32 row_words;
	struct span {
		place first, last;
		size_t rule;
	} * spans; /* of the dimension being built */
	size_t span_count;
};

/* Returns the offset of @count zeroed words. */
static __u32 take_words(struct builder *builder, size_t count)
{
	size_t start = builder->used;

	builder->used += count;
	while (builder->out->page_count * PAGE_WORDS < builder->used)
		(void)append(builder->out->pages, builder->out->page_count);
	return start;
}

static __u32 take_pages(struct builder *builder, size_t count)
{
	builder->used = builder->out->page_count * PAGE_WORDS;
	return take_words(builder, count * PAGE_WORDS) / PAGE_WORDS;
}

static __u64 *word_at(const struct builder *builder, size_t offset)
{
	return &builder->out->pages[offset / PAGE_WORDS].words[offset % PAGE_WORDS];
}

static void add_to_row(const struct builder *builder, size_t row, size_t rule)
{
	*word_at(builder, row) |= 1ULL << rule / 64;
	*word_at(builder, row + 1 + rule / 64) |= 1ULL << rule % 64;
}

static void add_span(struct builder *builder, size_t rule, place first, place last)
{
	*append(builder->spans, builder->span_count) = (struct span){ first, last, rule };
}

static int by_place(const void *a, const void *b)
{
	place one = *(const place *)a, other = *(const place *)b;

	return (one > other) - (one < other);
}

/* The first place of each interval, in order. */
static size_t cut(const struct builder *builder, place *starts)
{
	size_t count = 1, kept = 1;

	starts[0] = 0;
	for (size_t i = 0; i < builder->span_count; i++) {
		starts[count++] = builder->spans[i].first;
		/* Past the last place this is 0, which is there anyway. */
		starts[count++] = builder->spans[i].last + 1;
	}
	qsort(starts, count, sizeof(*starts), by_place);
	for (size_t i = 1; i < count; i++) {
		if (starts[i] != starts[kept - 1])
			starts[kept++] = starts[i];
	}
	return kept;
}

static void fill_page(union page *page, const place *starts, size_t count, size_t stride)
{
	for (size_t i = 0; i < PAGE_KEYS; i++) {
		place start = i * stride < count ? starts[i * stride] : LAST_PLACE;

		page->points[i] = (struct point){ start >> 64, start };
	}
}

/* Uses the spans up. */
static struct dimension finish_dimension(struct builder *builder)
{
	place *starts = must(calloc(2 * builder->span_count + 1, sizeof(*starts)));
	size_t count = cut(builder, starts), leaves = (count + PAGE_KEYS - 1) / PAGE_KEYS;
	struct dimension dimension = { .index = take_pages(builder, 1 + leaves), .count = count };

	fill_page(&builder->out->pages[dimension.index], starts, count, PAGE_KEYS);
	for (size_t leaf = 0; leaf < leaves; leaf++)
		fill_page(&builder->out->pages[dimension.index + 1 + leaf],
			  starts + leaf * PAGE_KEYS, count - leaf * PAGE_KEYS, 1);

	dimension.rows = take_words(builder, count * builder->row_words);
	for (size_t i = 0; i < builder->span_count; i++) {
		const struct span *span = &builder->spans[i];
		const place *start = bsearch(&span->first, starts, count, sizeof(*starts),
					     by_place);

		for (size_t at = start - starts; at < count && starts[at] <= span->last; at++)
			add_to_row(builder, dimension.rows + at * builder->row_words, span->rule);
	}
	free(starts);
	builder->span_count = 0;
	return dimension;
}

static place place_of_address(const struct in6_addr *ip)
{
	place result = 0;

	for (size_t i = 0; i < sizeof(*ip); i++)
		result = result << 8 | ip->s6_addr[i];
	return result;
}

static void add_cidr(struct builder *builder, size_t rule, const struct netiso_range *cidr)
{
	place first = place_of_address(&cidr->prefix);
	place last = first | ~place_of_address(&cidr->mask);

	/* An IPv6 range such as ::/0 does not take IPv4 in. */
	if (first >= FIRST_IPV4 || last < LAST_IPV4) {
		add_span(builder, rule, first, last);
		return;
	}
	add_span(builder, rule, first, FIRST_IPV4 - 1);
	if (last > LAST_IPV4)
		add_span(builder, rule, LAST_IPV4 + 1, last);
}

static struct dimension compile_peers(struct builder *builder, const struct rule_list *list)
{
	for (size_t i = 0; i < list->count; i++) {
		if (list->rules[i].has_cidr)
			add_cidr(builder, i, &list->rules[i].cidr);
		else if (!list->rules[i].fqdn)
			add_span(builder, i, 0, LAST_PLACE);
	}
	return finish_dimension(builder);
}

static struct dimension compile_ports(struct builder *builder, const struct rule_list *list,
				      enum protocol protocol)
{
	for (size_t i = 0; i < list->count; i++) {
		const struct rule *rule = &list->rules[i];

		if (rule->has_protocol && rule->protocol != protocol)
			continue;
		if (!rule->port_count)
			add_span(builder, i, 0, LAST_PLACE);
		for (size_t j = 0; j < rule->port_count && protocol != PROTOCOL_ICMP; j++)
			add_span(builder, i, rule->ports[j].first, rule->ports[j].last);
	}
	return finish_dimension(builder);
}

static struct trie_entry *add_entry(struct builder *builder, size_t bytes)
{
	struct trie_entry *entry = append(builder->out->entries, builder->out->entry_count);

	entry->prefix.bits = 8 * bytes;
	return entry;
}

static struct dimension compile_programs(struct builder *builder, const struct rule_list *list)
{
	for (size_t i = 0; i < list->count; i++) {
		const struct rule *rule = &list->rules[i];
		place program = (place)rule->program.high << 64 | rule->program.low;
		struct trie_entry *entry;

		if (!rule->binary) {
			add_span(builder, i, 0, LAST_PLACE);
		} else if (program) {
			add_span(builder, i, program, program);
			entry = add_entry(builder, 1 + sizeof(rule->program));
			entry->prefix.text[0] = PREFIX_PROGRAM;
			memcpy(&entry->prefix.text[1], &rule->program, sizeof(rule->program));
			builder->out->flags |= POLICY_HAS_PROGRAMS;
		}
	}
	return finish_dimension(builder);
}

static struct rule_table compile_rules(struct builder *builder, const struct rule_list *list)
{
	struct rule_table table = { .row_words = 1 + (list->count + 63) / 64 };

	builder->row_words = table.row_words;
	table.peers = compile_peers(builder, list);
	table.programs = compile_programs(builder, list);
	for (int protocol = 0; protocol < PROTOCOLS; protocol++)
		table.ports[protocol] = compile_ports(builder, list, protocol);
	table.rules = take_words(builder, list->count);
	for (size_t i = 0; i < list->count; i++)
		*word_at(builder, table.rules + i) = 2ULL * list->rules[i].line +
						     list->rules[i].deny;
	return table;
}

/* A rule that denies only some uses of a name leaves its lookup to later ones. */
static bool decides_lookup(const struct rule *rule)
{
	return !rule->deny || (!rule->port_count && !rule->has_protocol && !rule->binary);
}

/* What holds for the names whose longest match is @pattern. */
static void compile_pattern(struct builder *builder, const struct rule_list *egress,
			    const char *pattern, bool listed)
{
	struct meaning meaning = { .access = listed || egress->default_allow };
	size_t length = strlen(pattern);
	bool wild = *pattern == '*';
	struct trie_entry *entry;

	for (size_t i = 0; i < egress->count; i++) {
		const struct rule *rule = &egress->rules[i];

		if (!rule->fqdn || !pattern_covers(rule->fqdn, pattern))
			continue;
		meaning.row = meaning.row ?: take_words(builder, builder->row_words);
		add_to_row(builder, meaning.row, i);
		if (!meaning.rule && decides_lookup(rule))
			meaning = (struct meaning){ !rule->deny, meaning.row, i + 1, rule->line };
	}
	entry = add_entry(builder, wild ? length : length + 2);
	entry->meaning = meaning;
	entry->prefix.text[0] = PREFIX_NAME;
	for (size_t i = 0; i < length - wild; i++)
		entry->prefix.text[1 + i] = pattern[length - 1 - i];
}

static bool is_listed(const struct policy *policy, const char *pattern)
{
	for (size_t i = 0; i < policy->lookup_count; i++) {
		if (pattern_covers(policy->lookups[i], pattern))
			return true;
	}
	return false;
}

static void compile_names(struct builder *builder, const struct policy *policy)
{
	const struct rule_list *egress = &policy->network[EGRESS];
	bool named = policy->lookup_count;

	for (size_t i = 0; i < policy->lookup_count; i++)
		compile_pattern(builder, egress, policy->lookups[i], true);
	for (size_t i = 0; i < egress->count; i++) {
		const struct rule *rule = &egress->rules[i];

		if (!rule->fqdn)
			continue;
		compile_pattern(builder, egress, rule->fqdn,
				!decides_lookup(rule) && is_listed(policy, rule->fqdn));
		named = true;
	}
	if (named)
		builder->out->flags |= POLICY_HAS_NAMES;
	if (policy->resolver_count && (named || policy->alert || !egress->default_allow))
		builder->out->flags |= POLICY_CHECKS_LOOKUPS;
}

/* The first @length bytes of @path, for all that is below them or, if @exact, for that object. */
static void compile_path(struct builder *builder, const struct policy *policy, const char *path,
			 size_t length, bool exact)
{
	struct trie_entry *entry = add_entry(builder, length + 1 + exact);
	struct meaning *meaning = &entry->meaning;
	char folder[POLICY_MAX_PATH + 1];
	size_t nearest = 0;

	snprintf(folder, sizeof(folder), "%.*s", (int)length ?: 1, path);
	*(char *)mempcpy(entry->prefix.text, path, length) = '/';
	for (size_t i = 0; i < policy->file_count; i++) {
		const struct file_rule *rule = &policy->files[i];

		if (path_covers(rule->path, folder)) {
			meaning->access |= rule->access;
			if (strlen(rule->path) > nearest) {
				nearest = strlen(rule->path);
				meaning->rule = i + 1;
				meaning->line = rule->line;
			}
		} else if (exact && path_covers(folder, rule->path)) {
			meaning->access |= rule->access << ACCESS_BELOW_SHIFT;
		}
	}
	if (meaning->access & ACCESS_READ)
		meaning->access |= ACCESS_LIST;
}

static void compile_files(struct builder *builder, const struct policy *policy)
{
	const char *previous = "";

	for (size_t i = 0; i < policy->file_count; i++) {
		const char *path = policy->files[i].path;

		compile_path(builder, policy, path, path[1] ? strlen(path) : 0, false);
		for (size_t length = 1; path[length]; length++) {
			if (path[length] == '/' && strncmp(previous, path, length + 1))
				compile_path(builder, policy, path, length, true);
		}
		previous = path;
	}
}

void policy_compile(const struct policy *policy, struct compiled *out)
{
	struct builder builder = { .out = out };
	struct table_header header = {
		.sockets = policy->sockets,
		.capabilities = policy->capabilities,
		.min_ttl = policy->min_ttl,
		.resolver_count = policy->resolver_count,
	};

	*out = (struct compiled){
		.flags = (policy->network[EGRESS].default_allow ? 0 : POLICY_DENIES(EGRESS)) |
			 (policy->network[INGRESS].default_allow ? 0 : POLICY_DENIES(INGRESS)) |
			 (policy->alert ? POLICY_ALERTS : 0) |
			 (policy->audit_all ? POLICY_AUDITS_ALL : 0) |
			 (policy->has_sockets ? POLICY_HAS_SOCKETS : 0) |
			 (policy->has_capabilities ? POLICY_HAS_CAPABILITIES : 0) |
			 (policy->has_files ? POLICY_HAS_FILES : 0),
	};
	take_pages(&builder, 1);
	header.directions[INGRESS] = compile_rules(&builder, &policy->network[INGRESS]);
	/* Last, since the rows of names are as wide as its. */
	header.directions[EGRESS] = compile_rules(&builder, &policy->network[EGRESS]);
	compile_names(&builder, policy);
	compile_files(&builder, policy);
	memcpy(header.resolvers, policy->resolvers, sizeof(header.resolvers));
	out->pages[0].header = header;
	free(builder.spans);
}

void compiled_free(struct compiled *compiled)
{
	free(compiled->pages);
	free(compiled->entries);
}
