// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* What a pod's resolv.conf means for its policy. */
#include <arpa/inet.h>
#include <ctype.h>
#include <unistd.h>

#include "pod/address.h"
#include "policy/file/memory.h"
#include "policy/file/values.h"
#include "policy/site.h"

#define BLANKS " \t\r"
#define BOM "\xef\xbb\xbf"
#define MAX_SEARCH_DOMAINS 32
#define MAX_BYTES 65536

struct resolv_conf {
	char text[MAX_BYTES + 1];
	const char *domains[MAX_SEARCH_DOMAINS];
	size_t domain_count;
	bool names_a_server;
};

static bool is_loopback(const struct in6_addr *ip)
{
	if (address_is4(ip))
		return ip->s6_addr[12] == IN_LOOPBACKNET || !ip->s6_addr32[3];
	return IN6_IS_ADDR_LOOPBACK(ip) || IN6_IS_ADDR_UNSPECIFIED(ip);
}

/* Pods reach a resolver on the host's loopback at the node's address. Returns whether @text is an address. */
static bool add_server(const struct site *site, struct policy *policy, const char *text)
{
	struct in6_addr ip;
	struct in_addr ip4;

	if (inet_aton(text, &ip4))
		ip = address_from(AF_INET, &ip4);
	else if (inet_pton(AF_INET6, text, &ip) != 1)
		return false;
	for (__u32 i = 0; is_loopback(&ip) && i < site->state->range_count; i++) {
		if (address_is4(&site->state->ranges[i].prefix) == address_is4(&ip))
			ip = range_gateway(&site->state->ranges[i]);
	}
	if (!policy->has_resolvers && !is_loopback(&ip) &&
	    policy->resolver_count < POLICY_MAX_RESOLVERS)
		policy->resolvers[policy->resolver_count++] = ip;
	return true;
}

static void read_domains(struct resolv_conf *conf, char **rest)
{
	char *domain;

	conf->domain_count = 0;
	while (conf->domain_count < MAX_SEARCH_DOMAINS && (domain = strtok_r(NULL, BLANKS, rest))) {
		for (char *c = domain; *c; c++)
			*c = (char)(*c == '.' && !c[1] ? '\0' : tolower((unsigned char)*c));
		if (is_plain_name(domain))
			conf->domains[conf->domain_count++] = domain;
	}
}

char *site_read_resolv_conf(const struct site *site)
{
	int fd = site_open_regular(site, "/etc/resolv.conf");
	char *text;

	if (fd < 0)
		return NULL;
	text = must(calloc(1, MAX_BYTES + 1));
	if (read(fd, text, MAX_BYTES) < 0)
		*text = '\0';
	close(fd);
	return text;
}

static void read_conf(const struct site *site, struct policy *policy, struct resolv_conf *conf)
{
	char *lines = conf->text, *line, *word, *rest;

	if (!strncmp(lines, BOM, strlen(BOM)))
		lines += strlen(BOM);
	while ((line = strsep(&lines, "\n"))) {
		line[strcspn(line, "#;")] = '\0';
		word = strtok_r(line, BLANKS, &rest) ?: line;
		if (!strcmp(word, "search") || !strcmp(word, "domain")) {
			read_domains(conf, &rest);
		} else if (!strcmp(word, "nameserver") && (word = strtok_r(NULL, BLANKS, &rest))) {
			conf->names_a_server |= add_server(site, policy, word);
		}
	}
	/* As the C library does. */
	if (!conf->names_a_server)
		add_server(site, policy, "127.0.0.1");
}

static void allow_in_each_domain(struct policy *policy, const struct resolv_conf *conf,
				 const char *stem, size_t length)
{
	/* That would be every name in those domains. */
	if (length == 1 && *stem == '*')
		return;
	for (size_t i = 0; i < conf->domain_count; i++) {
		char name[POLICY_MAX_NAME + 1], *copy;

		if (snprintf(name, sizeof(name), "%.*s.%s", (int)length, stem, conf->domains[i]) >
		    POLICY_MAX_NAME)
			continue;
		copy = must(strdup(name));
		*append(policy->lookups, policy->lookup_count) = copy;
	}
}

/* A C library gives up at the first refusal, so it has to be let through its search list. */
static void allow_searches(struct policy *policy, const struct resolv_conf *conf,
			   const char *pattern)
{
	size_t length = strlen(pattern);

	allow_in_each_domain(policy, conf, pattern, length);
	for (size_t i = 0; i < conf->domain_count; i++) {
		size_t ending = strlen(conf->domains[i]) + 1;

		if (length > ending && pattern[length - ending] == '.' &&
		    !strcmp(pattern + length - ending + 1, conf->domains[i]))
			allow_in_each_domain(policy, conf, pattern, length - ending);
	}
}

int site_find_resolvers(const struct site *site, struct policy *policy, const char *text)
{
	struct resolv_conf *conf = must(calloc(1, sizeof(*conf)));
	const struct rule_list *egress = &policy->network[EGRESS];
	size_t written = policy->lookup_count;
	int err = 0;

	snprintf(conf->text, sizeof(conf->text), "%s", text ?: "");
	read_conf(site, policy, conf);
	for (size_t i = 0; i < written && !egress->default_allow; i++)
		allow_searches(policy, conf, policy->lookups[i]);
	for (size_t i = 0; !err && i < egress->count; i++) {
		const struct rule *rule = &egress->rules[i];

		if (rule->fqdn && !policy->resolver_count)
			err = fail(
				"%s:%u: fqdn needs a resolver, and /etc/resolv.conf has none that the pod can reach; list one under dns.resolvers",
				site->label, rule->line);
		else if (rule->fqdn && !rule->deny && !egress->default_allow)
			allow_searches(policy, conf, rule->fqdn);
	}
	free(conf);
	return site->is_container ? 0 : err;
}
