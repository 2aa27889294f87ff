// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "policy/describe.h"

#include <string.h>

#include "events/describe.h"
#include "pod/address.h"
#include "policy/file/values.h"

const char *const operation_names[OPERATIONS] = {
	"egress", "ingress", "lookup", "socket", "capability", "file", "mount", "tamper",
};
const char *const verdict_names[VERDICTS] = { "allow", "deny", "alert" };

static const struct word doubt_words[] = {
	{ "traced", DOUBT_TRACED },
	{ "new-code", DOUBT_NEW_CODE },
	{ "file-system", DOUBT_FILE_SYSTEM },
	{},
};

struct subject subject_name(const struct prefix *prefix)
{
	size_t length = strnlen(prefix->text, PREFIX_BYTES);
	struct subject name = {};

	for (size_t i = 1; *prefix->text == PREFIX_NAME && i < length; i++)
		name.text[i - 1] = prefix->text[length - i];
	return name;
}

struct subject subject_path(const char text[PREFIX_BYTES])
{
	size_t length = strnlen(text, PREFIX_BYTES);
	struct subject path = { .is_cut = length && text[length - 1] != '/' };

	memcpy(path.text, text, length - (length > 1 && !path.is_cut));
	return path;
}

static void set_word(json_t *out, const char *key, const char *word)
{
	if (word && *word)
		json_object_set_new(out, key, event_text(word, PREFIX_BYTES));
}

static void set_number(json_t *out, const char *key, __u32 number)
{
	if (number)
		json_object_set_new(out, key, json_integer(number));
}

static void describe_ends(const struct verdict_event *event, json_t *out)
{
	const struct deed *deed = &event->deed;
	bool inbound = deed->operation == OPERATION_INGRESS;

	set_word(out, "protocol", word_for(protocol_words, deed->protocol));
	/* A connection has no local end until it has been allowed. */
	if (!IN6_IS_ADDR_UNSPECIFIED(&event->local))
		set_word(out, "local", address_format(&event->local).text);
	set_number(out, "local_port", inbound ? deed->port : event->client_port);
	set_word(out, "peer", address_format(&deed->peer).text);
	set_number(out, "peer_port", inbound ? event->client_port : deed->port);
	set_word(out, "domain", subject_name(&deed->subject).text);
}

static void describe_file(const struct deed *deed, json_t *out)
{
	json_t *access = json_array();

	for (const struct word *word = access_words; word->text; word++) {
		if (deed->detail & word->value)
			json_array_append_new(access, json_string(word->text));
	}
	set_word(out, "path", subject_path(deed->subject.text).text);
	json_object_set_new(out, "access", access);
}

static void describe_rule(const struct verdict_event *event, json_t *out)
{
	static const char *const lists[OPERATIONS] = {
		"egress",	"ingress", "egress", "sockets",
		"capabilities", "files",   "files",  "binary",
	};
	enum operation operation = event->deed.operation;

	if (event->rule)
		json_object_set_new(out, "rule",
				    json_sprintf("%s[%u]", lists[operation], event->rule - 1));
	else
		set_word(out, "rule", operation <= OPERATION_LOOKUP ? "default" : lists[operation]);
	set_number(out, "line", event->line);
}

void verdict_describe(const struct verdict_event *event, json_t *out)
{
	const struct deed *deed = &event->deed;
	const struct actor *actor = &event->actor;

	if (deed->operation >= OPERATIONS || event->verdict >= VERDICTS)
		return;
	set_word(out, "verdict", verdict_names[event->verdict]);
	set_word(out, "operation", operation_names[deed->operation]);
	if (deed->operation <= OPERATION_LOOKUP)
		describe_ends(event, out);
	else if (deed->operation == OPERATION_FILE)
		describe_file(deed, out);
	else if (deed->operation == OPERATION_CAPABILITY)
		set_word(out, "capability", capability_name((int)deed->detail).text);
	else if (deed->operation == OPERATION_SOCKET)
		json_object_set_new(out, "family",
				    json_string(word_for(family_words, (int)deed->detail)) ?:
					    json_sprintf("%u", deed->detail));

	set_number(out, "pid", actor->pid);
	if (actor->pid)
		json_object_set_new(out, "command", event_field(actor->command));
	set_word(out, "binary", subject_path(actor->binary).text);
	set_word(out, "doubt", word_for(doubt_words, (int)actor->doubt));
	describe_rule(event, out);
}
