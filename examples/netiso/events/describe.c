// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "events/describe.h"

#include <stdio.h>
#include <string.h>
#include <sys/timex.h>
#include <time.h>

#include "pod/address.h"
#include "policy/describe.h"

#define MAX_TEXT 256

json_t *event_text(const char *bytes, size_t size)
{
	char text[4 * MAX_TEXT + 1] = "", *end = text;

	for (size_t i = 0; i < size && i < MAX_TEXT && bytes[i]; i++) {
		unsigned char c = bytes[i];

		end += sprintf(end, c >= ' ' && c <= '~' && c != '\\' ? "%c" : "\\x%02x", c);
	}
	return json_string(text);
}

static json_t *begin(const char *type, __u64 tai)
{
	char text[sizeof("2000-01-01T00:00:00")];
	struct timex clock = {};
	time_t seconds;
	struct tm utc;

	adjtimex(&clock);
	seconds = (time_t)(tai / 1000000000) - clock.tai;
	strftime(text, sizeof(text), "%FT%T", gmtime_r(&seconds, &utc));
	return json_pack("{so ss}", "time",
			 json_sprintf("%s.%06lluZ", text, tai % 1000000000 / 1000), "type", type);
}

static json_t *begin_about(const char *type, const struct event *event)
{
	json_t *out = begin(type, event->time);

	if (event->pod[0])
		json_object_set_new(out, "pod", event_field(event->pod));
	if (event->tenant[0])
		json_object_set_new(out, "tenant", event_field(event->tenant));
	return out;
}

static json_t *describe_life(const char *type, const struct life_event *life)
{
	json_t *out = begin_about(type, &life->event), *addresses = json_array();

	for (__u32 i = 0; i < life->address_count && i < NETISO_MAX_ADDRESSES; i++)
		json_array_append_new(addresses,
				      json_string(address_format(&life->addresses[i]).text));
	json_object_set_new(out, "addresses", addresses);
	return out;
}

static json_t *describe_notice(const struct notice_event *notice)
{
	json_t *out = begin_about("notice", &notice->event);

	json_object_set_new(out, "reason", event_field(notice->reason));
	json_object_set_new(out, "message", event_field(notice->message));
	if (notice->skipped)
		json_object_set_new(out, "skipped", json_integer((json_int_t)notice->skipped));
	return out;
}

static json_t *describe_verdict(const struct verdict_event *verdict)
{
	json_t *out = begin_about("policy", &verdict->event);

	verdict_describe(verdict, out);
	return out;
}

json_t *event_describe(const struct event *event)
{
	switch (event->kind) {
	case EVENT_START:
		return describe_life("start", (const struct life_event *)event);
	case EVENT_END:
		return describe_life("end", (const struct life_event *)event);
	case EVENT_NOTICE:
		return describe_notice((const struct notice_event *)event);
	case EVENT_VERDICT:
		return describe_verdict((const struct verdict_event *)event);
	default:
		return NULL;
	}
}

json_t *event_describe_loss(const char *source, __u64 count, __u64 time)
{
	json_t *out = begin("lost", time);

	json_object_set_new(out, "source", json_string(source));
	json_object_set_new(out, "count", json_integer((json_int_t)count));
	return out;
}

/* Text that could pass for further fields is quoted. */
static void print_scalar(const json_t *value)
{
	const char *text = json_string_value(value);

	if (!text) {
		json_dumpf(value, stdout, JSON_ENCODE_ANY);
	} else if (*text && !strpbrk(text, " \"=,")) {
		fputs(text, stdout);
	} else {
		putchar('"');
		for (; *text; text++)
			printf(*text == '"' ? "\\x%02x" : "%c", *text);
		putchar('"');
	}
}

void event_print(json_t *description)
{
	json_t *value, *element;
	const char *key;
	size_t i;

	json_object_foreach(description, key, value) {
		if (!strcmp(key, "type"))
			putchar(' ');
		else if (strcmp(key, "time"))
			printf(" %s=", key);
		if (!json_is_array(value))
			print_scalar(value);
		json_array_foreach(value, i, element) {
			fputs(i ? "," : "", stdout);
			print_scalar(element);
		}
	}
	putchar('\n');
}
