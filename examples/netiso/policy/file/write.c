// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* A policy as text, with one rule a line. */
#include <yaml.h>

#include "pod/address.h"
#include "policy/file/memory.h"
#include "policy/file/values.h"

struct writer {
	yaml_emitter_t emitter;
	yaml_event_t event;
	bool failed;
};

/* @made is the result of the call that filled the event in. */
static void emit(struct writer *writer, int made)
{
	if (made && writer->failed)
		yaml_event_delete(&writer->event);
	else if (!made || !yaml_emitter_emit(&writer->emitter, &writer->event))
		writer->failed = true;
}

static void scalar(struct writer *writer, const char *text)
{
	/* Bare, it would read as no value. */
	bool plain = strcasecmp(text, "null");

	emit(writer,
	     yaml_scalar_event_initialize(&writer->event, NULL, NULL, (const yaml_char_t *)text, -1,
					  plain, true, YAML_ANY_SCALAR_STYLE));
}

static void pair(struct writer *writer, const char *key, const char *text)
{
	if (!text)
		return;
	scalar(writer, key);
	scalar(writer, text);
}

static void number_pair(struct writer *writer, const char *key, unsigned int number)
{
	char text[sizeof("4294967295")];

	snprintf(text, sizeof(text), "%u", number);
	pair(writer, key, text);
}

static void open_list(struct writer *writer, const char *key, bool one_line)
{
	scalar(writer, key);
	emit(writer, yaml_sequence_start_event_initialize(&writer->event, NULL, NULL, true,
							  one_line ? YAML_FLOW_SEQUENCE_STYLE :
								     YAML_BLOCK_SEQUENCE_STYLE));
}

static void close_list(struct writer *writer)
{
	emit(writer, yaml_sequence_end_event_initialize(&writer->event));
}

static void open_map(struct writer *writer, bool one_line)
{
	emit(writer, yaml_mapping_start_event_initialize(&writer->event, NULL, NULL, true,
							 one_line ? YAML_FLOW_MAPPING_STYLE :
								    YAML_BLOCK_MAPPING_STYLE));
}

static void close_map(struct writer *writer)
{
	emit(writer, yaml_mapping_end_event_initialize(&writer->event));
}

static void write_ports(struct writer *writer, const struct rule *rule)
{
	open_list(writer, "ports", true);
	for (size_t i = 0; i < rule->port_count; i++) {
		const struct port_range *range = &rule->ports[i];
		char text[sizeof("65535-65535")];

		if (range->first == range->last)
			snprintf(text, sizeof(text), "%u", range->first);
		else
			snprintf(text, sizeof(text), "%u-%u", range->first, range->last);
		scalar(writer, text);
	}
	close_list(writer);
}

static void write_rules(struct writer *writer, const char *key, const struct rule_list *list)
{
	open_list(writer, key, false);
	for (size_t i = 0; i < list->count; i++) {
		const struct rule *rule = &list->rules[i];

		open_map(writer, true);
		if (rule->deny)
			pair(writer, "action", "deny");
		if (rule->has_cidr)
			pair(writer, "cidr", range_format(&rule->cidr).text);
		pair(writer, "fqdn", rule->fqdn);
		if (rule->port_count)
			write_ports(writer, rule);
		if (rule->has_protocol)
			pair(writer, "protocol", word_for(protocol_words, rule->protocol));
		pair(writer, "binary", rule->binary);
		close_map(writer);
	}
	close_list(writer);
}

static void write_dns(struct writer *writer, const struct policy *policy)
{
	scalar(writer, "dns");
	open_map(writer, false);
	if (policy->has_resolvers) {
		open_list(writer, "resolvers", true);
		for (size_t i = 0; i < policy->resolver_count; i++)
			scalar(writer, address_format(&policy->resolvers[i]).text);
		close_list(writer);
	}
	open_list(writer, "lookups", false);
	for (size_t i = 0; i < policy->lookup_count; i++)
		scalar(writer, policy->lookups[i]);
	close_list(writer);
	number_pair(writer, "min_ttl", policy->min_ttl);
	close_map(writer);
}

static void write_files(struct writer *writer, const struct policy *policy)
{
	open_list(writer, "files", false);
	for (size_t i = 0; i < policy->file_count; i++) {
		open_map(writer, true);
		pair(writer, "path", policy->files[i].path);
		open_list(writer, "access", true);
		for (const struct word *word = access_words; word->text; word++) {
			if (policy->files[i].access & word->value)
				scalar(writer, word->text);
		}
		close_list(writer);
		close_map(writer);
	}
	close_list(writer);
}

static void write_confinement(struct writer *writer, const struct policy *policy)
{
	if (policy->has_sockets) {
		open_list(writer, "sockets", true);
		for (const struct word *word = family_words; word->text; word++) {
			if (policy->sockets >> word->value & 1)
				scalar(writer, word->text);
		}
		close_list(writer);
	}
	if (policy->has_capabilities) {
		open_list(writer, "capabilities", true);
		for (int capability = 0; capability < 64; capability++) {
			if (policy->capabilities >> capability & 1)
				scalar(writer, capability_name(capability).text);
		}
		close_list(writer);
	}
	if (policy->has_files)
		write_files(writer, policy);
}

int policy_write(const struct policy *policy, FILE *out)
{
	struct writer writer = {};

	if (!yaml_emitter_initialize(&writer.emitter))
		must(NULL);
	yaml_emitter_set_output_file(&writer.emitter, out);
	yaml_emitter_set_width(&writer.emitter, -1);
	emit(&writer, yaml_stream_start_event_initialize(&writer.event, YAML_UTF8_ENCODING));
	emit(&writer, yaml_document_start_event_initialize(&writer.event, NULL, NULL, NULL, true));
	open_map(&writer, false);
	number_pair(&writer, "version", POLICY_VERSION);
	pair(&writer, "mode", word_for(mode_words, policy->alert));
	pair(&writer, "audit", word_for(audit_words, policy->audit_all));
	scalar(&writer, "default");
	open_map(&writer, true);
	pair(&writer, "egress", word_for(action_words, policy->network[EGRESS].default_allow));
	pair(&writer, "ingress", word_for(action_words, policy->network[INGRESS].default_allow));
	close_map(&writer);
	write_rules(&writer, "egress", &policy->network[EGRESS]);
	write_rules(&writer, "ingress", &policy->network[INGRESS]);
	write_dns(&writer, policy);
	write_confinement(&writer, policy);
	close_map(&writer);
	emit(&writer, yaml_document_end_event_initialize(&writer.event, true));
	emit(&writer, yaml_stream_end_event_initialize(&writer.event));
	yaml_emitter_delete(&writer.emitter);
	return writer.failed ? fail("cannot write the policy") : 0;
}
