// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "policy/file/denials.h"

#include "pod/address.h"

static bool share_a_port(const struct rule *a, const struct rule *b)
{
	for (size_t i = 0; i < a->port_count; i++) {
		for (size_t j = 0; j < b->port_count; j++) {
			if (a->ports[i].first <= b->ports[j].last &&
			    b->ports[j].first <= a->ports[i].last)
				return true;
		}
	}
	return !a->port_count || !b->port_count;
}

static bool takes_protocol(const struct rule *rule, enum protocol protocol)
{
	if (rule->has_protocol)
		return rule->protocol == protocol;
	return protocol != PROTOCOL_ICMP || !rule->port_count;
}

static bool share_a_protocol(const struct rule *a, const struct rule *b)
{
	for (int protocol = 0; protocol < PROTOCOLS; protocol++) {
		if (takes_protocol(a, protocol) && takes_protocol(b, protocol))
			return true;
	}
	return false;
}

/* A domain can have any address. */
static bool share_a_peer(const struct rule *a, const struct rule *b)
{
	if (!a->has_cidr || !b->has_cidr)
		return true;
	return address_is4(&a->cidr.prefix) == address_is4(&b->cidr.prefix) &&
	       (range_contains(&a->cidr, &b->cidr) || range_contains(&b->cidr, &a->cidr));
}

static const char *way_round(bool by_address)
{
	return by_address ? "by connecting to the address" : "with a copy of the program";
}

static void check_denial(const struct rule_list *list, const struct rule *denial,
			 struct critic *critic)
{
	if (list->default_allow) {
		mistake(critic, denial->line,
			"the pod could get round this rule %s, since the default is allow; deny by cidr or ports, or allow by %s under \"default: deny\"",
			way_round(denial->fqdn), denial->fqdn ? "fqdn" : "binary");
		return;
	}
	for (const struct rule *rule = denial + 1; rule < list->rules + list->count; rule++) {
		bool by_address = denial->fqdn && !rule->fqdn;

		if (rule->deny || !(by_address || (denial->binary && !rule->binary)) ||
		    !share_a_protocol(denial, rule) || !share_a_peer(denial, rule) ||
		    !share_a_port(denial, rule))
			continue;
		mistake(critic, denial->line,
			"the pod could get round this rule %s, since the rule on line %u allows that with no %s; narrow that rule, or put it first",
			way_round(by_address), rule->line, by_address ? "fqdn" : "binary");
		return;
	}
}

void check_denials(const struct policy *policy, struct critic *critic)
{
	for (int direction = 0; direction < DIRECTIONS; direction++) {
		const struct rule_list *list = &policy->network[direction];

		for (size_t i = 0; i < list->count; i++) {
			const struct rule *rule = &list->rules[i];

			if (rule->deny && (rule->fqdn || rule->binary))
				check_denial(list, rule, critic);
		}
	}
}
