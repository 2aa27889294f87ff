// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "commands.h"
#include "output.h"

#define MAX_COLUMNS 8
#define ONE_LINE (JSON_ENCODE_ANY | JSON_ENSURE_ASCII)

static char warnings[8192];

void *must(void *allocated)
{
	if (!allocated) {
		fputs("syscallbpf: out of memory\n", stderr);
		exit(EXIT_OURS);
	}
	return allocated;
}

/* With @out NULL, only counts. */
static int escape(FILE *out, const char *text, bool keep_newlines)
{
	int columns = 0;

	for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
		bool is_c1 = c[0] == 0xc2 && c[1] >= 0x80 && c[1] < 0xa0;
		bool plain = !is_c1 && ((*c >= ' ' && *c != 0x7f) || (keep_newlines && *c == '\n'));

		c += is_c1;
		if (out)
			fprintf(out, plain ? "%c" : "\\x%02x", *c);
		columns += plain ? (*c & 0xc0) != 0x80 : 4;
	}
	return columns;
}

int print_text(FILE *out, const char *text)
{
	return escape(out, text, false);
}

void print_lines(FILE *out, const char *text)
{
	escape(out, text, true);
}

void complain(const char *format, ...)
{
	char message[4096];
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	fputs("syscallbpf: ", stderr);
	print_lines(stderr, message);
	fputc('\n', stderr);
}

__attribute__((format(printf, 2, 0))) static int hold(enum libbpf_print_level level,
						      const char *format, va_list args)
{
	size_t used = strlen(warnings);

	if (level == LIBBPF_WARN)
		vsnprintf(warnings + used, sizeof(warnings) - used, format, args);
	return 0;
}

void hold_libbpf_warnings(void)
{
	libbpf_set_print(hold);
}

int report(const struct syscallbpf_error *err)
{
	if (strstr(err->message, "warnings say") || getenv("SYSCALLBPF_VERBOSE"))
		print_lines(stderr, warnings);
	complain("%s", err->message);
	return -1;
}

json_t *json_text(const char *text)
{
	json_t *string = json_string(text);
	char *clean, *out;

	if (string)
		return string;
	out = clean = must(calloc(3, strlen(text) + 1));
	for (; *text; text++)
		out = *text & 0x80 ? stpcpy(out, "\xef\xbf\xbd") : mempcpy(out, text, 1);
	string = must(json_string(clean));
	free(clean);
	return string;
}

static char *cell_text(const json_t *value)
{
	if (!value || json_is_null(value))
		return must(strdup("-"));
	return must(json_is_string(value) ? strdup(json_string_value(value)) :
					    json_dumps(value, ONE_LINE));
}

/* With @row NULL, the heading. With @out NULL, only widens @widths. */
static void table_row(FILE *out, const json_t *row, const char *const columns[], int widths[])
{
	for (size_t i = 0; columns[i]; i++) {
		char *text = row ? cell_text(json_object_get(row, columns[i])) :
				   must(strdup(columns[i]));
		int width;

		for (char *c = text; !row && *c; c++)
			*c = toupper(*c);
		width = print_text(out, text);
		free(text);
		if (width > widths[i])
			widths[i] = width;
		if (out && columns[i + 1])
			fprintf(out, "%*s", widths[i] - width + 2, "");
	}
	if (out)
		fputc('\n', out);
}

void print_rows(const json_t *rows, const char *const columns[], bool as_json)
{
	FILE *const passes[] = { NULL, stdout };
	int widths[MAX_COLUMNS] = {};

	if (as_json) {
		json_dumpf(rows, stdout, JSON_INDENT(2) | JSON_ENSURE_ASCII);
		putchar('\n');
		return;
	}
	for (size_t pass = 0; pass < ARRAY_SIZE(passes); pass++) {
		table_row(passes[pass], NULL, columns, widths);
		for (size_t i = 0; i < json_array_size(rows); i++)
			table_row(passes[pass], json_array_get(rows, i), columns, widths);
	}
}

void print_value(const json_t *value, bool as_json)
{
	if (json_is_string(value) && !as_json)
		print_text(stdout, json_string_value(value));
	else
		json_dumpf(value, stdout, ONE_LINE);
	putchar('\n');
}

int finish_output(int status)
{
	if (!fflush(stdout) && !ferror(stdout))
		return status;
	complain("cannot write the output: %s", strerror(errno));
	return status ?: EXIT_FAILURE;
}
