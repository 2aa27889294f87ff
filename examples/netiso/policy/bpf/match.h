/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/*
 * Finding the rule that decides, in a table as table.h lays it out. The tests compile this for the
 * host too, so whoever includes it supplies table_of(), page_of(), opaque() and bpf_loop().
 */
#ifndef NETISO_POLICY_BPF_MATCH_H
#define NETISO_POLICY_BPF_MATCH_H

#include "policy/shared.h"

#define NO_RULE 0xffffffff

struct match {
	struct table_key table;
	__u32 peer_row, port_row, program_row;
	__u32 rules;
	__u64 words_left;
	__u32 first; /* the index of the earliest rule so far */
	__u32 line;
	__u32 denies;
};

static __always_inline __u64 word_at(void *table, __u32 offset)
{
	const union page *page = page_of(table, offset / PAGE_WORDS);

	return page ? page->words[offset % PAGE_WORDS] : 0;
}

#define FEW_KEYS 8

/* Halves the @span points from @at until @left remain, and returns where those start. */
static __always_inline __u64 bisect(const union page *page, __u64 at, int span, int left,
				    struct point point)
{
#pragma GCC unroll 4
	for (int step = span / 2; step >= left; step /= 2) {
		const struct point *middle = &page->points[(at + step) % PAGE_KEYS];

		if (middle->high < point.high ||
		    (middle->high == point.high && middle->low <= point.low))
			at += step;
		at = opaque(at);
	}
	return at;
}

/* The last of the first @count points of @page that is not above @point. */
static __always_inline __u32 search_page(const union page *page, __u32 count, struct point point)
{
	__u64 at = count > FEW_KEYS ? bisect(page, 0, PAGE_KEYS, FEW_KEYS, point) : opaque(0);

	at = bisect(page, at, FEW_KEYS, 1, point);
	/* The rest of a page is filled with the highest point. */
	return at < count ? at : count - 1;
}

/* The offset of the row of @point, or 0. */
static __always_inline __u32 row_of(void *table, const struct rule_table *rules,
				    const struct dimension *dimension, struct point point)
{
	const union page *page;
	__u32 leaf = 0, before;

	/* No rule speaks of this dimension. */
	if (dimension->count == 1)
		return dimension->rows;
	if (dimension->count > PAGE_KEYS) {
		page = page_of(table, dimension->index);
		if (!page)
			return 0;
		leaf = search_page(page, (dimension->count + PAGE_KEYS - 1) / PAGE_KEYS, point);
	}
	page = page_of(table, dimension->index + 1 + leaf);
	if (!page)
		return 0;
	before = leaf * PAGE_KEYS;
	return dimension->rows +
	       (before + search_page(page, dimension->count - before, point)) * rules->row_words;
}

static __always_inline struct point point_of_address(const struct in6_addr *ip)
{
	return (struct point){
		(__u64)bpf_ntohl(ip->s6_addr32[0]) << 32 | bpf_ntohl(ip->s6_addr32[1]),
		(__u64)bpf_ntohl(ip->s6_addr32[2]) << 32 | bpf_ntohl(ip->s6_addr32[3]),
	};
}

/* The number of the lowest bit that is set, by counting those below it. */
static __always_inline __u32 lowest_bit(__u64 word)
{
	__u64 below = opaque((word & -word) - 1);

	below -= below >> 1 & 0x5555555555555555;
	below = (below & 0x3333333333333333) + (below >> 2 & 0x3333333333333333);
	return ((below + (below >> 4)) & 0x0f0f0f0f0f0f0f0f) * 0x0101010101010101 >> 56;
}

static __always_inline __u64 shared_word(void *table, const struct match *match, __u32 index)
{
	return word_at(table, match->peer_row + index) & word_at(table, match->port_row + index) &
	       word_at(table, match->program_row + index);
}

struct word_search {
	void *table;
	struct match *match;
};

static long try_word(__u32 step, void *data)
{
	struct word_search *search = data;
	struct match *match = search->match;
	__u32 index = lowest_bit(match->words_left);
	__u64 shared = shared_word(search->table, match, 1 + index), rule;

	match->words_left &= match->words_left - 1;
	if (!shared)
		return !match->words_left;
	index = 64 * index + lowest_bit(shared);
	if (index < match->first) {
		rule = word_at(search->table, match->rules + index);
		match->first = index;
		match->line = rule >> 1;
		match->denies = rule & 1;
	}
	return 1;
}

/* Takes the first rule in all three rows, if it is the earliest yet. */
static __always_inline void search_rows(void *table, struct match *match)
{
	struct word_search search = { table, match };

	match->words_left = shared_word(table, match, 0);
	if (match->words_left)
		bpf_loop(64, try_word, &search, 0);
}

/* Finds the rows of @deed, which is ingress or egress, and tries them. Returns whether it could. */
__noinline int start_match(struct match *match, const struct deed *deed)
{
	const struct rule_table *rules;
	const union page *first;
	__u64 protocol;
	void *table;

	if (!match || !deed)
		return false;
	table = table_of(&match->table);
	first = table ? page_of(table, 0) : NULL;
	protocol = deed->protocol;
	if (!first || protocol >= PROTOCOLS)
		return false;
	rules = &first->header.directions[opaque(deed->operation) % DIRECTIONS];
	match->first = NO_RULE;
	match->rules = rules->rules;
	match->port_row = row_of(table, rules, &rules->ports[opaque(protocol) % 4],
				 (struct point){ 0, deed->port });
	match->peer_row = row_of(table, rules, &rules->peers, point_of_address(&deed->peer));
	match->program_row = row_of(table, rules, &rules->programs, deed->program);
	if (!match->peer_row || !match->port_row || !match->program_row)
		return false;
	search_rows(table, match);
	return true;
}

/* Goes on with a match, one of whose rows has changed. Returns whether it found an earlier rule. */
__noinline int try_rows(struct match *match)
{
	__u32 before;
	void *table;

	table = match ? table_of(&match->table) : NULL;
	if (!table)
		return false;
	before = match->first;
	search_rows(table, match);
	return match->first != before;
}

#endif /* NETISO_POLICY_BPF_MATCH_H */
