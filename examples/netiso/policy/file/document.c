// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "policy/file/document.h"

#include <stdarg.h>
#include <yaml.h>

#include "policy/file/memory.h"

#define MAX_DEPTH 8
#define MAX_COMPLAINTS 20

bool mistake(struct critic *critic, unsigned int line, const char *format, ...)
{
	char cause[512];
	va_list args;

	va_start(args, format);
	vsnprintf(cause, sizeof(cause), format, args);
	va_end(args);
	if (critic->mistakes < MAX_COMPLAINTS)
		critic->complain(critic->data, line, cause);
	else if (critic->mistakes == MAX_COMPLAINTS)
		critic->complain(critic->data, line, "there are more mistakes, from here on");
	critic->mistakes++;
	return false;
}

struct reader {
	yaml_parser_t parser;
	yaml_event_t event;
	unsigned int line;
	const char *text;
	size_t size;
	struct critic *critic;
};

static unsigned int line_at(const struct reader *reader, size_t offset)
{
	unsigned int line = 1;

	for (size_t i = 0; i < offset && i < reader->size; i++)
		line += reader->text[i] == '\n';
	return line;
}

/* What comes along when a file is copied from a page, and makes libyaml's message puzzling. */
static bool find_debris(struct reader *reader, const char *debris, const char *name)
{
	const char *found = memmem(reader->text, reader->size, debris, strlen(debris));
	unsigned int line = found ? line_at(reader, found - reader->text) : 0;

	if (!found || line > reader->parser.problem_mark.line + 1)
		return false;
	mistake(reader->critic, line, "there is %s here; take it out", name);
	return true;
}

static bool explain(struct reader *reader)
{
	const yaml_parser_t *parser = &reader->parser;
	unsigned int line = parser->problem_mark.line + 1;
	const char *problem = parser->problem ?: "out of memory";

	if (parser->error == YAML_READER_ERROR)
		return mistake(reader->critic, line_at(reader, parser->problem_offset),
			       "%s; save the file as UTF-8", problem);
	if (find_debris(reader, "\xc2\xa0", "a no-break space") ||
	    find_debris(reader, "```", "a Markdown fence"))
		return false;
	if (!parser->context)
		return mistake(reader->critic, line, "%s", problem);
	if (strstr(parser->context, "alias"))
		return mistake(reader->critic, line,
			       "put a value that starts with * in quotes, as in \"*.example.com\"");
	if (strstr(problem, "cannot start any token"))
		return mistake(reader->critic, line,
			       "%s; indent with spaces, not tabs, and put odd values in quotes",
			       problem);
	return mistake(reader->critic, line, "%s, %s that starts on line %zu", problem,
		       parser->context, parser->context_mark.line + 1);
}

static bool advance(struct reader *reader)
{
	yaml_event_delete(&reader->event);
	if (!yaml_parser_parse(&reader->parser, &reader->event))
		return explain(reader);
	reader->line = reader->event.start_mark.line + 1;
	return true;
}

static bool read_scalar(struct reader *reader, struct item *item)
{
	const char *text = (const char *)reader->event.data.scalar.value;

	if (strlen(text) != reader->event.data.scalar.length)
		return mistake(reader->critic, item->line, "a value has a NUL character in it");
	if (reader->event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
	    (!*text || !strcmp(text, "~") || !strcasecmp(text, "null")))
		return true;
	item->kind = ITEM_TEXT;
	item->text = must(strdup(text));
	return true;
}

static bool has_tag(const yaml_event_t *event)
{
	if (event->type == YAML_SCALAR_EVENT)
		return event->data.scalar.tag;
	if (event->type == YAML_MAPPING_START_EVENT)
		return event->data.mapping_start.tag;
	return event->data.sequence_start.tag;
}

/* Reads the item that starts with the present event. */
static bool read_item(struct reader *reader, struct item *item, int depth)
{
	yaml_event_type_t type = reader->event.type;

	item->line = reader->line;
	if (type == YAML_ALIAS_EVENT)
		return mistake(reader->critic, item->line,
			       "aliases are not supported; write the value out");
	/* Otherwise "! 10.0.0.0/8", meant as "not", would read as that very range. */
	if (has_tag(&reader->event))
		return mistake(reader->critic, item->line,
			       "tags, which start with !, are not supported");
	if (type == YAML_SCALAR_EVENT)
		return read_scalar(reader, item);
	if (depth == MAX_DEPTH)
		return mistake(reader->critic, item->line, "this is nested more than %d deep",
			       MAX_DEPTH);

	item->kind = type == YAML_MAPPING_START_EVENT ? ITEM_MAP : ITEM_LIST;
	while (advance(reader)) {
		if (reader->event.type == YAML_MAPPING_END_EVENT ||
		    reader->event.type == YAML_SEQUENCE_END_EVENT)
			return true;
		if (!read_item(reader, append(item->children, item->count), depth + 1))
			break;
	}
	return false;
}

static bool read_stream(struct reader *reader, struct item *root)
{
	while (advance(reader)) {
		struct item item = {};
		bool read;

		if (reader->event.type == YAML_STREAM_END_EVENT)
			return root->kind != ITEM_NOTHING ||
			       mistake(reader->critic, 1,
				       "the file is empty; to refuse everything, write \"default: deny\"");
		if (reader->event.type != YAML_DOCUMENT_START_EVENT)
			continue;
		if (root->kind == ITEM_NOTHING) {
			if (!advance(reader) || !read_item(reader, root, 0))
				return false;
			continue;
		}
		/* A final "---" starts an empty document, which says nothing. */
		read = advance(reader) && read_item(reader, &item, 0);
		document_free(&item);
		if (!read)
			return false;
		if (item.kind != ITEM_NOTHING)
			return mistake(reader->critic, item.line,
				       "a second document starts here; a file holds one policy");
	}
	return false;
}

bool document_read(struct item *root, const char *text, size_t size, struct critic *critic)
{
	struct reader reader = { .text = text, .size = size, .critic = critic };
	bool read;

	*root = (struct item){};
	if (size > POLICY_MAX_BYTES)
		return mistake(critic, line_at(&reader, POLICY_MAX_BYTES),
			       "the file is larger than %d KiB", POLICY_MAX_BYTES >> 10);
	if (!yaml_parser_initialize(&reader.parser))
		must(NULL);
	yaml_parser_set_input_string(&reader.parser, (const unsigned char *)text, size);
	read = read_stream(&reader, root);
	yaml_event_delete(&reader.event);
	yaml_parser_delete(&reader.parser);
	return read;
}

void document_free(struct item *root)
{
	for (size_t i = 0; i < root->count; i++)
		document_free(&root->children[i]);
	free(root->children);
	free(root->text);
}
