// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* The keys of a policy file. policy.schema.json describes the same, and a test compares the two. */
#include "policy/file/denials.h"
#include "policy/file/memory.h"
#include "policy/file/values.h"

/* A list of these ends with an empty one. */
struct key {
	const char *name;
	void (*read)(struct value value, void *into);
};

static struct value child(struct value parent, size_t index)
{
	return (struct value){ parent.critic, parent.key, &parent.item->children[index] };
}

static void unknown_key(struct value key, const struct key *keys)
{
	char choices[160] = "", *end = choices;

	for (const struct key *known = keys; known->name; known++)
		end += sprintf(end, "%s%s", known == keys ? "" : ", ", known->name);
	bad_value(key, "unknown key \"%.80s\" in %s; the keys are %s", key.item->text ?: "",
		  key.key, choices);
}

static void read_map(struct value map, const struct key *keys, void *into)
{
	unsigned int seen = 0;

	if (map.item->kind != ITEM_MAP) {
		bad_value(map, "%s: expected keys and values, such as \"%s: ...\"", map.key,
			  keys->name);
		return;
	}
	for (size_t i = 0; i < map.item->count; i += 2) {
		struct value key = child(map, i), value = child(map, i + 1);
		const struct key *known = keys;

		while (known->name && strcasecmp(known->name, key.item->text ?: ""))
			known++;
		value.key = known->name;
		if (!known->name) {
			unknown_key(key, keys);
		} else if (seen & 1U << (known - keys)) {
			bad_value(key, "%s is given twice", known->name);
		} else {
			seen |= 1U << (known - keys);
			known->read(value, into);
		}
	}
}

/* A single value stands for a list of one. */
static void read_list(struct value list, size_t limit, void (*read)(struct value, void *),
		      void *into)
{
	if (list.item->kind == ITEM_TEXT)
		read(list, into);
	else if (list.item->kind != ITEM_LIST)
		bad_value(list, "%s: expected a list, with \"-\" before each item, or [] for none",
			  list.key);
	else if (list.item->count > limit)
		bad_value(child(list, limit), "%s: more than %zu items", list.key, limit);
	else
		for (size_t i = 0; i < list.item->count; i++)
			read(child(list, i), into);
}

/* For where an empty list could mean either all or none. */
static void read_some(struct value list, size_t limit, void (*read)(struct value, void *),
		      void *into)
{
	if (list.item->kind == ITEM_NOTHING || (list.item->kind == ITEM_LIST && !list.item->count))
		bad_value(list, "%s: the list is empty", list.key);
	else
		read_list(list, limit, read, into);
}

static void read_flag(struct value value, const struct word *words, bool *flag)
{
	int word;

	if (read_word(value, words, &word))
		*flag = word;
}

static void rule_action(struct value value, void *into)
{
	bool allow = true;

	read_flag(value, action_words, &allow);
	((struct rule *)into)->deny = !allow;
}

static void rule_cidr(struct value value, void *into)
{
	struct rule *rule = into;

	rule->has_cidr = read_cidr(value, &rule->cidr);
}

static void rule_fqdn(struct value value, void *into)
{
	((struct rule *)into)->fqdn = read_pattern(value);
}

static void rule_port(struct value value, void *into)
{
	struct rule *rule = into;

	read_ports(value, append(rule->ports, rule->port_count));
}

static void rule_ports(struct value value, void *into)
{
	read_some(value, POLICY_MAX_PORT_RANGES, rule_port, into);
}

static void rule_protocol(struct value value, void *into)
{
	struct rule *rule = into;
	int protocol = 0;

	rule->has_protocol = read_word(value, protocol_words, &protocol);
	rule->protocol = protocol;
}

static void rule_binary(struct value value, void *into)
{
	((struct rule *)into)->binary = read_path(value);
}

struct rule_reader {
	struct rule_list *list;
	enum direction direction;
	size_t port_count;
};

static void read_rule(struct value value, void *into)
{
	static const struct key keys[] = {
		{ "cidr", rule_cidr },
		{ "fqdn", rule_fqdn },
		{ "ports", rule_ports },
		{ "protocol", rule_protocol },
		{ "binary", rule_binary },
		{ "action", rule_action },
		{},
	};
	struct rule_reader *reader = into;
	struct rule *rule = append(reader->list->rules, reader->list->count);
	unsigned int before = value.critic->mistakes;
	bool icmp;

	rule->line = value.item->line;
	read_map(value, keys, rule);
	if (value.critic->mistakes != before)
		return;
	icmp = rule->has_protocol && rule->protocol == PROTOCOL_ICMP;
	if (!rule->has_cidr && !rule->fqdn && !rule->ports && !rule->has_protocol && !rule->binary)
		bad_value(value, "this rule would match everything; use \"default\" for that");
	else if (rule->has_cidr && rule->fqdn)
		bad_value(value, "a rule has either cidr or fqdn; make it two rules");
	else if (reader->direction == INGRESS && rule->fqdn)
		bad_value(value, "fqdn works only for egress");
	else if (reader->direction == INGRESS && icmp)
		bad_value(value, "icmp works only for egress; the kernel answers pings to a pod");
	else if (icmp && rule->ports)
		bad_value(value, "icmp has no ports");
	else if (reader->port_count <= POLICY_MAX_PORT_RANGES &&
		 (reader->port_count += rule->port_count) > POLICY_MAX_PORT_RANGES)
		bad_value(value, "%s: more than %d ports and ranges in all", value.key,
			  POLICY_MAX_PORT_RANGES);
}

static void read_rules(struct value value, struct policy *policy, enum direction direction)
{
	struct rule_reader reader = { .list = &policy->network[direction], .direction = direction };

	/* This is what is left when the last rule is commented out. */
	if (value.item->kind != ITEM_NOTHING)
		read_list(value, POLICY_MAX_RULES, read_rule, &reader);
}

static void policy_egress(struct value value, void *into)
{
	read_rules(value, into, EGRESS);
}

static void policy_ingress(struct value value, void *into)
{
	read_rules(value, into, INGRESS);
}

static void default_egress(struct value value, void *into)
{
	read_flag(value, action_words, &((struct policy *)into)->network[EGRESS].default_allow);
}

static void default_ingress(struct value value, void *into)
{
	read_flag(value, action_words, &((struct policy *)into)->network[INGRESS].default_allow);
}

static void policy_default(struct value value, void *into)
{
	static const struct key keys[] = {
		{ "egress", default_egress },
		{ "ingress", default_ingress },
		{},
	};
	struct policy *policy = into;

	if (value.item->kind == ITEM_MAP) {
		read_map(value, keys, policy);
	} else {
		default_egress(value, policy);
		policy->network[INGRESS].default_allow = policy->network[EGRESS].default_allow;
	}
}

static void dns_resolver(struct value value, void *into)
{
	struct policy *policy = into;
	struct in6_addr *address = &policy->resolvers[policy->resolver_count++];

	if (read_address(value, address) &&
	    (IN6_IS_ADDR_V4MAPPED(address) ? address->s6_addr[12] == IN_LOOPBACKNET :
					     IN6_IS_ADDR_LOOPBACK(address)))
		bad_value(value,
			  "resolvers: %s is on the pod's own loopback, so it cannot be trusted",
			  value.item->text);
}

static void dns_resolvers(struct value value, void *into)
{
	((struct policy *)into)->has_resolvers = true;
	read_list(value, POLICY_MAX_RESOLVERS, dns_resolver, into);
}

static void dns_lookup(struct value value, void *into)
{
	struct policy *policy = into;
	char *pattern = read_pattern(value);

	*append(policy->lookups, policy->lookup_count) = pattern;
}

static void dns_lookups(struct value value, void *into)
{
	read_list(value, POLICY_MAX_RULES, dns_lookup, into);
}

static void dns_min_ttl(struct value value, void *into)
{
	read_number(value, POLICY_MAX_TTL, &((struct policy *)into)->min_ttl);
}

static void policy_dns(struct value value, void *into)
{
	static const struct key keys[] = {
		{ "resolvers", dns_resolvers },
		{ "lookups", dns_lookups },
		{ "min_ttl", dns_min_ttl },
		{},
	};

	read_map(value, keys, into);
}

static void add_family(struct value value, void *into)
{
	int family;

	if (read_word(value, family_words, &family))
		((struct policy *)into)->sockets |= 1ULL << family;
}

static void policy_sockets(struct value value, void *into)
{
	((struct policy *)into)->has_sockets = true;
	read_list(value, POLICY_MAX_RULES, add_family, into);
}

static void add_capability(struct value value, void *into)
{
	int capability;

	if (read_capability(value, &capability))
		((struct policy *)into)->capabilities |= 1ULL << capability;
}

static void policy_capabilities(struct value value, void *into)
{
	((struct policy *)into)->has_capabilities = true;
	read_list(value, POLICY_MAX_RULES, add_capability, into);
}

static void file_path(struct value value, void *into)
{
	((struct file_rule *)into)->path = read_path(value);
}

static void add_access(struct value value, void *into)
{
	int access;

	if (read_word(value, access_words, &access))
		((struct file_rule *)into)->access |= access;
}

static void file_access(struct value value, void *into)
{
	read_some(value, POLICY_MAX_RULES, add_access, into);
}

static void read_file_rule(struct value value, void *into)
{
	static const struct key keys[] = { { "path", file_path }, { "access", file_access }, {} };
	struct policy *policy = into;
	struct file_rule *rule = append(policy->files, policy->file_count);
	unsigned int before = value.critic->mistakes;

	rule->line = value.item->line;
	read_map(value, keys, rule);
	if (value.critic->mistakes == before && (!rule->path || !rule->access))
		bad_value(value, "a rule for files needs both path and access");
}

static void policy_files(struct value value, void *into)
{
	((struct policy *)into)->has_files = true;
	read_list(value, POLICY_MAX_RULES, read_file_rule, into);
}

static void policy_mode(struct value value, void *into)
{
	read_flag(value, mode_words, &((struct policy *)into)->alert);
}

static void policy_audit(struct value value, void *into)
{
	read_flag(value, audit_words, &((struct policy *)into)->audit_all);
}

/* check_version() has read it. */
static void policy_version(struct value value __attribute__((unused)),
			   void *into __attribute__((unused)))
{
}

/* First, since the other keys of a later version would only give misleading complaints. */
static bool check_version(struct value root)
{
	for (size_t i = 0; root.item->kind == ITEM_MAP && i < root.item->count; i += 2) {
		struct value value = child(root, i + 1);
		unsigned int version;

		value.key = "version";
		if (strcasecmp(child(root, i).item->text ?: "", value.key))
			continue;
		if (!read_number(value, UINT16_MAX, &version))
			return false;
		if (version != POLICY_VERSION)
			return bad_value(value, "this is version %u, and this netiso knows only %d",
					 version, POLICY_VERSION);
	}
	return true;
}

static void check_resolvers(const struct policy *policy, struct critic *critic)
{
	const struct rule_list *egress = &policy->network[EGRESS];

	for (size_t i = 0; policy->has_resolvers && !policy->resolver_count && i < egress->count;
	     i++) {
		if (egress->rules[i].fqdn)
			mistake(critic, egress->rules[i].line,
				"fqdn needs a resolver, and the list of resolvers is empty");
	}
}

int policy_parse(struct policy *policy, const char *text, size_t size, policy_complaint *complain,
		 void *data)
{
	static const struct key keys[] = {
		{ "mode", policy_mode },
		{ "default", policy_default },
		{ "egress", policy_egress },
		{ "ingress", policy_ingress },
		{ "dns", policy_dns },
		{ "sockets", policy_sockets },
		{ "capabilities", policy_capabilities },
		{ "files", policy_files },
		{ "audit", policy_audit },
		{ "version", policy_version },
		{},
	};
	struct critic critic = { .complain = complain, .data = data };
	struct item root;
	struct value value = { &critic, "the policy", &root };

	*policy = (struct policy){ .min_ttl = POLICY_DEFAULT_MIN_TTL };
	if (document_read(&root, text, size, &critic) && check_version(value)) {
		read_map(value, keys, policy);
		check_resolvers(policy, &critic);
		if (!critic.mistakes)
			check_denials(policy, &critic);
	}
	document_free(&root);
	return critic.mistakes ? -1 : 0;
}
